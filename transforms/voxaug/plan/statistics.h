#pragma once

#include <vector>

#include "voxaug/plan/plan.h"

namespace voxaug {

/// Statistics of a plan's values, which are computed on its device and stay there. Later steps use
/// them as terms: one for the whole array, or one for each channel.
class Statistics {
 public:
  using Terms = std::vector<Term>;

  struct Scope {
    bool channel_wise = false;
    bool skips_zeros = false;
  };

  /// Flushes the plan, cast to float32 unless it is float64, and queues its statistics.
  static Statistics of(Plan& plan, Queue& queue, const Scope& scope);

  /// Computes two percentiles, each from 0 to 100, as `kLowest` and `kHighest`. The only other
  /// valid statistic of the result is `kRange`.
  static Statistics percentiles(Plan& plan, Queue& queue, bool channel_wise, double lower,
                                double upper);

  /// `offset + scale * statistic`.
  Terms operator()(Statistic statistic, double scale = 1, double offset = 0) const;

  /// Conditional terms. A step with an `if_varying` term is skipped where the range is zero, and a
  /// step with an `if_constant` term where it is not.
  Terms if_varying(Statistic statistic) const;
  Terms if_varying(double number) const;
  Terms if_constant(double number) const;

  /// Queues a copy that outlives the queue. Row c holds channel c's statistics, in the order of
  /// `Statistic`.
  Promised copy(Queue& queue) const;

 private:
  template <class MakeJob>
  static Statistics launch(const Promised& values, Queue& queue, bool channel_wise,
                           MakeJob make_job);

  Terms terms(const Term& model) const;

  Device device_;
  std::span<detail::Summary> summaries_;
  int ready_ = 0;
};

}  // namespace voxaug
