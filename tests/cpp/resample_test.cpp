#include "voxaug/kernels/resample.h"

#include <cstring>

#include "backend_test.h"
#include "voxaug/core/random.h"

namespace voxaug::detail {
namespace {

class ResampleTest : public BackendTest {};
VOXAUG_ON_BOTH_BACKENDS(ResampleTest);

AxisTaps random_taps(Random& random, std::int64_t source, std::int64_t size, int width) {
  AxisTaps taps{.width = width};
  for (std::int64_t tap = 0; tap < size * width; ++tap) {
    const bool outside = random.below(8) == 0;
    taps.index.push_back(outside ? kOutside : static_cast<int>(random.below(source)));
    taps.weight.push_back(random.uniform(-1, 1));
  }
  return taps;
}

/// One voxel at a time, with none of a backend's short cuts.
Tensor resampled_by_definition(const Tensor& source, const SeparableMap& map) {
  ResampleJob job{.source = source.data(),
                  .dtype = source.dtype(),
                  .blends = map.blends,
                  .walks = {{{.axis = 0}, {.axis = 1}, {.axis = 2}}}};
  std::ranges::copy(source.strides(), job.strides.begin());
  std::ranges::transform(map.axes, job.tables.begin(), [](const AxisTaps& taps) {
    return Taps{taps.index.data(), taps.weight.data(), taps.width};
  });
  const Tensor result = Tensor::empty(map.shape().with(0, source.shape()[0]), job.sample_type());
  for (std::int64_t number = 0; number < result.size(); ++number) {
    const Dims at = unravel(number, result.shape());
    job.visit(static_cast<int>(at[0]), [&](const auto& sample) {
      const auto value =
          sample({static_cast<int>(at[1]), static_cast<int>(at[2]), static_cast<int>(at[3])});
      std::memcpy(static_cast<std::byte*>(result.data()) + (number * sizeof value), &value,
                  sizeof value);
    });
  }
  return result;
}

TEST_P(ResampleTest, EachVoxelIsWhatItsTapsRead) {
  Random random(0);
  for (int round = 0; round < 300; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    const std::array types{DType::kFloat32, DType::kUInt8, DType::kFloat64};
    const Tensor source =
        Tensor::empty({2, random.between(1, 9), random.between(1, 9), random.between(1, 16)},
                      types.at(round % 3));
    visit_dtype(source.dtype(), [&]<class T>(T) {
      for (T& value : std::span(source.data<T>(), source.size()))
        value = convert<T>(random.uniform(1, 200));
    });
    SeparableMap map{.blends = round % 4 != 0};
    for (const int axis : {1, 2, 3}) {
      const auto width =
          static_cast<int>(map.blends ? random.between(1, round % 4 == 1 ? 4 : 2) : 1);
      map.axes.push_back(
          random_taps(random, source.shape()[axis], random.between(1, axis == 3 ? 40 : 20), width));
    }
    Queue queue(context());
    Plan expected(resampled_by_definition(source, map));
    Plan actual(on_device(source));
    actual.resample(queue, map);
    Dims order{0};
    for (const int axis : random.permutation(3)) order.push_back(axis + 1);
    for (Plan* plan : {&expected, &actual}) {
      plan->flip(1 + (round % 5 % 3));
      if (round % 7 < 4) plan->permute(queue, order);
      plan->cast(queue, source.dtype() == DType::kFloat64 && !map.blends ? DType::kFloat64
                                                                         : DType::kFloat32);
    }
    const auto bytes_of = [&](Plan& plan) {
      const Tensor host = plan.read(queue);
      const auto* bytes = static_cast<const std::uint8_t*>(host.data());
      return std::vector(bytes, bytes + host.bytes());
    };
    ASSERT_EQ(bytes_of(actual), bytes_of(expected));
  }
}

}  // namespace
}  // namespace voxaug::detail
