#pragma once

#include "voxaug/intensity/smooth.h"

namespace voxaug {

namespace detail {

/// Computes Sobel gradients along some axes, and concatenates them along the channel axis.
struct Sobel {
  int size = 3;
  std::optional<Each<int>> axes;
  bool normalises_kernels = true;
  bool normalises_gradients = false;
  Boundary boundary = Boundary::kReflect;

  void check(const std::string& transform) const;
  /// The result is float32.
  void operator()(Plan& plan, Run& run) const;
};

}  // namespace detail

class SobelGradients final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "SobelGradients";
  static constexpr Schema kSchema{
      .summary = R"(Give the gradient along each axis in turn, with all the channels for one axis
        before those for the next. Integers become float32.)",
      .arguments = R"(
        kernel_size: odd, from 3.
        spatial_axes: None means all.
        normalize_kernels: whether the result is the change from one voxel to the next, and no
          multiple.
        normalize_gradients: whether each gradient is scaled to 0..1.
        padding_mode: what lies beyond the edge: "zeros", "replicate", "reflect" or "circular".
        dtype: MONAI's type for the kernel. It changes nothing, since the work is in float32.
        new_key_prefix (dictionary): if given, the result goes under the key with this in front.)",
      .call = "image"};

  struct Options {
    Keys keys;
    int kernel_size = 3;
    std::optional<Each<int>> spatial_axes;
    bool normalize_kernels = true;
    bool normalize_gradients = false;
    Boundary padding_mode = Boundary::kReflect;
    DType dtype = DType::kFloat32;
    std::optional<std::string> new_key_prefix;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, kernel_size, spatial_axes, normalize_kernels, normalize_gradients,
                     padding_mode, dtype, new_key_prefix, allow_missing_keys)
  };

  explicit SobelGradients(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  detail::Sobel sobel_;
  std::string prefix_;
};

}  // namespace voxaug
