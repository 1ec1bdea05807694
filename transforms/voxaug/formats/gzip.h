#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "voxaug/formats/inflater.h"

namespace voxaug::detail {

/// At best, deflate spends two bits on 258 bytes.
inline constexpr std::size_t kBestDeflateRatio = 1032;

struct Inflated {
  /// The bytes that were claimed, if the data holds as many.
  Bytes bytes;
  /// How many it holds; or, if it is not verified, how many were counted.
  std::size_t held = 0;
  /// False if the data goes on far past the claim. Its end, with the checksum, is then not read.
  bool is_verified = true;
};

/// Inflates the first `claimed` bytes, which for gzip may span several members. Memory and time are
/// proportional to the smaller of the claim and the data.
Inflated inflate_claimed(std::span<const std::byte> compressed, Framing framing,
                         std::size_t claimed);

/// The warning for data whose checksum was not verified.
inline constexpr std::string_view kUnverified =
    "the compressed data goes on far past the voxels, so its checksum was not verified";

/// One gzip member at the fastest level. It holds no name or time, so equal input gives equal
/// bytes.
Bytes gzip(std::span<const std::byte> plain);

/// The same in zlib's framing.
Bytes zlib_compress(std::span<const std::byte> plain);

}  // namespace voxaug::detail
