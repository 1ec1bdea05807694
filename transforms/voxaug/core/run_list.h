#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "voxaug/core/bit_mask.h"

namespace voxaug::detail {

/// A sparse set of positions, run-length encoded. A run takes two or three bytes: its gap from the
/// one before and its length, each in LEB128.
class RunList {
 public:
  /// A place between two runs.
  struct Cursor {
    std::size_t byte = 0;
    std::int64_t position = 0;
    std::int64_t rank = 0;
  };

  /// Parses the bytes that `encoded()` returned. Throws if a run extends past `limit`.
  static RunList decode(std::string_view encoded, std::int64_t limit);

  /// Adds a run that starts at or after the end of the last.
  void append(std::int64_t start, std::int64_t length);

  const std::string& encoded() const { return encoded_; }
  std::int64_t count() const { return end_.rank; }
  std::size_t bytes() const { return encoded_.size() + (checkpoints_.size() * sizeof(Cursor)); }
  void shrink_to_fit();
  /// A cursor for every few hundred bytes of the encoding, from which a search can start.
  const std::vector<Cursor>& checkpoints() const { return checkpoints_; }

  /// The k-th position in ascending order. Needs `0 <= k < count()`.
  std::int64_t select(std::int64_t k) const;
  /// Writes all `count()` positions, ascending.
  void list(std::int64_t* positions) const;
  BitMask to_mask(std::int64_t size) const;

 private:
  /// Moves past one run and returns its length. The run then ends at `cursor.position`.
  std::int64_t advance(Cursor& cursor) const;

  std::string encoded_;
  std::vector<Cursor> checkpoints_;
  Cursor end_;
};

}  // namespace voxaug::detail
