#pragma once

#include "voxaug/kernels/shared_int.h"

namespace voxaug::detail {

/// Sets that any number of threads may join at once. A link always points to a lower number, so a
/// set's root is its lowest, in any schedule.
struct UnionFind {
  int* parents;

  /// Halves the path on its way.
  VOXAUG_HD int root_of(int member) const {
    for (;;) {
      const int parent = SharedInt{parents[member]}.load();
      const int grandparent = SharedInt{parents[parent]}.load();
      if (grandparent == parent) return parent;
      SharedInt{parents[member]}.store(grandparent);
      member = grandparent;
    }
  }

  VOXAUG_HD void unite(int a, int b) const {
    for (;;) {
      a = root_of(a);
      b = root_of(b);
      const int later = a > b ? a : b;
      if (a == b || SharedInt{parents[later]}.replace(later, a > b ? b : a)) return;
    }
  }
};

}  // namespace voxaug::detail
