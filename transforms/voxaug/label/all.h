#pragma once

#include "voxaug/label/label_pyramid.h"
#include "voxaug/label/relabel.h"
#include "voxaug/label/to_indices.h"
#include "voxaug/pipeline/recipe.h"

namespace voxaug::detail {

using LabelFamily = Family<ClassesToIndices, ConvertToMultiChannelBasedOnBratsClasses,
                           FgBgToIndices, LabelPyramid, MapLabelValue>;

}  // namespace voxaug::detail
