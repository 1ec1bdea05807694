#pragma once

#include <voxaug/core/portability.h>
#include <voxaug/kernels/operation.h>

#include <cstdint>

/// A maximum intensity projection: the highest value in each row of a contiguous array.
struct ProjectionJob {
  VOXAUG_OPERATION(ProjectionJob);
  const float* source = nullptr;
  float* target = nullptr;
  std::int64_t rows = 0;
  std::int64_t length = 0;

  /// Written once, for both backends.
  VOXAUG_HD void project(std::int64_t row) const {
    const float* values = source + (row * length);
    float highest = values[0];
    for (std::int64_t i = 1; i < length; ++i) highest = values[i] > highest ? values[i] : highest;
    target[row] = highest;
  }
};
