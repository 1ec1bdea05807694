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
  /// Its `voxels` may be in a narrower type than the `dtype` that steps get.
  struct Array {
    Plan voxels;
    DType dtype = DType::kFloat32;
  };

  std::string name;
  /// What it was made from.
  Value stamp;
  std::vector<Array> arrays;
  std::vector<VoxelIndex> indices;
  /// The rest of the case, and the memory that it takes with the indices.
  Value values;
  std::int64_t rest_bytes = 0;
  /// Of the header, once it is read. That holds the checksums of the blocks.
  std::uint32_t checksum = 0;
};

Payload pack_entry(const CacheEntry& entry, Queue& queue);

/// Reads only the header. The arrays are unread, and the indices paged.
CacheEntry open_entry(const std::shared_ptr<const EntryFile>& file);

}  // namespace voxaug::detail
