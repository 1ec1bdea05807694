#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// With probability `prob`, draws a number for the whole sample or one for each channel.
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

  /// Empty if the transform does not fire.
  std::vector<double> draw(Sample& sample) const;

  /// `offset + scale * drawn`: one term, or one for each of the image's channels.
  std::vector<Term> terms_for(const Image& image, std::span<const double> drawn, double scale,
                              double offset) const;

 private:
  Interval interval_;
  bool channel_wise_;
};

}  // namespace voxaug
