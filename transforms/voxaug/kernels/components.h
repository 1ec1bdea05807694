// Connected components of each class of a label, by a union-find of its voxels.

#pragma once

#include <array>
#include <bit>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/operation.h"
#include "voxaug/kernels/union_find.h"

namespace voxaug::detail {

/// Picks components of each class, and zeroes either those or all the others.
struct ComponentsJob {
  VOXAUG_OPERATION(ComponentsJob);
  static constexpr int kScratchIntsPerVoxel = 3;

  /// Contiguous, float32 or float64. Zero and NaN are background.
  const void* classes = nullptr;
  DType class_dtype = DType::kFloat32;
  std::array<int, 3> shape{1, 1, 1};

  struct Rule {
    /// On how many axes a neighbour may differ.
    int connectivity = 3;
    int picked = 1;
    /// If 0, the `picked` largest components of each class are kept, and a tie goes to the one that
    /// starts later. Otherwise `picked` components with fewer voxels than this are chosen at
    /// random, from `seed`, and erased.
    int size_limit = 0;
    std::uint32_t seed = 0;

    /// Alternatives to the rule above: keep the component of the first voxel, or keep all
    /// components that are as large as the largest of their class.
    enum class Keep : std::uint8_t { kByRule, kFirst, kAllLargest };
    Keep keep = Keep::kByRule;
  };
  Rule rule;

  /// The contiguous (channel, x, y, z) array to erase from, which may be `classes`. `channels`
  /// lists the channels that are changed.
  void* target = nullptr;
  DType dtype = DType::kFloat32;
  const int* channels = nullptr;
  int channel_count = 0;

  VOXAUG_HD int voxels() const { return shape[0] * shape[1] * shape[2]; }
};

/// The passes over all voxels; each ends before the next begins. `kStart` and `kLink` build the
/// union-find, and `kMeasure` counts the sizes. `kFindBest` finds each class's best component, and
/// `kMarkBest` marks it as picked.
enum class ComponentsPass : std::uint8_t { kStart, kLink, kMeasure, kFindBest, kMarkBest, kErase };

template <class Real>
class Components {
 public:
  Components(const ComponentsJob& job, int* scratch)
      : job_(job),
        classes_(static_cast<const Real*>(job.classes)),
        parents_(scratch),
        sizes_(parents_ + job.voxels()),
        leaders_(sizes_ + job.voxels()) {}

  /// `z` is the voxel's place in its row.
  template <ComponentsPass kPass>
  VOXAUG_HD void work(int voxel, int z) const {
    using enum ComponentsPass;
    if constexpr (kPass == kStart) leaders_[voxel] = kNobody;
    if constexpr (kPass == kMarkBest) {
      if (leaders_[voxel] != kNobody) sizes_[leaders_[voxel]] = kPicked;
      return;
    }
    const Real own = classes_[voxel];
    if (!(own < 0 || own > 0)) return;
    if constexpr (kPass == kStart) {
      parents_[voxel] = continues_run(voxel, z) ? voxel - 1 : voxel;
      sizes_[voxel] = 0;
    }
    if constexpr (kPass == kLink) link(voxel, z);
    if constexpr (kPass == kMeasure) measure(voxel, z);
    if constexpr (kPass == kFindBest) find_best(voxel);
    if constexpr (kPass == kErase) erase(voxel);
  }

 private:
  static constexpr int kNobody = -1;
  /// The size of a component that has been picked, so later `kFindBest` passes skip it.
  static constexpr int kPicked = 0;

  VOXAUG_HD bool continues_run(int voxel, int z) const {
    return z > 0 && classes_[voxel - 1] == classes_[voxel];
  }

  VOXAUG_HD int root_of(int voxel) const { return UnionFind{parents_}.root_of(voxel); }

  /// Joins the voxel's run to those of one earlier row, each where the two first touch. `across` is
  /// the voxel of that row at the same z, and `reach` says whether its neighbours touch too.
  VOXAUG_HD void link_row(int voxel, int z, int across, int reach) const {
    const auto is_alike = [&](int offset) {
      return z + offset >= 0 && z + offset < job_.shape[2] &&
             classes_[across + offset] == classes_[voxel];
    };
    const bool continues = continues_run(voxel, z);
    for (int offset = continues ? reach : -reach; offset <= reach; ++offset) {
      const bool is_joined = (continues || offset > -reach) && is_alike(offset - 1);
      if (!is_joined && is_alike(offset)) UnionFind{parents_}.unite(voxel, across + offset);
    }
  }

