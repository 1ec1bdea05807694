#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "voxaug/core/portability.h"

namespace voxaug::detail {

/// Writes with non-temporal stores, which bypass the cache. An ordinary store first reads its cache
/// line from memory, which is a third of a copy's traffic, and wasted if the output is too large to
/// stay in the cache.
class StreamingWriter {
 public:
  /// The size of a whole launch's output from which this pays. A smaller one and its input stay
  /// in a last-level cache of 32 MiB.
  static constexpr std::int64_t kWorthwhileBytes = 12 << 20;
  static constexpr std::int64_t kMostBytes = 4096;

  StreamingWriter() = default;
  StreamingWriter(const StreamingWriter&) = delete;
  StreamingWriter& operator=(const StreamingWriter&) = delete;
  ~StreamingWriter();

  /// Returns a buffer for `bytes` bytes that are meant for `target`. They are written there by the
  /// time the writer is destroyed.
  std::byte* reserve(std::byte* target, std::int64_t bytes) {
    if (target != target_ + (end_ - begin_)) {
      restart(target);
    } else if (end_ >= kBurstBytes) {
      write_whole_lines();
    }
    end_ += bytes;
    return buffer_.data() + end_ - bytes;
  }

 private:
  /// Short bursts let the writes overlap the reads.
  static constexpr std::int64_t kBurstBytes = 256;

  void restart(std::byte* target);
  void write_whole_lines();

  /// Bytes [begin_, end_) have yet to be written to `target_`, and are aligned as they will be
  /// there.
  alignas(kCacheLine) std::array<std::byte, kBurstBytes + kMostBytes> buffer_{};
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
  std::byte* target_ = nullptr;
};

}  // namespace voxaug::detail
