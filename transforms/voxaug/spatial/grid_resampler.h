#pragma once

#include "voxaug/spatial/resampler.h"

namespace voxaug {

/// A transform that resamples on a grid that is given in the world.
class GridResampler : public Resampler {
 public:
  void invert(Image& image, const Record& record, Run& run) const override;

 protected:
  template <class Options>
  GridResampler(std::string_view name, const Options& options) : Resampler(name, options) {
    take_any_grids();
  }

  void resample_on(Image& image, const Grid& target, std::string_view step, int k, Run& run) const;
};

}  // namespace voxaug
