// The discrete Fourier transform of lines of any length, several side by side in a tile.
//
// A length whose prime factors are at most 7 is transformed in place, one factor at a time. That
// leaves the frequencies in a scrambled order, which the inverse undoes on its way back. Any other
// length becomes a convolution at a longer length of the first kind (Bluestein's algorithm).

#pragma once

#include <array>
#include <cstdint>

#include "voxaug/core/portability.h"

namespace voxaug::detail {

template <class Real = float>
struct alignas(8) Complex {
  Real re;
  Real im;

  VOXAUG_HD Complex conjugate() const { return {re, -im}; }
  VOXAUG_HD Complex times_i() const { return {-im, re}; }
  VOXAUG_HD friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  VOXAUG_HD friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  VOXAUG_HD friend Complex operator*(Real a, Complex b) { return {a * b.re, a * b.im}; }
  VOXAUG_HD friend Complex operator*(Complex a, Complex b) {
    return {(a.re * b.re) - (a.im * b.im), (a.re * b.im) + (a.im * b.re)};
  }
};

/// The tables for one length.
struct LineTransform {
  static constexpr unsigned kBase = 16;
  /// The radices that have a butterfly. A larger radix saves a pass over the tile.
  static constexpr std::array<int, 7> kFactors{12, 8, 4, 2, 3, 5, 7};

