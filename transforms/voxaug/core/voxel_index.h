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

/// An index whose encoded form stays in a store, from which a voxel costs one page.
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

/// A set of voxels of one grid, kept on the host. It reads like the ascending list of their flat
/// C-order positions, in a small fraction of that list's memory. Copies share the data.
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
  /// The memory that it takes.
  std::size_t bytes() const;

  /// The flat position of the k-th voxel.
  std::int64_t operator[](std::int64_t k) const;
  /// All flat positions, as int64.
  Tensor positions() const;
  BitMask mask() const;

  /// A versioned form for storage, which every later release reads.
  std::string encode() const;
  static VoxelIndex decode(std::string_view encoded);
  /// How that form divides into pages. It lacks `read`.
  detail::PagedIndex pages() const;
  /// The same set with all of it in memory.
  VoxelIndex in_memory() const;

 private:
  struct Data;
  std::shared_ptr<const Data> data_;
};

}  // namespace voxaug
