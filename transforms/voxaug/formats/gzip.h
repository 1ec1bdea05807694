#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "voxaug/formats/bytes.h"

namespace voxaug::detail {

/// What surrounds deflated data. Bare data has no checksum.
enum class Framing : std::uint8_t { kGzip, kZlib, kBare };

/// Whether a member of a gzip file starts here. Like the gzip program, readers overlook anything
/// else after the last member.
bool starts_gzip_member(std::span<const std::byte> data);

/// Inflates a piece at a time, so that what is not asked for costs neither memory nor time. A
/// checksum is verified when its place is reached.
class Inflater {
 public:
  Inflater(std::span<const std::byte> compressed, Framing framing);
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  // These three return fewer bytes than requested only if the data ends.
  std::size_t read(std::span<std::byte> out);
  std::size_t skip(std::size_t count);
  Bytes take(std::size_t count);

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
  std::span<const std::byte> rest_;
  Framing framing_;
  bool has_ended_ = false;
};

/// At best, deflate spends two bits on 258 bytes.
inline constexpr std::size_t kBestDeflateRatio = 1032;

struct Inflated {
  /// The first `claimed` bytes, if the data holds that many.
  Bytes bytes;
  /// The inflated size of the data. Unless `is_verified`, only the bytes counted before stopping.
  std::size_t held = 0;
  /// False if the data goes on far past the claimed size. Its end, with the checksum, is then not
  /// read.
  bool is_verified = true;
};

/// Inflates the first `claimed` bytes, the size that a header states. For gzip they may span
/// several members. Memory and time are proportional to the smaller of the claimed and the actual
/// size.
Inflated inflate_claimed(std::span<const std::byte> compressed, Framing framing,
                         std::size_t claimed);

/// The warning for data whose checksum was not verified.
inline constexpr std::string_view kUnverified =
    "the compressed data goes on far past the voxels, so its checksum was not verified";

/// One gzip member at the fastest level. It holds no name or time, so equal input gives equal
/// bytes.
Bytes gzip(std::span<const std::byte> plain);

/// Compresses each MiB into its own gzip member, on all threads. Concatenated, they are a gzip
/// file.
std::vector<Bytes> gzip_members(std::span<const std::byte> plain);

/// One stream in zlib's framing.
Bytes zlib_compress(std::span<const std::byte> plain);

/// gzip's CRC-32 of `bytes`, going on from that of the bytes before them.
std::uint32_t checksum(std::span<const std::byte> bytes, std::uint32_t before = 0);

}  // namespace voxaug::detail
