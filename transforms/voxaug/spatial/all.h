#pragma once

#include "voxaug/pipeline/recipe.h"
#include "voxaug/spatial/affine.h"
#include "voxaug/spatial/box_moves.h"
#include "voxaug/spatial/elastic.h"
#include "voxaug/spatial/fixed_box_moves.h"
#include "voxaug/spatial/flip.h"
#include "voxaug/spatial/grid_distortion.h"
#include "voxaug/spatial/orientation.h"
#include "voxaug/spatial/resample.h"
#include "voxaug/spatial/resize.h"
#include "voxaug/spatial/rotate.h"
#include "voxaug/spatial/rotate90.h"
#include "voxaug/spatial/rotate_scale.h"
#include "voxaug/spatial/smooth_deform.h"
#include "voxaug/spatial/spacing.h"
#include "voxaug/spatial/transpose.h"
#include "voxaug/spatial/velocity_deform.h"
#include "voxaug/spatial/zoom.h"

namespace voxaug::detail {

using SpatialFamily =
    Family<AffineTransform, Flip, FlipBox, GridDistortion, Orientation, Rand2DElastic,
           Rand3DElastic, RandAffine, RandAxisFlip, RandFlip, RandFlipBox, RandGridDistortion,
           RandRotate, RandRotate90, RandRotateBox90, RandRotateScale, RandSmoothDeform,
           RandTranspose, RandVelocityDeform, RandZoom, RandZoomBox, Resample, ResampleToMatch,
           Resize, Rotate, Rotate90, RotateBox90, Spacing, SpatialResample, Transpose, Zoom,
           ZoomBox>;

}  // namespace voxaug::detail
