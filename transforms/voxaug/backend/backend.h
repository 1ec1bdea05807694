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

/// Allocates uninitialised C-ordered GPU memory that is safe to use on the backend's stream.
/// Scratch memory is released while work on it is still queued, so the allocator must reuse memory
/// only in stream order, as torch's and CuPy's do.
using Allocator = std::function<Tensor(const Dims& shape, DType dtype)>;

/// The caller's stream and allocator, for a GPU backend to use.
struct DeviceResources {
  /// A `cudaStream_t`. Null is the default stream.
  void* stream = nullptr;
  /// Empty means `cudaMallocAsync` on the stream.
  Allocator allocator;
};

/// Counts the work that a backend has been given.
struct Counters {
  /// Kernels on a GPU; parallel loops on the CPU.
  std::int64_t launches = 0;
  /// Times that the host waited for a GPU.
  std::int64_t waits = 0;
};

/// The memory of one device, and the operations on it. On a GPU they are queued on a stream and
/// return at once. Only one thread may use a backend at a time.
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
  /// Copies `host` to the device. The caller may reuse `host` as soon as this returns.
  virtual void upload(void* target, const void* host, std::size_t bytes) = 0;
  /// Uploads what `fill` writes, which saves a copy where the bytes have to be gathered anyway.
  virtual void upload_filled(void* target, std::size_t bytes, const Filler& fill) = 0;
  /// Like `upload_filled`, for several targets. The pieces must be sorted by offset.
  virtual void upload_pieces(std::span<const Piece> pieces, const Filler& fill);
  /// An upload for small tables, which never waits and which a CUDA graph can capture.
  virtual void write(std::uint64_t* target, std::span<const std::uint64_t> words) = 0;
  /// Copies to the host, and waits for the copy and so for all earlier work.
  virtual void download(void* host, const void* source, std::size_t bytes) = 0;
  /// Makes contiguous tensors readable on the host, with one wait for all. Do not keep the results:
  /// their memory may be pinned, which is scarce and is missing in a forked process.
  virtual std::vector<Tensor> peek(std::span<const Tensor> tensors) = 0;
  /// Whether work is being recorded into a CUDA graph instead of run.
  virtual bool is_capturing() const = 0;

  /// Launches independent jobs of one operation (see kernels/operation.h). Use a `Queue`, which
  /// manages their order and their memory.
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
  /// Launches the jobs of an operation whose single `run` works with any `Backend`.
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

// In a build without CUDA, these throw an error that says so.
int current_cuda_device();
std::unique_ptr<Backend> make_cuda_backend(int device, DeviceResources resources);

}  // namespace detail
}  // namespace voxaug
