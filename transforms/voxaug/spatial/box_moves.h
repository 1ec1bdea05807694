/// @file
/// MONAI's random flips, 90-degree rotations and zooms that also move the boxes under `box_keys`.

#pragma once

#include <algorithm>

#include "voxaug/primitives/box_transform.h"
#include "voxaug/spatial/flip.h"
#include "voxaug/spatial/rotate90.h"
#include "voxaug/spatial/zoom.h"

namespace voxaug {
namespace detail {

/// The arrays of boxes that a step moves along with its images.
class NamedBoxes {
 public:
  /// Applies the step to an image, with the arguments of the k-th image key.
  using Step = std::function<void(Image&, int k)>;

  template <class Options>
  NamedBoxes(const std::string& transform, const Options& options)
      : image_keys_(options.image_keys.values()),
        box_keys_(options.box_keys.values()),
        reference_keys_(options.box_ref_image_keys),
        allow_missing_keys_(options.allow_missing_keys) {
    require(!image_keys_.empty(), transform, ": image_keys needs at least one key");
    reference_keys_.require_one_each(transform + ": box_ref_image_keys",
                                     static_cast<int>(box_keys_.size()), "box_keys");
  }

  const std::vector<std::string>& keys() const { return box_keys_; }
  std::vector<std::string> inputs() const;
  /// Rounds zoom factors so that the boxes' reference images get a whole number of voxels.
  Each<double> rounded(Each<double> factors, const Sample& sample) const;

  /// Moves the boxes as `step` will move their image, so call it before the image is moved. An
  /// empty `step` means that the transform was skipped. With `scales`, integer boxes become
  /// float32.
  void move(Sample& sample, const Transform& transform, const Step& step, bool scales,
            Run& run) const;

 private:
  bool has(const Sample& sample, int k) const {
    return !allow_missing_keys_ || sample.contains(box_keys_[k]);
  }
  Affine map_of(const Step& step, const std::string& reference, const Dims& shape) const;

  std::vector<std::string> image_keys_;
  std::vector<std::string> box_keys_;
  Keys reference_keys_;
  bool allow_missing_keys_;
};

}  // namespace detail

/// Applies the transform `Base` to the `image_keys`, and moves the boxes under `box_keys` to match.
template <class Base>
class WithBoxes : public Base {
 public:
  std::vector<std::string> inputs() const override { return boxes_.inputs(); }
  std::vector<std::string> row_keys() const override { return boxes_.keys(); }

  bool records_on(std::string_view key) const override {
    return Base::records_on(key) || std::ranges::count(boxes_.keys(), key) > 0;
  }

  /// A deterministic step records itself in its images under the name of `Base`.
  bool records_as(std::string_view name) const override {
    return Base::records_as(name) || (!this->is_random() && name == Base::kName);
  }

  void invert(Image& image, const Record& record, Run& run) const override {
    detail::records_box_map(record) ? detail::move_boxes_back(image, record, run)
                                    : Base::invert(image, record, run);
  }

 protected:
  template <class Options, class... Rest>
  WithBoxes(std::string_view kind, const Options& options, const Rest&... rest)
      : Base(kind, options, rest...), boxes_(this->name(), options) {
    this->pair_voxels();
  }

  const detail::NamedBoxes& boxes() const { return boxes_; }

  /// Applies `step` to the boxes and the images, if the transform has `fired`.
  void move_all(Sample& sample, bool fired, const detail::NamedBoxes::Step& step, Run& run) const {
    constexpr bool kScales = std::derived_from<Base, Resizer>;
    boxes_.move(sample, *this, fired ? step : nullptr, kScales, run);
    this->for_each_image(sample, run, [&](Image& image, int k) {
      if (fired) step(image, k);
      if (this->is_random()) this->record_random(image, this->name(), fired);
    });
  }

 private:
  detail::NamedBoxes boxes_;
};

class RandFlipBox final : public WithBoxes<Flip> {
 public:
  static constexpr std::string_view kName = "RandFlipBox";
  static constexpr Schema kSchema{
      .summary = "`RandFlipd` for images and their boxes.",
      .shares = {detail::kBoxArguments, Flip::kSchema.arguments},
      .traits = Schema::kGated | Schema::kInvertible | Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_ref_image_keys": "image", "image_keys": "image"})"};

  struct Options {
    Keys image_keys;
    Keys box_keys;
    Keys box_ref_image_keys;
    double prob = 0.1;
    Axes spatial_axis;
    bool allow_missing_keys = false;
    Keys keys() const { return image_keys; }
    VOXAUG_ARGUMENTS(3, image_keys, box_keys, box_ref_image_keys, prob, spatial_axis,
                     allow_missing_keys)
  };

  explicit RandFlipBox(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;
};

class RandRotateBox90 final : public WithBoxes<Rotate90> {
 public:
  static constexpr std::string_view kName = "RandRotateBox90";
  static constexpr Schema kSchema{
      .summary = "`RandRotate90d` for images and their boxes.",
      .shares = {detail::kBoxArguments, RandRotate90::kSchema.arguments},
      .traits = Schema::kGated | Schema::kInvertible | Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_ref_image_keys": "image", "image_keys": "image"})"};

  struct Options {
    Keys image_keys;
    Keys box_keys;
    Keys box_ref_image_keys;
    double prob = 0.1;
    int max_k = 3;
    std::vector<int> spatial_axes{0, 1};
    bool allow_missing_keys = false;
    Keys keys() const { return image_keys; }
    VOXAUG_ARGUMENTS(3, image_keys, box_keys, box_ref_image_keys, prob, max_k, spatial_axes,
                     allow_missing_keys)
  };

  explicit RandRotateBox90(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;
};

class RandZoomBox final : public WithBoxes<RandZoom> {
 public:
  static constexpr std::string_view kName = "RandZoomBox";
  static constexpr Schema kSchema{
      .summary = "`RandZoomd` for images and their boxes. Factors are rounded to whole voxels.",
      .shares = {detail::kBoxArguments, detail::kZoomArguments, detail::kResizeArguments,
                 detail::kPadArguments},
      .traits = Schema::kGated | Schema::kInvertible | Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_ref_image_keys": "image", "image_keys": "image"})"};

  struct Options {
    Keys image_keys;
    Keys box_keys;
    Keys box_ref_image_keys;
    double prob = 0.1;
    Each<double> min_zoom = 0.9;
    Each<double> max_zoom = 1.1;
    Each<Interpolation> mode = Interpolation::kArea;
    Each<PadMode> padding_mode = PadMode::kEdge;
    Each<std::optional<bool>> align_corners = std::nullopt;
    bool keep_size = true;
    bool allow_missing_keys = false;
    Each<std::optional<DType>> dtype = DType::kFloat32;
    std::optional<double> value;
    std::optional<double> constant_values;
    std::optional<double> end_values;
    std::optional<int> stat_length;
    Keys keys() const { return image_keys; }
    VOXAUG_ARGUMENTS(3, image_keys, box_keys, box_ref_image_keys, prob, min_zoom, max_zoom, mode,
                     padding_mode, align_corners, keep_size, allow_missing_keys, dtype, value,
                     constant_values, end_values, stat_length)
  };

  explicit RandZoomBox(const Options& options) : WithBoxes(kName, options) {}

 private:
  void apply(Sample& sample, Run& run) const override;
};

}  // namespace voxaug
