#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// Converts the elements: fractions are dropped, and integers that do not fit wrap around.
class CastToType final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "CastToType";

  struct Options {
    Keys keys;
    /// None means float32 for a key, and no change for the array form.
    Each<std::optional<DType>> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, dtype, allow_missing_keys)
  };

  explicit CastToType(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Each<std::optional<DType>> dtype_;
};

/// Moves arrays to a device. Indices stay on the host.
class ToDevice final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ToDevice";

  struct Options {
    Keys keys;
    Device device;
    bool allow_missing_keys = false;
    std::optional<DType> dtype;
    /// Allows the call to return before the copy is done, where that is safe. It always may.
    bool non_blocking = false;
    /// Whether to copy an array that is already there.
    bool copy = false;
    /// Whether to upload only the voxels that later steps read, for each patch anew.
    bool on_demand = false;
    VOXAUG_ARGUMENTS(2, keys, device, allow_missing_keys, dtype, non_blocking, copy, on_demand)
  };

  explicit ToDevice(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

/// The kind of array that Python gets back. To C++, "numpy" means the host.
enum class DataType : std::uint8_t { kTensor, kNumpy };

constexpr auto spellings(DataType /*tag*/) {
  return std::to_array<Spelling<DataType>>(
      {{"tensor", DataType::kTensor}, {"numpy", DataType::kNumpy}});
}

/// Sets the kind of array, the element type and the device. Other items pass as they are.
class EnsureType final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "EnsureType";

  struct Options {
    Keys keys;
    DataType data_type = DataType::kTensor;
    Each<std::optional<DType>> dtype = std::nullopt;
    std::optional<Device> device;
    /// False drops the geometry and the other metadata. None keeps what there is.
    std::optional<bool> track_meta;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, data_type, dtype, device, track_meta, allow_missing_keys)
  };

  explicit EnsureType(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

/// Brings arrays to the host, without their metadata. Other items pass as they are.
class ToNumpy final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ToNumpy";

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

/// `EnsureType` for tensors.
class ToTensor final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ToTensor";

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

  /// Gives a NumPy array, if nothing else is left to undo.
  void invert(Image& image, const Record& record, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
