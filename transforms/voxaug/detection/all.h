#pragma once

#include "voxaug/detection/attach.h"
#include "voxaug/detection/bitmasks.h"
#include "voxaug/detection/bitmasks_to_tensor.h"
#include "voxaug/detection/box_affine.h"
#include "voxaug/detection/box_clip.h"
#include "voxaug/detection/box_crop.h"
#include "voxaug/detection/box_iou.h"
#include "voxaug/detection/box_masks.h"
#include "voxaug/detection/box_mode.h"
#include "voxaug/detection/instance_boxes.h"
#include "voxaug/detection/nms.h"
#include "voxaug/detection/point_affine.h"
#include "voxaug/detection/roi.h"
#include "voxaug/detection/roi_transforms.h"
#include "voxaug/detection/soft_nms.h"
#include "voxaug/detection/suppression.h"
#include "voxaug/pipeline/recipe.h"

namespace voxaug::detail {

using DetectionFamily =
    Family<AffineBox, AffineBoxToImageCoordinate, AffineBoxToWorldCoordinate,
           ApplyTransformToPoints, AttachBoxes, AttachPoints, BitmasksToTensor, BoxToMask,
           ClipBoxToImage, ConvertBoxMode, ConvertBoxToStandardMode, DetachCoordinates,
           InstancesToBoxes, MaskToBox, NMS, RandCropBoxByPosNegLabel, RoIAlign, RoIPool, SoftNMS,
           StandardizeEmptyBox>;

}  // namespace voxaug::detail
