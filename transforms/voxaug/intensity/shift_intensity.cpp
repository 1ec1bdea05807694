#include "voxaug/intensity/shift_intensity.h"

#include <cmath>

namespace voxaug {
namespace detail {

double Shifter::factor(Sample& sample, int k) const {
  const std::optional<std::string>& key = dictionaries_[k];
  if (!key) return 1;
  const auto* dictionary = std::get_if<Value>(&sample.at(*key));
  const std::string entry = factor_keys_[k].value_or("");
  const Value* factor = dictionary != nullptr ? dictionary->find(entry) : nullptr;
  if (factor == nullptr)
    fail(ErrorKind::kMissingKey, "'", *key, "' lacks the factor_key '", entry, "'");
  return decoded<double>(*factor);
}

void Shifter::shift(Plan& plan, std::span<const Term> offsets, DType dtype, Run& run) const {
  plan.apply(run, Plan::Op::kAdd, offsets);
  if (safe_) {
    auto [lowest, highest] = range_of(dtype);
    // The top of an integer type rounds up, past the range, in a floating type that is no wider.
    if (!is_floating(dtype) && size_of(dtype) >= size_of(plan.dtype()))
      highest = plan.dtype() == DType::kFloat64 ? std::nextafter(highest, 0.0)
                                                : std::nextafter(static_cast<float>(highest), 0.0F);
    plan.apply(run, Plan::Op::kAtLeast, lowest);
    plan.apply(run, Plan::Op::kAtMost, highest);
  }
  plan.cast(run, dtype);
}

}  // namespace detail

ShiftIntensity::ShiftIntensity(const Options& options)
    : KeyedTransform(kName, options), shifter_(name(), keys(), options), offset_(options.offset) {
  require_argument(std::isfinite(offset_), "offset must be finite, got ", offset_);
}

void ShiftIntensity::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int k) {
    const DType dtype = image.plan.dtype();
    if (!detail::fits_float(dtype)) image.plan.cast(run, DType::kFloat64);
    shifter_.shift(image.plan, std::array{Term(offset_ * shifter_.factor(sample, k))}, dtype, run);
  });
}

void RandShiftIntensity::apply(Sample& sample, Run& run) const {
  const std::vector<double> drawn = draw(sample);
  if (!drawn.empty()) run.note_draw("offset", drawn);
  for_each_image(sample, run, [&](Image& image, int k) {
    if (!drawn.empty())
      shifter_.shift(image.plan, terms_for(image, drawn, shifter_.factor(sample, k), 0),
                     image.plan.dtype(), run);
  });
}

}  // namespace voxaug
