#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "voxaug/core/error.h"

namespace voxaug::detail {

/// Thrown when a ByteReader is asked to read beyond `end`.
struct Overrun : Error {
  Overrun(const std::string& message, const std::byte* place)
      : Error(ErrorKind::kFile, message), end(place) {}

  const std::byte* end;
};

/// Walks through part of a file, and throws rather than pass its end.
class ByteReader {
 public:
  explicit ByteReader(std::span<const std::byte> bytes, bool big_endian = false)
      : rest_(bytes), big_endian_(big_endian) {}

  std::span<const std::byte> rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }
  bool is_big_endian() const { return big_endian_; }

  std::span<const std::byte> take(std::uint64_t count) {
    if (count > rest_.size()) {
      throw Overrun(concat("cut short or damaged: ", count, " more bytes are called for where ",
                           rest_.size(), " remain"),
                    rest_.data() + rest_.size());
    }
    const std::span<const std::byte> taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  /// An unsigned integer of `size` bytes.
  std::uint64_t number(std::size_t size) {
    const std::span<const std::byte> bytes = take(size);
    std::uint64_t value = 0;
    for (std::size_t k = 0; k < size; ++k) {
      value = (value << 8U) | std::to_integer<std::uint64_t>(bytes[big_endian_ ? k : size - 1 - k]);
    }
    return value;
  }

  /// A reader that starts `offset` bytes further on.
  ByteReader ahead(std::uint64_t offset) const {
    ByteReader reader = *this;
    reader.take(offset);
    return reader;
  }

 private:
  std::span<const std::byte> rest_;
  bool big_endian_;
};

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace voxaug::detail
