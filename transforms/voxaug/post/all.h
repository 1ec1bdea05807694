#pragma once

#include "voxaug/pipeline/recipe.h"
#include "voxaug/post/activations.h"
#include "voxaug/post/as_discrete.h"
#include "voxaug/post/ensemble.h"
#include "voxaug/post/holes.h"
#include "voxaug/post/invert.h"
#include "voxaug/post/largest_components.h"

namespace voxaug::detail {

using PostFamily = Family<Activations, AsDiscrete, FillHoles, Invert, KeepLargestConnectedComponent,
                          MeanEnsemble, RemoveSmallObjects, VoteEnsemble>;

}  // namespace voxaug::detail
