#pragma once

#include <cstdint>

#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// Copies chosen rows of one contiguous array to another. The output is not empty.
struct TakeRowsJob {
  VOXAUG_OPERATION(TakeRowsJob);
  const void* source = nullptr;
  void* output = nullptr;
  std::int64_t row_bytes = 0;
  /// For each row of the output, its row in the source.
  const std::int64_t* indices = nullptr;
  std::int64_t rows = 0;
};

}  // namespace voxaug::detail
