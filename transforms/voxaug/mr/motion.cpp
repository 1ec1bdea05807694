#include "voxaug/mr/motion.h"

#include <algorithm>
#include <numbers>

#include "voxaug/mr/fourier.h"
#include "voxaug/primitives/matrices.h"
#include "voxaug/primitives/random_intensity.h"
#include "voxaug/primitives/sampling.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

using Moves = std::vector<detail::AffineParameters>;

/// The parts' gains add up to one, so each need only filter what its move has changed.
void blend_moves(Image& image, const Moves& moves, int axis, Run& run) {
  const Dims shape = image.spatial_shape();
  const std::int64_t part = shape[axis] / (std::ssize(moves) + 1);
  detail::require(part > 0, "the spatial shape ", shape, " is too short on axis ", axis, " for ",
                  moves.size() + 1, " parts of k-space; lower num_transforms, or name other axes");
  const DType dtype = detail::with_fractions(image.plan.dtype());
  const Term still = image.plan.as_term(run);
  const Plan given = image.plan;
  for (std::int64_t k = 1; k <= std::ssize(moves); ++k) {
    // As in TorchIO, the shift does not turn.
    Affine move = moves[k - 1].matrix(shape.size());
    for (int a = 0; a < shape.size(); ++a) move(a, 3) = moves[k - 1].translate[a];
    const Affine centred = detail::in_voxels(move, image.meta.affine, shape.size());
    Plan change = given;
    detail::resample(change,
                     {.shape = shape,
                      .to_source = detail::about_centres(centred, shape, shape),
                      .sampler = {.padding = Padding::kZeros}},
                     run);
    change.apply(run, Plan::Op::kSubtract, still);
    std::vector<double> gains(shape[axis]);
    std::fill(gains.begin() + (k * part),
              k == std::ssize(moves) ? gains.end() : gains.begin() + ((k + 1) * part), 1);
    detail::filter_frequencies(change, axis, gains, run, &image.plan);
    image.plan = change;
  }
  image.plan.cast(run, dtype);
}

}  // namespace

RandMotion::RandMotion(const Options& options)
    : KeyedTransform(kName, options),
      degrees_(name() + ": degrees", options.degrees),
      translations_(name() + ": translation", options.translation),
      moves_(options.num_transforms),
      axes_(options.axes) {
  constexpr int kMostMoves = 256;
  make_gated(options.prob);
  require_argument(moves_ >= 1 && moves_ <= kMostMoves, "num_transforms must be from 1 to ",
                   kMostMoves, ", got ", moves_);
  require_argument(!axes_ || !axes_->empty(), "axes cannot be empty");
}

void RandMotion::apply(Sample& sample, Run& run) const {
  const std::optional<Dims> shape = fires() ? first_shape(sample) : std::nullopt;
  Moves moves(shape ? moves_ : 0);
  int axis = 0;
  if (shape) {
    require_one_grid(sample, *first_key(sample));
    Random& random = draws()->parameters();
    run.note_draw("axis", axis = detail::draw_axis(axes_, *shape, random));
    for (detail::AffineParameters& move : moves) {
      move.rotate.resize(shape->size() * (shape->size() - 1) / 2);
      move.translate.resize(shape->size());
      for (double& angle : move.rotate) angle = degrees_.draw(random);
      for (double& shift : move.translate) shift = translations_.draw(random);
      run.note_draw("degrees", move.rotate);
      run.note_draw("translation", move.translate);
      for (double& angle : move.rotate) angle *= std::numbers::pi / 180;
    }
  }
  for_each_image(sample, run, [&](Image& image, int) {
    if (shape) blend_moves(image, moves, axis, run);
  });
}

}  // namespace voxaug
