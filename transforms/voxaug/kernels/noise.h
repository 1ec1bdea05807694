// Random numbers that are a function of a key and a voxel's number, so that no order of work, and
// no choice of backend, can change them.

#pragma once

#include <array>
#include <cstdint>

#include "voxaug/kernels/elementary.h"

namespace voxaug::detail {

struct WideProduct {
  std::uint32_t high;
  std::uint32_t low;
};

/// The 64-bit product. A CPU vectorises the two halves separately. A GPU needs one instruction,
/// which is written out here because its compiler would emit three.
VOXAUG_HD WideProduct wide_product(std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  WideProduct product;
  asm("{ .reg .u64 p; mul.wide.u32 p, %2, %3; mov.b64 {%0, %1}, p; }"
      : "=r"(product.low), "=r"(product.high)
      : "r"(a), "r"(b));
  return product;
#else
  return {.high = static_cast<std::uint32_t>((std::uint64_t{a} * b) >> 32U), .low = a * b};
#endif
}

/// Philox-2x32 with ten rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3").
/// Gives the bits for `counter_of(0)` to `counter_of(count - 1)`. Each round is done for all
/// counters at once, because the rounds of one counter depend on each other.
template <int kMost, class CounterOf>
VOXAUG_HD std::array<std::uint32_t, kMost> random_bits(std::uint64_t key, int count,
                                                       CounterOf counter_of) {
  constexpr std::uint32_t kMultiplier = 0xD256D193U;
  // NOLINTBEGIN(*-member-init): written before they are read.
  std::array<std::uint32_t, kMost> left;
  std::array<std::uint32_t, kMost> right;
  // NOLINTEND(*-member-init)
  VOXAUG_UNROLL
  for (int i = 0; i < count; ++i) {
    const std::uint64_t counter = counter_of(i);
    left[i] = static_cast<std::uint32_t>(counter);
    right[i] = static_cast<std::uint32_t>((counter ^ key) >> 32U);
  }
  auto round_key = static_cast<std::uint32_t>(key);
  for (int round = 0; round < 10; ++round, round_key += 0x9E3779B9U) {
    VOXAUG_UNROLL
    for (int i = 0; i < count; ++i) {
      const auto [high, low] = wide_product(kMultiplier, left[i]);
      left[i] = high ^ round_key ^ right[i];
      right[i] = low;
    }
  }
  return left;
}

/// In (0, 1), from the high 23 bits.
VOXAUG_HD float to_uniform(std::uint32_t bits) {
  return (static_cast<float>(static_cast<std::int32_t>(bits >> 9U)) + 0.5F) * 0x1p-23F;
}

/// Evaluates a polynomial whose coefficients run from the highest power down.
template <class... Rest>
VOXAUG_HD float polynomial(float x, float highest, Rest... rest) {
  ((highest = (highest * x) + rest), ...);
  return highest;
}

/// A standard normal number, by inverting the distribution (Giles, "Approximating the erfinv
/// function"). The tails end at 5.4 standard deviations.
VOXAUG_HD float to_normal(std::uint32_t bits) {
  const float tail = to_uniform(bits);
  const float w = -logarithm(tail * (2 - tail));
  const float near =
      polynomial(w - 2.5F, 2.81022636e-08F, 3.43273939e-07F, -3.5233877e-06F, -4.39150654e-06F,
                 0.00021858087F, -0.00125372503F, -0.00417768164F, 0.246640727F, 1.50140941F);
  const auto far = [w] {
    return polynomial(std::sqrt(w) - 3, -0.000200214257F, 0.000100950558F, 0.00134934322F,
                      -0.00367342844F, 0.00573950773F, -0.0076224613F, 0.00943887047F, 1.00167406F,
                      2.83297682F);
  };
  // One number in 300 needs `far`. A GPU branches around it, and a CPU computes both.
  const float size = std::numbers::sqrt2_v<float> * (w < 5 ? near : far()) * (1 - tail);
  return (bits & 1U) != 0 ? -size : size;
}

}  // namespace voxaug::detail
