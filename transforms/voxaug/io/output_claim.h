#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace voxaug::detail {

/// An exclusive lock on one output file, across threads and processes, so that the result for one
/// input does not overwrite the result for another.
///
/// The process remembers which input each file was made from. Other processes learn it from the
/// extended attribute `user.voxaug.source`, on file systems that support those.
class OutputClaim {
 public:
  /// Waits for any other claim on `path`. An empty `source` means that the user chose the path, so
  /// an existing file is simply replaced.
  OutputClaim(const std::filesystem::path& path, std::string source);
  OutputClaim(const OutputClaim&) = delete;
  OutputClaim& operator=(const OutputClaim&) = delete;
  ~OutputClaim();

  /// The input that the existing file was made from, if the file exists and its input is known.
  std::optional<std::string> present_source() const;

  /// Moves that file, with any data file of its own, into a folder below `replaced` that is named
  /// after `origin`. Returns its new path.
  std::filesystem::path set_aside(const std::string& origin) const;

  /// Notes the source of the file that has just been written.
  void record() const;

 private:
  std::filesystem::path path_;
  std::string source_;
  std::filesystem::path lock_path_;
  int lock_ = -1;
};

}  // namespace voxaug::detail
