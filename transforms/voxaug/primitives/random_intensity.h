#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// The base of intensity transforms that draw one change for a sample, with probability `prob`, and
/// apply it to every key.
class RandomIntensity : public KeyedTransform {
 protected:
  template <class Options>
  RandomIntensity(std::string_view kind, const Options& options) : KeyedTransform(kind, options) {
    make_gated(options.prob);
  }

  /// What is done to each image.
  using Change = std::function<void(Plan&)>;

  /// Draws a change for a sample whose first key has `shape`, channels included.
  virtual Change draw(Random& random, const Dims& shape, Run& run) const = 0;

  virtual bool draws_by_shape() const { return false; }

  void apply(Sample& sample, Run& run) const override;

  Interval pair(std::string_view argument, const Each<double>& ends) const {
    return Interval::pair(detail::concat(name(), ": ", argument), ends);
  }

  /// Throws unless the `channel_prob` argument, if given, is from 0 to 1.
  void check_channel_prob(std::optional<double> prob) const {
    checked_probability(prob.value_or(0), "channel_prob");
  }
};

namespace detail {

/// Throws unless a draw that was made for each of `count` channels fits `plan`.
inline void require_channels(const Plan& plan, std::size_t count) {
  require(std::cmp_equal(plan.shape()[0], count), "it has ", plan.shape()[0],
          " channels, but the first key ", count);
}

/// Draws one of `axes`, which must all be axes of the spatial `shape`. Without `axes`, draws any
/// axis that is longer than one voxel.
inline int draw_axis(const std::optional<Each<int>>& axes, const Dims& shape, Random& random) {
  require(!shape.empty(), "expected channels and then spatial axes");
  if (!axes) {
    std::vector<int> long_axes;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] > 1) long_axes.push_back(axis);
    }
    return long_axes.empty() ? 0 : long_axes[random.below(std::ssize(long_axes))];
  }
  for (const int axis : *axes) spatial_axis_of(shape, axis);
  return spatial_axis_of(shape, axes->values()[random.below(axes->size())]);
}

}  // namespace detail

/// The base of transforms that, with probability `prob`, draw one number for the whole sample or
/// one for each channel.
class RandomOperand : public KeyedTransform {
 protected:
  template <class Options>
  RandomOperand(std::string_view kind, const Options& options, std::string_view argument,
                const Each<double>& ends)
      : KeyedTransform(kind, options),
        interval_(Interval(name() + ": " + std::string(argument), ends).sorted()),
        channel_wise_(options.channel_wise) {
    make_gated(options.prob);
  }

  bool is_channel_wise() const { return channel_wise_; }
  void make_channel_wise() { channel_wise_ = true; }
  /// Makes half of the draws negative, and the other half positive.
  void balance_around_zero();

  /// Draws the numbers. The result is empty if the transform is not applied to this sample.
  std::vector<double> draw(Sample& sample) const;

  /// `offset + scale * drawn`: one term, or one for each of the image's channels.
  std::vector<Term> terms_for(const Image& image, std::span<const double> drawn, double scale,
                              double offset) const;

 private:
  Interval interval_;
  bool channel_wise_;
  bool is_balanced_ = false;
};

}  // namespace voxaug
