#pragma once

#include <utility>

#include "voxaug/kernels/elementary.h"
#include "voxaug/kernels/fourier.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// Fourier-transforms all the lines along the middle axis of a contiguous (outer, length, inner)
/// array.
///
/// A line in the first half of the array and its partner in the second make one complex line. So a
/// complex array is its real parts followed by its imaginary ones, and real lines go two at a time.
struct LinesJob {
  VOXAUG_OPERATION(LinesJob);
  static constexpr Target kTarget = Target::kReplaced;

  enum class Kind : std::uint8_t {
    kForward,
    kInverse,
    /// From real rows to the first `frequencies` of each, and back. `inner` is 1.
    kToHalfSpectra,
    kFromHalfSpectra,
    /// Forward, times the gains, and back. Real lines need the same gain for k and -k.
    kFilter,
    /// Forward. Writes the logarithm of each magnitude, times the number of frequencies of the full
    /// spectrum that it represents.
    kLogMagnitudes,
  };

  /// A spherical pass band around the middle of a centred (fftshift) spectrum. The lines run along
  /// its first axis, and its last axis holds half a spectrum.
  struct Ball {
    /// The lengths of the other two axes.
    std::array<int, 2> lengths{1, 1};
    /// Four times the square of the radius.
    std::int64_t limit = 0;
  };

  /// Where the two lines of a pair begin, and how many of them exist.
  struct Pair {
    std::int64_t first;
    std::int64_t second;
    int count;

    Pair moved_by(int offset) const { return {first + offset, second + offset, count}; }
    bool operator==(const Pair&) const = default;
  };

  Kind kind = Kind::kForward;
  LineTransform line;
  /// The number of real lines. `inner` of them lie side by side.
  std::int64_t lines = 1;
  std::int64_t inner = 1;
  /// The number of frequencies in a half spectrum, at most `length / 2 + 1`. The rest count as
  /// zero.
  int frequencies = 1;
  const float* source = nullptr;
  /// It may be the source, unless their sizes differ.
  float* target = nullptr;
  /// Added to a filter's result, if set.
  const float* addend = nullptr;
  /// A gain for each frequency. If null, the gain is `scale` inside `ball` and zero outside.
  const float* gains = nullptr;
  Ball ball;
  float scale = 1;

  VOXAUG_HD std::int64_t pairs() const { return (lines + 1) / 2; }

  /// Transforms the pairs from `first` on, one in each lane. Besides what `Tile` needs, a `Team`
  /// has `each_point(count, along_lines, locate, work)`. That calls `work(i, lane, locate(lane))`
  /// for all lanes and each i below `count`. `along_lines` says that a line's values lie side by
  /// side.
  template <class Team>
  VOXAUG_HD void work(const Tile<Team>& tile, std::int64_t first) const {
    kind == Kind::kFromHalfSpectra ? join_half_spectra(tile, first) : load(tile, first);
    const bool goes_forward = kind != Kind::kInverse && kind != Kind::kFromHalfSpectra;
    const bool goes_back = !goes_forward || kind == Kind::kFilter;
    for (int way = goes_forward ? 0 : 1; way <= (goes_back ? 1 : 0); ++way) {
      if (way == 1 && goes_forward) weigh(tile, first);
      tile.transform(line, /*inverse=*/way == 1);
    }
    if (kind == Kind::kToHalfSpectra) return split_half_spectra(tile, first);
    kind == Kind::kLogMagnitudes ? store_log_magnitudes(tile, first) : store(tile, first);
  }

 private:
  VOXAUG_HD Pair pair_at(std::int64_t number, int length) const {
    const auto start = [&](std::int64_t own) {
      return inner == 1 ? own * length : own + (own / inner * inner * (length - 1));
    };
    const std::int64_t partner = number + pairs();
    return {start(number), start(partner), number >= pairs() ? 0 : partner >= lines ? 1 : 2};
  }

  VOXAUG_HD Complex<> read(const float* values, Pair pair, int i) const {
    return {pair.count > 0 ? values[pair.first + (i * inner)] : 0,
            pair.count > 1 ? values[pair.second + (i * inner)] : 0};
  }

  template <class Team, class Work>
  VOXAUG_HD void each_value(const Tile<Team>& tile, std::int64_t first, int length,
                            const Work& work) const {
    tile.team.each_point(
        length, inner == 1, [&](int lane) { return pair_at(first + lane, length); }, work);
  }

  VOXAUG_HD static int opposite(int k, int length) { return k == 0 ? 0 : length - k; }

  template <class Team>
  VOXAUG_HD void load(const Tile<Team>& tile, std::int64_t first) const {
    const int* places = kind == Kind::kInverse ? line.places : nullptr;
    each_value(tile, first, line.length, [&](int i, int lane, Pair pair) {
      tile.set(places != nullptr ? places[i] : i, lane, read(source, pair, i));
    });
  }

