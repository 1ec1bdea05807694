#include "voxaug/intensity/image_filter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

using detail::require;

void read_weights(const Value& value, int depth, DenseKernel& kernel) {
  const auto* list = value.get_if<Value::List>();
  const bool opens_axis = list != nullptr && depth == kernel.size.size() && kernel.weights.empty();
  if (opens_axis) kernel.size.push_back(std::ssize(*list));
  require(list == nullptr ? depth == kernel.size.size()
                          : depth < kernel.size.size() && std::ssize(*list) == kernel.size[depth],
          "the rows of a kernel must be equally long");
  if (list == nullptr) {
    const bool* flag = value.get_if<bool>();
    kernel.weights.push_back(flag != nullptr ? static_cast<float>(*flag)
                                             : static_cast<float>(detail::decoded<double>(value)));
    return;
  }
  for (const Value& part : *list) read_weights(part, depth + 1, kernel);
}

DenseKernel kernel_of(NamedFilter named, int side, int rank) {
  DenseKernel kernel{.size = Dims::filled(rank, side)};
  const int radius = side / 2;
  for (std::int64_t i = 0; i < kernel.size.product(); ++i) {
    std::int64_t square = 0;
    for (const std::int64_t at : unravel(i, kernel.size)) square += (at - radius) * (at - radius);
    kernel.weights.push_back(
        named == NamedFilter::kLaplace || square <= std::int64_t{radius} * radius ? 1 : 0);
  }
  if (named == NamedFilter::kElliptical) return kernel;
  const float count = std::accumulate(kernel.weights.begin(), kernel.weights.end(), 0.0F);
  for (float& weight : kernel.weights) weight = -weight;
  kernel.weights[kernel.weights.size() / 2] = named == NamedFilter::kLaplace ? count - 1 : count;
  return kernel;
}

/// The middle value of a least-squares polynomial, from polynomials that are orthogonal on the
/// window.
Weights savitzky_golay(int length, int order) {
  const int middle = length / 2;
  std::vector<double> weights(length);
  std::vector<double> previous(length);
  std::vector<double> present(length, 1);
  for (double previous_norm = 1; order-- >= 0;) {
    const double norm = std::inner_product(present.begin(), present.end(), present.begin(), 0.0);
    for (int i = 0; i < length; ++i) weights[i] += present[middle] * present[i] / norm;
    for (int i = 0; i < length; ++i)
      previous[i] = std::exchange(
          present[i], ((i - middle) * present[i] / length) - (norm / previous_norm * previous[i]));
    previous_norm = norm;
  }
  return {weights.begin(), weights.end()};
}

}  // namespace

void decode(const Value& value, FilterKernel& result) {
  result = {};
  if (value.get_if<std::string>() != nullptr) result = detail::decoded<NamedFilter>(value);
  if (value.get_if<Value::Dict>() != nullptr || value.get_if<Tensor>() != nullptr)
    detail::fail(ErrorKind::kUnsupported, "a filter that is code, or that has over 65,536 weights");
  if (value.is_null() || result.index() != 0) return;
  read_weights(value, 0, result.emplace<DenseKernel>());
}

Value encode(const FilterKernel& kernel) {
  if (const auto* dense = std::get_if<DenseKernel>(&kernel))
    return detail::nested_lists(std::vector<double>(dense->weights.begin(), dense->weights.end()),
                                dense->size);
  const auto* named = std::get_if<NamedFilter>(&kernel);
  return named != nullptr ? detail::encode(*named) : Value();
}

