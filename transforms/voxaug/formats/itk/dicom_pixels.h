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
  /// Refuses pixels that are fewer than the header claims. MONOCHROME1, in which the lowest value
  /// is white, is inverted if `lowest_is_black`.
  Pixels(const DataSet& tags, bool lowest_is_black, std::vector<std::string>& warnings);

  std::size_t frames() const { return frames_; }
  /// Samples, columns and rows.
  Dims shape() const;
  DType dtype() const;
  /// The lowest and highest values that the stored bits can hold.
  std::pair<double, double> range() const;

  /// Grey values, or RGB with interleaved samples.
  Bytes decode(std::size_t frame) const;

 private:
  bool has_palette() const { return format_.photometric == "PALETTE COLOR"; }
  /// The bits of a frame that is not compressed.
  std::size_t native_bits() const;
  void copy_native(std::size_t frame, std::span<std::byte> out) const;

  const DataSet* tags_;
  PixelFormat format_;
  std::size_t frames_;
  bool inverts_;
  /// Empty unless the frames are compressed.
  std::vector<std::string> streams_;
};

}  // namespace voxaug::detail::itk_io::dicom
