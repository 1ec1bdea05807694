#include "voxaug/cuda/driver.cuh"

namespace voxaug::detail {

void* map_into_gpu(int device, void* pages, std::size_t bytes) {
  const DeviceGuard guard(device);
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pages), "pinning memory");
  if (attributes.type == cudaMemoryTypeUnregistered) {
    check(cudaHostRegister(pages, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped),
          "pinning memory");
  }
  void* mapped = nullptr;
  check(cudaHostGetDevicePointer(&mapped, pages, 0), "pinning memory");
  return mapped;
}

}  // namespace voxaug::detail
