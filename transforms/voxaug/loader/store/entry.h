// One case in the disk cache: a preamble, a header, and the blocks of its arrays and indices.

#pragma once

#include <string>
#include <vector>

#include "voxaug/core/voxel_index.h"
#include "voxaug/loader/store/blocks.h"
#include "voxaug/plan/plan.h"
#include "voxaug/plan/queue.h"

namespace voxaug::detail {

struct CacheEntry {
  /// `voxels` may be stored in a narrower type than `dtype`, which is the type that steps receive.
  struct Array {
    Plan voxels;
    DType dtype = DType::kFloat32;
  };

  std::string name;
  /// The state of the source files that the entry was made from. See `Stamps`.
  Value stamp;
  std::vector<Array> arrays;
  std::vector<VoxelIndex> indices;
  /// The rest of the case, and the memory that it takes with the indices.
  Value values;
  std::int64_t rest_bytes = 0;
  /// The checksum of the header, set once that is read. The header holds the blocks' checksums.
  std::uint32_t checksum = 0;
};

Payload pack_entry(const CacheEntry& entry, Queue& queue);

/// Reads only the entry's header. Arrays and indices are read from the file on demand.
CacheEntry open_entry(const std::shared_ptr<const EntryFile>& file);

}  // namespace voxaug::detail
