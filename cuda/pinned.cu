// Arrays that stay in pinned memory, and the copies of their crops.

#include <sys/mman.h>

#include <cstring>

#include "voxaug/cuda/cuda_backend.cuh"

namespace voxaug::detail {

// Not cudaMallocHost, which rounds sizes up, and is slow because its pages are small.
std::shared_ptr<void> allocate_pinned(int device, std::size_t bytes) {
  const DeviceGuard guard(device);
  refuse_forked_process();  // Also records which process owns the memory.
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, bytes, MADV_HUGEPAGE);
  madvise(pages, bytes, MADV_DONTFORK);  // A fork would copy every pinned page at once.
  std::memset(pages, 0, bytes);  // Or the driver would fault them in, while other threads wait.
  if (cudaHostRegister(pages, bytes, cudaHostRegisterPortable) != cudaSuccess) {
    cudaGetLastError();
    munmap(pages, bytes);
    return nullptr;
  }
  return {pages, [=, context = current_context_id()](void*) {
            release_in(device, context, [=] {
              cudaHostUnregister(pages);
              munmap(pages, bytes);
            });
          }};
}

void upload_crop(const Backend& gpu, void* target, const Tensor& crop) {
  if (crop.rank() > 3) {
    for (std::int64_t i = 0; i < crop.shape()[0]; ++i) {
      const Tensor part = crop.select(0, i);
      upload_crop(gpu, static_cast<std::byte*>(target) + (i * part.bytes()), part);
    }
    return;
  }
  const auto count = [](std::int64_t number) { return static_cast<std::size_t>(number); };
  const std::size_t row_bytes = count(crop.shape()[2] * size_of(crop.dtype()));
  const std::size_t rows = count(crop.shape()[1]);
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {crop.data(), count(crop.strides()[1] * size_of(crop.dtype())), row_bytes,
                 count(crop.strides()[0] / crop.strides()[1])};
  copy.dstPtr = {target, row_bytes, row_bytes, rows};
  copy.extent = {row_bytes, rows, count(crop.shape()[0])};
  copy.kind = cudaMemcpyHostToDevice;
  const DeviceGuard guard(gpu.device().index);
  check(cudaMemcpy3DAsync(&copy, static_cast<const CudaBackend&>(gpu).stream()), "an upload");
}

}  // namespace voxaug::detail
