#include "voxaug/formats/gzip.h"

#ifdef VOXAUG_LIBDEFLATE
#include <libdeflate.h>
#endif
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "voxaug/backend/threads.h"
#include "voxaug/core/error.h"

namespace voxaug::detail {
namespace {

/// Noisy voxels hardly shrink further at higher levels, which take several times as long.
constexpr int kLevel = 1;
constexpr std::size_t kMemberBytes = 1 << 20;
/// zlib counts in 32 bits, so it sees the buffers a piece at a time.
constexpr std::size_t kLargestPiece = std::numeric_limits<uInt>::max();

[[noreturn]] void fail_to_start() { fail(ErrorKind::kMemory, "cannot allocate memory for gzip"); }

[[noreturn]] void fail_to_inflate(Framing framing) {
  fail(ErrorKind::kFile, "the ", framing == Framing::kGzip ? "gzip" : "compressed",
       " data is cut short or damaged");
}

void check_start(std::span<const std::byte> compressed, Framing framing) {
  if (framing == Framing::kGzip && !starts_gzip_member(compressed))
    fail(ErrorKind::kFile, "not a gzip file");
}

// Each library supplies the same two things, and libdeflate is the faster:
//   inflate_whole    inflates all of `in` and gives its size, or nothing if `out` is too small;
//   deflate_member   compresses all of `in`.

#ifdef VOXAUG_LIBDEFLATE

std::optional<std::size_t> inflate_whole(std::span<const std::byte> in, Framing framing,
                                         std::span<std::byte> out) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!state) fail_to_start();
  const auto unpack = framing == Framing::kGzip   ? libdeflate_gzip_decompress_ex
                      : framing == Framing::kZlib ? libdeflate_zlib_decompress_ex
                                                  : libdeflate_deflate_decompress_ex;
  for (std::size_t filled = 0;;) {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    const libdeflate_result result = unpack(state.get(), in.data(), in.size(), out.data() + filled,
                                            out.size() - filled, &consumed, &produced);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return std::nullopt;
    if (result != LIBDEFLATE_SUCCESS) fail_to_inflate(framing);
    in = in.subspan(consumed);
    filled += produced;
    if (framing != Framing::kGzip || !starts_gzip_member(in)) return filled;
  }
}

Bytes deflate_member(std::span<const std::byte> in, Framing framing) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> state(
      libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor);
  if (!state) fail_to_start();
  // No framing is longer than gzip's.
  const Bytes out = Bytes::allocate(libdeflate_gzip_compress_bound(state.get(), in.size()));
  const auto pack = framing == Framing::kGzip ? libdeflate_gzip_compress : libdeflate_zlib_compress;
  return out.first(pack(state.get(), in.data(), in.size(), out.view.data(), out.view.size()));
}

#else

std::optional<std::size_t> inflate_whole(std::span<const std::byte> in, Framing framing,
                                         std::span<std::byte> out) {
  Inflater inflater(in, framing);
  const std::size_t filled = inflater.read(out);
  return inflater.skip(1) == 0 ? std::optional(filled) : std::nullopt;
}

Bytes deflate_member(std::span<const std::byte> in, Framing framing) {
  constexpr int kDefaultMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, MAX_WBITS + (framing == Framing::kGzip ? 16 : 0),
                   kDefaultMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
    fail_to_start();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> cleanup(&stream, deflateEnd);
  const Bytes out = Bytes::allocate(deflateBound(&stream, in.size()));
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.next_out = reinterpret_cast<Bytef*>(out.view.data());
  int status = Z_OK;
  while (status == Z_OK) {
    const std::size_t left = in.size() - stream.total_in;
    stream.avail_in = static_cast<uInt>(std::min(left, kLargestPiece));
    stream.avail_out =
        static_cast<uInt>(std::min(out.view.size() - stream.total_out, kLargestPiece));
    status = deflate(&stream, left <= kLargestPiece ? Z_FINISH : Z_NO_FLUSH);
  }
  return out.first(status == Z_STREAM_END ? stream.total_out : 0);
}

#endif

