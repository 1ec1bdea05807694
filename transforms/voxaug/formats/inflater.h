#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "voxaug/formats/bytes.h"

namespace voxaug::detail {

/// What surrounds deflated data. Bare data has no checksum.
enum class Framing : std::uint8_t { kGzip, kZlib, kBare };

/// Whether a member of a gzip file starts here. Like the gzip program, readers overlook anything
/// else after the last member.
bool starts_gzip_member(std::span<const std::byte> data);

[[noreturn]] void fail_to_inflate(Framing framing);

/// Inflates a piece at a time, so that what is not asked for costs neither memory nor time. A
/// checksum is verified when its place is reached.
class Inflater {
 public:
  Inflater(std::span<const std::byte> compressed, Framing framing);
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  // Each gets less than it asks for only if the data ends.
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

}  // namespace voxaug::detail
