#pragma once

#include <array>
#include <memory>

#include "voxaug/cuda/cuda_backend.cuh"

namespace voxaug::detail {

struct PinnedBuffer;

/// Host memory on its way to or from a GPU. The driver copies pageable memory through one
/// thread, at a fraction of the bus's speed, so this is pinned for as long as the pool has room.
class Staging {
 public:
  Staging(CudaBackend& backend, std::size_t bytes);

  void* data() const;
  /// An owner that keeps the memory alive.
  std::shared_ptr<void> owner() const { return pinned_ ? pinned_ : pageable_; }
  /// Waits for the copy only if the memory is not pinned.
  void send(void* target) { send(std::array{Backend::Piece{target, 0, bytes_}}); }
  void send(std::span<const Backend::Piece> pieces);
  /// The bytes are there once the stream has been waited for.
  void receive(const void* source);

 private:
  CudaBackend* backend_;
  std::size_t bytes_;
  std::shared_ptr<PinnedBuffer> pinned_;
  std::shared_ptr<void> pageable_;
};

}  // namespace voxaug::detail
