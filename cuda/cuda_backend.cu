#include <map>
#include <mutex>
#include <utility>

#include "cuda_backend.cuh"

namespace voxaug::detail {
namespace {

/// CUDA's default pool gives its idle memory back at every wait, and is slow to get it again.
/// Ours keeps it, until the driver needs it for another allocation of this process.
cudaMemPool_t memory_pool(int device) {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::scoped_lock lock(mutex);
  cudaMemPool_t& pool = pools[device];
  if (pool != nullptr) return pool;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  check(cudaMemPoolCreate(&pool, &properties), "making a memory pool");
  std::uint64_t kept = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept),
        "making a memory pool");
  return pool;
}

}  // namespace

CudaBackend::CudaBackend(int device, DeviceResources resources)
    : device_(device),
      stream_(static_cast<cudaStream_t>(resources.stream)),
      allocator_(std::move(resources.allocator)) {}

Tensor CudaBackend::empty(const Dims& shape, DType dtype) {
  const std::size_t bytes = Tensor::bytes_for(shape, dtype);
  if (allocator_) return allocator_(shape, dtype);
  const DeviceGuard guard(device_);
  void* data = nullptr;
  if (bytes > 0) {
    check(cudaMallocFromPoolAsync(&data, bytes, memory_pool(device_), stream_),
          concat("allocating ", bytes, " bytes").c_str());
  }
  // Each context has a default stream of its own.
  const auto release = [context = guard.context(), stream = stream_](void* memory) {
    if (memory != nullptr) release_in(context, [&] { return cudaFreeAsync(memory, stream); });
  };
  return {data, dtype, shape, Tensor::contiguous_strides(shape), device(), {data, release}};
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
