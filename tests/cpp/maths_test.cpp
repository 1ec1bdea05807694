#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "voxaug/core/bit_mask.h"
#include "voxaug/core/random.h"
#include "voxaug/kernels/noise.h"
#include "voxaug/plan/filtering.h"

namespace voxaug::detail {
namespace {

template <class Real>
class ElementaryTest : public testing::Test {};
using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(ElementaryTest, Reals, );

TYPED_TEST(ElementaryTest, AgreesWithTheStandardLibrary) {
  using Real = TypeParam;
  constexpr double kEpsilon = std::numeric_limits<Real>::epsilon();
  Random random(0);
  for (int i = 0; i < 100'000; ++i) {
    const auto x = static_cast<Real>(random.uniform(-80, 80) * random.real());
    const auto y = static_cast<Real>(std::exp(double{x}));
    ASSERT_NEAR(exponential(x) / std::exp(double{x}), 1, (3 + (2 * std::abs(x))) * kEpsilon) << x;
    ASSERT_NEAR(logarithm(y), std::log(double{y}), 3 * kEpsilon * std::abs(std::log(double{y})))
        << y;
  }
}

TYPED_TEST(ElementaryTest, KnowsTheEndsOfItsRange) {
  using Real = TypeParam;
  using Limits = std::numeric_limits<Real>;
  EXPECT_EQ(exponential<Real>(0), 1);
  EXPECT_EQ(exponential<Real>(1e6), Limits::infinity());
  EXPECT_EQ(exponential(-Limits::infinity()), 0);
  EXPECT_TRUE(std::isnan(exponential(Limits::quiet_NaN())));
  EXPECT_NEAR(logarithm(Limits::denorm_min()), std::log(Limits::denorm_min()), 1e-4);
  EXPECT_EQ(power<Real>(0, 2), 0);
  EXPECT_EQ(power<Real>(0, 0), 1);
  EXPECT_EQ(power<Real>(1, 4.5), 1);
  EXPECT_TRUE(std::isnan(power<Real>(-1, 0.5)));
}

TEST(Noise, IsPhilox) {
  // The known answer for a counter and key of zero, from the generator's authors.
  EXPECT_EQ(random_bits<1>(0, 1, [](int) { return 0; })[0], 0xFF1DAE59U);
}

TEST(Noise, InvertsTheNormalDistribution) {
  for (std::uint32_t high = 0; high < 1U << 23U; high += 1 + (high / 100)) {
    const double tail = to_uniform(high << 9U);
    ASSERT_NEAR(std::erfc(to_normal(high << 9U) / std::numbers::sqrt2) / tail, 1, 2e-5) << high;
  }
}

TEST(Random, DrawsNumPysNormalNumbers) {
  Random random(0);
  EXPECT_DOUBLE_EQ(random.normal(), 1.764052345967664);
  EXPECT_DOUBLE_EQ(random.normal(), 0.4001572083672233);
  EXPECT_DOUBLE_EQ(random.normal(), 0.9787379841057392);
}

TEST(Gaussian, AWideDiscreteOneDoesNotOverflow) {
  const Weights weights = gaussian_weights(100, Gaussian::kScaleSpace);
  EXPECT_NEAR(std::accumulate(weights.begin(), weights.end(), 0.0), 1, 1e-4);
  EXPECT_NEAR(weights[400], gaussian_weights(100)[400], 1e-6);
}

TEST(BitMask, ShiftsByAnyDistance) {
  constexpr int kBits = 150;
  const std::vector<std::uint64_t> words{0x8123456789ABCDEFU, 0xF0F0F0F0F0F0F0F1U, 0x3F00FF};
  const BitMask mask(Tensor::copy_of<std::uint64_t>(words, {3}), kBits);
  for (int distance = -200; distance <= 200; ++distance) {
    const BitMask moved = mask.shifted(distance);
    for (int bit = 0; bit < kBits; ++bit)
      ASSERT_EQ(moved[bit], bit >= distance && bit - distance < kBits && mask[bit - distance]);
  }
}

}  // namespace
}  // namespace voxaug::detail
