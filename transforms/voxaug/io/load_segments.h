#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class LoadSegments final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "LoadSegments";
  static constexpr Schema kSchema{
      .summary =
          R"(Read a DICOM SEG or RTSTRUCT onto the grid of its image, with the channels first.
        Each segment gets a channel from 0 to 1, so segments may overlap. The metadata lists them
        as `segment_names`.)",
      .arguments = R"(
        keys: the items that hold the path of such a file, or of a folder that has one.
        image_key (key): the loaded image that they belong to, before any resampling.
        segments: the names of those to read, in this order. Segments of one name are joined. None
          means all, in the file's order.
        allow_missing_segments: whether a name that a file lacks gives an empty segment.
        as_classes: whether to give one channel of classes, and refuse segments that overlap. The
          classes count from 1 along `segments`, or else are the file's own numbers. A fraction
          counts from one half on.
        dtype: the element type of the result. None gives integers, or float64 for fractions.)",
      .traits = Schema::kDictionaryOnly};

  struct Options {
    Keys keys;
    std::string image_key = "image";
    std::optional<Each<std::string>> segments;
    bool allow_missing_segments = false;
    bool as_classes = false;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, image_key, segments, allow_missing_segments, as_classes, dtype,
                     allow_missing_keys)
  };

  explicit LoadSegments(Options options);

  std::vector<std::string> inputs() const override { return keys_and({options_.image_key}); }
  bool records_on(std::string_view /*key*/) const override { return false; }

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
