// The directory of a zip archive. Its members go to libdeflate, which no zip library would use.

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

  /// Its contents, which have passed their checksum.
  Bytes read(const File& archive) const;
};

std::vector<ZipMember> list_zip(const File& archive);

}  // namespace voxaug::detail
