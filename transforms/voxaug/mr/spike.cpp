#include "voxaug/mr/spike.h"

#include <algorithm>
#include <map>

#include "voxaug/kernels/spike.h"
#include "voxaug/mr/fourier.h"
#include "voxaug/plan/parts.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

using detail::require;

/// For each channel, the level at each place of its shifted spectrum.
using Spikes = std::vector<std::map<std::vector<std::int64_t>, Term>>;

constexpr double kDefaultLevel = 2.5;

Dims spectrum_shape(const Plan& plan) {
  const Dims shape = plan.shape();
  require(detail::spatial_rank(plan) >= 2 && shape.product() > 0 &&
              shape.without(0).without(0).product() <= kMaxAxisLength,
          "expected channels and then two or three spatial axes, got the shape ", shape);
  return shape.without(0);
}

void set_spikes(Plan& plan, const Spikes& spikes, bool relative, Run& run) {
  const Dims shape = spectrum_shape(plan);
  const Device device = plan.device();
  plan.make_contiguous(run);
  for_each_channel(plan, run, [&](Plan& channel, int number) {
    const Promised given = channel.make_contiguous(run);
    Promised sum = given;
    for (const auto& [place, level] : spikes[number]) {
      const Tensor target = run.intermediate(device, channel.shape(), DType::kFloat32);
      detail::SpikeJob job{.source = given.tensor.data<float>(),
                           .base = sum.tensor.data<float>(),
                           .target = target.data<float>(),
                           .level = level.operand,
                           .is_relative = relative};
      for (int axis = 0; axis < 3; ++axis) {
        const auto length = static_cast<int>(axis < shape.size() ? shape[axis] : 1);
        const std::int64_t shifted = axis < shape.size() ? place[axis] : 0;
        job.axes.at(axis) = {length, static_cast<int>((shifted + length - (length / 2)) % length),
                             detail::roots_of_unity(length, device, run)};
      }
      const Memory summary(level.operand.data, level.operand.reads_memory() ? 1 : 0);
      sum = {target, run.push(std::max(sum.ready, level.ready), device, job,
                              {.reads = {given.tensor, sum.tensor, summary}, .writes = {target}})};
    }
    channel = Plan(sum.tensor, sum.ready);
  });
  ++run.tally().flushes;
}

}  // namespace

KSpaceSpikeNoise::KSpaceSpikeNoise(const Options& options)
    : KeyedTransform(kName, options), places_(rows_of(options.loc)), levels_(options.k_intensity) {
  require_argument(!places_.empty(), "loc cannot be empty");
  require_argument(!levels_ || levels_->size() == std::ssize(places_),
                   "k_intensity needs one value for each of ", places_.size(), " indices, got ",
                   detail::encode(levels_));
}

void KSpaceSpikeNoise::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    Plan& plan = image.plan;
    const int rank = spectrum_shape(plan).size();
    const Dims shape = plan.shape();
    const DType dtype = plan.dtype();
    plan.cast(run, DType::kFloat32);
    const std::vector<Term> means =
        levels_ ? std::vector<Term>() : detail::mean_log_magnitudes(plan, run);
    Spikes spikes(shape[0]);
    for (int k = 0; k < std::ssize(places_); ++k) {
      std::vector<std::int64_t> place(places_[k].begin(), places_[k].end());
      const bool is_in_all = std::ssize(place) == rank;
      if (is_in_all) place.insert(place.begin(), 0);
      require(std::ranges::equal(place, shape,
                                 [](auto at, auto size) { return at >= -size && at < size; }),
              "loc ", detail::encode(places_[k]), " is no index into the shape ", shape);
      std::ranges::transform(place, shape, place.begin(),
                             [](auto at, auto size) { return (at + size) % size; });
      for (std::int64_t channel = place[0]; channel < (is_in_all ? shape[0] : place[0] + 1);
           ++channel)
        spikes[channel][{place.begin() + 1, place.end()}] =
            levels_ ? (*levels_)[k] : kDefaultLevel * means[channel];
    }
    set_spikes(plan, spikes, /*relative=*/false, run);
    plan.cast(run, dtype);
  });
}

RandKSpaceSpikeNoise::RandKSpaceSpikeNoise(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  make_gated(options_.prob);
  if (options_.intensity_range)
    ranges_ = Interval::pairs(name() + ": intensity_range", *options_.intensity_range);
  require_argument(ranges_.size() <= 1 || options_.channel_wise,
                   "an intensity_range for each channel needs channel_wise=True");
  require_argument(!options_.relative || !ranges_.empty(),
                   "relative=True needs an intensity_range");
}

void RandKSpaceSpikeNoise::add_spikes(Plan& plan, Run& run) const {
  const Dims shape = spectrum_shape(plan);
  const std::int64_t channels = plan.length(0);
  const DType dtype = options_.relative ? detail::with_fractions(plan.dtype()) : plan.dtype();
  require(ranges_.size() <= 1 || std::ssize(ranges_) == channels, "intensity_range has ",
          ranges_.size(), " ranges for ", channels, " channels");
  plan.cast(run, DType::kFloat32);
  const std::vector<Term> means =
      ranges_.empty() ? detail::mean_log_magnitudes(plan, run) : std::vector<Term>();
  Random& random = draws()->parameters();
  Spikes spikes(channels);
  std::vector<std::int64_t> place(shape.size());
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    if (channel == 0 || options_.channel_wise)
      std::ranges::transform(shape, place.begin(),
                             [&](std::int64_t size) { return random.below(size); });
    const double drawn = ranges_.empty() ? random.uniform(0.95, 1.1)
                                         : ranges_[channel % ranges_.size()].draw(random);
    run.note_draw("loc", place);
    run.note_draw(ranges_.empty() ? "factor" : "intensity", drawn);
    spikes[channel][place] = ranges_.empty() ? kDefaultLevel * drawn * means[channel] : drawn;
  }
  set_spikes(plan, spikes, options_.relative, run);
  plan.cast(run, dtype);
}

void RandKSpaceSpikeNoise::apply(Sample& sample, Run& run) const {
  const bool fired = fires();
  for_each_image(sample, run, [&](Image& image, int) {
    if (fired) add_spikes(image.plan, run);
  });
}

}  // namespace voxaug
