#pragma once

#include <cmath>
#include <limits>

#include "voxaug/kernels/operand.h"
#include "voxaug/kernels/pass.h"
#include "voxaug/kernels/shared_int.h"

namespace voxaug::detail {

/// Histogram equalisation: counts contiguous values in bins of equal width, and computes the
/// cumulative curve that spreads them evenly.
struct EqualiseJob {
  VOXAUG_OPERATION(EqualiseJob);

  /// float32 or float64.
  const void* source = nullptr;
  DType dtype = DType::kFloat32;
  /// If set, only the values where it is true count.
  const bool* mask = nullptr;
  std::int64_t count = 0;
  /// The minimum and maximum of the counted values. The maximum is -infinity if there are none.
  const Summary* ends = nullptr;
  /// How far the bins extend beyond the minimum and the maximum.
  double margin = 0;
  int bins = 2;

  /// Output: the cumulative fraction of the values up to each bin, leaving out the first bin.
  float* curve = nullptr;
  /// Output: `kLowest` is the first bin's centre, and `kRange` the distance to the last bin's
  /// centre.
  Summary* centres = nullptr;

  /// The edges are those of NumPy's `histogram`, which rounds them in the type of the values.
  template <class Real>
  struct Bins {
    VOXAUG_HD explicit Bins(const EqualiseJob& job) : count(job.bins) {
      const bool is_empty =
          (*job.ends)[Statistic::kHighest] < std::numeric_limits<double>::lowest();
      const double margin = is_empty || !job.ends->varies() ? 0.5 : job.margin;
      first = static_cast<Real>(is_empty ? 0 : (*job.ends)[Statistic::kLowest] - margin);
      last = static_cast<Real>(is_empty ? 1 : (*job.ends)[Statistic::kHighest] + margin);
      width = (last - first) / static_cast<Real>(count);
      density = 1 / width;
    }

    VOXAUG_HD Real edge(int bin) const {
      return bin == count ? last : (static_cast<Real>(bin) * width) + first;
    }

    VOXAUG_HD int of(Real value) const {
      const Real place = (value - first) * density;
      int bin = place > 0
                    ? (place < static_cast<Real>(count - 1) ? static_cast<int>(place) : count - 1)
                    : 0;
      bin -= bin > 0 && value < edge(bin) ? 1 : 0;
      return bin + (bin + 1 < count && value >= edge(bin + 1) ? 1 : 0);
    }

    int count;
    Real first;
    Real last;
    Real width;
    Real density;
  };

  /// Calls `add(bin)` for every `step`-th value from `first` up to `end`.
  template <class Add>
  VOXAUG_HD void tally(std::int64_t first, std::int64_t end, int step, const Add& add) const {
    visit([&]<class Real>(const Real* values) {
      const Bins<Real> edges(*this);
      VOXAUG_UNROLL_BY_16
      for (std::int64_t i = first; i < end; i += step) {
        if (mask == nullptr || mask[i]) add(edges.of(values[i]));
      }
    });
  }

  VOXAUG_HD void finish(const Count* __restrict counts) const {
    Count total = 0;
    VOXAUG_UNROLL_BY_16
    for (int bin = 1; bin < bins; ++bin) total += counts[bin];
    const double share = total > 0 ? 1 / static_cast<double>(total) : 0;
    Count sum = 0;
    curve[0] = 0;
    VOXAUG_UNROLL_BY_16
    for (int bin = 1; bin < bins; ++bin)
      curve[bin] = static_cast<float>(static_cast<double>(sum += counts[bin]) * share);
    visit([&]<class Real>(const Real*) {
      const Bins<Real> edges(*this);
      const double low = (edges.edge(0) + edges.edge(1)) / 2;
      const double high = (edges.edge(bins - 1) + edges.edge(bins)) / 2;
      *centres = {{low, high, high - low}};
    });
  }

 private:
  template <class Visitor>
  VOXAUG_HD void visit(const Visitor& visitor) const {
    dtype == DType::kFloat32 ? visitor(static_cast<const float*>(source))
                             : visitor(static_cast<const double*>(source));
  }
};

}  // namespace voxaug::detail
