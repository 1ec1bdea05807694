#include <dlfcn.h>

#include <chrono>
#include <cstring>
#include <functional>
#include <thread>

#include "backend_test.h"
#include "voxaug/backend/cuda_driver.h"
#include "voxaug/detection/bitmasks.h"
#include "voxaug/detection/box_iou.h"
#include "voxaug/detection/nms.h"
#include "voxaug/detection/roi.h"
#include "voxaug/spatial/flip.h"

namespace voxaug {
namespace {

/// The tests build without CUDA's headers.
template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  const detail::DeviceGuard guard(0);
  ASSERT_EQ(reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...), 0) << name;
}

/// The fixture's context has the default stream, and so stands for another thread's.
class TwoStreams : public BackendTest {
 protected:
  /// What `work` makes of `input` on a busy stream, while the input is dropped and its memory is
  /// asked for again.
  Tensor late(const Tensor& input, const std::function<Tensor(const Tensor&, Context&)>& work) {
    constexpr unsigned kNonBlocking = 1;
    void* stream = nullptr;
    call_driver("cuStreamCreate", &stream, kNonBlocking);
    Context own([stream](Device) { return DeviceResources{.stream = stream}; });
    const Tensor zeros = Tensor::empty(input.shape(), input.dtype());
    std::memset(zeros.data(), 0, zeros.bytes());
    Tensor on_host;
    for (int round = 0; round < 2; ++round) {  // The first loads the kernels, which waits.
      Tensor dropped = on_device(input);
      detail::synchronize(0);
      call_driver(
          "cuLaunchHostFunc", stream,
          +[](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); },
          static_cast<void*>(nullptr));
      const Tensor result = work(dropped, own);
      dropped = {};
      const Tensor later = on_device(zeros);
      on_host = own.transfer(result, Device::cpu());
    }
    call_driver("cuStreamDestroy_v2", stream);
    return on_host;
  }

  void expect_as_on_the_host(const Tensor& input,
                             const std::function<Tensor(const Tensor&, Context&)>& work) {
    const Tensor expected = work(input, context());
    EXPECT_EQ(std::memcmp(late(input, work).data(), expected.data(), expected.bytes()), 0);
  }
};

TEST_P(TwoStreams, AnInputOfAnotherStreamOutlivesTheWork) {
  const Tensor boxes = Tensor::copy_of<float>(std::vector<float>{1, 1, 5, 5, 1, 1, 5, 6}, {2, 4});
  const Tensor scores = Tensor::copy_of<float>(std::vector<float>{2, 1}, {2});
  expect_as_on_the_host(boxes, [](const Tensor& x, Context& context) {
    return Flip({})(Image(x), context).tensor();
  });
  expect_as_on_the_host(boxes, [](const Tensor& x, Context& context) {
    return Flip({}).batch({Sample{{std::string(kArrayKey), Image(x)}}}, context)[kArrayKey];
  });
  expect_as_on_the_host(
      boxes, [](const Tensor& x, Context& context) { return box_iou(x, x, {}, context); });
  expect_as_on_the_host(boxes, [&](const Tensor& x, Context& context) {
    const Detections image{.boxes = x, .scores = context.transfer(scores, x.device())};
    return nms_padded(image, {.iou_threshold = 0.5, .max_keep = 2}, context).indices;
  });
  expect_as_on_the_host(boxes, [&](const Tensor& x, Context& context) {
    return roi_pool(x.reshape({1, 1, 2, 4}), Rois::per_image({boxes}), {.output_size = {1}},
                    context);
  });
  expect_as_on_the_host(
      Tensor::copy_of<std::uint8_t>(std::vector<std::uint8_t>{1, 0, 1, 1}, {1, 2, 2}),
      [](const Tensor& x, Context& context) { return pack_masks(x, {}, context).bits; });
}

INSTANTIATE_TEST_SUITE_P(, TwoStreams, testing::Values(Device::cuda(0)),
                         [](const auto&) { return "cuda"; });

}  // namespace
}  // namespace voxaug
