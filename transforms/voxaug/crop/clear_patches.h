#pragma once

#include <optional>

#include "voxaug/primitives/candidates.h"

namespace voxaug::detail {

/// Finds patches that are centred on background and hold no foreground at all.
class ClearPatches {
 public:
  /// On an axis that is no longer than the patch, the centre is the axis's middle.
  ClearPatches(const Candidates& foreground, const Candidates& background, const Dims& shape,
               const Dims& size, Queue& queue);

  /// Draws the centre of such a patch, uniformly. Empty if there is none.
  std::optional<Dims> draw(Random& random);

 private:
  bool is_clear(const Dims& centre) const;
  VoxelIndex all_centres() const;

  const Candidates* background_;
  Queue* queue_;
  BitMask foreground_;
  Dims shape_;
  Dims size_;
  /// All valid centres. They are computed only after rejection sampling has failed.
  std::optional<VoxelIndex> centres_;
};

}  // namespace voxaug::detail
