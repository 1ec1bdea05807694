#include "voxaug/intensity/masked.h"

#include <cmath>

#include "voxaug/kernels/equalise.h"
#include "voxaug/plan/formula.h"
#include "voxaug/plan/statistics.h"

namespace voxaug {
namespace {

constexpr int kMostBins = 1 << 24;

/// On the image's device, with its spatial shape, and with one channel or as many.
Plan fitted_mask(Plan mask, const Plan& image, Run& run) {
  Dims shape = image.shape();
  mask.move_to(run, image.device());
  if (mask.rank() > 0 && !shape.empty() && (mask.rank() < shape.size() || mask.length(0) == 1))
    shape[0] = 1;
  detail::within("the mask", [&] { mask.broadcast(run, shape); });
  return mask;
}

}  // namespace

MaskIntensity::MaskIntensity(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  if (options_.mask_key) pair_voxels({options_.mask_key});
}

void MaskIntensity::apply(Sample& sample, Run& run) const {
  static const Formula kMasked("x * (mask > 0)");
  if (!options_.mask_key)
    detail::fail(ErrorKind::kValue, "it needs a mask: give mask_key or mask_data");
  if (first_key(sample) == nullptr) return;
  const Plan given = sample.image(*options_.mask_key).plan;
  for_each_image(sample, run, [&](Image& image, int) {
    Plan mask = fitted_mask(given, image.plan, run);
    image.plan.apply(run, kMasked, {{"mask", &mask}});
  });
}

HistogramNormalize::HistogramNormalize(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_argument(options_.num_bins >= 2 && options_.num_bins <= kMostBins,
                   "num_bins must be from 2 to ", kMostBins, ", got ", options_.num_bins);
  require_argument(std::isfinite(options_.max - options_.min), "min and max must be finite, got ",
                   options_.min, " and ", options_.max);
  if (options_.mask_key) pair_voxels({options_.mask_key});
}

void HistogramNormalize::equalise(Plan& plan, Plan* mask, Run& run) const {
  using enum Plan::Op;
  const Device device = plan.device();
  const bool is_whole = !is_floating(plan.dtype());
  plan.cast(run, is_whole || plan.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32);
  const auto [source, ready] = plan.make_contiguous(run);
  const Promised counted = mask != nullptr ? mask->make_contiguous(run) : Promised{};
  Plan values = plan;
  if (mask != nullptr) {
    // The highest value that counts stands in for those that do not.
    static const Formula kCounted("where(mask, x, max(where(mask, x, none)))");
    values.apply(run, kCounted,
                 {{"mask", mask}, {"none", -std::numeric_limits<double>::infinity()}});
  }
  const Statistics ends = Statistics::of(values, run, {});
  const Term lowest = ends(Statistic::kLowest).front();
  detail::EqualiseJob job{.source = source.data(),
                          .dtype = source.dtype(),
                          .count = source.size(),
                          .ends = static_cast<const detail::Summary*>(lowest.operand.data),
                          .margin = is_whole ? 0.5 : 0,
                          .bins = options_.num_bins};
  if (mask != nullptr) job.mask = counted.tensor.data<bool>();
  if (is_whole) {
    const double range =
        run.read(ends.copy(run).tensor).at<double>({0, static_cast<int>(Statistic::kRange)});
    detail::require(range < kMostBins, "its integers span ", range, " values, and at most ",
                    kMostBins, " get a bin; cast it to a floating type");
    job.bins = static_cast<int>(range) + 1;
  }
  if (job.bins == 1) {
    plan = Plan::filled(run, device, plan.shape(), DType::kFloat32);
    return;
  }
  job.curve = run.upload(device, std::vector<float>(job.bins));
  job.centres = run.upload(device, std::array<detail::Summary, 1>{});
  const int done = run.push(std::max({ready, counted.ready, lowest.ready}), device, job,
                            {.reads = {source, counted.tensor, {job.ends, 1}},
                             .writes = {{job.curve, 1}, {job.centres, 1}}});
  Term figure = Term::in_memory(Term::Kind::kStatistic, job.centres, done);
  plan.apply(run, kSubtract, figure);
  figure.operand.statistic = Statistic::kRange;
  plan.apply(run, kDivide, figure);
  plan.apply(run, kAtLeast, 0);
  plan.apply(run, kAtMost, 1);
  plan.apply(run, kCurve, Term::in_memory(Term::Kind::kNumber, job.curve, done) + job.bins);
}

void HistogramNormalize::apply(Sample& sample, Run& run) const {
  if (first_key(sample) == nullptr) return;
  const std::optional<Plan> given =
      options_.mask_key ? std::optional(sample.image(*options_.mask_key).plan) : std::nullopt;
  for_each_image(sample, run, [&](Image& image, int) {
    Plan& plan = image.plan;
    const DType dtype = options_.dtype.value_or(plan.dtype());
    std::optional<Plan> mask;
    if (given) {
      mask = fitted_mask(*given, plan, run);
      mask->broadcast(run, plan.shape());
      mask->cast(run, DType::kBool);
    }
    equalise(plan, mask ? &*mask : nullptr, run);
    plan.apply(run, Plan::Op::kMultiply, options_.max - options_.min);
    plan.apply(run, Plan::Op::kAdd, options_.min);
    plan.cast(run, dtype);
  });
}

}  // namespace voxaug
