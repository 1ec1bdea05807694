#pragma once

#include "voxaug/formats/pictures/tiff_file.h"

namespace voxaug::detail {

/// What the pages of one image have in common. The numbers are those of the standard's tags.
struct TiffLayout {
  std::int64_t width = 0;
  std::int64_t height = 0;
  int samples = 1;
  int bits = 1;
  int sample_format = SAMPLEFORMAT_UINT;
  int photometric = PHOTOMETRIC_MINISBLACK;
  int orientation = ORIENTATION_TOPLEFT;

  /// That of the page which `tiff` is on.
  static TiffLayout of(const TiffFile& tiff);

  /// Refuses what cannot be read.
  DType dtype() const;
  bool operator==(const TiffLayout&) const = default;
};

/// The pixels of the page that a file is on. They lie in chunks: strips or tiles.
class TiffPage {
 public:
  explicit TiffPage(TiffFile& tiff);

  /// The bytes of all its chunks, once decoded.
  double claimed_size() const { return static_cast<double>(chunk_size_) * count_; }

  /// Throws unless the file holds those, with little more memory than it has been seen to hold.
  void prove();

  /// Writes the stored numbers, row by row, with the samples of a pixel together. Says whether all
  /// checksums could be verified.
  bool decode(std::span<std::byte> out);

 private:
  /// The rows that chunk `k` stores. A tile is padded, and a strip is not.
  std::int64_t rows_of(std::uint32_t k) const;
  void read_chunk(std::uint32_t k, std::span<std::byte> out);
  bool inflate_chunk(std::uint32_t k, std::span<std::byte> out);
  void scatter(std::uint32_t k, std::span<const std::byte> chunk, std::span<std::byte> out) const;
  void convert_colours(std::span<std::byte> out);

  TiffFile* tiff_;
  TiffLayout layout_;
  int compression_;
  bool is_tiled_;
  /// 1 unless each sample has chunks of its own.
  int planes_;
  std::int64_t chunk_width_;
  std::int64_t chunk_height_;
  std::size_t row_size_ = 0;
  std::size_t chunk_size_ = 0;
  std::uint32_t count_ = 0;
  /// Whether its pixels are YCbCr that libjpeg does not turn into RGB.
  bool needs_conversion_ = false;
};

}  // namespace voxaug::detail
