#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>
#include <thread>

#include "backend_test.h"
#include "voxaug/backend/threads.h"
#include "voxaug/core/random.h"
#include "voxaug/core/voxel_index.h"

namespace voxaug {
namespace {

using detail::convert;

TEST(Tensor, ViewsShareTheMemory) {
  std::vector<int> data(24);
  std::iota(data.begin(), data.end(), 0);
  const Tensor view =
      Tensor::wrap(data.data(), {2, 3, 4}).narrow(2, 1, 2).flip(1).permute({2, 0, 1});
  EXPECT_EQ(view.shape(), (Dims{2, 2, 3}));
  EXPECT_EQ(&view.at<int>({1, 1, 0}), &data[22]);
  EXPECT_FALSE(view.is_dense());
  EXPECT_TRUE(Tensor::wrap(data.data(), {2, 3, 4}).permute({2, 0, 1}).is_dense());
}

TEST(Tensor, RefusesAnAbsurdSizeBeforeAllocating) {
  EXPECT_THAT([] { Tensor::empty({1 << 30, 1 << 30, 1 << 30}, DType::kUInt8); },
              fails_with("past the limit"));
  EXPECT_THAT([] { Tensor::empty({2, -1}, DType::kUInt8); }, fails_with("(2, -1)"));
}

TEST(Tensor, LargeBlocksAreReused) {
  const void* first = Tensor::empty({1 << 26}, DType::kFloat32).data();
  EXPECT_EQ(Tensor::empty({1 << 28}, DType::kUInt8).data(), first);
}

TEST(DType, PromotesAsTorchDoes) {
  EXPECT_EQ(promote(DType::kUInt8, DType::kInt8), DType::kInt16);
  EXPECT_EQ(promote(DType::kBool, DType::kUInt8), DType::kUInt8);
  EXPECT_EQ(promote(DType::kInt64, DType::kFloat16), DType::kFloat16);
  EXPECT_EQ(promote(DType::kBFloat16, DType::kFloat16), DType::kFloat32);
  EXPECT_EQ(promote(DType::kUInt64, DType::kInt8), DType::kFloat64);
}

TEST(Float16, EveryValueSurvivesAndEveryTieGoesToEven) {
  for (std::uint16_t bits = 0; bits < 0x7BFF; ++bits) {
    const auto value = static_cast<float>(Float16{bits});
    const float tie =
        (value + static_cast<float>(Float16{static_cast<std::uint16_t>(bits + 1)})) / 2;
    ASSERT_EQ(Float16::from(-value).bits, bits | 0x8000);
    ASSERT_EQ(Float16::from(tie).bits, bits + (bits % 2));
    ASSERT_EQ(Float16::from(std::nextafter(tie, 0.0F)).bits, bits);
  }
  EXPECT_EQ(static_cast<float>(Float16{0x3C00}), 1);
  EXPECT_TRUE(std::isinf(static_cast<float>(Float16::from(65520))));
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16::from(NAN))));
}

TEST(Convert, IsDefinedForEveryFloat) {
  EXPECT_EQ(convert<int>(-2.9F), -2);
  EXPECT_EQ(convert<std::uint8_t>(257.0F), 1);
  EXPECT_EQ(convert<std::int64_t>(NAN), 0);
  EXPECT_EQ(convert<std::int64_t>(1e30), INT64_MAX);
  EXPECT_EQ(convert<std::uint64_t>(0x1p63), std::uint64_t{1} << 63U);
}

TEST(Random, IsTheMersenneTwister) {
  Random random(7);
  std::mt19937 reference(7);
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(random.word(), reference());
}

TEST(Random, HasOneStreamWhetherForeseenOrSavedAtAnyPoint) {
  Random::precompute_seeds(std::vector<std::uint32_t>{9, 8, 7, 6, 5, 4, 3, 0});
  for (const std::uint32_t seed : {0, 1, 3, 9}) {
    for (const int drawn : {0, 1, 226, 227, 228, 396, 397, 398, 624, 625}) {
      Random first(seed);
      std::mt19937 reference(seed);
      for (int i = 0; i < drawn; ++i) ASSERT_EQ(first.word(), reference());
      Random second;
      second.set_state(first.state());
      for (int i = 0; i < 700; ++i) ASSERT_EQ(second.word(), reference()) << seed << " " << drawn;
    }
  }
}

TEST(Random, DrawsAsNumPyDoes) {
  Random random(0);
  EXPECT_EQ(random.real(), 0.5488135039273248);
  EXPECT_EQ(random.below(1), 0);
  EXPECT_EQ(random.below(1000), 629);
  EXPECT_EQ(random.below(std::int64_t{1} << 40U), 827222569795);
  EXPECT_EQ(random.choose(std::vector{1.0, 0.0, 1.0}), 2);
}

TEST(VoxelIndex, BothFormsFindTheKthVoxelAndSurviveEncoding) {
  std::mt19937 random(0);
  const Grid grid{.shape = {301, 401}};
  detail::RunList runs;
  std::vector<std::int64_t> expected;
  for (std::int64_t start = 0; start < grid.shape.product() - 200;
       start += 200 + (random() % 300)) {
    const std::int64_t length = 1 + (random() % 199);
    runs.append(start, length);
    for (std::int64_t i = 0; i < length; ++i) expected.push_back(start + i);
  }
  const VoxelIndex sparse(grid, runs);
  const VoxelIndex dense(grid, runs.to_mask(grid.shape.product()));
  EXPECT_LT(sparse.bytes(), dense.bytes() / 4);
  for (const VoxelIndex& index :
       {sparse, dense, VoxelIndex::decode(sparse.encode()), VoxelIndex::decode(dense.encode())}) {
    ASSERT_EQ(index.size(), std::ssize(expected));
    for (std::int64_t k = 0; k < index.size(); k += 7) ASSERT_EQ(index[k], expected[k]);
    EXPECT_TRUE(
        std::equal(expected.begin(), expected.end(), index.positions().data<std::int64_t>()));
  }
}

TEST(Threads, EachTaskRunsOnceEvenWithSeveralCallers) {
  const int before = num_threads();
  set_num_threads(4);
  std::vector<std::atomic<int>> counts(1000);
  const auto count_all = [&] {
    for (int round = 0; round < 50; ++round)
      detail::parallel_for(1000, [&](std::int64_t i) { ++counts[i]; });
  };
  std::thread other(count_all);
  count_all();
  other.join();
  EXPECT_TRUE(std::ranges::all_of(counts, [](const auto& count) { return count == 100; }));
  EXPECT_THAT(
      [] {
        detail::parallel_for(100, [](std::int64_t i) { detail::require(i != 60, "task ", i); });
      },
      fails_with("task 60"));
  set_num_threads(before);
}

}  // namespace
}  // namespace voxaug
