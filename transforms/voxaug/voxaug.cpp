#include "voxaug/voxaug.h"

namespace voxaug::detail {

// The registry calls this. A family that registered itself from a static initialiser would be
// dropped by the linker, as nothing else in a static library refers to it.
std::vector<Recipes> built_in_recipes() {
  return {crop_recipes(),  detection_recipes(), intensity_recipes(), io_recipes(),
          label_recipes(), post_recipes(),      spatial_recipes(),   utility_recipes()};
}

}  // namespace voxaug::detail
