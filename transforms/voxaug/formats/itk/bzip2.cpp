#include "voxaug/formats/itk/bzip2.h"

#ifdef VOXAUG_BZIP2
#include <bzlib.h>
#endif

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "voxaug/core/error.h"

namespace voxaug::detail::itk_io {

#ifdef VOXAUG_BZIP2

std::size_t unpack_bzip2(std::string_view packed, std::span<std::byte> out, std::size_t most) {
  std::vector<char> scratch(1 << 16);
  std::size_t held = 0;
  while (packed.starts_with("BZh") && held < most) {
    bz_stream stream{};
    int status = BZ2_bzDecompressInit(&stream, 0, 0);
    const std::unique_ptr<bz_stream, decltype(&BZ2_bzDecompressEnd)> cleanup(&stream,
                                                                             BZ2_bzDecompressEnd);
    for (std::size_t count = 1; status == BZ_OK && (count > 0 || !packed.empty()) && held < most;
         held += count) {
      const unsigned offered = std::min(packed.size(), scratch.size());
      stream.next_in = const_cast<char*>(packed.data());  // NOLINT(*-stringview-data-usage)
      stream.avail_in = offered;
      stream.next_out = scratch.data();
      stream.avail_out = scratch.size();
      status = BZ2_bzDecompress(&stream);
      packed.remove_prefix(offered - stream.avail_in);
      count = scratch.size() - stream.avail_out;
      if (count > 0 && held + count <= out.size()) std::memcpy(&out[held], scratch.data(), count);
    }
    if (status != BZ_STREAM_END && held < most)
      fail(ErrorKind::kFile, "the bzip2 data is cut short or damaged");
  }
  return held;
}

#else

std::size_t unpack_bzip2(std::string_view /*packed*/, std::span<std::byte> /*out*/,
                         std::size_t /*most*/) {
  fail(ErrorKind::kUnsupported,
       "the bzip2 encoding needs libbz2, which this build lacks. Install it ",
       "(on Debian or Ubuntu: apt-get install libbz2-dev) and build voxaug again");
}

#endif

}  // namespace voxaug::detail::itk_io
