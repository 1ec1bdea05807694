#pragma once

#include "voxaug/backend/backend.h"

namespace voxaug::detail {

/// Cuts arrays out of ever larger allocations, because asking a framework for each costs more than
/// planning it. A slab lives as long as any of its arrays.
class Slabs {
 public:
  Tensor empty(Backend& backend, const Dims& shape, DType dtype);

 private:
  Tensor slab_;
  std::int64_t used_ = 0;
  std::int64_t total_ = 0;
};

}  // namespace voxaug::detail
