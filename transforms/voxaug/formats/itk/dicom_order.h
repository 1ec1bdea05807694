// What tells apart the slices at one position, and so the volumes of a series.

#pragma once

#include <tuple>

#include "voxaug/formats/itk/dicom_slices.h"

namespace voxaug::detail::itk_io::dicom {

/// A number or a text.
using Reading = std::pair<double, std::string_view>;

/// A slice, and all that could tell it from another at its position.
struct Candidate {
  explicit Candidate(const Slice& one);

  auto by_kind() const { return std::tie(kind, moment, number); }
  auto by_moment() const { return std::tie(moment, number, kind); }

  const Slice* slice;
  /// What its volume is, such as its echo.
  std::vector<Reading> kind;
  /// When it was acquired.
  std::vector<Reading> moment;
  /// That of its instance, and of its frame.
  std::pair<double, std::size_t> number;
};

/// The slices at one position.
using Position = std::vector<Candidate>;

/// Whether they are of different time points, echoes or b-values.
bool differ_in_contrast(const Slice& a, const Slice& b);

/// Puts the slices of every position in the order of their volumes, and notes in `header` what
/// those are. Each position must have as many. Refuses positions that do not match.
void order_volumes(std::vector<Position>& positions, Value::Dict& header);

}  // namespace voxaug::detail::itk_io::dicom
