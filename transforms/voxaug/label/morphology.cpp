#include "voxaug/label/morphology.h"

#include <algorithm>
#include <cmath>

#include "voxaug/kernels/morphology.h"

namespace voxaug {
namespace {

/// The squares of the coordinates at which scikit-image samples a ball or a disk along each axis.
/// Some samples lie on the surface, so they are rounded as NumPy's `mgrid` and `arange` do.
std::vector<double> squared_coordinates(double radius, int rank) {
  const double width = rank == 3 ? std::floor((2 * radius) + 1) : std::ceil(radius + 1 + radius);
  const double step = rank == 3 ? 2 * radius / (width - 1) : 1 - radius + radius;
  std::vector<double> squares(static_cast<std::size_t>(width));
  for (int i = 0; i < std::ssize(squares); ++i) {
    const double coordinate = (i * step) - radius;
    squares[i] = coordinate * coordinate;
  }
  return squares;
}

std::vector<detail::ElementRun> ball(double radius, int rank) {
  const std::vector<double> along = squared_coordinates(radius, rank);
  const std::vector<double> xs = rank > 2 ? along : std::vector{0.0};
  const std::vector<double> ys = rank > 1 ? along : std::vector{0.0};
  const auto offset = [](const auto& axis, auto i) {
    return static_cast<int>(i - ((std::ssize(axis) - 1) / 2));
  };
  std::vector<detail::ElementRun> runs;
  for (int x = 0; x < std::ssize(xs); ++x) {
    for (int y = 0; y < std::ssize(ys); ++y) {
      const auto is_inside = [&](double z) { return z + ys[y] + xs[x] <= radius * radius; };
      const auto length = static_cast<int>(std::ranges::count_if(along, is_inside));
      const auto first = std::ranges::find_if(along, is_inside) - along.begin();
      if (length > 0) runs.push_back({offset(xs, x), offset(ys, y), offset(along, first), length});
    }
  }
  return runs;
}

void morph(Plan& label, int number, MorphologicalOperation operation, double radius, Run& run) {
  using enum MorphologicalOperation;
  const auto [voxels, ready] = label.make_contiguous(run);
  const Dims shape = voxels.shape().without(0);
  const std::vector<detail::ElementRun> runs = ball(radius, shape.size());
  detail::MorphologyJob job{{.label = voxels.data(),
                             .dtype = voxels.dtype(),
                             .class_bits = detail::bits_of(number, voxels.dtype())},
                            run.upload(voxels.device(), runs),
                            static_cast<int>(runs.size())};
  job.erodes_first = operation == kErode || operation == kOpen;
  job.has_second_pass = operation == kOpen || operation == kClose;
  std::ranges::copy_backward(shape, job.shape.end());
  label = Plan(voxels, run.push(ready, voxels.device(), job, {.writes = {voxels}}));
}

}  // namespace

RandMorphology::RandMorphology(const Options& options)
    : RandomClasses(kName, options),
      radii_(Interval::pair(name() + ": radius", options.radius).sorted()),
      operations_(options.operations) {
  constexpr int kLargestRadius = (detail::MorphologyJob::kWordBits / 2) - 1;
  require_argument(radii_.first() >= 1 && radii_.last() <= kLargestRadius,
                   "radius must be from 1 to ", kLargestRadius, ", got ",
                   detail::encode(options.radius));
  require_argument(!operations_.empty(), "operations cannot be empty");
}

RandomClasses::Change RandMorphology::draw(const std::vector<int>& classes, Random& random,
                                           Run& run) const {
  std::vector<MorphologicalOperation> operations(classes.size());
  std::vector<double> radii(classes.size());
  for (std::size_t i = 0; i < classes.size(); ++i) {
    operations[i] = operations_.values()[random.below(operations_.size())];
    radii[i] = radii_.draw(random);
  }
  run.note_draw("operations", operations);
  run.note_draw("radii", radii);
  return [=, &run](Plan& label) {
    for (std::size_t i = 0; i < classes.size(); ++i)
      morph(label, classes[i], operations[i], radii[i], run);
  };
}

}  // namespace voxaug
