#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {
namespace detail {

inline constexpr std::string_view kChannelArguments = R"(
  channel_prob: the probability with which each channel then changes, by its own draws.)";

}  // namespace detail

/// The base of intensity transforms that treat channels independently. With probability `prob`, the
/// image becomes float32, and each channel is then changed with probability `channel_prob`.
class RandomByChannel : public RandomIntensity {
 protected:
  template <class Options>
  RandomByChannel(std::string_view kind, const Options& options)
      : RandomIntensity(kind, options),
        channel_prob_(checked_probability(options.channel_prob, "channel_prob")) {}

  /// Draws the change for one channel. The returned function receives that channel as a float32
  /// plan with the spatial shape `shape`.
  virtual Change draw_channel(Random& random, const Dims& shape, Run& run) const = 0;

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const final;
  bool draws_by_shape() const final { return true; }

  double channel_prob_;
};

}  // namespace voxaug
