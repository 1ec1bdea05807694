// How each call from C++ begins and ends.

#pragma once

#include "voxaug/backend/reads.h"
#include "voxaug/pipeline/run.h"

namespace voxaug::detail {

/// `track_reads` of all the images.
[[nodiscard]] Reads track_inputs(Samples& samples, Context& context);

/// Finishes `run` and prints its warnings. Every image is then in C order, even one that no step
/// had to touch.
void finish_call(Samples& samples, Run& run);

}  // namespace voxaug::detail
