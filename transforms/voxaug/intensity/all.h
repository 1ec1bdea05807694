#pragma once

#include "voxaug/intensity/bias_field.h"
#include "voxaug/intensity/blank_rectangles.h"
#include "voxaug/intensity/coarse_dropout.h"
#include "voxaug/intensity/contrast.h"
#include "voxaug/intensity/formula.h"
#include "voxaug/intensity/gaussian_shift.h"
#include "voxaug/intensity/histogram_shift.h"
#include "voxaug/intensity/laplacian_sharpen.h"
#include "voxaug/intensity/local_intensity.h"
#include "voxaug/intensity/low_resolution.h"
#include "voxaug/intensity/median_smooth.h"
#include "voxaug/intensity/noise.h"
#include "voxaug/intensity/normalize_intensity.h"
#include "voxaug/intensity/scale_intensity.h"
#include "voxaug/intensity/scale_intensity_range.h"
#include "voxaug/intensity/scale_percentiles.h"
#include "voxaug/intensity/shift_intensity.h"
#include "voxaug/intensity/smooth.h"
#include "voxaug/intensity/threshold_intensity.h"
#include "voxaug/pipeline/recipe.h"

namespace voxaug::detail {

using IntensityFamily =
    Family<AdjustContrast, FormulaTransform, GaussianSmooth, NormalizeIntensity, RandAdjustContrast,
           RandBiasField, RandBlankRectangles, RandBrightnessGradient, RandCoarseDropout,
           RandGaussianNoise, RandGaussianSharpen, RandGaussianShift, RandGaussianSmooth,
           RandHistogramShift, RandLaplacianSharpen, RandLocalGamma, RandMedianSmooth,
           RandRicianNoise, RandScaleContrast, RandScaleIntensity, RandShiftIntensity,
           RandSimulateLowResolution, ScaleIntensity, ScaleIntensityRange,
           ScaleIntensityRangePercentiles, ShiftIntensity, ThresholdIntensity>;

}  // namespace voxaug::detail
