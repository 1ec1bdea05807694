#include "voxaug/kernels/warp.h"

#include <cstring>

#include "backend_test.h"
#include "voxaug/core/random.h"

namespace voxaug::detail {
namespace {

class WarpTest : public BackendTest {};
VOXAUG_ON_BOTH_BACKENDS(WarpTest);

/// Maps that run along the faces, end on them and hit ties are as likely as any other.
WarpJob random_job(Random& random, const Tensor& source, const Dims& shape) {
  const auto coin = [&] { return random.below(2) == 0; };
  const bool is_regular = coin();
  const auto fixed = [&](double low, double high) {
    const double number = random.uniform(low, high);
    return std::llround((is_regular ? std::round(2 * number) / 2 : number) * kVoxel);
  };
  WarpJob job{.dtype = source.dtype()};
  job.reader.blend = static_cast<Blend>(random.between(0, static_cast<int>(Blend::kLinear)));
  job.reader.boundary = coin() ? Boundary::kConstant : static_cast<Boundary>(random.below(5));
  job.reader.ties_to_even = coin();
  job.output.dtype = job.sample_type();
  for (int axis = 0; axis < 3; ++axis) {
    job.sizes[axis] = static_cast<int>(source.shape()[axis]);
    job.strides[axis + 1] = source.strides()[axis];
    job.origin[axis] = fixed(-4, job.sizes[axis] / 2.0);
    for (Point& step : job.steps) step[axis] = coin() ? 0 : fixed(-0.4, 1.1);
    const auto size = static_cast<int>(shape[axis]);
    job.output.axes[axis + 1] = {.size = size, .extent = size};
    job.output.strides[axis + 1] = Tensor::contiguous_strides(shape)[axis];
  }
  return job;
}

/// One voxel at a time, with none of a backend's short cuts.
std::vector<std::uint8_t> by_definition(const WarpJob& job, const Dims& shape) {
  std::vector<std::uint8_t> bytes;
  job.visit(0, [&](const auto& sample) {
    for (std::int64_t number = 0; number < shape.product(); ++number) {
      const Dims at = unravel(number, shape);
      const auto value =
          sample({static_cast<int>(at[0]), static_cast<int>(at[1]), static_cast<int>(at[2])});
      bytes.resize(bytes.size() + sizeof value);
      std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
    }
  });
  return bytes;
}

TEST_P(WarpTest, EachVoxelIsWhatItsPointReads) {
  Random random(0);
  for (int round = 0; round < 1500; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    const std::array types{DType::kFloat32, DType::kUInt8, DType::kInt16};
    const Tensor host =
        Tensor::empty({random.between(2, 12), random.between(2, 12), random.between(2, 200)},
                      types.at(round % 3));
    visit_dtype(host.dtype(), [&]<class T>(T) {
      for (T& value : std::span(host.data<T>(), host.size()))
        value = convert<T>(random.uniform(1, 4));
    });
    const auto view = [round](const Tensor& tensor) {
      return round % 2 == 0 ? tensor : round % 4 == 1 ? tensor.permute({2, 1, 0}) : tensor.flip(2);
    };
    const Dims shape{2, 3, random.between(1, 300)};
    WarpJob job = random_job(random, view(host), shape);
    job.source = view(host).data();
    const std::vector<std::uint8_t> expected = by_definition(job, shape);

    Backend& backend = context().backend(device());
    const Tensor source = view(on_device(host));
    const Tensor output = backend.empty({std::ssize(expected)}, DType::kUInt8);
    job.source = source.data();
    job.output.data = output.data();
    backend.run<WarpJob>({&job, 1});
    ASSERT_EQ(values<std::uint8_t>(output), expected);
  }
}

}  // namespace
}  // namespace voxaug::detail
