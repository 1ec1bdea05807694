#pragma once

#include "voxaug/pipeline/recipe.h"
#include "voxaug/utility/axes.h"
#include "voxaug/utility/conversions.h"
#include "voxaug/utility/items.h"
#include "voxaug/utility/lambda.h"

namespace voxaug::detail {

using UtilityFamily =
    Family<CastToType, ConcatItems, CopyItems, DeleteItems, EnsureChannelFirst, EnsureType,
           SelectItems, SplitDim, SqueezeDim, ToDevice, ToNumpy, ToTensor>;

}  // namespace voxaug::detail
