#include "voxaug/backend/cpu/streaming_writer.h"

#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace voxaug::detail {
namespace {

/// Both are aligned to a cache line, and `bytes` is a whole number of them.
void stream_lines(std::byte* to, const std::byte* from, std::int64_t bytes) {
#ifdef __SSE2__
  for (std::int64_t i = 0; i < bytes; i += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + i),
                     _mm_load_si128(reinterpret_cast<const __m128i*>(from + i)));
  }
#else
  std::memcpy(to, from, bytes);
#endif
}

}  // namespace

StreamingWriter::~StreamingWriter() {
  if (target_ == nullptr) return;
  restart(nullptr);
#ifdef __SSE2__
  _mm_sfence();  // Streamed stores are not ordered with the others.
#endif
}

void StreamingWriter::restart(std::byte* target) {
  if (end_ >= kCacheLine) write_whole_lines();
  if (end_ > begin_) std::memcpy(target_, buffer_.data() + begin_, end_ - begin_);
  target_ = target;
  begin_ = end_ = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(target) % kCacheLine);
}

void StreamingWriter::write_whole_lines() {
  // A first line that is shared with other output is written in the ordinary way.
  const std::int64_t first = begin_ == 0 ? 0 : kCacheLine;
  const std::int64_t last = end_ - (end_ % kCacheLine);
  if (first > 0) std::memcpy(target_, buffer_.data() + begin_, first - begin_);
  stream_lines(target_ + (first - begin_), buffer_.data() + first, last - first);
  if (end_ > last) std::memcpy(buffer_.data(), buffer_.data() + last, kCacheLine);
  target_ += last - begin_;
  begin_ = 0;
  end_ -= last;
}

}  // namespace voxaug::detail
