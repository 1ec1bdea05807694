#include "voxaug/formats/inflater.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <limits>

#include "voxaug/core/error.h"

namespace voxaug::detail {

bool starts_gzip_member(std::span<const std::byte> data) {
  return data.size() >= 2 && data[0] == std::byte{0x1F} && data[1] == std::byte{0x8B};
}

void fail_to_inflate(Framing framing) {
  fail(ErrorKind::kFile, "the ", framing == Framing::kGzip ? "gzip" : "compressed",
       " data is cut short or damaged");
}

struct Inflater::Stream : z_stream {};

Inflater::Inflater(std::span<const std::byte> compressed, Framing framing)
    : stream_(std::make_unique<Stream>()), rest_(compressed), framing_(framing) {
  if (framing == Framing::kGzip && !starts_gzip_member(compressed))
    fail(ErrorKind::kFile, "not a gzip file");
  const int window_bits = framing == Framing::kBare   ? -MAX_WBITS
                          : framing == Framing::kGzip ? MAX_WBITS + 16
                                                      : MAX_WBITS;
  if (inflateInit2(stream_.get(), window_bits) != Z_OK)
    fail(ErrorKind::kMemory, "cannot allocate memory for zlib");
}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

std::size_t Inflater::read(std::span<std::byte> out) {
  // zlib counts in 32 bits.
  constexpr std::size_t kLargestPiece = std::numeric_limits<uInt>::max();
  std::size_t filled = 0;
  while (filled < out.size() && !has_ended_) {
    const std::size_t offered = std::min(rest_.size(), kLargestPiece);
    const std::size_t room = std::min(out.size() - filled, kLargestPiece);
    stream_->next_in = reinterpret_cast<const Bytef*>(rest_.data());
    stream_->avail_in = static_cast<uInt>(offered);
    stream_->next_out = reinterpret_cast<Bytef*>(out.data() + filled);
    stream_->avail_out = static_cast<uInt>(room);
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    rest_ = rest_.subspan(offered - stream_->avail_in);
    filled += room - stream_->avail_out;
    if (status == Z_OK) continue;
    if (status == Z_MEM_ERROR) fail(ErrorKind::kMemory, "cannot allocate memory for zlib");
    if (status != Z_STREAM_END) fail_to_inflate(framing_);
    has_ended_ = framing_ != Framing::kGzip || !starts_gzip_member(rest_);
    inflateReset(stream_.get());
  }
  return filled;
}

std::size_t Inflater::skip(std::size_t count) {
  constexpr std::size_t kScratchSize = 1 << 16;
  const Bytes scratch = Bytes::allocate(kScratchSize);
  std::size_t skipped = 0;
  while (skipped < count && !has_ended_)
    skipped += read(scratch.view.first(std::min(count - skipped, kScratchSize)));
  return skipped;
}

Bytes Inflater::take(std::size_t count) {
  const Bytes bytes = Bytes::allocate(count);
  return bytes.first(read(bytes.view));
}

}  // namespace voxaug::detail
