#include "voxaug/label/label_morphology.h"

#include <cmath>

#include "voxaug/kernels/label_reach.h"
#include "voxaug/plan/formula.h"
#include "voxaug/plan/parts.h"
#include "voxaug/primitives/census.h"

namespace voxaug {
namespace {

struct Ball {
  double radius;
  /// The length of a voxel on each axis.
  std::vector<double> spacing;

  /// An affine is often stored in float32, which must not decide whether a voxel is inside.
  double tolerant_radius() const { return radius * (1 + 1e-6); }
  std::int64_t reach(int axis, std::int64_t length) const {
    return static_cast<std::int64_t>(
        std::min(tolerant_radius() / spacing[axis], static_cast<double>(length)));
  }
};

void sweep(Plan& label, bool erodes, const Ball& ball, Run& run) {
  auto [classes, ready] = label.make_contiguous(run);
  const Dims shape = classes.shape();
  const Device device = classes.device();
  Tensor squares;
  for (int axis = 1; axis < shape.size(); ++axis) {
    const bool is_last = axis + 1 == shape.size();
    const std::int64_t inner = Tensor::contiguous_strides(shape)[axis];
    detail::require(inner <= kMaxAxisLength, "a plane can have at most ", kMaxAxisLength,
                    " voxels, got the shape ", shape);
    const Tensor new_classes =
        is_last || !erodes ? run.intermediate(device, shape, classes.dtype()) : Tensor();
    const Tensor new_squares =
        is_last ? Tensor() : run.intermediate(device, shape, DType::kFloat32);
    const detail::ReachJob job{.erodes = erodes,
                               .dtype = classes.dtype(),
                               .outer = shape.product() / inner / shape[axis],
                               .length = static_cast<int>(shape[axis]),
                               .inner = static_cast<int>(inner),
                               .limit = static_cast<float>(std::pow(ball.tolerant_radius(), 2)),
                               .step = static_cast<float>(std::pow(ball.spacing[axis - 1], 2)),
                               .reach = static_cast<int>(ball.reach(axis - 1, shape[axis])),
                               .classes = classes.data(),
                               .squares = squares.data<float>(),
                               .new_classes = new_classes.data(),
                               .new_squares = new_squares.data<float>()};
    ready = run.push(ready, device, job,
                     {.reads = {classes, squares}, .writes = {new_classes, new_squares}});
    if (is_last || !erodes) classes = new_classes;
    squares = new_squares;
  }
  label = Plan(classes, ready);
}

void close_classes(Plan& label, const Ball& ball, Run& run) {
  static const Formula kFilled("where(x == 0, closed, x)");
  const std::vector<detail::ClassExtent> classes = detail::classes_in(label, run);
  label.detach();
  auto [voxels, ready] = label.make_contiguous(run);
  for (const auto& [value, count, box] : classes) {
    // One layer of voxels that the class cannot reach stands for all the others.
    Tensor part = voxels;
    for (int axis = 0; axis < box.start.size(); ++axis) {
      const std::int64_t length = voxels.shape()[axis + 1];
      const std::int64_t start =
          std::max<std::int64_t>(box.start[axis] - ball.reach(axis, length) - 1, 0);
      part = part.narrow(axis + 1, start,
                         std::min(box.end[axis] + ball.reach(axis, length) + 1, length) - start);
    }
    Plan closed(part, ready);
    closed.look_up(run, {{.from = value, .to = value}}, /*zeroes_others=*/true);
    sweep(closed, /*erodes=*/false, ball, run);
    sweep(closed, /*erodes=*/true, ball, run);
    Plan filled(part, ready);
    filled.apply(run, kFilled, {{"closed", &closed}});
    filled.cast(run, voxels.dtype());
    filled.flush(run);
    ready = filled.flush_into(run, part);
  }
  label = Plan(voxels, ready);
}

}  // namespace

Morphology::Morphology(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  constexpr double kLargestRadius = 1e9;
  require_argument(options_.radius >= 0 && options_.radius <= kLargestRadius,
                   "radius must be from 0 to ", kLargestRadius, ", got ", options_.radius);
}

void Morphology::apply(Sample& sample, Run& run) const {
  using enum MorphologicalOperation;
  for_each_item(sample, [&](Item& item, int) {
    Image& image = as_image(item);
    options_.millimetres ? assume_geometry(image, run) : make_tensor(image, run);
    Ball ball{options_.radius, std::vector<double>(image.spatial_rank(), 1)};
    for (int axis = 0; options_.millimetres && axis < image.spatial_rank(); ++axis) {
      ball.spacing[axis] = image.meta.affine.spacing(axis);
      detail::require(ball.spacing[axis] > 0,
                      "millimetres=True needs a spacing, but the affine is ", image.meta.affine);
    }
    Plan& label = image.plan;
    if (label.shape().product() == 0) return;
    // Classes are told apart by their bits, and this makes 0 of -0.
    if (is_floating(label.dtype())) label.apply(run, Plan::Op::kAdd, 0);
    const MorphologicalOperation operation = options_.operation;
    if (operation == kErode || operation == kOpen) sweep(label, /*erodes=*/true, ball, run);
    if (operation == kDilate || operation == kOpen) sweep(label, /*erodes=*/false, ball, run);
    if (operation == kClose)
      for_each_channel(label, run, [&](Plan& channel, int) { close_classes(channel, ball, run); });
    ++run.tally().flushes;
  });
}

}  // namespace voxaug
