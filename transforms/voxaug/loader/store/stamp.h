// What tells whether the files that an entry was made from are still the same.

#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "voxaug/core/value.h"

namespace voxaug::detail {

/// 96 bits in hexadecimal. It guards against accidents, and not against an attacker.
std::string digest_of(std::string_view bytes);

/// Several threads may use one.
class Stamps {
 public:
  /// Files under `root`, if there is one, are known by their names within it.
  explicit Stamps(const std::filesystem::path& root);

  /// Does `make()`, and gives the state that each file it announced had before it was read.
  Value record(const std::function<void()>& make);

  /// Whether those files are as they were, and so is voxaug, which may have corrected a result.
  /// A file whose times have changed is read. The file `seen` then spares later runs that.
  bool is_current(const Value& stamp, const std::filesystem::path& seen);

  /// A name for the file that is the same wherever the root is.
  std::filesystem::path place_of(const std::filesystem::path& file) const;

  /// The root under which a stamp was recorded.
  static std::filesystem::path root_of(const Value& stamp);

 private:
  std::string contents_of(const std::filesystem::path& path, const std::string& state);

  std::filesystem::path root_;
  std::mutex mutex_;
  /// Of large files, which many cases may share, by path and state.
  std::map<std::string, std::string> digests_;
};

}  // namespace voxaug::detail
