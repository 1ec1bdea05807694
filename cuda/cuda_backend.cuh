#pragma once

#include "driver.cuh"
#include "voxaug/backend/backend.h"

namespace voxaug::detail {

/// Queues each operation on the caller's stream. One source file an operation.
class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, DeviceResources resources);

  Device device() const override { return Device::cuda(device_); }
  Tensor empty(const Dims& shape, DType dtype) override;
  void upload(void* target, const void* host, std::size_t bytes) override;
  void upload_filled(void* target, std::size_t bytes, const Filler& fill) override;
  void write(std::uint64_t* target, std::span<const std::uint64_t> words) override;
  void download(void* host, const void* source, std::size_t bytes) override;
  std::vector<Tensor> peek(std::span<const Tensor> tensors) override;
  bool is_capturing() const override;

  void gather(std::span<const GatherJob> jobs) override;
  void resample(std::span<const ResampleJob> jobs) override;
  void warp(std::span<const WarpJob> jobs) override;
  void filter(std::span<const FilterJob> jobs) override;
  void reduce(std::span<const ReduceJob> jobs) override;
  void percentiles(std::span<const PercentileJob> jobs) override;
  void across_channels(std::span<const ChannelJob> jobs) override;
  void keep_components(const ComponentsJob& job) override;
  void pack(std::span<const PackJob> jobs) override;
  void pack_rows(const PackRowsJob& job) override;
  void expand_masks(std::span<const ExpandMaskJob> jobs) override;
  void box_iou(const BoxIouJob& job) override;
  void nms(const NmsJob& job) override;
  void soft_nms(const SoftNmsJob& job) override;
  void take_rows(const TakeRowsJob& job) override;
  void roi_forward(const RoiJob& job) override;
  void roi_backward(const RoiJob& job) override;

  cudaStream_t stream() const { return stream_; }

  /// CUDA does not promise to have read even pageable memory when a copy has been queued.
  void upload_and_wait(void* target, const void* host, std::size_t bytes);

  /// The size of a launch.
  struct Shape {
    dim3 blocks;
    dim3 threads;
    std::size_t shared_bytes = 0;
  };

  /// Every kernel starts here, so that each is counted and checked.
  template <class... Parameters, class... Arguments>
  void launch(const char* name, void (*kernel)(Parameters...), const Shape& shape,
              const Arguments&... arguments) {
    const DeviceGuard guard(device_);
    kernel<<<shape.blocks, shape.threads, shape.shared_bytes, stream_>>>(arguments...);
    check(cudaGetLastError(), name);
    count_launch();
  }

 private:
  /// CUDA would refuse too, but would spoil the capture in doing so.
  void refuse_captured_download() const;
  void wait();

  int device_;
  cudaStream_t stream_;
  Allocator allocator_;
};

}  // namespace voxaug::detail
