#pragma once

#include <cstdint>

#include "voxaug/core/dtype.h"

namespace voxaug::detail {

/// What a header's `datatype` says that a voxel is made of.
struct NiftiDatatype {
  int code = 0;
  DType dtype = DType::kUInt8;
  /// More than one for RGB and RGBA.
  int components = 1;

  /// Refuses, by name, the types that no tensor can hold.
  static NiftiDatatype from_code(std::int64_t code);

  /// The narrowest type that holds every value of `dtype`.
  static NiftiDatatype holding(DType dtype);

  int bytes() const { return size_of(dtype) * components; }
};

}  // namespace voxaug::detail
