#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class CastToType final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "CastToType";
  static constexpr Schema kSchema{
      .summary = R"(Convert the elements. Fractions are dropped. An integer that the new type cannot
        hold wraps around, with a warning.)",
      .arguments = R"(
        dtype: for all keys or each. None means float32 for a key, and no change for an array.)",
      .call = "img dtype",
      .example = R"({"dtype": "float64"})"};

  struct Options {
    Keys keys;
    Each<std::optional<DType>> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, dtype, allow_missing_keys)
  };

  explicit CastToType(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Each<std::optional<DType>> dtype_;
};

class ToDevice final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ToDevice";
  static constexpr Schema kSchema{
      .summary = R"(Move to a device. Indices stay on the host. An array from the host arrives as a
        torch tensor. The upload is ordered on the current stream, and the source is free for other
        use on return.)",
      .arguments = R"(
        device: "cpu", "cuda", "cuda:N", the number of a GPU, or a `torch.device`.
        non_blocking: has no effect. The call returns before the copy ends wherever that is safe.
        copy: whether an array that is already there is copied.
        on_demand: whether to upload only the voxels that the later native steps read, for each
          patch anew. This is how to cut small patches from a large volume on the host.)",
      .example = R"({"device": "cpu"})"};

  struct Options {
    Keys keys;
    Device device;
    bool allow_missing_keys = false;
    std::optional<DType> dtype;
    bool non_blocking = false;
    bool copy = false;
    bool on_demand = false;
    VOXAUG_ARGUMENTS(2, keys, device, allow_missing_keys, dtype, non_blocking, copy, on_demand)
  };

  explicit ToDevice(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

/// The kind of array that Python gets back. In C++, `kNumpy` means an array on the host.
enum class DataType : std::uint8_t { kTensor, kNumpy };

constexpr auto spellings(DataType /*tag*/) {
  return std::to_array<Spelling<DataType>>(
      {{"tensor", DataType::kTensor}, {"numpy", DataType::kNumpy}});
}

class EnsureType final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "EnsureType";
  static constexpr Schema kSchema{
      .summary = "Make a torch tensor or a NumPy array. Strings and indices pass as they are.",
      .arguments = R"(
        data_type: "tensor" or "numpy". To C++, the second means the host.
        track_meta: whether the metadata is kept, and a tensor is a MetaTensor. None follows MONAI's
          `set_track_meta`, and leaves an `Image` as it is.
        wrap_sequence (python) = true: whether a list of numbers becomes one array, or a list.)",
      .array_order = "data_type dtype device wrap_sequence",
      .dictionary_order = "keys data_type dtype device wrap_sequence",
      .call = "data dtype"};

  struct Options {
    Keys keys;
    DataType data_type = DataType::kTensor;
    Each<std::optional<DType>> dtype = std::nullopt;
    std::optional<Device> device;
    std::optional<bool> track_meta;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, data_type, dtype, device, track_meta, allow_missing_keys)
  };

  explicit EnsureType(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class ToNumpy final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ToNumpy";
  static constexpr Schema kSchema{
      .summary = "Make a NumPy array, without metadata. Strings and indices pass as they are.",
      .arguments = R"(
        wrap_sequence (python) = true: whether a list of numbers becomes one array, or a list.)",
      .dictionary_order = "keys dtype wrap_sequence",
      .call = "img"};

  struct Options {
    Keys keys;
    std::optional<DType> dtype;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, dtype, allow_missing_keys)
  };

  explicit ToNumpy(const Options& options)
      : KeyedTransform(kName, options), dtype_(options.dtype) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  std::optional<DType> dtype_;
};

class ToTensor final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ToTensor";
  static constexpr Schema kSchema{
      .summary = "Make a torch tensor. Strings and indices pass as they are.",
      .arguments = R"(
        track_meta: whether it is a MetaTensor. None follows MONAI's `set_track_meta`.
        wrap_sequence (python) = true: whether a list of numbers becomes one array, or a list.)",
      .traits = Schema::kInvertibleWithKeys,
      .array_order = "dtype device wrap_sequence",
      .dictionary_order = "keys dtype device wrap_sequence",
      .call = "img"};

  struct Options {
    Keys keys;
    std::optional<DType> dtype;
    std::optional<Device> device;
    std::optional<bool> track_meta;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, dtype, device, track_meta, allow_missing_keys)
  };

  explicit ToTensor(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

  /// Converts back to a NumPy array, unless earlier steps still need the image's history.
  void invert(Image& image, const Record& record, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
