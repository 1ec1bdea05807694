#pragma once

#include "voxaug/pipeline/compose.h"

namespace voxaug::detail {

/// A chain in two parts: the steps that are cached, and the rest, with generators of their own.
struct Split {
  explicit Split(const Compose& chain);

  /// Changes with anything in the prefix that could change its results. Throws if a step holds
  /// code, and there is no `cache_key` to stand for that.
  std::string fingerprint(const std::string& cache_key) const;

  std::shared_ptr<const Compose> prefix;
  std::shared_ptr<const Compose> rest;
  /// Whether the whole chain would merge the last of the prefix with the first of the rest.
  bool parts_lazy_steps = false;
};

}  // namespace voxaug::detail
