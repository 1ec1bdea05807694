#pragma once

#include <atomic>
#include <filesystem>
#include <memory>

#include "voxaug/formats/file.h"
#include "voxaug/formats/gzip.h"

namespace voxaug::detail {

inline bool matches_checksum([[maybe_unused]] std::span<const std::byte> bytes,
                             [[maybe_unused]] std::uint32_t expected) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  return true;  // Otherwise no fuzzed input would get past this check.
#else
  return checksum(bytes) == expected;
#endif
}

/// The bytes of one cache entry, which several threads may read at once.
class EntryFile {
 public:
  /// An entry in its own file. Only a few such files stay open; the rest are reopened for each
  /// read.
  explicit EntryFile(std::filesystem::path path);
  /// An entry within a file that holds many.
  EntryFile(std::shared_ptr<const File> file, std::size_t start, std::size_t size)
      : file_(std::move(file)), start_(start), size_(size) {}

  std::size_t size() const { return size_; }
  void read(std::size_t offset, std::span<std::byte> target) const;

  /// Calls `decode()`. If that throws, the entry is marked as damaged, unless the cause is a limit
  /// of the machine or a feature that this build lacks.
  template <class Decode>
  decltype(auto) verify(Decode decode) const {
    try {
      return decode();
    } catch (const Unopened&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUnsupported || error.kind() == ErrorKind::kMemory) throw;
      is_damaged_ = true;
      fail(ErrorKind::kFile, "the cache entry ", path_, " is damaged: ", error.what());
    }
  }
  bool is_damaged() const { return is_damaged_; }

 private:
  /// The file could not be opened, for example because the process has too many open files.
  struct Unopened : Error {
    using Error::Error;
  };

  File reopen() const;

  std::filesystem::path path_;
  std::shared_ptr<const File> file_;
  std::size_t start_ = 0;
  std::size_t size_ = 0;
  mutable std::atomic<bool> is_damaged_ = false;
};

}  // namespace voxaug::detail
