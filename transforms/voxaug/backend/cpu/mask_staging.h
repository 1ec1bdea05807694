#pragma once

#include <span>
#include <vector>

#include "voxaug/kernels/masks.h"

namespace voxaug::detail {

/// Gathers host masks into one block, for one copy to a GPU. Only what will be read goes in.
class MaskStaging {
 public:
  /// With `pack`, masks of one byte a value are packed into bits. That fails for values other than
  /// 0 and 1, which `fill` reports.
  MaskStaging(std::span<MaskSource* const> sources, bool pack);

  std::int64_t bytes() const { return bytes_; }

  /// Writes `block` on the thread pool, and points the sources into `copy`, which is where the
  /// caller will put it. Returns those that could not be packed, unchanged.
  std::vector<MaskSource*> fill(std::uint8_t* block, const std::uint8_t* copy);

 private:
  struct Axis {
    std::int64_t length;
    std::int64_t stride;
  };

  /// The bytes of one source, as a stream in the order in which they lie in memory.
  struct Stream {
    MaskSource* source;
    /// The description of the source as it lies in the block, except for its address.
    MaskSource staged;
    /// Innermost first, with neighbours merged where they can be.
    std::vector<Axis> axes;
    std::int64_t length = 1;
    std::int64_t offset = 0;
    bool packs = false;

    Stream(MaskSource* given, bool pack);
    void read(std::int64_t first, std::int64_t count, std::uint8_t* to) const;
    /// Like `read` for a short piece, but packs it into bits. False if a value is neither 0 nor 1.
    bool read_as_bits(std::int64_t first, std::int64_t count, std::uint8_t* to) const;
  };

  std::vector<Stream> streams_;
  std::int64_t bytes_ = 0;
};

}  // namespace voxaug::detail
