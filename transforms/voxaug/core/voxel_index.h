#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "voxaug/core/bit_mask.h"
#include "voxaug/core/geometry.h"
#include "voxaug/core/ranked_bits.h"
#include "voxaug/core/run_list.h"

namespace voxaug {
namespace detail {

/// A VoxelIndex whose encoded form stays on disk. Looking up one voxel reads one page of it.
struct PagedIndex {
  /// Where each page starts, and then the end.
  std::vector<RunList::Cursor> pages;
  bool has_runs = false;
  /// Gives the bytes from `begin` to `end` of `VoxelIndex::encode()`.
  std::function<std::string(std::size_t begin, std::size_t end)> read;

  std::int64_t count() const { return pages.back().rank; }
  std::size_t bytes() const { return pages.size() * sizeof(RunList::Cursor); }
  std::int64_t select(std::int64_t k) const;
};

}  // namespace detail

/// A set of voxels on one grid, such as the foreground of a label, kept in host memory. It behaves
/// like the sorted list of their flat C-order positions, but takes a small fraction of that list's
/// memory. Copies share the data.
class VoxelIndex {
 public:
  VoxelIndex(const Grid& grid, BitMask mask);
  VoxelIndex(const Grid& grid, detail::RankedBits bits);
  /// Stored run-length encoded, unless a bit mask would be smaller.
  VoxelIndex(const Grid& grid, detail::RunList runs);

  VoxelIndex(const Grid& grid, detail::PagedIndex pages);

  const Grid& grid() const;
  /// How many voxels the set holds.
  std::int64_t size() const;
  /// The memory that the set takes, in bytes.
  std::size_t bytes() const;

  /// The flat position of the k-th voxel.
  std::int64_t operator[](std::int64_t k) const;
  /// All flat positions, as int64.
  Tensor positions() const;
  BitMask mask() const;

  /// Serialises the set in a versioned format, which `decode` reads in every later release.
  std::string encode() const;
  static VoxelIndex decode(std::string_view encoded);
  /// The page table of the bytes that `encode` returns. The caller must set its `read` function.
  detail::PagedIndex pages() const;
  /// Returns the same set, loaded fully into memory if it was paged.
  VoxelIndex in_memory() const;

 private:
  struct Data;
  std::shared_ptr<const Data> data_;
};

}  // namespace voxaug
