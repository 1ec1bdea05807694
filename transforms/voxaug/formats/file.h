#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>
#include <span>
#include <string>

#include "voxaug/formats/bytes.h"

// Errors here give the cause alone. Callers put the name of the file in front.

namespace voxaug::detail {

/// The whole of a regular file, or its start if it has more than `most` bytes.
Bytes read_file(const std::filesystem::path& path,
                std::size_t most = std::numeric_limits<std::size_t>::max());

bool is_folder(const std::filesystem::path& path);

/// Changes only the letters of ASCII, for comparing the endings of names.
std::string lower_case(std::string text);

/// A file written in full under a temporary name beside its destination, and removed again unless
/// it is committed. Nobody sees it half written.
class StagedFile {
 public:
  StagedFile(std::filesystem::path destination, std::span<const std::byte> contents);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() { discard(); }

  const std::filesystem::path& destination() const { return destination_; }

  /// Replaces the destination in one step.
  void commit();

 private:
  int create_temporary();
  void discard() noexcept;

  std::filesystem::path destination_;
  std::filesystem::path temporary_;
};

/// Commits a header and the file of its voxels.
void commit_pair(StagedFile& header, StagedFile& voxels);

}  // namespace voxaug::detail
