/// @file
/// The layouts in which boxes are stored.

#pragma once

#include "voxaug/primitives/box_transform.h"

namespace voxaug {

enum class BoxMode : std::uint8_t {
  kCorners,     ///< x0 y0 z0 x1 y1 z1, which all other transforms expect
  kByAxis,      ///< x0 x1 y0 y1 z0 z1
  kPlaneFirst,  ///< x0 y0 x1 y1 z0 z1
  kCornerSize,  ///< x0 y0 z0 w h d
  kCentreSize,  ///< x y z w h d
};

constexpr auto spellings(BoxMode /*tag*/) {
  using enum BoxMode;
  return std::to_array<Spelling<BoxMode>>({{"xyzxyz", kCorners},
                                           {"xyxy", kCorners},
                                           {"xxyyzz", kByAxis},
                                           {"xxyy", kByAxis},
                                           {"xyxyzz", kPlaneFirst},
                                           {"xyzwhd", kCornerSize},
                                           {"xywh", kCornerSize},
                                           {"cccwhd", kCentreSize},
                                           {"ccwh", kCentreSize}});
}

class ConvertBoxMode : public BoxTransform {
 public:
  static constexpr std::string_view kName = "ConvertBoxMode";
  static constexpr Schema kSchema{
      .summary = R"(Rewrite boxes from one layout in another: "xyzxyz" (corners), "xxyyzz",
        "xyxyzz", "xyzwhd" (a corner and the size) or "cccwhd" (the centre and the size). A 2D name,
        such as "xywh", or MONAI's class does too. Integers become float32 to or from "cccwhd".)",
      .arguments = R"(
        box_keys: (N, 4) or (N, 6) arrays of boxes.
        src_mode, dst_mode: the layout of the input, or of the result. None means corners.)",
      .shares = {detail::kBoxArguments},
      .traits = Schema::kInvertibleWithKeys,
      .call = "boxes",
      .example = R"({"box_keys": "box", "dst_mode": "cccwhd"})"};

  struct Options {
    Keys box_keys;
    std::optional<BoxMode> src_mode;
    std::optional<BoxMode> dst_mode;
    bool allow_missing_keys = false;
    Keys keys() const { return box_keys; }
    VOXAUG_ARGUMENTS(1, box_keys, src_mode, dst_mode, allow_missing_keys)
  };

  explicit ConvertBoxMode(const Options& options)
      : ConvertBoxMode(kName, options, options.src_mode, options.dst_mode) {}

  void invert(Image& image, const Record& record, Run& run) const override;

 protected:
  template <class AnyOptions>
  ConvertBoxMode(std::string_view name, const AnyOptions& options, std::optional<BoxMode> from,
                 std::optional<BoxMode> to)
      : BoxTransform(name, options),
        from_(from.value_or(BoxMode::kCorners)),
        to_(to.value_or(BoxMode::kCorners)) {}

 private:
  void apply(Sample& sample, Run& run) const override;
  void convert(Image& array, BoxMode from, BoxMode to, Run& run) const;

  BoxMode from_;
  BoxMode to_;
};

class ConvertBoxToStandardMode final : public ConvertBoxMode {
 public:
  static constexpr std::string_view kName = "ConvertBoxToStandardMode";
  static constexpr Schema kSchema{
      .summary = "Rewrite boxes as corners.",
      .arguments = R"(
        mode: their layout, among those of `ConvertBoxMode`. None means corners.)",
      .shares = {ConvertBoxMode::kSchema.arguments, detail::kBoxArguments},
      .traits = Schema::kInvertibleWithKeys,
      .call = "boxes",
      .example = R"({"box_keys": "box", "mode": "xyzwhd"})"};

  struct Options {
    Keys box_keys;
    std::optional<BoxMode> mode;
    bool allow_missing_keys = false;
    Keys keys() const { return box_keys; }
    VOXAUG_ARGUMENTS(1, box_keys, mode, allow_missing_keys)
  };

  explicit ConvertBoxToStandardMode(const Options& options)
      : ConvertBoxMode(kName, options, options.mode, std::nullopt) {}
};

class StandardizeEmptyBox final : public BoxTransform {
 public:
  static constexpr std::string_view kName = "StandardizeEmptyBox";
  static constexpr Schema kSchema{
      .summary = "Give an array without boxes the shape (0, 4) or (0, 6), to suit the image.",
      .shares = {detail::kBoxArguments},
      .traits = Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_ref_image_keys": "image"})"};

  struct Options {
    Keys box_keys;
    Keys box_ref_image_keys;
    bool allow_missing_keys = false;
    Keys keys() const { return box_keys; }
    VOXAUG_ARGUMENTS(2, box_keys, box_ref_image_keys, allow_missing_keys)
  };

  explicit StandardizeEmptyBox(const Options& options)
      : BoxTransform(kName, options),
        image_key_(only_key("box_ref_image_keys", options.box_ref_image_keys)) {}

  std::vector<std::string> inputs() const override { return keys_and({image_key_}); }

 private:
  void apply(Sample& sample, Run& run) const override;

  std::string image_key_;
};

}  // namespace voxaug
