#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "voxaug/core/tensor.h"

namespace voxaug::detail {

/// A block of host memory that a tensor can go on to share.
struct Bytes {
  std::span<std::byte> view;
  std::shared_ptr<void> owner;

  /// Uninitialised, and aligned for any element type.
  static Bytes allocate(std::size_t size) {
    std::shared_ptr<void> memory = allocate_host(size);
    return {.view = {static_cast<std::byte*>(memory.get()), size}, .owner = std::move(memory)};
  }

  Bytes first(std::size_t size) const { return {.view = view.first(size), .owner = owner}; }
  Bytes from(std::size_t offset) const { return {.view = view.subspan(offset), .owner = owner}; }

  std::string_view text() const {
    return {reinterpret_cast<const char*>(view.data()), view.size()};
  }
};

/// Returns the `size` bytes at `offset`. If they are misaligned, they move to the start of `whole`.
Bytes aligned_part(const Bytes& whole, std::size_t offset, std::size_t size, int alignment);

/// Reverses the bytes of each element in place. An element has 1, 2, 4 or 8 bytes.
void swap_byte_order(std::span<std::byte> elements, int element_size);

}  // namespace voxaug::detail
