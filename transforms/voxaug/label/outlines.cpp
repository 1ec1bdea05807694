#include "voxaug/label/outlines.h"

#include <algorithm>

#include "voxaug/kernels/distance.h"
#include "voxaug/plan/filtering.h"

namespace voxaug {

LabelToContour::LabelToContour(const Options& options) : KeyedTransform(kName, options) {
  require_argument(options.kernel_type == "Laplace", "kernel_type must be 'Laplace', got '",
                   options.kernel_type, "'");
}

void LabelToContour::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    Plan& plan = image.plan;
    const DType dtype = plan.dtype();
    DenseKernel laplacian{.size = Dims::filled(image.spatial_rank(), 3)};
    laplacian.weights.assign(laplacian.size.product(), -1);
    laplacian.weights[laplacian.weights.size() / 2] =
        static_cast<float>(laplacian.weights.size() - 1);
    filter(plan, laplacian, Boundary::kConstant, run);
    plan.apply(run, Plan::Op::kAtLeast, 0);
    plan.apply(run, Plan::Op::kAtMost, 1);
    plan.cast(run, dtype);
  });
}

DistanceTransformEDT::DistanceTransformEDT(const Options& options)
    : KeyedTransform(kName, options), spacing_(options.sampling.value_or(1.0)) {
  // The squares of distances then fit a float.
  constexpr double kWidestRatio = 1e9;
  for (const double length : spacing_)
    require_argument(length >= 1 / kWidestRatio && length <= kWidestRatio, "sampling must be from ",
                     1 / kWidestRatio, " to ", kWidestRatio, ", got ", length);
}

void DistanceTransformEDT::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int) {
    Image& image = as_image(item);
    const Dims shape = image.spatial_shape();
    spacing_.require_one_each("sampling", shape.size(), "spatial axes");
    detail::DistanceJob job{.rank = shape.size()};
    for (int axis = 0; axis < job.rank; ++axis) {
      job.shape.at(3 - job.rank + axis) = static_cast<int>(shape[axis]);
      job.spacing.at(3 - job.rank + axis) = static_cast<float>(spacing_[axis]);
    }
    image.plan.cast(run, DType::kBool);
    const auto [masks, ready] = image.plan.make_contiguous(run);
    const Tensor distances = run.intermediate(masks.device(), masks.shape(), DType::kFloat64);
    int done = ready;
    for (std::int64_t channel = 0; masks.size() > 0 && channel < masks.shape()[0]; ++channel) {
      const Tensor target = distances.select(0, channel);
      job.mask = masks.select(0, channel).data<bool>();
      job.target = target.data<double>();
      done = run.push(ready, masks.device(), job, {.reads = {masks}, .writes = {target}});
    }
    image.plan = Plan(distances, done);
    detail::ObjectModel::own_memory(image);
    ++run.tally().flushes;
  });
}

}  // namespace voxaug
