#pragma once

#include "voxaug/label/heatmap.h"
#include "voxaug/label/label_morphology.h"
#include "voxaug/label/label_pyramid.h"
#include "voxaug/label/morphology.h"
#include "voxaug/label/outlines.h"
#include "voxaug/label/regions.h"
#include "voxaug/label/relabel.h"
#include "voxaug/label/remove_component.h"
#include "voxaug/label/selection.h"
#include "voxaug/label/to_indices.h"
#include "voxaug/pipeline/recipe.h"

namespace voxaug::detail {

using LabelFamily =
    Family<ClassesToIndices, ConvertToMultiChannelBasedOnBratsClasses, DistanceTransformEDT,
           FgBgToIndices, GenerateHeatmap, LabelFilter, LabelPyramid, LabelToContour, LabelToMask,
           LabelToRegions, MapLabelValue, Morphology, RandMorphology, RandRemoveComponent>;

}  // namespace voxaug::detail
