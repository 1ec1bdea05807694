#pragma once

#include "voxaug/kernels/shared_int.h"

namespace voxaug::detail {

/// A union-find that any number of threads may update at once. A link always points to a lower
/// index, so a set's root is its lowest member, whatever the order of the threads.
struct UnionFind {
  int* parents;

  /// Finds the root, with path halving.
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
