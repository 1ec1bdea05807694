// How a queue makes few allocations serve many small requests.

#pragma once

#include <array>
#include <span>
#include <vector>

#include "voxaug/backend/backend.h"

namespace voxaug::detail {

/// Small pieces of one device's memory, which last as long as it does. However many tables a batch
/// has, they take one allocation and travel together.
class TableArena {
 public:
  explicit TableArena(Backend& backend) : backend_(&backend) {}

  Device device() const { return backend_->device(); }
  const std::vector<Tensor>& blocks() const { return blocks_; }

  /// A piece that holds `contents` from the next `send` on. Jobs may write to it after that.
  void* add(std::span<const std::byte> contents);
  /// The same for contents that no job writes. If one of the last few had them, it is that one.
  const void* add_constant(std::span<const std::byte> contents);

  void send();

 private:
  /// Where a place in the copy lies in the last block.
  std::byte* on_device(const void* in_copy) const;

  Backend* backend_;
  std::vector<Tensor> blocks_;
  /// The host's copy of the last block, and how many of its words are in use and were sent.
  Tensor copy_;
  std::int64_t used_ = 0;
  std::int64_t sent_ = 0;
  /// The last few constants, in that copy.
  std::array<std::span<const std::byte>, 12> constants_;
  std::size_t constant_count_ = 0;
};

/// Cuts arrays out of ever larger allocations, because asking a framework for each costs more than
/// planning it. A slab lives as long as any of its arrays.
class Slabs {
 public:
  Tensor empty(Backend& backend, const Dims& shape, DType dtype);

 private:
  Tensor slab_;
  std::int64_t used_ = 0;
  std::int64_t total_ = 0;
};

}  // namespace voxaug::detail
