#pragma once

#include "voxaug/pipeline/recipe.h"
#include "voxaug/utility/axes.h"
#include "voxaug/utility/channels.h"
#include "voxaug/utility/conversions.h"
#include "voxaug/utility/identity.h"
#include "voxaug/utility/items.h"
#include "voxaug/utility/lambda.h"

namespace voxaug::detail {

using UtilityFamily = Family<AddCoordinateChannels, AsChannelLast, CastToType, ConcatItems,
                             CopyItems, DeleteItems, EnsureChannelFirst, EnsureType, FromMetaTensor,
                             Identity, RemoveRepeatedChannel, RepeatChannel, SelectItems, SplitDim,
                             SqueezeDim, ToDevice, ToMetaTensor, ToNumpy, ToTensor>;

}  // namespace voxaug::detail
