#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "voxaug/formats/bytes.h"

// Errors here give the cause alone. Callers put the name of the file in front.

namespace voxaug::detail {

/// An open file, which several threads may read and write at once.
class File {
 public:
  struct Status {
    std::size_t size = 0;
    std::array<std::int64_t, 2> modified{};
    bool operator==(const Status&) const = default;
  };

  /// Takes over a descriptor, or the -1 of a call that failed.
  explicit File(int number = -1) : number_(number) {}
  File(File&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~File();

  static File to_read(const std::filesystem::path& path);

  int number() const { return number_; }
  /// Throws unless it is a regular file.
  Status status() const;
  void read(std::size_t offset, std::span<std::byte> target) const;
  void write(std::size_t offset, std::span<const std::byte> bytes) const;

 private:
  int number_;
};

/// The whole of a regular file, or its start if it has more than `most` bytes.
Bytes read_file(const std::filesystem::path& path,
                std::size_t most = std::numeric_limits<std::size_t>::max());

bool is_folder(const std::filesystem::path& path);

/// With the home folder in the place of a leading "~/".
std::string expand_home(const std::string& name);

/// Changes only the letters of ASCII, for comparing the endings of names.
std::string lower_case(std::string text);

/// The contents of a file, one part after another.
using Parts = std::vector<std::span<const std::byte>>;

/// Replaces the file in one step, so that nobody sees it half written.
void write_file(const std::filesystem::path& path, const Parts& contents);

/// Like `write_file`, for a header file and its separate voxel file.
void write_pair(const std::filesystem::path& header_path, const Parts& header,
                const std::filesystem::path& voxels_path, const Parts& voxels);

}  // namespace voxaug::detail
