// A stamp records the state of the files that a cache entry was made from, to detect changes.

#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "voxaug/core/value.h"

namespace voxaug::detail {

/// A 96-bit hash in hexadecimal. It detects accidental changes, and is not cryptographic.
std::string digest_of(std::string_view bytes);

/// Records and checks stamps. It is thread-safe.
class Stamps {
 public:
  /// If `root` is not empty, the files under it are identified by their paths relative to it.
  explicit Stamps(const std::filesystem::path& root);

  /// Calls `make()`, and returns a stamp with the state that each file had before `make` read it.
  /// The files are those reported to `ReadObserver`.
  Value record(const std::function<void()>& make);

  /// Whether the stamp's files are unchanged, and so is the version of voxaug, since a new version
  /// may correct a result. If a file's times have changed, its contents are compared. A match is
  /// remembered in the file `seen`, so that later runs need not read it again.
  bool is_current(const Value& stamp, const std::filesystem::path& seen);

  /// A name for the file that is the same wherever the root is.
  std::filesystem::path place_of(const std::filesystem::path& file) const;

  /// The root under which a stamp was recorded.
  static std::filesystem::path root_of(const Value& stamp);

 private:
  std::string contents_of(const std::filesystem::path& path, const std::string& state);

  std::filesystem::path root_;
  std::mutex mutex_;
  /// The digests of large files, which many cases may share, by path and state.
  std::map<std::string, std::string> digests_;
};

}  // namespace voxaug::detail
