#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <string>
#include <vector>

#include "voxaug/backend/context.h"
#include "voxaug/kernels/convert.h"
#include "voxaug/plan/plan.h"
#include "voxaug/plan/queue.h"

namespace voxaug {

/// A test that runs on the CPU and on a GPU, and shows as skipped where there is none.
class BackendTest : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    if (!device().is_host() && cuda_device_count() == 0) GTEST_SKIP() << "needs a GPU";
  }

  static Device device() { return GetParam(); }
  Context& context() { return context_; }

  /// Needs a dense tensor, whose strides it keeps.
  Tensor on_device(const Tensor& tensor) { return context_.transfer(tensor, device()); }

  /// Contiguous, whatever the strides were.
  Tensor on_host(const Tensor& tensor) {
    Queue queue(context_);
    return Plan(tensor).read(queue);
  }

  /// The elements in C order.
  template <class T>
  std::vector<T> values(const Tensor& tensor) {
    const Tensor host = on_host(tensor);
    return {host.data<T>(), host.data<T>() + host.size()};
  }

  /// 0, 1, 2 and so on, on the device.
  template <class T>
  Tensor counting(const Dims& shape) {
    const Tensor tensor = Tensor::empty(shape, dtype_of<T>());
    std::iota(tensor.data<T>(), tensor.data<T>() + tensor.size(), T{0});
    return on_device(tensor);
  }

  template <class T>
  Tensor tensor_of(const std::vector<T>& elements, const Dims& shape) {
    return on_device(Tensor::copy_of<T>(elements, shape));
  }

 private:
  Context context_;
};

/// Matches a function that throws an error whose message contains `text`.
inline auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

}  // namespace voxaug

#define VOXAUG_ON_BOTH_BACKENDS(Suite)                          \
  INSTANTIATE_TEST_SUITE_P(                                     \
      , Suite, testing::Values(Device::cpu(), Device::cuda(0)), \
      [](const auto& instance) { return instance.param.is_host() ? "cpu" : "cuda"; })
