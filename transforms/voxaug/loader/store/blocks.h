// An array as compressed blocks, each with a checksum.

#pragma once

#include <string>
#include <vector>

#include "voxaug/core/value.h"
#include "voxaug/loader/store/entry_file.h"
#include "voxaug/plan/source.h"

namespace voxaug::detail {

/// Bytes on their way to a file.
struct Payload {
  std::vector<std::string> pieces;
  std::size_t size = 0;

  void write_to(const File& file, std::size_t offset) const;
};

/// Adds the blocks of a contiguous host array to `payload`, and gives their table.
Value pack_blocks(const Tensor& array, Payload& payload);

/// Opens an array from the table that `pack_blocks` returned. Its payload starts at byte `start`. A
/// read verifies and decodes only the blocks that overlap its region.
std::shared_ptr<const Source> open_blocks(const Value& table, std::shared_ptr<const EntryFile> file,
                                          std::size_t start);

}  // namespace voxaug::detail
