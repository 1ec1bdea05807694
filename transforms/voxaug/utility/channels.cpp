#include "voxaug/utility/channels.h"

#include "voxaug/plan/parts.h"
#include "voxaug/primitives/coarse_field.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

int checked_repeats(const std::string& transform, int repeats) {
  constexpr int kMost = 1 << 16;
  detail::require(repeats >= 1 && repeats <= kMost, transform, ": repeats must be from 1 to ",
                  kMost, ", got ", repeats);
  return repeats;
}

/// A single part needs no copy.
Plan joined(std::vector<Plan> parts, Run& run) {
  return parts.size() == 1 ? parts.front() : Plan::concatenate(run, parts);
}

}  // namespace

void AsChannelLast::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    const int rank = image.plan.rank();
    const int axis = detail::axis_of(image.plan.shape(), options_.channel_dim);
    image.plan.permute(run, Dims::swapping(rank).without(axis).with(rank - 1, axis));
    image.meta.channels_first_rank.reset();
  });
}

RepeatChannel::RepeatChannel(const Options& options)
    : KeyedTransform(kName, options), repeats_(checked_repeats(name(), options.repeats)) {}

void RepeatChannel::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    std::vector<Plan> parts;
    for (std::int64_t channel = 0; channel < image.channels(); ++channel)
      parts.emplace_back(channel_of(image.plan, channel))
          .broadcast(run, image.plan.shape().without(0).with(0, repeats_));
    if (!parts.empty()) image.plan = joined(std::move(parts), run);
  });
}

RemoveRepeatedChannel::RemoveRepeatedChannel(const Options& options)
    : KeyedTransform(kName, options), repeats_(checked_repeats(name(), options.repeats)) {}

void RemoveRepeatedChannel::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    detail::require(image.channels() > 1, "expected several channels, got the shape ",
                    image.plan.shape());
    std::vector<Plan> parts;
    for (std::int64_t channel = 0; channel < image.channels(); channel += repeats_)
      parts.push_back(channel_of(image.plan, channel));
    image.plan = joined(std::move(parts), run);
  });
}

void AddCoordinateChannels::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int) {
    Image& image = as_image(item);
    const Dims shape = image.spatial_shape();
    const DType dtype = detail::with_fractions(image.plan.dtype());
    std::vector<Plan> parts{image.plan};
    for (const int given : options_.spatial_dims) {
      const int axis = spatial_axis_of(shape, given);
      std::vector<float> places(shape[axis]);
      const double step = 1 / std::max(static_cast<double>(places.size()) - 1, 1.0);
      for (std::size_t i = 0; i < places.size(); ++i)
        places[i] = static_cast<float>((static_cast<double>(i) * step) - 0.5);
      parts.push_back(detail::along_axis(places, axis, shape, image.plan.device(), run));
    }
    for (Plan& part : parts) part.cast(run, dtype);
    image.plan = Plan::concatenate(run, parts);
  });
}

}  // namespace voxaug
