#pragma once

#include "voxaug/intensity/bias_field.h"
#include "voxaug/intensity/blank_rectangles.h"
#include "voxaug/intensity/clip_percentiles.h"
#include "voxaug/intensity/coarse_dropout.h"
#include "voxaug/intensity/colour.h"
#include "voxaug/intensity/contrast.h"
#include "voxaug/intensity/fixed_mean.h"
#include "voxaug/intensity/formula.h"
#include "voxaug/intensity/gaussian_shift.h"
#include "voxaug/intensity/histogram_shift.h"
#include "voxaug/intensity/image_filter.h"
#include "voxaug/intensity/laplacian_sharpen.h"
#include "voxaug/intensity/local_intensity.h"
#include "voxaug/intensity/low_resolution.h"
#include "voxaug/intensity/masked.h"
#include "voxaug/intensity/median_smooth.h"
#include "voxaug/intensity/mixing.h"
#include "voxaug/intensity/noise.h"
#include "voxaug/intensity/normalize_intensity.h"
#include "voxaug/intensity/random_convolution.h"
#include "voxaug/intensity/remap.h"
#include "voxaug/intensity/scale_intensity.h"
#include "voxaug/intensity/scale_intensity_range.h"
#include "voxaug/intensity/scale_percentiles.h"
#include "voxaug/intensity/shift_intensity.h"
#include "voxaug/intensity/smooth.h"
#include "voxaug/intensity/smooth_field.h"
#include "voxaug/intensity/sobel.h"
#include "voxaug/intensity/std_shift.h"
#include "voxaug/intensity/threshold_intensity.h"
#include "voxaug/pipeline/recipe.h"

namespace voxaug::detail {

using IntensityFamily =
    Family<AdjustContrast, ClipIntensityPercentiles, CutMix, CutOut, FormulaTransform,
           GaussianSharpen, GaussianSmooth, HistogramNormalize, ImageFilter, IntensityRemap,
           MaskIntensity, MedianSmooth, MixUp, NormalizeIntensity, RandAdjustContrast,
           RandBiasField, RandBlankRectangles, RandBrightnessGradient, RandCoarseDropout,
           RandCoarseShuffle, RandColorJitter, RandConv, RandGaussianNoise, RandGaussianSharpen,
           RandGaussianShift, RandGaussianSmooth, RandHistogramShift, RandImageFilter,
           RandIntensityRemap, RandLaplacianSharpen, RandLocalGamma, RandMedianSmooth,
           RandRicianNoise, RandScaleContrast, RandScaleIntensity, RandScaleIntensityFixedMean,
           RandShiftIntensity, RandSimulateLowResolution, RandSmoothFieldAdjustContrast,
           RandSmoothFieldAdjustIntensity, RandStainJitter, RandStdShiftIntensity, ScaleIntensity,
           ScaleIntensityFixedMean, ScaleIntensityRange, ScaleIntensityRangePercentiles,
           ShiftIntensity, SobelGradients, StdShiftIntensity, ThresholdIntensity>;

}  // namespace voxaug::detail