  int length = 1;
  /// The length of a line in a tile, which is greater for Bluestein's algorithm.
  int padded = 1;
  /// The factors of `padded`, as the digits of a number in base `kBase`, the first lowest.
  std::uint64_t factors = 0;
  /// exp(-2 pi i k / padded).
  const Complex<>* roots = nullptr;
  /// Where the forward transform leaves each frequency.
  const int* places = nullptr;
  /// For Bluestein's algorithm: the chirp, and the scrambled spectrum of its conjugate.
  const Complex<>* chirp = nullptr;
  const Complex<>* chirp_spectrum = nullptr;
};

/// The transform of `kCount` values. `roots` are the `kCount`-th roots of unity.
template <std::size_t kCount>
VOXAUG_HD void butterfly(std::array<Complex<>, kCount>& x,
                         const std::array<Complex<>, kCount>& roots) {
  if constexpr (kCount == 2) {
    x = {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (kCount == 4) {
    const Complex<> even = x[0] - x[2];
    const Complex<> odd = (x[1] - x[3]).times_i();
    x = {(x[0] + x[2]) + (x[1] + x[3]), even - odd, (x[0] + x[2]) - (x[1] + x[3]), even + odd};
  } else if constexpr (kCount == 8) {
    std::array<Complex<>, 4> even{x[0], x[2], x[4], x[6]};
    std::array<Complex<>, 4> odd{x[1], x[3], x[5], x[7]};
    butterfly(even, {});
    butterfly(odd, {});
    odd = {odd[0],
           roots[1].re * (odd[1] - odd[1].times_i()),
           {odd[2].im, -odd[2].re},
           -roots[1].re * (odd[3] + odd[3].times_i())};
    VOXAUG_ALWAYS_UNROLL
    for (std::size_t k = 0; k < 4; ++k) {
      x[k] = even[k] + odd[k];
      x[k + 4] = even[k] - odd[k];
    }
  } else if constexpr (kCount == 12) {
    // Good and Thomas: as 3 and 4 have no common factor, this order needs no twiddles.
    std::array<std::array<Complex<>, 4>, 3> fours{};
    VOXAUG_ALWAYS_UNROLL
    for (std::size_t j = 0; j < 3; ++j) {
      fours[j] = {x[4 * j], x[(4 * j) + 3], x[((4 * j) + 6) % 12], x[((4 * j) + 9) % 12]};
      butterfly(fours[j], {});
    }
    VOXAUG_ALWAYS_UNROLL
    for (std::size_t k = 0; k < 4; ++k) {
      std::array<Complex<>, 3> three{fours[0][k], fours[1][k], fours[2][k]};
      butterfly(three, {roots[0], roots[4], roots[8]});
      VOXAUG_ALWAYS_UNROLL
      for (std::size_t j = 0; j < 3; ++j) x[((4 * j) + (9 * k)) % 12] = three[j];
    }
  } else {
    // The frequencies k and -k share their sums.
    const std::array<Complex<>, kCount> given = x;
    VOXAUG_ALWAYS_UNROLL
    for (std::size_t k = 1; k <= kCount / 2; ++k) {
      Complex<> even = given[0];
      Complex<> odd{};
      VOXAUG_ALWAYS_UNROLL
      for (std::size_t j = 1; j <= kCount / 2; ++j) {
        even = even + (roots[j * k % kCount].re * (given[j] + given[kCount - j]));
        odd = odd + (roots[j * k % kCount].im * (given[j] - given[kCount - j]));
      }
      x[0] = x[0] + (given[k] + given[kCount - k]);
      x[k] = even + odd.times_i();
      x[kCount - k] = even - odd.times_i();
    }
  }
}

/// Lines side by side, one in each lane, and the threads that transform them. A `Team` has:
///
///   `pitch()`: the floats from one position of a line to the next;
///   `each(count, work)`: shares out `work(i)` for i below `count`, and waits for all of it;
///   `lanes(work)`: within that, calls `work(lane)` for the caller's lanes.
template <class Team>
struct Tile {
  float* re;
  float* im;
  Team team;

  VOXAUG_HD Complex<> get(int i, int lane) const {
    return {re[(i * team.pitch()) + lane], im[(i * team.pitch()) + lane]};
  }
  VOXAUG_HD void set(int i, int lane, Complex<> value) const {
    re[(i * team.pitch()) + lane] = value.re;
    im[(i * team.pitch()) + lane] = value.im;
  }

  /// Transforms every line. The inverse expects frequency k at `line.places[k]`, and does not
  /// divide by the length.
  VOXAUG_HD void transform(const LineTransform& line, bool inverse) const {
    const bool convolves = line.chirp != nullptr;
    Tile tile = inverse ? swapped() : *this;
    if (convolves) tile.multiply(line.chirp, line.length, line.padded);
    if (convolves || !inverse) tile.forward_scrambled(line);
    if (convolves) {
      tile.multiply(line.chirp_spectrum, line.padded, line.padded);
      tile = tile.swapped();
    }
    if (convolves || inverse) tile.unscramble(line);
    if (convolves) tile.swapped().multiply(line.chirp, line.length, line.length);
  }

  /// The forward transform of the padded length, into the scrambled order.
  VOXAUG_HD void forward_scrambled(const LineTransform& line) const {
    int span = line.padded;
    for (std::uint64_t factors = line.factors; factors != 0; factors /= kBase) {
      const auto factor = static_cast<int>(factors % kBase);
      stage<false>(line, factor, span /= factor);
    }
  }

 private:
  static constexpr unsigned kBase = LineTransform::kBase;

  /// Exchanging the real and imaginary parts turns a forward transform into an inverse.
  VOXAUG_HD Tile swapped() const { return {im, re, team}; }

  /// The same transform, from the scrambled order into the natural one.
  VOXAUG_HD void unscramble(const LineTransform& line) const {
    std::uint64_t reversed = 0;
    for (std::uint64_t factors = line.factors; factors != 0; factors /= kBase)
      reversed = (reversed * kBase) + (factors % kBase);
    for (int span = 1; reversed != 0; reversed /= kBase) {
      const auto factor = static_cast<int>(reversed % kBase);
      stage<true>(line, factor, span);
      span *= factor;
    }
  }

  /// Multiplies the first `count` positions, and clears the others up to `end`.
  VOXAUG_HD void multiply(const Complex<>* factors, int count, int end) const {
    team.each(end, [&](int i) {
      if (i >= count) return team.lanes([&](int lane) { set(i, lane, {}); });
      team.lanes([&, factor = factors[i]](int lane) { set(i, lane, get(i, lane) * factor); });
    });
  }

  template <bool kUnscrambles>
  VOXAUG_HD void stage(const LineTransform& line, int factor, int span) const {
    switch (factor) {
      case 2: return butterflies<2, kUnscrambles>(line, span);
      case 3: return butterflies<3, kUnscrambles>(line, span);
      case 4: return butterflies<4, kUnscrambles>(line, span);
      case 5: return butterflies<5, kUnscrambles>(line, span);
      case 7: return butterflies<7, kUnscrambles>(line, span);
      case 8: return butterflies<8, kUnscrambles>(line, span);
      default: return butterflies<12, kUnscrambles>(line, span);
    }
  }

  /// One stage of butterflies, each of which takes `kFactor` values that lie `span` apart.
  template <int kFactor, bool kUnscrambles>
  VOXAUG_HD void butterflies(const LineTransform& line, int span) const {
    using Values = std::array<Complex<>, kFactor>;
    const int count = line.padded / kFactor;
    const int groups = count / span;
    Values roots{};
    VOXAUG_ALWAYS_UNROLL
    for (int j = 1; j < kFactor; ++j) roots[j] = line.roots[j * count];
    team.each(count, [&](int number) {
      const auto offset = static_cast<int>(static_cast<unsigned>(number) % span);
      const int first = ((number - offset) * kFactor) + offset;
      Values twiddles{};
      VOXAUG_ALWAYS_UNROLL
      for (int j = 1; j < kFactor; ++j) twiddles[j] = line.roots[j * offset * groups];
      team.lanes([&](int lane) {
        Values x;  // NOLINT(*-member-init): written before it is read.
        VOXAUG_ALWAYS_UNROLL
        for (int j = 0; j < kFactor; ++j) {
          x[j] = get(first + (j * span), lane);
          if (kUnscrambles && j > 0) x[j] = x[j] * twiddles[j];
        }
        butterfly(x, roots);
        VOXAUG_ALWAYS_UNROLL
        for (int j = 0; j < kFactor; ++j)
          set(first + (j * span), lane, !kUnscrambles && j > 0 ? x[j] * twiddles[j] : x[j]);
      });
    });
  }
};

/// The CPU's `Team`: a single thread, whose loops over the lanes are vectorised.
template <int kLanes>
struct HostTeam {
  static constexpr int pitch() { return kLanes; }

  template <class Work>
  static void each(int count, const Work& work) {
    for (int i = 0; i < count; ++i) work(i);
  }

  template <class Work>
  static void lanes(const Work& work) {
    VOXAUG_INDEPENDENT
    for (int lane = 0; lane < kLanes; ++lane) work(lane);
  }
};

}  // namespace voxaug::detail
