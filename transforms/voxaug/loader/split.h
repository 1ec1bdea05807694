#pragma once

#include "voxaug/pipeline/compose.h"

namespace voxaug::detail {

/// A chain in two parts: the steps that are cached, and the rest, with generators of their own.
struct Split {
  explicit Split(const Compose& chain);

  /// A string that changes whenever a change to `prefix` could change its results. Throws if a step
  /// holds the user's code and `cache_key` is empty.
  std::string fingerprint(const std::string& cache_key) const;

  std::shared_ptr<const Compose> prefix;
  std::shared_ptr<const Compose> rest;
  /// Whether the split separates lazy steps that would have merged in the whole chain.
  bool separates_lazy_steps = false;
};

}  // namespace voxaug::detail
