#include "voxaug/intensity/smooth_field.h"

#include "voxaug/plan/statistics.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {

void SmoothFieldIntensity::apply(Sample& sample, Run& run) const {
  const bool fired = fires();
  std::vector<float> drawn;
  if (fired || always_draws_) {
    draws()->parameters();
    drawn = field_.draw(/*channels=*/1, /*neutral=*/1, draws()->helper(0));
  }
  if (fired) run.note_draw("field", drawn);
  for_each_image(sample, run, [&](Image& image, int k) {
    if (!fired) return;
    Plan& plan = image.plan;
    detail::require(image.spatial_shape() == field_.size(), "its spatial shape is ",
                    image.spatial_shape(), ", but that of the field ", field_.size());
    if (device_) plan.move_to(run, *device_);
    const DType dtype = detail::with_fractions(plan.dtype());
    plan.cast(run, dtype);
    change(plan, field_.enlarge(drawn, modes_[k], run).values(plan.device(), run), run);
    plan.cast(run, dtype);
  });
}

void RandSmoothFieldAdjustContrast::change(Plan& plan, Plan field, Run& run) const {
  using enum Plan::Op;
  const Statistics values = Statistics::of(plan, run, {});
  field.broadcast(run, plan.shape());
  plan.apply(run, kSubtract, values(Statistic::kLowest));
  plan.apply(run, kDivide, values(Statistic::kRange, 1, 1e-10));
  plan.apply(run, kPower, field.as_term(run));
  plan.apply(run, kMultiply, values(Statistic::kRange));
  plan.apply(run, kAdd, values(Statistic::kLowest));
}

void RandSmoothFieldAdjustIntensity::change(Plan& plan, Plan field, Run& run) const {
  detail::multiply_by_field(plan, std::move(field), run);
}

}  // namespace voxaug
