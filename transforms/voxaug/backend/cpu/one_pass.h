#pragma once

#include "voxaug/kernels/output.h"

namespace voxaug::detail {

/// Writes `count` adjacent values to `target` in a single loop, if the output's program is one
/// common step or cast. The arithmetic then overlaps the wait for memory, unlike in the
/// interpreter's separate loops. Returns false, and writes nothing, for any other program.
bool write_in_one_pass(const Output& output, const void* source, DType dtype, int count,
                       void* target);

}  // namespace voxaug::detail