  template <class Team>
  VOXAUG_HD void store(const Tile<Team>& tile, std::int64_t first) const {
    if (addend != nullptr) {
      each_value(tile, first, line.length, [&](int i, int lane, Pair pair) {
        tile.set(i, lane, tile.get(i, lane) + read(addend, pair, i));
      });
    }
    const int* places = kind == Kind::kForward ? line.places : nullptr;
    each_value(tile, first, line.length, [&](int i, int lane, Pair pair) {
      const Complex<> value = tile.get(places != nullptr ? places[i] : i, lane);
      if (pair.count > 0) target[pair.first + (i * inner)] = value.re;
      if (pair.count > 1) target[pair.second + (i * inner)] = value.im;
    });
  }

  /// The spectrum of a + ib holds that of a in its Hermitian part, and that of b in the rest.
  template <class Team>
  VOXAUG_HD void split_half_spectra(const Tile<Team>& tile, std::int64_t first) const {
    float* imaginary = target + (lines * frequencies);
    each_value(tile, first, frequencies, [&](int k, int lane, Pair pair) {
      const Complex<> own = tile.get(line.places[k], lane);
      const Complex<> mirrored = tile.get(line.places[opposite(k, line.length)], lane).conjugate();
      const auto write = [&](std::int64_t start, Complex<> value) {
        target[start + k] = value.re;
        imaginary[start + k] = value.im;
      };
      if (pair.count > 0) write(pair.first, 0.5F * (own + mirrored));
      if (pair.count > 1) write(pair.second, 0.5F * (mirrored - own).times_i());
    });
  }

  template <class Team>
  VOXAUG_HD void join_half_spectra(const Tile<Team>& tile, std::int64_t first) const {
    const float* imaginary = source + (lines * frequencies);
    tile.team.each(line.length + 1 - (2 * frequencies), [&](int k) {
      tile.team.lanes([&, i = line.places[frequencies + k]](int lane) { tile.set(i, lane, {}); });
    });
    each_value(tile, first, frequencies, [&](int k, int lane, Pair pair) {
      const int other = opposite(k, line.length);
      const auto of_line = [&](std::int64_t start) {
        return Complex<>{source[start + k], other != k ? imaginary[start + k] : 0};
      };
      const Complex<> a = pair.count > 0 ? of_line(pair.first) : Complex<>{};
      const Complex<> b = pair.count > 1 ? of_line(pair.second) : Complex<>{};
      tile.set(line.places[k], lane, a + b.times_i());
      tile.set(line.places[other], lane, a.conjugate() + b.conjugate().times_i());
    });
  }

  /// Four times the square of a frequency's distance from the middle of its shifted axis.
  VOXAUG_HD static std::int64_t from_middle(int k, int length) {
    const int shifted = k < (length + 1) / 2 ? k + (length / 2) : k - ((length + 1) / 2);
    const int doubled = (2 * shifted) - (length - 1);
    return std::int64_t{doubled} * doubled;
  }

  /// Applies the gains. The middle of an even axis is half a step from frequency 0. The real part
  /// of the result is kept, which is the same as giving k and -k the mean of their gains.
  template <class Team>
  VOXAUG_HD void weigh(const Tile<Team>& tile, std::int64_t first) const {
    if (gains != nullptr) {
      return tile.team.each(line.length, [&](int k) {
        tile.team.lanes([&, i = line.places[k], gain = gains[k]](int lane) {
          tile.set(i, lane, gain * tile.get(i, lane));
        });
      });
    }
    using Room = std::pair<std::int64_t, std::int64_t>;
    const auto room_in = [&](int lane) {
      const auto y = static_cast<int>((first + lane) / frequencies);
      const auto z = static_cast<int>((first + lane) % frequencies);
      return Room{ball.limit - from_middle(y, ball.lengths[0]) - from_middle(z, ball.lengths[1]),
                  ball.limit - from_middle(opposite(y, ball.lengths[0]), ball.lengths[0]) -
                      from_middle(opposite(z, ball.lengths[1]), ball.lengths[1])};
    };
    tile.team.each_point(line.length, false, room_in, [&](int k, int lane, Room room) {
      const float own = from_middle(k, line.length) <= room.first ? scale : 0;
      const float other =
          from_middle(opposite(k, line.length), line.length) <= room.second ? scale : 0;
      tile.set(line.places[k], lane, (own + other) / 2 * tile.get(line.places[k], lane));
    });
  }

  template <class Team>
  VOXAUG_HD void store_log_magnitudes(const Tile<Team>& tile, std::int64_t first) const {
    constexpr float kLeast = 1e-10F;
    tile.team.each(line.length, [&](int i) {
      tile.team.lanes([&](int lane) {
        const auto [re, im] = tile.get(i, lane);
        tile.set(i, lane, {logarithm(std::sqrt((re * re) + (im * im)) + kLeast), 0});
      });
    });
    const auto count_in = [&](int lane) {
      const auto z = static_cast<int>((first + lane) % frequencies);
      return first + lane >= pairs() ? 0.0F : opposite(z, ball.lengths[1]) == z ? 1.0F : 2.0F;
    };
    tile.team.each_point(line.length, false, count_in, [&](int i, int lane, float count) {
      if (count > 0) target[(i * inner) + first + lane] = count * tile.get(i, lane).re;
    });
  }
};

}  // namespace voxaug::detail
