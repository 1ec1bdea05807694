#include "voxaug/label/relabel.h"

#include <cmath>
#include <iomanip>

#include "voxaug/pipeline/value_checks.h"

namespace voxaug {
namespace {

constexpr int kExactDigits = 16;

/// A type that holds the values of both.
DType holding_both(DType a, DType b) {
  if (detail::fits_float(a) && detail::fits_float(b)) return DType::kFloat32;
  return is_floating(a) || is_floating(b) ? DType::kFloat64 : DType::kInt64;
}

}  // namespace

MapLabelValue::MapLabelValue(const Options& options)
    : KeyedTransform(kName, options), dtype_(options.dtype) {
  require_argument(options.orig_labels.size() == options.target_labels.size(), "there are ",
                   options.orig_labels.size(), " orig_labels for ", options.target_labels.size(),
                   " target_labels");
  const auto [lowest, highest] = range_of(dtype_);
  for (std::size_t i = 0; i < options.orig_labels.size(); ++i) {
    const double from = options.orig_labels[i];
    const double to = options.target_labels[i];
    require_argument(is_floating(dtype_) || (to >= lowest && to <= highest), "the target label ",
                     to, " does not fit ", dtype_);
    const double stored = detail::as_fill(to, dtype_);
    if (from != to) table_.push_back({.from = from, .to = stored});
    // A fraction may be rounded to a floating type, but no class may turn into another.
    if (stored != to && (!is_floating(dtype_) || to == std::trunc(to))) {
      inexact_target_ = detail::concat(std::setprecision(kExactDigits), "the target label ", to,
                                       " becomes ", stored, " in ", dtype_);
    }
  }
}

void MapLabelValue::apply(Sample& sample, Run& run) const {
  if (!inexact_target_.empty()) warn_once(run, "target", inexact_target_);
  for_each_item(sample, [&](Item& item, int k) {
    Plan& plan = as_image(item).plan;
    const DType given = plan.dtype();
    std::vector<detail::Pairing> table = table_;
    for (auto& [from, to] : table) from = is_floating(given) ? detail::as_fill(from, given) : from;
    plan.cast(run, holding_both(given, dtype_));
    plan.look_up(run, std::move(table));
    const detail::ValueChecks checks(*this, keys()[k], run);
    if (is_floating(given)) checks.expect_whole_for(plan, dtype_);
    checks.cast(plan, given, dtype_);
  });
}

ConvertToMultiChannelBasedOnBratsClasses::ConvertToMultiChannelBasedOnBratsClasses(
    const Options& options)
    : KeyedTransform(kName, options), enhancing_(options.et_label) {
  require_argument(options.et_label != 1 && options.et_label != 2,
                   "1 and 2 are other classes, and cannot be et_label");
}

void ConvertToMultiChannelBasedOnBratsClasses::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    Plan& plan = as_image(item).plan;
    if (plan.rank() != 4 || plan.shape()[0] != 1) plan.insert_first_axis(run);
    // The regions lie one inside another, so each is a threshold on a depth.
    plan.cast(run, holding_both(plan.dtype(), DType::kUInt8));
    detail::ValueChecks(*this, keys()[k], run)
        .expect_classes(
            plan, 3, static_cast<int>(enhancing_),
            detail::concat("is in no channel: the classes are 0, 1, 2 and et_label=", enhancing_,
                           ". Enhancing tumour is 4 up to BraTS 2021, and 3 since 2023"));
    plan.look_up(run, {{.from = 2, .to = 1}, {.from = 1, .to = 2}, {.from = enhancing_, .to = 3}},
                 /*zeroes_others=*/true);
    plan.cast(run, DType::kUInt8);
    plan.broadcast(run, plan.shape().without(0).with(0, 3));
    plan.apply(run, Plan::Op::kReaches, std::array<Term, 3>{2, 1, 3});
    plan.cast(run, DType::kBool);
  });
}

}  // namespace voxaug
