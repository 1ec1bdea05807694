// The voxels of NRRD and MetaImage, which follow a header of text or lie in files that it names.
// ITK parses those headers, but does not notice missing or damaged voxels.

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "voxaug/formats/formats.h"

namespace voxaug::detail::itk_io {

/// Names are made when they are needed, since a short pattern can claim a million.
struct DataFiles {
  std::int64_t count = 0;
  std::function<std::filesystem::path(std::int64_t)> path_of;
};

struct Payload {
  enum class Encoding : std::uint8_t { kRaw, kText, kHex, kDeflate, kBzip2 };

  DType dtype = DType::kUInt8;
  /// Fastest axis first.
  Dims shape;
  std::int64_t components = 1;
  Encoding encoding = Encoding::kRaw;
  bool big_endian = false;

  /// The bytes after the header, which are the voxels unless there are `files`.
  Bytes attached;
  /// Each holds an equal share of the voxels.
  DataFiles files;

  /// What to skip in each file: lines, and then bytes before and after inflating. -1 bytes means
  /// all but the voxels at the end.
  std::int64_t skipped_lines = 0;
  std::int64_t skipped_bytes = 0;
  std::int64_t skipped_inflated_bytes = 0;
};

/// The files that the data field of the header at `path` stands for: one name; a pattern with its
/// first number, last number and step; or "LIST", and then a name on each of the `later_lines`.
DataFiles data_files(const std::filesystem::path& path, std::string_view field,
                     std::string_view later_lines);

/// Nothing is allocated for voxels that the files do not hold.
Tensor read_payload(const Payload& payload, const ReadRequest& request,
                    std::vector<std::string>& warnings);

}  // namespace voxaug::detail::itk_io
