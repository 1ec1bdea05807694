#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace voxaug::detail {

/// The sole right, among threads and processes, to write one output file, so that the result of
/// one input does not destroy that of another.
///
/// What a file was made from is known within the process, and to other processes by the extended
/// attribute `user.voxaug.source` on the file systems that have those.
class OutputClaim {
 public:
  /// Waits for any other claim on `path`. An empty `source` is for a path that the user has chosen,
  /// which is replaced without ado.
  OutputClaim(const std::filesystem::path& path, std::string source);
  OutputClaim(const OutputClaim&) = delete;
  OutputClaim& operator=(const OutputClaim&) = delete;
  ~OutputClaim();

  /// What the file that is there now was made from, if there is one and that is known.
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
