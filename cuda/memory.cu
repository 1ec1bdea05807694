// The memory that the backend allocates where the caller lends no allocator, and mapped memory.

#include <map>
#include <mutex>

#include "voxaug/backend/context.h"
#include "voxaug/cuda/cuda_backend.cuh"
#include "voxaug/cuda/driver.cuh"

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

/// Frees memory on the stream that allocated it, after the work of other streams that read it.
struct PoolRelease {
  int device = 0;
  /// The CUDA context's id. It is needed because each context has its own default stream.
  std::uint64_t context = 0;
  cudaStream_t stream = nullptr;
  /// The last read on each other stream. These are events, since a stream may be destroyed first.
  std::map<cudaStream_t, Event> last_reads;

  void operator()(void* memory) const {
    if (memory == nullptr) return;
    release_in(device, context, [*this, memory] {
      try {
        for (const auto& [reader, event] : last_reads) event.precede(stream);
        cudaFreeAsync(memory, stream);
      } catch (const Error&) {  // A leak is better than a race.
      }
    });
  }
};

}  // namespace

Tensor CudaBackend::empty(const Dims& shape, DType dtype) {
  const std::size_t bytes = Tensor::bytes_for(shape, dtype);
  if (allocator_) return allocator_(shape, dtype);
  const DeviceGuard guard(device_);
  void* data = nullptr;
  if (bytes > 0) {
    check(cudaMallocFromPoolAsync(&data, bytes, memory_pool(device_), stream_),
          concat("allocating ", bytes, " bytes").c_str());
  }
  std::shared_ptr<void> owner(
      data, PoolRelease{.device = device_, .context = current_context_id(), .stream = stream_});
  return {data, dtype, shape, Tensor::contiguous_strides(shape), device(), std::move(owner)};
}

Reads track_reads(const std::vector<Tensor>& inputs, Context& context) {
  Reads reads;
  for (const Tensor& input : inputs) {
    auto* release = std::get_deleter<PoolRelease>(input.owner());
    if (release == nullptr) continue;
    const auto& reader = static_cast<const CudaBackend&>(context.backend(input.device()));
    if (reader.stream() == release->stream || reader.is_capturing()) continue;
    reads.emplace_back(nullptr, [input, release, stream = reader.stream()](void*) {
      static std::mutex mutex;  // Threads may share an input.
      try {
        const std::scoped_lock lock(mutex);
        release->last_reads.insert_or_assign(stream, Event(input.device().index, stream));
      } catch (const Error&) {  // The GPU has failed, which the next call reports.
      }
    });
  }
  return reads;
}

std::size_t free_memory(int device) {
  const DeviceGuard guard(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking about the GPU's memory");
  return free;
}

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
