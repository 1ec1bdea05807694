#include <utility>

#include "voxaug/cuda/cuda_backend.cuh"

namespace voxaug::detail {

CudaBackend::CudaBackend(int device, DeviceResources resources)
    : device_(device),
      stream_(static_cast<cudaStream_t>(resources.stream)),
      allocator_(std::move(resources.allocator)) {}

int CudaBackend::attribute(cudaDeviceAttr name) const {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, device_), "asking about the GPU");
  return value;
}

void CudaBackend::zero(void* target, std::size_t bytes) {
  const DeviceGuard guard(device_);
  check(cudaMemsetAsync(target, 0, bytes, stream_), "clearing memory");
}

void CudaBackend::upload_and_wait(void* target, const void* host, std::size_t bytes) {
  const DeviceGuard guard(device_);
  check(cudaMemcpyAsync(target, host, bytes, cudaMemcpyHostToDevice, stream_), "an upload");
  wait();
}

void CudaBackend::download(void* host, const void* source, std::size_t bytes) {
  if (bytes == 0) return;
  refuse_captured_download();
  const DeviceGuard guard(device_);
  check(cudaMemcpyAsync(host, source, bytes, cudaMemcpyDeviceToHost, stream_), "a download");
  wait();
}

bool CudaBackend::is_capturing() const {
  const DeviceGuard guard(device_);
  return is_captured(stream_);
}

void CudaBackend::refuse_captured_download() const {
  require(!is_capturing(), "cannot read an array on ", device(),
          " from the host while a CUDA graph is being captured");
}

void CudaBackend::wait() {
  check(cudaStreamSynchronize(stream_), "waiting for the GPU");
  count_wait();
}

std::unique_ptr<Backend> make_cuda_backend(int device, DeviceResources resources) {
  return std::make_unique<CudaBackend>(device, std::move(resources));
}

}  // namespace voxaug::detail
