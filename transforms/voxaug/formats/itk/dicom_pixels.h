#pragma once

#include <utility>

#include "voxaug/core/dtype.h"
#include "voxaug/formats/itk/dicom_file.h"

namespace voxaug::detail::itk_io::dicom {

/// How the pixels of a file are stored.
struct PixelFormat {
  int columns = 0;
  int rows = 0;
  int samples = 1;
  int bits_allocated = 0;
  int bits_stored = 0;
  int high_bit = 0;
  bool is_signed = false;
  bool is_planar = false;
  std::string photometric;
  DType dtype = DType::kUInt8;

  std::size_t sample_count() const { return static_cast<std::size_t>(columns) * rows * samples; }
  /// In bytes, once decoded.
  std::size_t frame_size() const { return sample_count() * size_of(dtype); }
};

/// The frames of one file, which must outlive this.
class Pixels {
 public:
  /// How far the values are made those that a viewer shows. Each includes the one before.
  enum class Shown : std::uint8_t {
    kAsStored,
    kWithPalette,
    kLowestBlack,  ///< MONOCHROME1, in which the lowest value is white, is inverted.
  };

  /// Refuses pixels that are fewer than the header claims.
  Pixels(const DataSet& tags, Shown shown, std::vector<std::string>& warnings);

  std::size_t frames() const { return frames_; }
  /// Samples, columns and rows.
  Dims shape() const;
  DType dtype() const;
  /// The lowest and highest values that the stored bits can hold.
  std::pair<double, double> range() const;

  /// Grey values, or RGB with interleaved samples.
  Bytes decode(std::size_t frame) const;

 private:
  bool has_palette() const {
    return shown_ != Shown::kAsStored && format_.photometric == "PALETTE COLOR";
  }
  /// The bits of a frame that is not compressed.
  std::size_t native_bits() const;
  void copy_native(std::size_t frame, std::span<std::byte> out) const;

  const DataSet* tags_;
  PixelFormat format_;
  std::size_t frames_;
  Shown shown_;
  bool inverts_;
  /// Empty unless the frames are compressed.
  std::vector<std::string> streams_;
};

// The steps of decoding: compression, and then the colours that are not stored as RGB.

/// The stream of each of `count` compressed frames. Refuses one that is not whole or does not
/// match `format`, before anything is allocated for its pixels.
std::vector<std::string> compressed_frames(const DataSet& tags, const PixelFormat& format,
                                           std::size_t count);

/// Decodes one of those streams. The samples of a pixel are interleaved in `out`.
void decompress_frame(std::string_view stream, const DataSet& tags, const PixelFormat& format,
                      std::span<std::byte> out);

/// Has GDCM decode a frame of JPEG, JPEG-LS or JPEG 2000 whose samples have `precision` bits. Those
/// of a pixel are interleaved in the result. The stream must have been checked against `format`.
void decode_jpeg(std::string_view stream, std::string_view transfer_syntax,
                 const PixelFormat& format, int precision, std::span<std::byte> out);

/// Converts triples of bytes in place.
void ybr_to_rgb(std::span<std::byte> pixels);

/// The RGB entry for each of the `indices`, which are of type `dtype`. As in ITK, it has 8 bits.
Bytes apply_palette(const DataSet& tags, std::span<const std::byte> indices, DType dtype);

}  // namespace voxaug::detail::itk_io::dicom
