#include <unistd.h>

#include <utility>

#include "cuda_backend.cuh"

namespace voxaug {
namespace detail {
namespace {

[[noreturn]] void fail_in_forked_process() {
  fail(ErrorKind::kDevice,
       "CUDA cannot be used in a process forked from one that has used it. Start workers with "
       "spawn (multiprocessing_context=\"spawn\"), or use threads (num_workers=0, "
       "ThreadDataLoader)");
}

/// The runtime answers some calls from what it remembers, and so would miss a fork.
void refuse_forked_process() {
  static const pid_t first_user = getpid();
  if (getpid() != first_user) fail_in_forked_process();
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, unless it has broken the context for good.
  if (status == cudaErrorInitializationError) fail_in_forked_process();
  if (status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver) {
    fail(ErrorKind::kDevice, "no GPU can be used: ", cudaGetErrorString(status));
  }
  fail(status == cudaErrorMemoryAllocation ? ErrorKind::kMemory : ErrorKind::kDevice,
       "CUDA failed in ", action, ": ", cudaGetErrorString(status));
}

int current_cuda_device() {
  int device = 0;
  check(cudaGetDevice(&device), "finding the current GPU");
  refuse_forked_process();
  return device;
}

DeviceGuard::DeviceGuard(int device) : previous_(device), switched_(false) {
  check(cudaGetDevice(&previous_), "finding the current GPU");
  switched_ = previous_ != device;
  if (switched_) check(cudaSetDevice(device), "selecting a GPU");
}

DeviceGuard::~DeviceGuard() {
  if (switched_) cudaSetDevice(previous_);
}

CudaBackend::CudaBackend(int device, DeviceResources resources)
    : device_(device),
      stream_(static_cast<cudaStream_t>(resources.stream)),
      allocator_(std::move(resources.allocator)) {}

Tensor CudaBackend::empty(const Dims& shape, DType dtype) {
  const std::size_t bytes = Tensor::bytes_for(shape, dtype);
  if (allocator_) return allocator_(shape, dtype);
  const DeviceGuard guard(device_);
  void* data = nullptr;
  if (bytes > 0)
    check(cudaMallocAsync(&data, bytes, stream_), concat("allocating ", bytes, " bytes").c_str());
  const auto release = [device = device_, stream = stream_](void* memory) {
    int current = 0;
    if (memory == nullptr || cudaGetDevice(&current) != cudaSuccess) return;
    cudaSetDevice(device);
    cudaFreeAsync(memory, stream);
    cudaSetDevice(current);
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
  const DeviceGuard guard(device_);
  check(cudaMemcpyAsync(host, source, bytes, cudaMemcpyDeviceToHost, stream_), "a download");
  wait();
}

bool CudaBackend::is_capturing() const {
  const DeviceGuard guard(device_);
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(stream_, &status), "asking about graph capture");
  return status != cudaStreamCaptureStatusNone;
}

void CudaBackend::wait() {
  check(cudaStreamSynchronize(stream_), "waiting for the GPU");
  count_wait();
}

std::unique_ptr<Backend> make_cuda_backend(int device, DeviceResources resources) {
  return std::make_unique<CudaBackend>(device, std::move(resources));
}

}  // namespace detail

int cuda_device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) {
    cudaGetLastError();
    return 0;
  }
  detail::refuse_forked_process();
  return count;
}

bool built_with_cuda() { return true; }

}  // namespace voxaug
