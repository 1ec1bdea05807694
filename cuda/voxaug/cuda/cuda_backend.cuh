#pragma once

#include "voxaug/backend/backend.h"
#include "voxaug/cuda/driver.cuh"

namespace voxaug::detail {

inline constexpr int kWarpLanes = 32;
inline constexpr unsigned kAllLanes = ~0U;

/// The backend of one GPU. It queues each operation on the caller's stream.
class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, DeviceResources resources);

  Device device() const override { return Device::cuda(device_); }
  Tensor empty(const Dims& shape, DType dtype) override;
  void upload(void* target, const void* host, std::size_t bytes) override;
  void upload_filled(void* target, std::size_t bytes, const Filler& fill) override;
  void upload_pieces(std::span<const Piece> pieces, const Filler& fill) override;
  void write(std::uint64_t* target, std::span<const std::uint64_t> words) override;
  void download(void* host, const void* source, std::size_t bytes) override;
  std::vector<Tensor> peek(std::span<const Tensor> tensors) override;
  bool is_capturing() const override;

  cudaStream_t stream() const { return stream_; }

  int attribute(cudaDeviceAttr name) const;
  void zero(void* target, std::size_t bytes);

  /// Uploads and waits, as CUDA may still read even pageable memory after the copy has been queued.
  void upload_and_wait(void* target, const void* host, std::size_t bytes);

  /// The size of a launch.
  struct Shape {
    dim3 blocks;
    dim3 threads;
    std::size_t shared_bytes = 0;
  };

  /// Launches a kernel. All launches go through the backend, so each is counted and checked. It is
  /// inlined so that the linker cannot merge it with a program's copy, which calls another runtime.
  template <class... Parameters, class... Arguments>
  [[gnu::always_inline]] void launch(const char* name, void (*kernel)(Parameters...),
                                     const Shape& shape, const Arguments&... arguments) {
    const DeviceGuard guard(device_);
    kernel<<<shape.blocks, shape.threads, shape.shared_bytes, stream_>>>(arguments...);
    check(cudaGetLastError(), name);
    count_launch();
  }

  /// Like `launch`, for a kernel whose blocks wait for each other.
  template <class... Parameters>
  [[gnu::always_inline]] void launch_cooperative(const char* name, void (*kernel)(Parameters...),
                                                 const Shape& shape, Parameters... arguments) {
    const DeviceGuard guard(device_);
    void* addresses[] = {&arguments...};
    check(cudaLaunchCooperativeKernel(kernel, shape.blocks, shape.threads, addresses,
                                      shape.shared_bytes, stream_),
          name);
    count_launch();
  }

 private:
  Concrete concrete() override { return this; }
  /// Throws during graph capture. CUDA would fail too, but its error would invalidate the capture.
  void refuse_captured_download() const;
  void wait();

  int device_;
  cudaStream_t stream_;
  Allocator allocator_;
};

}  // namespace voxaug::detail
