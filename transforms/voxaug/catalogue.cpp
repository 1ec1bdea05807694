#include "voxaug/catalogue.h"

#include <algorithm>

#include "voxaug/crop/center_crop.h"
#include "voxaug/crop/class_crop.h"
#include "voxaug/crop/crop_foreground.h"
#include "voxaug/crop/oversampled_crop.h"
#include "voxaug/crop/pos_neg_crop.h"
#include "voxaug/crop/random_crop.h"
#include "voxaug/crop/spatial_crop.h"
#include "voxaug/crop/spatial_pad.h"
#include "voxaug/crop/weighted_crop.h"
#include "voxaug/detection/attach.h"
#include "voxaug/detection/bitmasks_to_tensor.h"
#include "voxaug/detection/box_affine.h"
#include "voxaug/detection/box_clip.h"
#include "voxaug/detection/box_crop.h"
#include "voxaug/detection/box_masks.h"
#include "voxaug/detection/box_mode.h"
#include "voxaug/detection/point_affine.h"
#include "voxaug/detection/roi_transforms.h"
#include "voxaug/detection/suppression.h"
#include "voxaug/intensity/bias_field.h"
#include "voxaug/intensity/coarse_dropout.h"
#include "voxaug/intensity/contrast.h"
#include "voxaug/intensity/histogram_shift.h"
#include "voxaug/intensity/low_resolution.h"
#include "voxaug/intensity/noise.h"
#include "voxaug/intensity/normalize_intensity.h"
#include "voxaug/intensity/scale_intensity.h"
#include "voxaug/intensity/scale_intensity_range.h"
#include "voxaug/intensity/scale_percentiles.h"
#include "voxaug/intensity/shift_intensity.h"
#include "voxaug/intensity/smooth.h"
#include "voxaug/intensity/threshold_intensity.h"
#include "voxaug/io/load_image.h"
#include "voxaug/io/save_image.h"
#include "voxaug/label/label_pyramid.h"
#include "voxaug/label/relabel.h"
#include "voxaug/label/to_indices.h"
#include "voxaug/post/activations.h"
#include "voxaug/post/as_discrete.h"
#include "voxaug/post/invert.h"
#include "voxaug/post/largest_components.h"
#include "voxaug/spatial/affine.h"
#include "voxaug/spatial/box_moves.h"
#include "voxaug/spatial/elastic.h"
#include "voxaug/spatial/flip.h"
#include "voxaug/spatial/orientation.h"
#include "voxaug/spatial/resample_to_match.h"
#include "voxaug/spatial/resize.h"
#include "voxaug/spatial/rotate.h"
#include "voxaug/spatial/rotate90.h"
#include "voxaug/spatial/spacing.h"
#include "voxaug/spatial/transpose.h"
#include "voxaug/spatial/zoom.h"
#include "voxaug/utility/axes.h"
#include "voxaug/utility/conversions.h"
#include "voxaug/utility/ensure_channel_first.h"
#include "voxaug/utility/items.h"

namespace voxaug::detail {

const std::vector<Definition>& catalogue() {
  static const std::vector<Definition> definitions = {
      define<Activations>(),
      define<AdjustContrast>(),
      define<AffineBox>(),
      define<AffineBoxToImageCoordinate>(),
      define<AffineBoxToWorldCoordinate>(),
      define<AffineTransform>(),
      define<ApplyTransformToPoints>(),
      define<AsDiscrete>(),
      define<AttachBoxes>(),
      define<AttachPoints>(),
      define<BitmasksToTensor>(),
      define<BorderPad>(),
      define<BoxToMask>(),
      define<CastToType>(),
      define<CenterSpatialCrop>(),
      define<ClassesToIndices>(),
      define<ClipBoxToImage>(),
      define<ConcatItems>(),
      define<ConvertBoxMode>(),
      define<ConvertBoxToStandardMode>(),
      define<ConvertToMultiChannelBasedOnBratsClasses>(),
      define<CopyItems>(),
      define<CropForeground>(),
      define<DeleteItems>(),
      define<DetachCoordinates>(),
      define<DivisiblePad>(),
      define<EnsureChannelFirst>(),
      define<EnsureType>(),
      define<FgBgToIndices>(),
      define<Flip>(),
      define<GaussianSmooth>(),
      define<Invert>(),
      define<KeepLargestConnectedComponent>(),
      define<LabelPyramid>(),
      define<LoadImage>(),
      define<MapLabelValue>(),
      define<MaskToBox>(),
      define<NMS>(),
      define<NormalizeIntensity>(),
      define<Orientation>(),
      define<Rand2DElastic>(),
      define<Rand3DElastic>(),
      define<RandAdjustContrast>(),
      define<RandAffine>(),
      define<RandAxisFlip>(),
      define<RandBiasField>(),
      define<RandCoarseDropout>(),
      define<RandCropBoxByPosNegLabel>(),
      define<RandCropByLabelClasses>(),
      define<RandCropByPosNegLabel>(),
      define<RandCropOversampled>(),
      define<RandFlip>(),
      define<RandFlipBox>(),
      define<RandGaussianNoise>(),
      define<RandGaussianSharpen>(),
      define<RandGaussianSmooth>(),
      define<RandHistogramShift>(),
      define<RandRicianNoise>(),
      define<RandRotate>(),
      define<RandRotate90>(),
      define<RandRotateBox90>(),
      define<RandScaleContrast>(),
      define<RandScaleIntensity>(),
      define<RandShiftIntensity>(),
      define<RandSimulateLowResolution>(),
      define<RandSpatialCrop>(),
      define<RandSpatialCropSamples>(),
      define<RandWeightedCrop>(),
      define<RandZoom>(),
      define<RandZoomBox>(),
      define<ResampleToMatch>(),
      define<Resize>(),
      define<ResizeWithPadOrCrop>(),
      define<RoIAlign>(),
      define<RoIPool>(),
      define<Rotate>(),
      define<Rotate90>(),
      define<SaveImage>(),
      define<ScaleIntensity>(),
      define<ScaleIntensityRange>(),
      define<ScaleIntensityRangePercentiles>(),
      define<SelectItems>(),
      define<ShiftIntensity>(),
      define<SoftNMS>(),
      define<Spacing>(),
      define<SpatialCrop>(),
      define<SpatialPad>(),
      define<SplitDim>(),
      define<SqueezeDim>(),
      define<StandardizeEmptyBox>(),
      define<ThresholdIntensity>(),
      define<ToDevice>(),
      define<ToNumpy>(),
      define<ToTensor>(),
      define<Transpose>(),
      define<Zoom>(),
  };
  return definitions;
}

const Definition& definition_of(std::string_view name) {
  const auto found = std::ranges::find(catalogue(), name, &Definition::name);
  require(found != catalogue().end(), "there is no transform '", name, "'");
  return *found;
}

}  // namespace voxaug::detail
