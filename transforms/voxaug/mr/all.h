#pragma once

#include "voxaug/mr/ghosting.h"
#include "voxaug/mr/gibbs.h"
#include "voxaug/mr/labels_to_image.h"
#include "voxaug/mr/motion.h"
#include "voxaug/mr/resolution.h"
#include "voxaug/mr/spike.h"
#include "voxaug/pipeline/recipe.h"

namespace voxaug::detail {

using MrFamily = Family<GibbsNoise, KSpaceSpikeNoise, RandGhosting, RandGibbsNoise,
                        RandKSpaceSpikeNoise, RandLabelsToImage, RandMotion, RandResolution>;

}  // namespace voxaug::detail
