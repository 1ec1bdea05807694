#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace voxaug::detail::itk_io {

/// Unpacks one stream after another, and counts their bytes until there are `most`. They are
/// written to `out` as far as it has room.
std::size_t unpack_bzip2(std::string_view packed, std::span<std::byte> out, std::size_t most);

}  // namespace voxaug::detail::itk_io
