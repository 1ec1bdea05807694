#pragma once

#include "voxaug/kernels/output.h"

namespace voxaug::detail {

/// Writes `count` adjacent values to `target` in a single loop, if the output's program is one
/// common step or cast. Its arithmetic then hides behind the wait for memory, which the
/// interpreter's separate loops cannot do. Says whether it did.
bool write_in_one_pass(const Output& output, const void* source, DType dtype, int count,
                       void* target);

}  // namespace voxaug::detail
