#pragma once

#include "voxaug/crop/bounding_rect.h"
#include "voxaug/crop/center_crop.h"
#include "voxaug/crop/class_crop.h"
#include "voxaug/crop/crop_foreground.h"
#include "voxaug/crop/grid_patch.h"
#include "voxaug/crop/grid_split.h"
#include "voxaug/crop/oversampled_crop.h"
#include "voxaug/crop/pos_neg_crop.h"
#include "voxaug/crop/random_crop.h"
#include "voxaug/crop/spatial_crop.h"
#include "voxaug/crop/spatial_pad.h"
#include "voxaug/crop/weighted_crop.h"
#include "voxaug/pipeline/recipe.h"

namespace voxaug::detail {

using CropFamily =
    Family<BorderPad, BoundingRect, CenterScaleCrop, CenterSpatialCrop, CropForeground,
           DivisiblePad, GridPatch, GridSplit, RandCropByLabelClasses, RandCropByPosNegLabel,
           RandCropOversampled, RandGridPatch, RandScaleCrop, RandSpatialCrop,
           RandSpatialCropSamples, RandWeightedCrop, ResizeWithPadOrCrop, SpatialCrop, SpatialPad>;

}  // namespace voxaug::detail
