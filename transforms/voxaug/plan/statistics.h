#pragma once

#include <vector>

#include "voxaug/plan/plan.h"

namespace voxaug {

/// Figures of a plan's values, which are worked out on its device and stay there. They come as a
/// term for the whole array, or one for each channel.
class Statistics {
 public:
  using Terms = std::vector<Term>;

  struct Scope {
    bool channel_wise = false;
    bool skips_zeros = false;
  };

  /// Flushes the plan, as float32 unless it is float64.
  static Statistics of(Plan& plan, Queue& queue, const Scope& scope);

  /// Two percentiles, from 0 to 100, as the lowest and the highest. Only the range goes with them.
  static Statistics percentiles(Plan& plan, Queue& queue, bool channel_wise, double lower,
                                double upper);

  /// `offset + scale * statistic`.
  Terms operator()(Statistic statistic, double scale = 1, double offset = 0) const;

  /// Terms whose step is skipped where the range is zero, or where it is not.
  Terms if_varying(Statistic statistic) const;
  Terms if_varying(double number) const;
  Terms if_constant(double number) const;

  /// Row c will hold the figures of channel c, in the order of `Statistic`. It outlasts the queue.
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
