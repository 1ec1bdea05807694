#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "voxaug/core/tensor.h"
#include "voxaug/kernels/operation.h"

namespace voxaug {

/// Gives uninitialised C-ordered memory on a GPU, safe to use in order on the backend's stream.
/// Scratch is released while work on it is still queued, so the memory must be reused in that
/// order too, as torch's and CuPy's is.
using Allocator = std::function<Tensor(const Dims& shape, DType dtype)>;

/// What the caller lends to a GPU backend.
struct DeviceResources {
  /// A `cudaStream_t`. Null is the default stream.
  void* stream = nullptr;
  /// Empty means `cudaMallocAsync` on the stream.
  Allocator allocator;
};

/// What a backend has been asked to do.
struct Counters {
  /// Kernels on a GPU; parallel loops on the CPU.
  std::int64_t launches = 0;
  /// Times that the host waited for a GPU.
  std::int64_t waits = 0;
};

/// The memory of one device, and the operations on it. On a GPU they are queued on a stream and
/// return at once. For one thread at a time.
class Backend {
 public:
  using Filler = std::function<void(void* host)>;

  /// Some of the bytes that a `Filler` writes, and where they go.
  struct Piece {
    void* target = nullptr;
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Device device() const = 0;
  const Counters& counters() const { return counters_; }

  /// Uninitialised C-ordered memory.
  virtual Tensor empty(const Dims& shape, DType dtype) = 0;
  /// The host's memory is free for other use on return.
  virtual void upload(void* target, const void* host, std::size_t bytes) = 0;
  /// Uploads what `fill` writes, which saves a copy where the bytes have to be gathered anyway.
  virtual void upload_filled(void* target, std::size_t bytes, const Filler& fill) = 0;
  /// The same for several targets. The pieces ascend.
  virtual void upload_pieces(std::span<const Piece> pieces, const Filler& fill);
  /// An upload for small tables, which never waits and which a CUDA graph can capture.
  virtual void write(std::uint64_t* target, std::span<const std::uint64_t> words) = 0;
  /// Waits for the bytes, and so for all earlier work.
  virtual void download(void* host, const void* source, std::size_t bytes) = 0;
  /// Contiguous tensors as the host can read them, after one wait. Do not keep the results: their
  /// memory may be pinned, which is scarce, and which a forked process lacks.
  virtual std::vector<Tensor> peek(std::span<const Tensor> tensors) = 0;
  /// Whether work is being recorded into a CUDA graph instead of run.
  virtual bool is_capturing() const = 0;

  /// Launches independent jobs of one operation (see kernels/operation.h). Use a `Queue`, which
  /// sees to their order and their memory.
  template <class Job>
  void run(std::span<const Job> jobs) {
    const Concrete self = concrete();
    if (auto* const* cpu = std::get_if<CpuBackend*>(&self)) return Job::run(**cpu, jobs);
    void (*const on_cuda)(CudaBackend&, std::span<const Job>) = &Job::run;
    if (on_cuda == nullptr)
      detail::fail(ErrorKind::kUnsupported, "this program has no CUDA version of ",
                   Job::kOperation);
    on_cuda(*std::get<CudaBackend*>(self), jobs);
  }
  /// The same for an operation that needs only what every backend offers.
  template <class Job>
    requires requires(Backend& any, std::span<const Job> jobs) { Job::run(any, jobs); }
  void run(std::span<const Job> jobs) {
    Job::run(*this, jobs);
  }

 protected:
  using Concrete = std::variant<CpuBackend*, CudaBackend*>;
  virtual Concrete concrete() = 0;

  void count_launch() { ++counters_.launches; }
  void count_wait() { ++counters_.waits; }

 private:
  Counters counters_;
};

/// How many GPUs can be used: 0 without a driver, or in a build without CUDA.
int cuda_device_count();

/// Whether this build has the CUDA backend.
bool built_with_cuda();

namespace detail {

// A build without CUDA links versions of these that say so.
int current_cuda_device();
std::unique_ptr<Backend> make_cuda_backend(int device, DeviceResources resources);

}  // namespace detail
}  // namespace voxaug
