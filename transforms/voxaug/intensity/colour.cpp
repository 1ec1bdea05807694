#include "voxaug/intensity/colour.h"

#include <cmath>

#include "voxaug/pipeline/value_checks.h"
#include "voxaug/plan/formula.h"
#include "voxaug/plan/parts.h"

namespace voxaug {
namespace {

enum class Jitter : std::uint8_t { kBrightness, kContrast, kSaturation, kHue };
constexpr std::array<std::string_view, 4> kJitterNames{"brightness", "contrast", "saturation",
                                                       "hue"};

std::optional<double> checked_white(const std::string& transform, std::optional<double> white) {
  detail::require(!white || (*white > 0 && std::isfinite(*white)), transform,
                  ": max_value must be above 0, got ", white.value_or(0));
  return white;
}

/// Makes the plan float32, and gives the value of white.
double prepare_colours(Plan& plan, std::optional<double> given, const detail::ValueChecks& checks,
                       Run& run) {
  detail::require(given || is_floating(plan.dtype()) || size_of(plan.dtype()) <= 2,
                  "max_value must say what is white in ", plan.dtype());
  const double white =
      given.value_or(is_floating(plan.dtype()) ? 1 : range_of(plan.dtype()).second);
  if (is_floating(plan.dtype())) {
    checks.expect_range(
        plan, 0, std::floor(white) + 1,
        detail::concat("is no colour from 0 to ", white, ", and is clipped; give max_value"));
  }
  plan.cast(run, DType::kFloat32);
  return white;
}

/// Applies a formula of `red`, `green` and `blue`.
void apply_to_colours(Plan& plan, const Formula& formula, std::vector<Binding> bindings, Run& run) {
  plan.make_contiguous(run);
  std::array channels{channel_of(plan, 0), channel_of(plan, 1), channel_of(plan, 2)};
  bindings.insert(bindings.end(),
                  {{"red", channels.data()}, {"green", &channels[1]}, {"blue", &channels[2]}});
  plan.apply(run, formula, bindings);
}

/// Like torchvision, it drops the fractions of an image that came as integers after each change.
void jitter(Plan& plan, Jitter kind, double amount, double white, bool is_whole, Run& run) {
  static const Formula kGrey("0.2989 * red + 0.587 * green + 0.114 * blue");
  // The hue is in sixths of a turn. A channel is highest within one sixth of its own hue, and
  // lowest beyond two.
  static const Formula kTurned(
      "high = maximum(maximum(red, green), blue); chroma = high - minimum(minimum(red, green), "
      "blue);"
      "hue = where(high == red, green - blue, where(high == green, 2 * chroma + blue - red, 4 * "
      "chroma + red - green))"
      " / maximum(chroma, 1e-30);"
      "turns = (hue + start) / 6; k = 6 * (turns - floor(turns));"
      "scale * (high - chroma * clip(minimum(k, 4 - k), 0, 1))");
  const Formula x = Formula::image();
  const bool is_grey = plan.length(0) == 1;
  if (is_grey && kind >= Jitter::kSaturation) return;
  Formula changed = Formula::name("amount") * x;
  if (kind == Jitter::kContrast || kind == Jitter::kSaturation) {
    const Formula grey = is_grey ? x : is_whole ? trunc(kGrey) : kGrey;
    changed = changed + (Formula::name("rest") * (kind == Jitter::kContrast ? grey.mean() : grey));
  }
  if (kind == Jitter::kHue) changed = kTurned;
  changed = is_whole ? trunc(changed.clip(0, white)) : changed.clip(0, white);
  const std::array starts{5 + (6 * amount), 3 + (6 * amount), 1 + (6 * amount)};
  std::vector<Binding> numbers{{"amount", amount},
                               {"rest", 1 - amount},
                               {"start", starts},
                               {"scale", is_whole ? (white + 0.999) / white : 1}};
  is_grey || kind == Jitter::kBrightness ? plan.apply(run, changed, numbers)
                                         : apply_to_colours(plan, changed, std::move(numbers), run);
}

}  // namespace

RandColorJitter::RandColorJitter(const Options& options)
    : KeyedTransform(kName, options), white_(checked_white(name(), options.max_value)) {
  make_gated(options.prob);
  const std::array given{options.brightness, options.contrast, options.saturation, options.hue};
  for (std::size_t k = 0; k < given.size(); ++k) {
    const bool is_hue = static_cast<Jitter>(k) == Jitter::kHue;
    const std::string argument = detail::concat(name(), ": ", kJitterNames.at(k));
    const Each<double>& ends = given.at(k);
    const Interval range(argument, ends.is_single() && !is_hue
                                       ? Each{std::max(1 - ends[0], 0.0), 1 + ends[0]}
                                       : ends);
    detail::require(range.first() <= range.last() && range.first() >= (is_hue ? -0.5 : 0) &&
                        (!is_hue || range.last() <= 0.5),
                    argument, " needs rising ends from ", is_hue ? "-0.5 to 0.5" : "0", ", got ",
                    detail::encode(ends));
    if (range.first() != range.last() || range.first() != (is_hue ? 0 : 1)) ranges_.at(k) = range;
  }
}

void RandColorJitter::apply(Sample& sample, Run& run) const {
  const bool fired = fires();
  std::vector<std::pair<Jitter, double>> changes;
  if (fired) {
    Random& random = draws()->parameters();
    for (const int k : random.permutation(ranges_.size())) {
      const std::optional<Interval>& range = ranges_.at(k);
      if (range)
        run.note_draw(kJitterNames.at(k),
                      changes.emplace_back(static_cast<Jitter>(k), range->draw(random)).second);
    }
  }
  for_each_image(sample, run, [&](Image& image, int k) {
    if (!fired) return;
    Plan& plan = image.plan;
    detail::require(image.spatial_rank() > 0 && (image.channels() == 1 || image.channels() == 3),
                    "expected one channel or three, got the shape ", plan.shape());
    const DType dtype = plan.dtype();
    const double white = prepare_colours(plan, white_, {*this, keys()[k], run}, run);
    for (const auto& [kind, amount] : changes)
      jitter(plan, kind, amount, white, !is_floating(dtype), run);
    plan.cast(run, dtype);
  });
}

RandStainJitter::RandStainJitter(const Options& options)
    : KeyedTransform(kName, options),
      scales_(name() + ": scale", options.scale),
      shifts_(name() + ": shift", options.shift),
      white_(checked_white(name(), options.max_value)) {
  make_gated(options.prob);
  require_argument(
      options.stains.size() == 3 &&
          std::ranges::all_of(options.stains, [](const auto& stain) { return stain.size() == 3; }),
      "stains needs three numbers for each of three, got ", detail::encode(options.stains));
  for (int i = 0; i < 9; ++i) to_densities_(i % 3, i / 3) = options.stains[i / 3][i % 3];
  to_stains_ = detail::within(name() + ": stains", [&] { return solve(to_densities_, {}); });
}

void RandStainJitter::apply(Sample& sample, Run& run) const {
  static const Formula kDensity("-log(maximum(x / white, 1e-6))");
  static const Formula kMixed("-(from_red * red + from_green * green + from_blue * blue + offset)");
  const bool fired = fires();
  Affine change;
  Random& random = fired ? draws()->parameters() : draws()->own();
  for (int stain = 0; fired && stain < 3; ++stain) {
    run.note_draw("scale", change(stain, stain) = 1 + scales_.draw(random));
    run.note_draw("shift", change(stain, 3) = shifts_.draw(random));
  }
  const Affine map = to_densities_ * change * to_stains_;
  const auto column = [&](int k) { return std::array{map(0, k), map(1, k), map(2, k)}; };
  for_each_image(sample, run, [&](Image& image, int k) {
    if (!fired) return;
    Plan& plan = image.plan;
    detail::require(image.spatial_rank() > 0 && image.channels() == 3,
                    "expected red, green and blue, got the shape ", plan.shape());
    const DType dtype = plan.dtype();
    const double white = prepare_colours(plan, white_, {*this, keys()[k], run}, run);
    plan.apply(run, kDensity, {{"white", white}});
    const std::array columns{column(0), column(1), column(2), column(3)};
    apply_to_colours(plan, kMixed,
                     {{"from_red", columns[0]},
                      {"from_green", columns[1]},
                      {"from_blue", columns[2]},
                      {"offset", columns[3]}},
                     run);
    plan.apply(run, Plan::Op::kExp);
    plan.apply(run, Plan::Op::kAtMost, 1);
    plan.apply(run, Plan::Op::kMultiply, white);
    if (!is_floating(dtype)) plan.apply(run, Plan::Op::kRound);
    plan.cast(run, dtype);
  });
}

}  // namespace voxaug
