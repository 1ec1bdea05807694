// The allocators with which a queue serves many small requests from a few large allocations.

#pragma once

#include <array>
#include <span>
#include <vector>

#include "voxaug/backend/backend.h"

namespace voxaug::detail {

/// Holds a queue's small tables, such as filter weights, in one device's memory until the arena is
/// destroyed. The tables of a batch share an allocation and are uploaded together.
class TableArena {
 public:
  explicit TableArena(Backend& backend) : backend_(&backend) {}

  Device device() const { return backend_->device(); }
  const std::vector<Tensor>& blocks() const { return blocks_; }

  /// Returns device memory that holds `contents` after the next `send`. Jobs may then write to it.
  void* add(std::span<const std::byte> contents);
  /// Like `add`, for contents that no job writes. Reuses a recent table with the same contents.
  const void* add_constant(std::span<const std::byte> contents);

  /// Uploads the tables that were added since the last call.
  void send();

 private:
  /// Converts an address in `copy_` to the matching address in the last block.
  std::byte* on_device(const void* in_copy) const;

  Backend* backend_;
  std::vector<Tensor> blocks_;
  /// The host's copy of the last block. `used_` and `sent_` count its filled and uploaded words.
  Tensor copy_;
  std::int64_t used_ = 0;
  std::int64_t sent_ = 0;
  /// The most recent constant tables, as spans into `copy_`.
  std::array<std::span<const std::byte>, 12> constants_;
  std::size_t constant_count_ = 0;
};

/// Cuts arrays out of ever larger allocations (slabs), because a call to a framework's allocator
/// costs more than planning the array. A slab lives as long as any of its arrays.
class Slabs {
 public:
  Tensor empty(Backend& backend, const Dims& shape, DType dtype);

 private:
  Tensor slab_;
  std::int64_t used_ = 0;
  std::int64_t total_ = 0;
};

}  // namespace voxaug::detail
