#include "voxaug/intensity/sobel.h"

#include "voxaug/plan/statistics.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

/// Smooths `weights` by 1, 2, 1 until there are `size` of them.
Weights widened(Weights weights, int size, float scale) {
  while (std::ssize(weights) < size) {
    Weights wider(weights.size() + 2);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      for (const std::size_t k : {0, 1, 1, 2}) wider[i + k] += scale * weights[i];
    }
    weights = std::move(wider);
  }
  return weights;
}

}  // namespace

void detail::Sobel::check(const std::string& transform) const {
  constexpr int kLargest = 127;
  require(size >= 3 && size <= kLargest && size % 2 == 1, transform,
          ": the kernel's size must be odd, from 3 to ", kLargest, ", got ", size);
  require(!axes || !axes->empty(), transform, ": spatial_axes cannot be empty");
}

void detail::Sobel::operator()(Plan& plan, Run& run) const {
  const int rank = spatial_rank(plan);
  const float scale = normalises_kernels ? 0.25F : 1;
  const float step = normalises_kernels ? 0.5F : 1;
  plan.cast(run, DType::kFloat32);
  plan.make_contiguous(run);
  std::vector<Plan> gradients(axes ? axes->size() : rank, plan);
  for (int k = 0; Plan& gradient : gradients) {
    std::vector kernels(rank, widened({1}, size, scale));
    kernels[axes ? spatial_axis_of(plan.shape().without(0), axes->values()[k]) : k] =
        widened({-step, 0, step}, size, scale);
    filter(gradient, kernels, boundary, run);
    ++k;
    if (!normalises_gradients) continue;
    const Statistics values = Statistics::of(gradient, run, {});
    gradient.apply(run, Plan::Op::kSubtract, values.if_varying(Statistic::kLowest));
    gradient.apply(run, Plan::Op::kDivide, values.if_varying(Statistic::kRange));
  }
  plan = Plan::concatenate(run, gradients);
}

SobelGradients::SobelGradients(const Options& options)
    : KeyedTransform(kName, options),
      sobel_{options.kernel_size, options.spatial_axes, options.normalize_kernels,
             options.normalize_gradients, options.padding_mode},
      prefix_(options.new_key_prefix.value_or("")) {
  sobel_.check(name());
}

void SobelGradients::apply(Sample& sample, Run& run) const {
  std::vector<Sample::Entry> made;
  for_each_item(sample, [&](Item& item, int k) {
    Image image = as_image(item);
    make_tensor(image, run);
    const DType dtype = detail::with_fractions(image.plan.dtype());
    sobel_(image.plan, run);
    image.plan.cast(run, dtype);
    made.emplace_back(prefix_ + keys()[k], std::move(image));
  });
  for (auto& [key, image] : made) sample.set(key, std::move(image));
}

}  // namespace voxaug
