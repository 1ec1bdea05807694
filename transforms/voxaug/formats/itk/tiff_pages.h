// The directories of a TIFF file. ITK does not show them, and they tell whether it will read right.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace voxaug::detail::itk_io {

/// The numbers that a page stores, with the values that the standard gives them.
struct TiffLayout {
  static constexpr std::uint64_t kWhiteIsZero = 0, kBlackIsZero = 1, kRgb = 2, kPalette = 3,
                                 kYCbCr = 6;

  std::uint64_t width = 0;
  std::uint64_t height = 0;
  std::uint64_t bits = 1;
  std::uint64_t samples = 1;
  /// 1 is unsigned, 2 signed, 3 floating.
  std::uint64_t sample_format = 1;
  std::uint64_t photometric = kBlackIsZero;
  /// 1 starts at the top left, 4 at the bottom left.
  std::uint64_t orientation = 1;
  bool is_planar = false;
  bool is_tiled = false;

  bool operator==(const TiffLayout&) const = default;
};

struct TiffPage {
  TiffLayout layout;
  /// A thumbnail, a level of a pyramid, or a mask.
  bool is_auxiliary = false;
  std::string_view description;
};

/// Refuses a file whose pixels are not all there, or fail their checksum.
std::vector<TiffPage> survey_tiff(std::span<const std::byte> contents,
                                  std::vector<std::string>& warnings);

}  // namespace voxaug::detail::itk_io