  VOXAUG_HD void link(int voxel, int z) const {
    const int row = job_.shape[2];
    const int plane = job_.shape[1] * row;
    const int y = voxel / row % job_.shape[1];
    const int face_reach = job_.rule.connectivity > 1 ? 1 : 0;
    const int edge_reach = job_.rule.connectivity > 2 ? 1 : 0;
    if (y > 0) link_row(voxel, z, voxel - row, face_reach);
    if (voxel < plane) return;
    link_row(voxel, z, voxel - plane, face_reach);
    if (job_.rule.connectivity == 1) return;
    if (y > 0) link_row(voxel, z, voxel - plane - row, edge_reach);
    if (y + 1 < job_.shape[1]) link_row(voxel, z, voxel - plane + row, edge_reach);
  }

  /// The last voxel of a run adds the run to its component's size, and points the run at the root.
  VOXAUG_HD void measure(int voxel, int z) const {
    if (z + 1 < job_.shape[2] && continues_run(voxel + 1, z + 1)) return;
    int length = 1;
    while (continues_run(voxel - length + 1, z - length + 1)) ++length;
    const int root = root_of(voxel - length + 1);
    for (int i = 0; i < length; ++i) SharedInt{parents_[voxel - i]}.store(root);
    SharedInt{sizes_[root]}.add(length);
  }

  VOXAUG_HD bool picks_at_random() const { return job_.rule.size_limit > 0; }

  /// A component's priority: the highest is picked. No two roots have the same score.
  VOXAUG_HD std::uint64_t score_of(int root) const {
    const std::uint64_t first = picks_at_random() ? job_.rule.seed : sizes_[root];
    std::uint64_t score = (first << 32U) | static_cast<unsigned>(root);
    if (!picks_at_random()) return score;
    // SplitMix64's mixing, which is one to one.
    score = (score ^ (score >> 30U)) * 0xBF58476D1CE4E5B9U;
    score = (score ^ (score >> 27U)) * 0x94D049BB133111EBU;
    return score ^ (score >> 31U);
  }

  /// `leaders_` is a hash table that holds a root for each class: that with the highest score.
  struct Leader {
    int slot;
    int root;
  };
  VOXAUG_HD Leader leader_for(int root) const {
    const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(classes_[root]));
    const auto hash = static_cast<unsigned>(((bits ^ (bits >> 32U)) * 0x9E3779B97F4A7C15U) >> 32U);
    for (auto slot = static_cast<int>(hash % job_.voxels());;) {
      const int leader = SharedInt{leaders_[slot]}.load();
      if (leader == kNobody || classes_[leader] == classes_[root]) return {slot, leader};
      slot = slot + 1 < job_.voxels() ? slot + 1 : 0;
    }
  }

  VOXAUG_HD void find_best(int root) const {
    if (sizes_[root] == 0 || (picks_at_random() && sizes_[root] >= job_.rule.size_limit)) return;
    for (;;) {
      const auto [slot, leader] = leader_for(root);
      const bool wins = leader == kNobody || score_of(root) > score_of(leader);
      if (!wins || SharedInt{leaders_[slot]}.replace(leader, root)) return;
    }
  }

  VOXAUG_HD bool stays(int root) const {
    using enum ComponentsJob::Rule::Keep;
    if (job_.rule.keep == kFirst) return root == 0;
    if (job_.rule.keep == kAllLargest) return sizes_[root] == sizes_[leader_for(root).root];
    return (sizes_[root] == kPicked) != picks_at_random();
  }

  VOXAUG_HD void erase(int voxel) const {
    if (stays(root_of(voxel))) return;
    visit_bits(job_.dtype, [&]<class Bits>(Bits) {
      for (int k = 0; k < job_.channel_count; ++k)
        static_cast<Bits*>(job_.target)[(std::int64_t{job_.channels[k]} * job_.voxels()) + voxel] =
            0;
    });
  }

  ComponentsJob job_;
  const Real* classes_;
  int* parents_;
  int* sizes_;
  int* leaders_;
};

/// Calls `run(components, std::integral_constant<ComponentsPass, pass>)` for each pass of a job.
template <class Run>
void run_passes(const ComponentsJob& job, int* scratch, const Run& run) {
  using enum ComponentsPass;
  const auto run_all = [&](const auto& components) {
    const auto passes = [&]<ComponentsPass... kPasses>() {
      (run(components, std::integral_constant<ComponentsPass, kPasses>{}), ...);
    };
    passes.template operator()<kStart, kLink, kMeasure>();
    using Keep = ComponentsJob::Rule::Keep;
    if (job.rule.keep == Keep::kAllLargest) passes.template operator()<kFindBest>();
    for (int round = 0; job.rule.keep == Keep::kByRule && round < job.rule.picked; ++round)
      passes.template operator()<kFindBest, kMarkBest>();
    passes.template operator()<kErase>();
  };
  if (job.class_dtype == DType::kFloat64) return run_all(Components<double>(job, scratch));
  run_all(Components<float>(job, scratch));
}

}  // namespace voxaug::detail
