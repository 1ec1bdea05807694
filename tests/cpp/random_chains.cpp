#include "random_chains.h"

#include "voxaug/kernels/convert.h"
#include "voxaug/pipeline/choice.h"
#include "voxaug/pipeline/registry.h"

namespace voxaug {

namespace {

std::shared_ptr<Transform> in_turn(const Compose::Steps& steps) {
  return std::make_shared<Compose>(steps);
}

}  // namespace

Tensor Generator::volume() {
  Dims shape{pick(1, 3)};
  for (int axis = 0; axis < rank_; ++axis)
    shape.push_back(pick(0, 9) == 0 ? pick(30, 40) : pick(2, 9));
  Tensor tensor = Tensor::empty(shape, detail::decoded<DType>(dtype()));
  visit_dtype(tensor.dtype(), [&]<class T>(T) {
    for (T& value : std::span(tensor.data<T>(), tensor.size()))
      value = detail::convert<T>(random_.uniform(-20, 100));
  });
  return tensor;
}

Tensor Generator::scrambled(const Tensor& tensor) {
  Dims order{0, 1, 2};
  if (rank_ == 3) order.push_back(3);
  const int axis = pick(1, rank_);
  std::swap(order[axis], order[pick(1, rank_)]);
  return tensor.permute(order).flip(pick(0, rank_));
}

Sample Generator::sample(const Tensor& image) const {
  const Affine oblique{{0.9, -0.3, 0, 4, 0.3, 0.9, 0, -2, 0, 0, 1.2, 1, 0, 0, 0, 1}};
  static float zero = 0;
  const Tensor grid(&zero, DType::kFloat32, Dims::filled(rank_, 7).with(0, 1),
                    Dims::filled(rank_ + 1, 0));
  Image target(grid, {{1, 0, 0, 3, 0, 1, 0, -1, 0, 0, 1, 1, 0, 0, 0, 1}});
  return {{"image", Image(image, oblique)}, {"target", std::move(target)}};
}

Compose Generator::chain() {
  Compose::Steps steps;
  for (int count = pick(2, 10); count > 0; --count) steps.push_back(step());
  return Compose(steps, {.lazy = pick(0, 4) == 0});
}

Value Generator::dtype() {
  return detail::encode(coin() ? DType::kFloat32 : static_cast<DType>(pick(0, kDTypeCount - 1)));
}

Value Generator::one_of(const Value::List& choices) {
  return choices[random_.below(std::ssize(choices))];
}

Value Generator::per_axis(int low, int high) {
  Dims values;
  for (int axis = 0; axis < rank_; ++axis) values.push_back(pick(low, high));
  return values;
}

Value Generator::reals(int count, double low, double high) {
  Value::List values(count);
  for (Value& value : values) value = random_.uniform(low, high);
  return values;
}

Value::Dict Generator::sampling() {
  return {{"mode", one_of({"nearest", "nearest", "bilinear", "bilinear", "label", pick(0, 5)})},
          {"padding_mode", one_of({"zeros", "border", "reflection",
                                   one_of({"grid-constant", "mirror", "wrap", "grid-wrap"})})}};
}

Generator::Step Generator::make(const std::string& name, Value::Dict arguments,
                                const Value::Dict& more) {
  const Definition& definition = *find_definition(name);
  arguments.insert(arguments.end(), more.begin(), more.end());
  if (Value(arguments).find("keys") == nullptr) arguments.emplace_back("keys", "image");
  if (definition.schema().has(Schema::kGated)) arguments.emplace_back("prob", 0.85);
  return definition.build(arguments);
}

Generator::Step Generator::step() {
  using Family = Step (Generator::*)();
  constexpr std::array<Family, 16> kFamilies = {
      &Generator::crop_or_pad, &Generator::crop_or_pad, &Generator::patches,
      &Generator::move,        &Generator::move,        &Generator::resampling,
      &Generator::resampling,  &Generator::pointwise,   &Generator::pointwise,
      &Generator::statistic,   &Generator::degradation, &Generator::by_channel,
      &Generator::specialist,  &Generator::specialist,  &Generator::specialist,
      &Generator::choice};
  return (this->*kFamilies.at(random_.below(kFamilies.size())))();
}

Generator::Step Generator::crop_or_pad() {
  const Value::Dict pad =
      coin() ? Value::Dict{{"value", pick(0, 1)}}
             : Value::Dict{{"mode", one_of({"edge", "reflect", "symmetric", "wrap", "median"})}};
  switch (pick(0, 8)) {
    case 0:
      return make("SpatialCrop", {{"roi_center", per_axis(0, 1)}, {"roi_size", per_axis(2, 12)}});
    case 1: return make("CenterSpatialCrop", {{"roi_size", per_axis(2, 12)}});
    case 2: return make("RandSpatialCrop", {{"roi_size", per_axis(2, 12)}});
    case 3:
      return make("SpatialPad",
                  {{"spatial_size", per_axis(3, 14)}, {"method", one_of({"end", "symmetric"})}},
                  pad);
    case 4: return make("BorderPad", {{"spatial_border", per_axis(0, 3)}}, pad);
    case 5: return make("DivisiblePad", {{"k", per_axis(1, 6)}}, pad);
    case 6: return make("CenterScaleCrop", {{"roi_scale", reals(rank_, 0.5, 1)}});
    case 7: return make("RandScaleCrop", {{"roi_scale", 0.6}, {"random_size", coin()}});
    default: return make("ResizeWithPadOrCrop", {{"spatial_size", per_axis(3, 14)}}, pad);
  }
}

Generator::Step Generator::patches() {
  const Value size = per_axis(2, 8);
  const Value::Dict count{{"num_samples", pick(1, 2)}};
  switch (pick(0, 4)) {
    case 0: return make("RandSpatialCropSamples", {{"roi_size", size}}, count);
    case 1: return make("RandWeightedCrop", {{"w_key", "image"}, {"spatial_size", size}}, count);
    case 2:
      return make("RandCropOversampled", {{"label_key", "image"},
                                          {"spatial_size", size},
                                          {"foreground_share", 0},
                                          {"pad_value", 1}});
    case 3:
      return in_turn({make("DivisiblePad", {{"k", 2}}), make("GridSplit", {{"grid", Dims{1, 2}}})});
    default:
      return make("RandCropByPosNegLabel",
                  {{"label_key", "image"},
                   {"spatial_size", size},
                   coin() ? Value::Dict::value_type{"allow_smaller", true}
                          : Value::Dict::value_type{"pad_value", 1}},
                  count);
  }
}

Generator::Step Generator::move() {
  const int axis = pick(0, rank_ - 1);
  switch (pick(0, 5)) {
    case 0: return make("RandFlip", {{"spatial_axis", axis}});
    case 1: return make("RandAxisFlip", {});
    case 2: return make("RandRotate90", {{"spatial_axes", Dims{axis, (axis + 1) % rank_}}});
    case 3:
      return make("Transpose", {{"indices", coin()       ? Value()
                                            : rank_ == 2 ? Dims{0, 2, 1}
                                                         : Dims{0, 3, 1, 2}}});
    case 4: return make("RandTranspose", {});
    default: return make("Orientation", {{"as_closest_canonical", true}});
  }
}

Generator::Step Generator::resampling() {
  const Value::Dict resizing{
      {"mode", one_of({"area", "nearest", "nearest-exact", "linear", "label"})}};
  const Value magnitudes = Value::List{1, 3};
  switch (pick(0, 10)) {
    case 0:
      return make("Spacing", {{"pixdim", random_.uniform(0.7, 1.6)}, {"diagonal", coin()}},
                  sampling());
    case 1: return make("ResampleToMatch", {{"key_dst", "target"}}, sampling());
    case 2:
      return make("Affine",
                  {{"translate_params", reals(rank_, -3, 3)},
                   {"scale_params", reals(rank_, 0.3, 1.5)},
                   {"spatial_size", per_axis(2, 9)}},
                  sampling());
    case 3:
      return make("RandAffine",
                  {{"rotate_range", reals(3, 0, 1)}, {"spatial_size", per_axis(2, 9)}}, sampling());
    case 4: return make("Rotate", {{"angle", random_.uniform(-1, 1)}}, sampling());
    case 5: return make("RandRotate", {{"range_x", 1}, {"keep_size", coin()}}, sampling());
    case 6: return make("Resize", {{"spatial_size", per_axis(2, 14)}}, resizing);
    case 7: return make("Zoom", {{"zoom", reals(rank_, 1, 1.6)}}, resizing);
    case 8:
      return make("RandZoom", {{"min_zoom", 1}, {"max_zoom", 1.5}, {"keep_size", coin()}},
                  resizing);
    case 9:
      return make("RandRotateScale", {{"spatial_size", per_axis(2, 9)},
                                      {"rotate_range", reals(3, 0, 1)},
                                      {"scale_range", reals(rank_, 0, 0.4)},
                                      {"mode", one_of({"bilinear", "label", "nearest", 3})},
                                      {"pad_value", pick(0, 1)}});
    default:
      return rank_ == 2
                 ? make("Rand2DElastic", {{"spacing", 3}, {"magnitude_range", magnitudes}},
                        sampling())
                 : make("Rand3DElastic",
                        {{"sigma_range", Value::List{0.5, 1}}, {"magnitude_range", magnitudes}},
                        sampling());
  }
}

Generator::Step Generator::pointwise() {
  if (pick(0, 4) == 0) return pick(0, 3) == 0 ? detour() : decision();
  switch (pick(0, 8)) {
    case 0:
      return make("ScaleIntensityRange", {{"a_min", -3.3},
                                          {"a_max", 70},
                                          {"b_min", 1},
                                          {"b_max", 90},
                                          {"clip", coin()},
                                          {"dtype", dtype()}});
    case 1:
      return make("RandShiftIntensity",
                  {{"offsets", 9}, {"channel_wise", coin()}, {"safe", coin()}});
    case 2:
      return make("RandScaleIntensity",
                  {{"factors", 0.4}, {"channel_wise", coin()}, {"dtype", dtype()}});
    case 3: return make("ShiftIntensity", {{"offset", 2.5}, {"safe", coin()}});
    case 4:
      return make("ThresholdIntensity", {{"threshold", 30.3}, {"above", coin()}, {"cval", 1}});
    case 5: return make("RandGaussianNoise", {{"std", 5}, {"dtype", dtype()}});
    case 6:
      return make("RandRicianNoise",
                  {{"channel_wise", coin()}, {"relative", coin()}, {"dtype", dtype()}});
    case 7:
      return make("Formula", {{"formula", one_of({"clip(x * k, 1, 80)", "(x - channel_std(x)) / k",
                                                  "where(x > 30, sin(x), x * k)"})},
                              {"draws", Value::Dict{{"k", Value::List{0.5, 2}}}},
                              {"channel_wise", coin()}});
    default: return make("CastToType", {{"dtype", dtype()}});
  }
}

Generator::Step Generator::decision() {
  switch (pick(0, 6)) {
    case 0: return make("Activations", {{coin() ? "sigmoid" : "softmax", true}});
    case 1: return make("AsDiscrete", {{"argmax", true}, {"dtype", dtype()}});
    case 2:
      return in_turn({make("AsDiscrete", {{"argmax", true}}),
                      make("ThresholdIntensity", {{"threshold", 3}, {"above", false}}),
                      make("AsDiscrete", {{"to_onehot", 3}})});
    case 3: return make("AsDiscrete", {{"threshold", 30.3}});
    case 4: return make("AsDiscrete", {{"rounding", "torchrounding"}});
    case 5:
      return make("MapLabelValue", {{"orig_labels", Value::List{0, 1, 50}},
                                    {"target_labels", Value::List{1, 0, 1}},
                                    {"dtype", dtype()}});
    default: return make("KeepLargestConnectedComponent", {{"independent", coin()}});
  }
}

Generator::Step Generator::detour() {
  if (coin()) return relabelling();
  if (rank_ == 3 && coin()) {
    return in_turn({make("AsDiscrete", {{"argmax", true}}),
                    make("ConvertToMultiChannelBasedOnBratsClasses", {})});
  }
  return in_turn({make("CopyItems", {{"names", "copy"}}), make("ShiftIntensity", {{"offset", 2.5}}),
                  make("ConcatItems", {{"keys", Value::List{"copy", "image"}}, {"name", "image"}}),
                  coin() ? make("DeleteItems", {{"keys", "copy"}})
                         : make("SelectItems", {{"keys", Value::List{"image", "target"}}})});
}

Generator::Step Generator::statistic() {
  const Value::Dict scope{{"channel_wise", coin()}};
  switch (pick(0, 6)) {
    case 0: return make("NormalizeIntensity", {{"nonzero", coin()}}, scope);
    case 1: return make("ScaleIntensity", {{"maxv", 80}, {"dtype", dtype()}}, scope);
    case 2:
      return make("ScaleIntensityRangePercentiles",
                  {{"lower", 10}, {"upper", 85}, {"b_min", 0}, {"b_max", 50}, {"clip", coin()}},
                  scope);
    case 3: return make("AdjustContrast", {{"gamma", 0.7}, {"retain_stats", coin()}});
    case 4: return make("RandAdjustContrast", {{"invert_image", coin()}}, scope);
    case 5: return make("RandScaleContrast", {{"factors", 0.4}}, scope);
    default: return make("RandHistogramShift", {});
  }
}

Generator::Step Generator::degradation() {
  const Value channel_prob = coin() ? Value() : Value(0.5);
  switch (pick(0, 5)) {
    case 0:
      return make("GaussianSmooth", {{"sigma", per_axis(0, 2)},
                                     {"padding_mode", one_of({"zeros", "reflect", "wrap"})}});
    case 1: return make("RandGaussianSmooth", {{"channel_prob", channel_prob}});
    case 2: return make("RandGaussianSharpen", {{"alpha", Value::List{1, 2}}});
    case 3: return make("RandBiasField", {{"dtype", dtype()}});
    case 4:
      return make("RandCoarseDropout", {{"holes", 3},
                                        {"spatial_size", per_axis(1, 5)},
                                        {"dropout_holes", coin()},
                                        {"fill_value", coin() ? Value() : Value(1)}});
    default: return make("RandSimulateLowResolution", {{"channel_prob", channel_prob}});
  }
}

Generator::Step Generator::by_channel() {
  const Value::Dict some{{"channel_prob", 0.7}};
  switch (pick(0, 6)) {
    case 0: return make("RandMedianSmooth", {{"max_size", 4}}, some);
    case 1: return make("RandLaplacianSharpen", {}, some);
    case 2: return make("RandBlankRectangles", {{"min_size", 1}, {"max_size", 4}}, some);
    case 3: return make("RandBrightnessGradient", {}, some);
    case 4: return make("RandLocalGamma", {}, some);
    case 5: return make("RandGaussianShift", {}, some);
    default: return make("RandScaleContrast", {{"factors", 0.4}, {"balanced", true}}, some);
  }
}

Generator::Step Generator::relabelling() {
  const Value::Dict labels{{"labels", Dims{1, 2}}};
  return in_turn({make("AsDiscrete", {{"argmax", true}}),
                  coin() ? make("RandMorphology", {{"radius", Value::List{1, 3}}}, labels)
                         : make("RandRemoveComponent", {{"max_share", 0.5}}, labels),
                  make("LabelToRegions", {{"regions", Value::List{Dims{1, 2}, 2}}})});
}

Generator::Step Generator::specialist() {
  constexpr std::array kFamilies = {&Generator::k_space,    &Generator::field,
                                    &Generator::remapping,  &Generator::convolution,
                                    &Generator::on_classes, &Generator::colouring};
  return (this->*kFamilies.at(random_.below(kFamilies.size())))();
}

Generator::Step Generator::k_space() {
  switch (pick(0, 6)) {
    case 0: return make("GibbsNoise", {{"alpha", random_.real()}});
    case 1: return make("RandGibbsNoise", {});
    case 2: return make("KSpaceSpikeNoise", {{"loc", per_axis(0, 0)}, {"k_intensity", 5}});
    case 3: return make("RandKSpaceSpikeNoise", {{"channel_wise", coin()}});
    case 4:
      return make("RandKSpaceSpikeNoise",
                  {{"intensity_range", Value::List{0.1, 1}}, {"relative", coin()}});
    case 5: return make("RandGhosting", {{"num_ghosts", pick(1, 3)}});
    default:
      return in_turn({make("SpatialPad", {{"spatial_size", per_axis(3, 3)}}),
                      make("RandMotion", {{"translation", 1}})});
  }
}

Generator::Step Generator::field() {
  const Value size = per_axis(2, 9);
  const Value::Dict smooth{{"spatial_size", size}, {"rand_size", per_axis(2, 3)}};
  const auto sized = [&](const Step& step) {
    return in_turn({make("ResizeWithPadOrCrop", {{"spatial_size", size}}), step});
  };
  switch (pick(0, 6)) {
    case 0: return sized(make("RandSmoothFieldAdjustContrast", smooth));
    case 1: return sized(make("RandSmoothFieldAdjustIntensity", smooth));
    case 2:
      return sized(make("RandSmoothDeform", smooth,
                        {{"def_range", 0.3}, {"grid_mode", one_of({"nearest", "bilinear"})}}));
    case 3:
      return make("RandGridDistortion", {{"num_cells", 1}, {"distort_limit", 0.3}}, sampling());
    case 4:
      return make("RandVelocityDeform", {{"spacing", 3}, {"rotate_range", reals(3, 0, 1)}},
                  sampling());
    case 5:
      return in_turn(
          {make("CopyItems", {{"keys", "target"}, {"names", "grid"}}),
           make("AddCoordinateChannels", {{"keys", "grid"}, {"spatial_dims", per_axis(0, 1)}}),
           make("Resample", sampling()), make("DeleteItems", {{"keys", "grid"}})});
    default: return make("RandResolution", {});
  }
}

Generator::Step Generator::remapping() {
  const Value::Dict scope{{"channel_wise", coin()}};
  switch (pick(0, 9)) {
    case 0:
      return make("ClipIntensityPercentiles",
                  {{"lower", 10}, {"upper", 80}, {"sharpness_factor", coin() ? Value() : Value(2)}},
                  scope);
    case 1: return make("StdShiftIntensity", {{"factor", 0.5}, {"nonzero", coin()}}, scope);
    case 2: return make("RandStdShiftIntensity", {{"factors", 0.5}}, scope);
    case 3:
      return make("ScaleIntensityFixedMean", {{"factor", 0.5}, {"preserve_range", coin()}}, scope);
    case 4: return make("RandScaleIntensityFixedMean", {{"factors", 0.5}});
    case 5: return make("RandIntensityRemap", {{"kernel_size", 3}}, scope);
    case 6: return make("MaskIntensity", {{"mask_key", "image"}});
    case 7:
      return in_turn({make("CastToType", {{"dtype", one_of({"float32", "float64", "int16"})}}),
                      make("HistogramNormalize", {{"num_bins", pick(2, 40)}, {"dtype", dtype()}})});
    case 8: return make("RandCoarseShuffle", {{"holes", 3}, {"spatial_size", per_axis(1, 5)}});
    default:
      return in_turn({make("RepeatChannel", {{"repeats", 2}}), make("Identity", {}),
                      make("RemoveRepeatedChannel", {{"repeats", 2}})});
  }
}

Generator::Step Generator::convolution() {
  switch (pick(0, 5)) {
    case 0: return make("GaussianSharpen", {{"alpha", 2}});
    case 1: return make("MedianSmooth", {{"radius", coin() ? Value(1) : per_axis(0, 2)}});
    case 2:
      return make("SobelGradients", {{"spatial_axes", pick(0, 1)}, {"padding_mode", "replicate"}});
    case 3:
      return make("RandImageFilter",
                  {{"kernel", one_of({"mean", "laplace", "sharpen"})}, {"kernel_size", 3}});
    case 4: return make("LabelToContour", {});
    default: return make("RandConv", {{"layers", pick(1, 2)}});
  }
}

Generator::Step Generator::on_classes() {
  const Step classes = make("AsDiscrete", {{"argmax", true}});
  switch (pick(0, 7)) {
    case 0: return in_turn({classes, make("LabelFilter", {{"applied_labels", Dims{1}}})});
    case 1: return in_turn({classes, make("LabelToMask", {{"select_labels", Dims{0, 2}}})});
    case 2: return in_turn({classes, make("DistanceTransformEDT", {})});
    case 3: return in_turn({classes, make("FillHoles", {{"connectivity", pick(1, rank_)}})});
    case 4:
      return in_turn({classes, make("RemoveSmallObjects",
                                    {{"min_size", 2}, {"independent_channels", coin()}})});
    case 5:
      return in_turn(
          {classes, make("Morphology", {{"operation", one_of({"dilate", "erode", "open", "close"})},
                                        {"radius", random_.uniform(1, 2.5)},
                                        {"millimetres", coin()}})});
    case 6: return in_turn({classes, make("RandLabelsToImage", {{"channels", pick(1, 2)}})});
    default:
      return in_turn(
          {classes, make("CopyItems", {{"names", "copy"}}), make("Flip", {}),
           make(coin() ? "MeanEnsemble" : "VoteEnsemble",
                {{"keys", Value::List{"image", "copy", "image"}}, {"output_key", "image"}}),
           make("DeleteItems", {{"keys", "copy"}})});
  }
}

Generator::Step Generator::colouring() {
  const Step colours =
      make("RandLabelsToImage",
           {{"channels", 3}, {"mean", Value::List{0.3, 0.7}}, {"std", Value::List{0, 0.03}}});
  return in_turn(
      {make("AsDiscrete", {{"argmax", true}}), colours,
       coin() ? make("RandStainJitter", {})
              : make("RandColorJitter",
                     {{"brightness", 0.3}, {"contrast", 0.3}, {"saturation", 0.3}, {"hue", 0.3}})});
}

Generator::Step Generator::choice() {
  const Compose::Steps steps{step(), step(), step()};
  switch (pick(0, 3)) {
    case 0: return std::make_shared<OneOf>(steps);
    case 1: return std::make_shared<RandomOrder>(steps);
    case 2: return std::make_shared<SomeOf>(steps, SomeOf::Rule{.most = 2});
    default: return std::make_shared<Compose>(steps);
  }
}

}  // namespace voxaug
