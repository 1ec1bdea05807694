#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "voxaug/kernels/operand.h"
#include "voxaug/kernels/operation.h"
#include "voxaug/kernels/shared_int.h"

namespace voxaug::detail {

/// Finds two percentiles of `count` contiguous values, and gives them as the lowest and highest of
/// a Summary. Each lies between two values, so there are four to find.
///
/// They are found exactly and without sorting, by radix selection: each pass makes a histogram of
/// the next byte, over the values whose leading bytes match the wanted value's.
struct PercentileJob {
  VOXAUG_OPERATION(PercentileJob);
  static constexpr int kWanted = 4;
  static constexpr int kPasses = 4;
  static constexpr int kDigits = 256;

  /// The state of the four searches. It must be all zeros before the first pass.
  struct Search {
    std::array<std::array<Count, kDigits>, kWanted> counts;
    std::array<std::uint32_t, kWanted> prefix;
    /// How many values lie below all that have the prefix.
    std::array<Count, kWanted> below;
    Count nans;
  };

  const float* source = nullptr;
  std::int64_t count = 0;
  /// Where the percentiles lie among the sorted values, from 0 to `count - 1`.
  std::array<double, 2> places{};
  Summary* summary = nullptr;

  /// Calls `tally(wanted, digit)` for each search in which `value` counts on this pass.
  template <class Tally>
  VOXAUG_HD static void count_value(float value, int pass,
                                    const std::array<std::uint32_t, kWanted>& prefix,
                                    const Tally& tally) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t ordered = (bits & kSign) != 0 ? ~bits : bits | kSign;
    const std::uint32_t known = ordered >> static_cast<unsigned>(8 * (kPasses - 1 - pass));
    VOXAUG_UNROLL
    for (int wanted = 0; wanted < kWanted; ++wanted) {
      if (known / kDigits == prefix[wanted] && wanted == first_alike(prefix, wanted))
        tally(wanted, known % kDigits);
    }
  }

  /// Finds the next byte of a wanted value from the counts, which the caller must then clear.
  /// `prefix` holds the prefixes that all the searches had during the pass.
  VOXAUG_HD void narrow(Search& search, const std::array<std::uint32_t, kWanted>& prefix,
                        int wanted) const {
    const auto& counts = search.counts[first_alike(prefix, wanted)];
    const double place = places[wanted / 2];
    const auto rank = static_cast<Count>(wanted % 2 == 0 ? place : std::ceil(place));
    Count below = search.below[wanted];
    Count reached = below;
    unsigned digit = 0;
    // Without an early exit, a GPU can read ahead.
    VOXAUG_UNROLL_BY_16
    for (int passed = 0; passed + 1 < kDigits; ++passed) {
      reached += counts[passed];
      below = reached <= rank ? reached : below;
      digit += reached <= rank ? 1 : 0;
    }
    search.below[wanted] = below;
    search.prefix[wanted] = (prefix[wanted] * kDigits) + digit;
  }

  VOXAUG_HD void finish(const Search& search) const {
    const auto found = [&](int wanted) -> double {
      const std::uint32_t ordered = search.prefix[wanted];
      return std::bit_cast<float>((ordered & kSign) != 0 ? ordered ^ kSign : ~ordered);
    };
    const auto percentile = [&](int which) {
      const double low = found(2 * which);
      const double high = found((2 * which) + 1);
      if (search.nans > 0) return std::numeric_limits<double>::quiet_NaN();
      return low == high ? low : low + ((places[which] - std::floor(places[which])) * (high - low));
    };
    *summary = {{percentile(0), percentile(1), percentile(1) - percentile(0)}};
  }

 private:
  static constexpr std::uint32_t kSign = 0x80000000U;

  /// The first search with the same prefix as `wanted`. Such searches share their counts.
  VOXAUG_HD static int first_alike(const std::array<std::uint32_t, kWanted>& prefix, int wanted) {
    int first = wanted;
    VOXAUG_UNROLL
    for (int other = kWanted - 1; other >= 0; --other)
      first = prefix[other] == prefix[wanted] ? other : first;
    return first;
  }
};

}  // namespace voxaug::detail
