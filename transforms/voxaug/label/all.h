#pragma once

#include "voxaug/label/label_pyramid.h"
#include "voxaug/label/morphology.h"
#include "voxaug/label/regions.h"
#include "voxaug/label/relabel.h"
#include "voxaug/label/remove_component.h"
#include "voxaug/label/to_indices.h"
#include "voxaug/pipeline/recipe.h"

namespace voxaug::detail {

using LabelFamily =
    Family<ClassesToIndices, ConvertToMultiChannelBasedOnBratsClasses, FgBgToIndices, LabelPyramid,
           LabelToRegions, MapLabelValue, RandMorphology, RandRemoveComponent>;

}  // namespace voxaug::detail