/// Whether `claimed` bytes may be allocated before the data has shown that it holds them.
bool is_plausible(std::span<const std::byte> compressed, Framing framing, std::size_t claimed) {
  constexpr std::size_t kHighRatio = 32;
  if (claimed > compressed.size() * kBestDeflateRatio) return false;
  if (framing != Framing::kGzip || claimed <= compressed.size() * kHighRatio) return true;
  // A gzip file ends in the size of its last member, modulo 4 GiB.
  std::uint32_t size = 0;
  for (std::size_t back = 1; back <= std::min<std::size_t>(4, compressed.size()); ++back)
    size = (size << 8U) | std::to_integer<std::uint32_t>(compressed[compressed.size() - back]);
  if (size == static_cast<std::uint32_t>(claimed)) return true;
  // Those of `gzip_members` all begin alike.
  constexpr std::size_t kHeaderBytes = 10;
  const std::string_view text(reinterpret_cast<const char*>(compressed.data()), compressed.size());
  const std::string_view header = text.substr(0, kHeaderBytes);
  std::size_t before_last = 0;
  for (auto at = text.find(header, 1); at != std::string_view::npos; at = text.find(header, at + 1))
    before_last += kMemberBytes;
  return before_last + size == claimed;
}

Bytes compress_as(Framing framing, std::span<const std::byte> plain) {
  Bytes compressed = deflate_member(plain, framing);
  if (compressed.view.empty()) fail(ErrorKind::kFile, "cannot compress ", plain.size(), " bytes");
  return compressed;
}

}  // namespace

bool starts_gzip_member(std::span<const std::byte> data) {
  return data.size() >= 2 && data[0] == std::byte{0x1F} && data[1] == std::byte{0x8B};
}

struct Inflater::Stream : z_stream {};

Inflater::Inflater(std::span<const std::byte> compressed, Framing framing)
    : stream_(std::make_unique<Stream>()), rest_(compressed), framing_(framing) {
  check_start(compressed, framing);
  const int window_bits = framing == Framing::kBare   ? -MAX_WBITS
                          : framing == Framing::kGzip ? MAX_WBITS + 16
                                                      : MAX_WBITS;
  if (inflateInit2(stream_.get(), window_bits) != Z_OK)
    fail(ErrorKind::kMemory, "cannot allocate memory for zlib");
}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

std::size_t Inflater::read(std::span<std::byte> out) {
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

Inflated inflate_claimed(std::span<const std::byte> compressed, Framing framing,
                         std::size_t claimed) {
  check_start(compressed, framing);
  if (is_plausible(compressed, framing, claimed)) {
    const Bytes plain = Bytes::allocate(claimed);
    if (const auto held = inflate_whole(compressed, framing, plain.view))
      return {.bytes = plain.first(*held), .held = *held};
  }
  // Damage, too, can make the data longer than claimed, so the checksum is sought some way on.
  constexpr std::size_t kLeastSurplus = 1 << 18;
  const std::size_t most = (2 * claimed) + kLeastSurplus;
  const std::size_t held = Inflater(compressed, framing).skip(most);
  if (held < claimed) return {.held = held};
  return {.bytes = Inflater(compressed, framing).take(claimed),
          .held = held,
          .is_verified = held < most};
}

Bytes gzip(std::span<const std::byte> plain) { return compress_as(Framing::kGzip, plain); }

std::vector<Bytes> gzip_members(std::span<const std::byte> plain) {
  std::vector<Bytes> members(
      std::max<std::size_t>((plain.size() + kMemberBytes - 1) / kMemberBytes, 1));
  parallel_for(std::ssize(members), [&](std::int64_t number) {
    const auto rest = plain.subspan(number * kMemberBytes);
    members[number] = gzip(rest.first(std::min(rest.size(), kMemberBytes)));
  });
  return members;
}

Bytes zlib_compress(std::span<const std::byte> plain) { return compress_as(Framing::kZlib, plain); }

std::uint32_t checksum(std::span<const std::byte> bytes, std::uint32_t before) {
  if (bytes.empty()) return before;
#ifdef VOXAUG_LIBDEFLATE
  return libdeflate_crc32(before, bytes.data(), bytes.size());
#else
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
#endif
}

}  // namespace voxaug::detail
