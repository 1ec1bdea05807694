#pragma once

#include <cmath>
#include <cstdint>

#include "voxaug/core/portability.h"

namespace voxaug::detail {

/// How the scores of a voxel give its class.
struct Decision {
  /// For regions: the class is one more than the last channel above `threshold`, or else 0.
  /// Otherwise it is the first highest channel, and NaN is above all.
  bool by_threshold = false;
  /// Not negative, so that the zeros of a pad are class 0 by either rule.
  float threshold = 0;
};

/// Takes the scores of one voxel, channel by channel.
class Contest {
 public:
  VOXAUG_HD explicit Contest(const Decision& decision = {})
      : by_threshold_(decision.by_threshold),
        bar_(decision.by_threshold ? decision.threshold : -INFINITY) {}

  VOXAUG_HD void offer(int channel, float score) {
    // NOLINTNEXTLINE(misc-redundant-expression): false for NaN.
    const bool wins = by_threshold_ ? score > bar_ : !(score <= bar_) && bar_ == bar_;
    const float distance = std::fabs(score - bar_);
    lead_ = wins || distance < lead_ ? distance : lead_;
    winner_ = wins ? channel + (by_threshold_ ? 1 : 0) : winner_;
    bar_ = wins && !by_threshold_ ? score : bar_;
  }

  VOXAUG_HD int winner() const { return winner_; }
  /// How far one score would have to move for another class to win.
  VOXAUG_HD float lead() const { return lead_; }

 private:
  bool by_threshold_;
  float bar_;
  float lead_ = INFINITY;
  int winner_ = 0;
};

}  // namespace voxaug::detail
