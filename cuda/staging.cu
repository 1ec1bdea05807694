#include <algorithm>
#include <bit>
#include <cstring>
#include <list>
#include <mutex>

#include "staging.cuh"
#include "voxaug/core/tensor.h"

namespace voxaug::detail {

struct PinnedBuffer {
  /// The id of the CUDA context that the event belongs to.
  std::uint64_t context = 0;
  std::size_t bytes = 0;
  void* data = nullptr;
  /// An event recorded after the last copy into or out of the buffer.
  cudaEvent_t copied = nullptr;
  /// The stream of that copy.
  cudaStream_t stream = nullptr;
  bool lent = false;
};

namespace {

constexpr std::size_t kSmallestBuffer = std::size_t{64} << 10U;
constexpr std::size_t kMostPinnedBytes = std::size_t{512} << 20U;
/// The limit for one buffer, so that a whole volume cannot use up the pool that later patches need.
constexpr std::size_t kLargestBuffer = kMostPinnedBytes / 4;
/// An upload up to this size is first copied to a pinned buffer, so the host need not wait for it.
constexpr std::size_t kLargestStagedUpload = std::size_t{1} << 20U;

/// Pinned buffers, which are slow to make and so are kept. Thread-safe.
class PinnedBuffers {
 public:
  using Buffer = PinnedBuffer;

  /// Never destroyed: the driver may be gone by then.
  static PinnedBuffers& instance() {
    static auto* const buffers = new PinnedBuffers;
    return *buffers;
  }

  /// Lends a buffer, which returns to the pool when it is dropped. Gives null if that would pin too
  /// much. `context` must be current. The buffer's last copy is either done, or is on `stream` and
  /// must be waited for.
  std::shared_ptr<Buffer> borrow(std::uint64_t context, cudaStream_t stream, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    bytes = std::bit_ceil(std::max(bytes, kSmallestBuffer));
    Buffer* buffer = find_idle(context, bytes, 4 * bytes);
    if (buffer == nullptr) buffer = add(context, bytes);
    if (buffer == nullptr) buffer = find_idle(context, bytes, kLargestBuffer);
    if (buffer == nullptr) buffer = find_oldest(context, stream, bytes);
    if (buffer == nullptr) return nullptr;
    buffer->lent = true;
    buffer->stream = stream;
    buffers_.splice(buffers_.end(), buffers_,
                    std::ranges::find(buffers_, buffer->data, &Buffer::data));
    return {buffer, [this](Buffer* returned) {
              const std::scoped_lock again(mutex_);
              returned->lent = false;
            }};
  }

 private:
  Buffer* find_idle(std::uint64_t context, std::size_t least, std::size_t most) {
    for (Buffer& buffer : buffers_) {
      if (buffer.lent || buffer.context != context || buffer.bytes < least || buffer.bytes > most)
        continue;
      const cudaError_t status = cudaEventQuery(buffer.copied);
      if (status == cudaSuccess) return &buffer;
      if (status != cudaErrorNotReady) check(status, "an upload");
    }
    return nullptr;
  }

  /// The least recently lent free buffer of `stream`, whose copy may still be running. Waiting for
  /// it is quicker than a pageable copy, which waits for the whole stream.
  Buffer* find_oldest(std::uint64_t context, cudaStream_t stream, std::size_t least) {
    const auto found = std::ranges::find_if(buffers_, [&](const Buffer& buffer) {
      return !buffer.lent && buffer.context == context && buffer.stream == stream &&
             buffer.bytes >= least;
    });
    return found == buffers_.end() ? nullptr : &*found;
  }

  Buffer* add(std::uint64_t context, std::size_t bytes) {
    if (bytes > kLargestBuffer || pinned_bytes_ + bytes > kMostPinnedBytes) return nullptr;
    Buffer buffer{.context = context, .bytes = bytes};
    check(cudaEventCreateWithFlags(&buffer.copied, cudaEventDisableTiming), "an upload");
    if (cudaMallocHost(&buffer.data, bytes) != cudaSuccess) {
      cudaGetLastError();
      cudaEventDestroy(buffer.copied);
      return nullptr;
    }
    pinned_bytes_ += bytes;
    return &buffers_.emplace_back(buffer);
  }

  std::mutex mutex_;
  /// In the order in which they were last lent.
  std::list<Buffer> buffers_;
  std::size_t pinned_bytes_ = 0;
};

/// Throws during graph capture, since a replay would read the host memory after it has been freed.
void refuse_capture(const CudaBackend& backend) {
  require(!backend.is_capturing(), "the voxels must be on ", backend.device(),
          " while a CUDA graph is being captured");
}

}  // namespace

Staging::Staging(CudaBackend& backend, std::size_t bytes) : backend_(&backend), bytes_(bytes) {
  const DeviceGuard guard(backend.device().index);
  pinned_ = PinnedBuffers::instance().borrow(current_context_id(), backend.stream(), bytes);
  if (pinned_ == nullptr) {
    pageable_ = allocate_host(bytes);
  } else {
    check(cudaEventSynchronize(pinned_->copied), "an upload");
  }
}

void* Staging::data() const { return pinned_ ? pinned_->data : pageable_.get(); }

void Staging::send(std::span<const Backend::Piece> pieces) {
  const DeviceGuard guard(backend_->device().index);
  for (const auto& [target, offset, bytes] : pieces) {
    const void* host = static_cast<std::byte*>(data()) + offset;
    if (pinned_ == nullptr) {
      backend_->upload_and_wait(target, host, bytes);
    } else {
      check(cudaMemcpyAsync(target, host, bytes, cudaMemcpyHostToDevice, backend_->stream()),
            "an upload");
    }
  }
  if (pinned_) check(cudaEventRecord(pinned_->copied, backend_->stream()), "an upload");
}

void Staging::receive(const void* source) {
  const DeviceGuard guard(backend_->device().index);
  check(cudaMemcpyAsync(data(), source, bytes_, cudaMemcpyDeviceToHost, backend_->stream()),
        "a download");
  // An error may give the buffer back before anyone has waited for the copy.
  if (pinned_) check(cudaEventRecord(pinned_->copied, backend_->stream()), "a download");
}

void CudaBackend::upload(void* target, const void* host, std::size_t bytes) {
  if (bytes <= kLargestStagedUpload)
    return upload_filled(target, bytes, [&](void* staged) { std::memcpy(staged, host, bytes); });
  refuse_capture(*this);
  upload_and_wait(target, host, bytes);
}

void CudaBackend::upload_filled(void* target, std::size_t bytes, const Filler& fill) {
  if (bytes > 0) upload_pieces(std::array{Piece{.target = target, .bytes = bytes}}, fill);
}

void CudaBackend::upload_pieces(std::span<const Piece> pieces, const Filler& fill) {
  refuse_capture(*this);
  Staging staging(*this, pieces.back().offset + pieces.back().bytes);
  fill(staging.data());
  staging.send(pieces);
}

std::vector<Tensor> CudaBackend::peek(std::span<const Tensor> tensors) {
  refuse_captured_download();
  const DeviceGuard guard(device_);
  std::vector<Tensor> copies;
  for (const Tensor& tensor : tensors) {
    Staging staging(*this, tensor.bytes());
    staging.receive(tensor.data());
    copies.emplace_back(staging.data(), tensor.dtype(), tensor.shape(), tensor.strides(),
                        Device::cpu(), staging.owner());
  }
  wait();
  return copies;
}

}  // namespace voxaug::detail