void ImageFilter::check_arguments() const {
  using enum NamedFilter;
  constexpr int kLargest = 63;
  const Options& given = options_;
  const auto* named = std::get_if<NamedFilter>(&given.kernel);
  const auto is = [&](NamedFilter filter) { return named != nullptr && *named == filter; };
  require_argument(given.kernel.index() != 0, "it needs a filter");
  if (const auto* dense = std::get_if<DenseKernel>(&given.kernel)) {
    const auto is_odd = [](std::int64_t side) { return side % 2 == 1; };
    require_argument(
        !dense->size.empty() && dense->size.size() <= 3 && std::ranges::all_of(dense->size, is_odd),
        "a kernel needs one to three odd sides, got ", dense->size);
  } else if (!is(kGauss)) {
    const int side = given.kernel_size.value_or(0);
    require_argument(side % 2 == 1, "this filter needs an odd size, got ",
                     detail::encode(given.kernel_size));
    if (side > (is(kMedian) ? kLargestMedian : kLargest))
      detail::fail(ErrorKind::kUnsupported, name(), ": a size can be at most ", kLargest, ", or ",
                   kLargestMedian, " for a median, got ", side);
  }
  require_argument(
      is(kGauss) ? given.sigma.has_value() : !(given.sigma || given.truncated || given.approx),
      "'gauss' needs a sigma, and only it takes sigma, truncated and approx");
  require_argument(
      is(kSavitzkyGolay) ? given.order >= 0 && given.order < given.kernel_size
                         : !(given.order || given.axis || given.mode),
      "'savitzky_golay' needs an order below its size, and only it takes order, axis and mode");
  require_argument(is(kSobel) || !(given.spatial_axes || given.normalize_kernels ||
                                   given.normalize_gradients || given.padding_mode),
                   "only 'sobel' takes the arguments of SobelGradients");
  require_argument(given.truncated.value_or(1) > 0 && given.truncated.value_or(1) <= kLargest,
                   "truncated must lie above 0 and up to ", kLargest, ", got ",
                   detail::encode(given.truncated));
  if (is(kSobel)) sobel().check(name());
}

detail::Sobel ImageFilter::sobel() const {
  return {options_.kernel_size.value_or(0), options_.spatial_axes,
          options_.normalize_kernels.value_or(true), options_.normalize_gradients.value_or(false),
          options_.padding_mode.value_or(Boundary::kReflect)};
}

void ImageFilter::apply_named(NamedFilter named, Plan& plan, Run& run) const {
  const int rank = detail::spatial_rank(plan);
  const int side = options_.kernel_size.value_or(1);
  std::vector<Weights> kernels(rank);
  switch (named) {
    case NamedFilter::kSobel: sobel()(plan, run); return;
    case NamedFilter::kMedian:
      median_filter(plan, Dims::filled(rank, side), Boundary::kEdge, run);
      return;
    case NamedFilter::kMean: kernels.assign(rank, Weights(side, 1)); break;
    case NamedFilter::kGauss: {
      const Each<double> sigmas = options_.sigma.value_or(0.0);
      sigmas.require_one_each("sigma", rank, "spatial axes");
      for (int axis = 0; axis < rank; ++axis)
        kernels[axis] =
            gaussian_weights(sigmas[axis], options_.approx.value_or(Gaussian::kIntegrated),
                             options_.truncated.value_or(4));
      break;
    }
    case NamedFilter::kSavitzkyGolay: {
      const int axis = options_.axis.value_or(2);
      require(axis >= 2 && axis < rank + 2, "axis must be from 2 to ", rank + 1, ", got ", axis);
      kernels[axis - 2] = savitzky_golay(side, options_.order.value_or(0));
      break;
    }
    default: filter(plan, kernel_of(named, side, rank), Boundary::kConstant, run); return;
  }
  filter(plan, kernels, options_.mode.value_or(Boundary::kConstant), run);
}

void ImageFilter::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int) {
    Plan& plan = as_image(item).plan;
    const DType dtype = detail::with_fractions(plan.dtype());
    if (const auto* dense = std::get_if<DenseKernel>(&options_.kernel)) {
      filter(plan, *dense, Boundary::kConstant, run);
    } else {
      apply_named(std::get<NamedFilter>(options_.kernel), plan, run);
    }
    plan.cast(run, dtype);
  });
}

}  // namespace voxaug
