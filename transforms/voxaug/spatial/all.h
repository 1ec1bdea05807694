#pragma once

#include "voxaug/pipeline/recipe.h"
#include "voxaug/spatial/affine.h"
#include "voxaug/spatial/box_moves.h"
#include "voxaug/spatial/elastic.h"
#include "voxaug/spatial/flip.h"
#include "voxaug/spatial/orientation.h"
#include "voxaug/spatial/resize.h"
#include "voxaug/spatial/rotate.h"
#include "voxaug/spatial/rotate90.h"
#include "voxaug/spatial/rotate_scale.h"
#include "voxaug/spatial/spacing.h"
#include "voxaug/spatial/transpose.h"
#include "voxaug/spatial/zoom.h"

namespace voxaug::detail {

using SpatialFamily =
    Family<AffineTransform, Flip, Orientation, Rand2DElastic, Rand3DElastic, RandAffine,
           RandAxisFlip, RandFlip, RandFlipBox, RandRotate, RandRotate90, RandRotateBox90,
           RandRotateScale, RandTranspose, RandZoom, RandZoomBox, ResampleToMatch, Resize, Rotate,
           Rotate90, Spacing, Transpose, Zoom>;

}  // namespace voxaug::detail
