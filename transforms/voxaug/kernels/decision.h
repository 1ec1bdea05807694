#pragma once

#include <cmath>
#include <cstdint>

#include "voxaug/core/portability.h"

namespace voxaug::detail {

/// How the scores of a voxel give its class.
struct Decision {
  /// If set, as for region-based labels, the class is one more than the last channel above
  /// `threshold`, or else 0. Otherwise it is the first highest channel, and NaN counts as highest.
  bool by_threshold = false;
  /// Not negative, so that the zeros of a pad are class 0 by either rule.
  float threshold = 0;
};

/// Stands for a class that is not yet certain.
inline constexpr int kContested = -1;

/// Finds the class of one voxel. Call `offer` with the score of each channel in turn.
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

/// Like `Contest`, for approximate scores: two that differ by at most `margin` may be in either
/// order. It finds the winner if that is certain, and otherwise the channels that could win.
class Shortlist {
 public:
  /// Without approximate scores, every channel is a candidate.
  Shortlist() = default;
  VOXAUG_HD Shortlist(const Decision& decision, float margin)
      : by_threshold_(decision.by_threshold),
        bar_(decision.by_threshold ? decision.threshold : -INFINITY),
        margin_(margin),
        winner_(0),
        channels_(0) {}

  VOXAUG_HD void offer(int channel, float score) {
    const float lead = score - bar_;
    if (lead < -margin_) return;
    const bool is_clear = lead > margin_;
    winner_ = is_clear ? channel + (by_threshold_ ? 1 : 0) : kContested;
    channels_ = (is_clear ? 0 : channels_) | bit_of(channel);
    bar_ = score > bar_ && !by_threshold_ ? score : bar_;
  }

  VOXAUG_HD int winner() const { return winner_; }
  /// False only for a channel whose exact score cannot matter.
  VOXAUG_HD bool has(int channel) const { return (channels_ & bit_of(channel)) != 0; }

 private:
  VOXAUG_HD static std::uint32_t bit_of(unsigned channel) { return 1U << (channel % 32); }

  bool by_threshold_ = false;
  float bar_ = 0;
  float margin_ = 0;
  int winner_ = kContested;
  std::uint32_t channels_ = ~0U;
};

}  // namespace voxaug::detail
