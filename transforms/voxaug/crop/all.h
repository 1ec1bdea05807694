#pragma once

#include "voxaug/crop/center_crop.h"
#include "voxaug/crop/class_crop.h"
#include "voxaug/crop/crop_foreground.h"
#include "voxaug/crop/oversampled_crop.h"
#include "voxaug/crop/pos_neg_crop.h"
#include "voxaug/crop/random_crop.h"
#include "voxaug/crop/spatial_crop.h"
#include "voxaug/crop/spatial_pad.h"
#include "voxaug/crop/weighted_crop.h"
#include "voxaug/pipeline/recipe.h"

namespace voxaug::detail {

using CropFamily =
    Family<BorderPad, CenterSpatialCrop, CropForeground, DivisiblePad, RandCropByLabelClasses,
           RandCropByPosNegLabel, RandCropOversampled, RandSpatialCrop, RandSpatialCropSamples,
           RandWeightedCrop, ResizeWithPadOrCrop, SpatialCrop, SpatialPad>;

}  // namespace voxaug::detail
