#pragma once

#include "voxaug/intensity/sobel.h"

namespace voxaug {

enum class NamedFilter : std::uint8_t {
  kMean,
  kLaplace,
  kElliptical,
  kSharpen,
  kMedian,
  kGauss,
  kSobel,
  kSavitzkyGolay
};

constexpr auto spellings(NamedFilter /*tag*/) {
  using enum NamedFilter;
  return std::to_array<Spelling<NamedFilter>>({{"mean", kMean},
                                               {"laplace", kLaplace},
                                               {"elliptical", kElliptical},
                                               {"sharpen", kSharpen},
                                               {"median", kMedian},
                                               {"gauss", kGauss},
                                               {"sobel", kSobel},
                                               {"savitzky_golay", kSavitzkyGolay}});
}

/// A filter kernel. In Python and in pipeline files it is a name, or nested lists of weights.
using FilterKernel = std::variant<std::monostate, NamedFilter, DenseKernel>;
void decode(const Value& value, FilterKernel& result);
Value encode(const FilterKernel& kernel);

class ImageFilter : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ImageFilter";
  static constexpr Schema kSchema{
      .summary = R"(Correlate each channel with a kernel, or apply a named filter. Zeros lie
        beyond the edge, but for the median and Sobel's gradients. Integers become float32.)",
      .arguments = R"(
        filter (array): an array of weights with odd sides, or a name. As in MONAI, "mean" is the
          sum over a box and "elliptical" that over a ball. "laplace" takes the rest of the box
          from its centre, and "sharpen" the rest of the ball. The others are "median", "gauss",
          "sobel" and "savitzky_golay".
        kernel (dictionary): the array form's `filter`.
        filter_size (array): the odd side of a named filter's box, in voxels.
        kernel_size (dictionary): the array form's `filter_size`.
        sigma, approx: for "gauss", as in `GaussianSmooth`.
        truncated: for "gauss", how many sigmas it reaches. None means 4.
        order: for "savitzky_golay", that of the polynomial.
        axis: for that filter, 2 for the first spatial axis, and so on. None means 2.
        mode: for that filter, what lies beyond the edge.
        spatial_axes, normalize_kernels, normalize_gradients, padding_mode: for "sobel", as in
          `SobelGradients`.)",
      .example = R"({"kernel": "sharpen", "kernel_size": 3})"};

  struct Options {
    Keys keys;
    FilterKernel filter;
    FilterKernel kernel;
    std::optional<int> filter_size;
    std::optional<int> kernel_size;
    bool allow_missing_keys = false;
    std::optional<Each<double>> sigma;
    std::optional<double> truncated;
    std::optional<Gaussian> approx;
    std::optional<int> order;
    std::optional<int> axis;
    std::optional<Boundary> mode;
    std::optional<Each<int>> spatial_axes;
    std::optional<bool> normalize_kernels;
    std::optional<bool> normalize_gradients;
    std::optional<Boundary> padding_mode;
    VOXAUG_ARGUMENTS(3, keys, filter, kernel, filter_size, kernel_size, allow_missing_keys, sigma,
                     truncated, approx, order, axis, mode, spatial_axes, normalize_kernels,
                     normalize_gradients, padding_mode)
  };

  explicit ImageFilter(const Options& options) : ImageFilter(kName, options) {}

 protected:
  template <class Given>
  ImageFilter(std::string_view kind, const Given& given)
      : KeyedTransform(kind, given),
        options_{.kernel = is_dictionary_form() ? given.kernel : given.filter,
                 .kernel_size = is_dictionary_form() ? given.kernel_size : given.filter_size,
                 .sigma = given.sigma,
                 .truncated = given.truncated,
                 .approx = given.approx,
                 .order = given.order,
                 .axis = given.axis,
                 .mode = given.mode,
                 .spatial_axes = given.spatial_axes,
                 .normalize_kernels = given.normalize_kernels,
                 .normalize_gradients = given.normalize_gradients,
                 .padding_mode = given.padding_mode} {
    check_arguments();
  }

  void apply(Sample& sample, Run& run) const override;

 private:
  void check_arguments() const;
  detail::Sobel sobel() const;
  void apply_named(NamedFilter named, Plan& plan, Run& run) const;

  Options options_;
};

class RandImageFilter final : public ImageFilter {
 public:
  static constexpr std::string_view kName = "RandImageFilter";
  static constexpr Schema kSchema{.summary = "With probability `prob`, apply `ImageFilter`.",
                                  .shares = {ImageFilter::kSchema.arguments},
                                  .traits = Schema::kGated,
                                  .call = "img",
                                  .example = R"({"kernel": "laplace", "kernel_size": 3})"};

  struct Options {
    Keys keys;
    FilterKernel filter;
    FilterKernel kernel;
    std::optional<int> filter_size;
    std::optional<int> kernel_size;
    double prob = 0.1;
    bool allow_missing_keys = false;
    std::optional<Each<double>> sigma;
    std::optional<double> truncated;
    std::optional<Gaussian> approx;
    std::optional<int> order;
    std::optional<int> axis;
    std::optional<Boundary> mode;
    std::optional<Each<int>> spatial_axes;
    std::optional<bool> normalize_kernels;
    std::optional<bool> normalize_gradients;
    std::optional<Boundary> padding_mode;
    VOXAUG_ARGUMENTS(3, keys, filter, kernel, filter_size, kernel_size, prob, allow_missing_keys,
                     sigma, truncated, approx, order, axis, mode, spatial_axes, normalize_kernels,
                     normalize_gradients, padding_mode)
  };

  explicit RandImageFilter(const Options& options) : ImageFilter(kName, options) {
    make_gated(options.prob);
  }

 private:
  void apply(Sample& sample, Run& run) const override {
    if (fires()) ImageFilter::apply(sample, run);
  }
};

}  // namespace voxaug
