#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "voxaug/core/value.h"

namespace voxaug::detail {

/// What a header's `datatype` says that a voxel is made of.
struct NiftiDatatype {
  int code = 0;
  DType dtype = DType::kUInt8;
  /// More than one for RGB and RGBA.
  int components = 1;

  /// Throws an error that names the type if no tensor can hold it.
  static NiftiDatatype from_code(std::int64_t code);

  /// `dtype` must be one that files store.
  static NiftiDatatype of(DType dtype);

  int bytes() const { return size_of(dtype) * components; }
};

/// The fixed part of a NIfTI-1 or NIfTI-2 header, in native byte order. Fields go by the standard's
/// names, which hides that the two versions store them at different places and widths.
class NiftiHeader {
 public:
  enum class Version : std::uint8_t { kOne, kTwo };

  static constexpr int kMaxAxes = 7;

  /// All zeros, but for the fields that identify the format.
  static NiftiHeader blank(Version version, bool is_pair);

  /// Reads the start of a file. Checks that it is NIfTI, or for a pair Analyze 7.5, but not what
  /// its fields say.
  static NiftiHeader parse(std::span<const std::byte> file, bool is_pair = false);

  /// The fields that Analyze stores in the place of NIfTI's qform and sform. In an Analyze header,
  /// the fields that only NIfTI has read as zero.
  struct Analyze {
    int orientation = 0;
    /// The voxel at the world's origin, counted from 1, as SPM writes it.
    std::array<std::int64_t, 3> origin{};
  };
  const std::optional<Analyze>& analyze() const { return analyze_; }

  Version version() const { return version_; }

  /// Whether the file's byte order is not this machine's.
  bool is_swapped() const { return swapped_; }

  std::span<const std::byte> bytes() const;

  /// Where the voxels of a .nii file start at the earliest: four bytes that announce extensions
  /// follow the header.
  std::size_t first_voxel_offset() const { return bytes().size() + 4; }

  /// Exact for all fields but the 64-bit integers past 2^53, which no real file has.
  double get(std::string_view name, int index = 0) const;

  /// The value must be in the range of the field's type.
  void set(std::string_view name, int index, double value);
  void set(std::string_view name, double value) { set(name, 0, value); }

  /// Each field that is not text, as a tensor of its own type. Scalars have no axes.
  Value::Dict numeric_fields() const;

 private:
  explicit NiftiHeader(Version version) : version_(version) {}

  std::string_view text(std::string_view name) const;
  void set_text(std::string_view name, std::string_view value);
  bool lacks_signature() const;
  void take_as_analyze(std::span<const std::byte> file);
  void check_signature();

  std::array<std::byte, 540> bytes_{};
  Version version_;
  bool swapped_ = false;
  std::optional<Analyze> analyze_;
};

}  // namespace voxaug::detail
