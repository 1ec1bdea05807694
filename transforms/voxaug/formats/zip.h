// Reads zip archives. voxaug parses the directory itself so that libdeflate can inflate the
// members, which no zip library would use.

#pragma once

#include <string>
#include <vector>

#include "voxaug/formats/file.h"

namespace voxaug::detail {

struct ZipMember {
  std::string name;
  std::uint64_t method = 0;
  std::uint64_t checksum = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;

  /// Reads the member's contents, and verifies their checksum.
  Bytes read(const File& archive) const;
};

std::vector<ZipMember> list_zip(const File& archive);

}  // namespace voxaug::detail
