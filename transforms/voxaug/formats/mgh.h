#pragma once

#include "voxaug/formats/formats.h"

namespace voxaug::detail {

/// Reads FreeSurfer's .mgh, or .mgz, which is that gzipped.
StoredImage read_mgh(const ReadRequest& request);

}  // namespace voxaug::detail
