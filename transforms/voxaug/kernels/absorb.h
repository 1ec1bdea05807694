// Connected components of the voxels outside one class of a label. Rows are packed into 64-bit
// words, and a union-find joins runs: consecutive voxels within one word.

#pragma once

#include <bit>

#include "voxaug/kernels/class_rows.h"
#include "voxaug/kernels/pass.h"
#include "voxaug/kernels/union_find.h"

namespace voxaug::detail {

/// Fills holes in a class, in place: the enclosed or small components of all other voxels are set
/// to the class. Voxels in adjacent channels count as neighbours too.
struct AbsorbJob : ClassRows {
  VOXAUG_OPERATION(AbsorbJob);
  static constexpr int kRunsInWord = kWordBits / 2;
  /// Beyond this many words, an int could not count their voxels.
  static constexpr std::int64_t kMostWords = (std::int64_t{1} << 25U) - 1;

  /// On how many axes a neighbour may differ.
  int connectivity = 1;
  /// If positive, components of at most this many voxels are absorbed. Otherwise a component is
  /// absorbed unless it touches either end of one of the last `rank` axes.
  int largest = 0;
  int rank = 3;
};

/// A job, and what its passes share.
struct Absorbing {
  using Word = std::uint64_t;

  AbsorbJob job;
  /// The voxels outside the class.
  Word* mask;
  /// The union-find, with an entry for each run. A root's weight is its component's size or, if
  /// `job.largest` is 0, nonzero when the component touches the edge.
  int* parents;
  int* weights;

  VOXAUG_HD std::int64_t count() const { return job.words(); }

 protected:
  /// The index of the run that holds `bit`. The first runs of all words come first, then the second
  /// runs and so on, which keeps the entries in use close together.
  VOXAUG_HD int run_at(std::int64_t word, Word bits, int bit) const {
    const Word starts = bits & ~(bits << 1U) & (~Word{0} >> (AbsorbJob::kWordBits - 1 - bit));
    return static_cast<int>(((count_bits(starts) - 1) * count()) + word);
  }

  /// Calls `visit(the bits of a run, its first bit)`.
  template <class Visitor>
  VOXAUG_HD static void for_each_run(Word bits, const Visitor& visit) {
    while (bits != 0) {
      const Word lowest = bits & (~bits + 1);
      const Word run = bits & ~(bits + lowest);
      visit(run, count_bits(lowest - 1));
      bits ^= run;
    }
  }

  VOXAUG_HD static int count_bits(Word bits) {
#ifdef __CUDA_ARCH__
    return __popcll(bits);
#else
    return std::popcount(bits);
#endif
  }

  /// The channel, x, y and the word within its row.
  VOXAUG_HD std::array<int, 4> position_of(std::int64_t word) const {
    const int row = static_cast<int>(word) / job.row_words();
    return {row / job.shape[1] / job.shape[0], row / job.shape[1] % job.shape[0],
            row % job.shape[1], static_cast<int>(word) % job.row_words()};
  }
};

struct FindRuns : Absorbing {
  VOXAUG_HD void operator()(std::int64_t word) const {
    const int used = job.bits_in(position_of(word)[3]);
    const Word bits = mask[word] = ~job.pack(word) & (~Word{0} >> (AbsorbJob::kWordBits - used));
    for_each_run(bits, [&](Word, int first) {
      const int run = run_at(word, bits, first);
      parents[run] = run;
      weights[run] = 0;
    });
  }
};

struct LinkRuns : Absorbing {
  VOXAUG_HD void operator()(std::int64_t word) const {
    if (mask[word] == 0) return;
    const auto [channel, x, y, k] = position_of(word);
    if (k > 0) link(word, word - 1, -1, 0);
    // Visits the 13 earlier rows in the 3 x 3 x 3 neighbourhood over channel, x and y.
    for (int around = 0; around < 13; ++around) {
      const int dc = (around / 9) - 1;
      const int dx = (around / 3 % 3) - 1;
      const int dy = (around % 3) - 1;
      const int spare = job.connectivity - (dc * dc) - (dx * dx) - (dy * dy);
      if (spare < 0 || channel + dc < 0 || x + dx < 0 || x + dx >= job.shape[0] || y + dy < 0 ||
          y + dy >= job.shape[1])
        continue;
      const std::int64_t across =
          word +
          (((((std::int64_t{dc} * job.shape[0]) + dx) * job.shape[1]) + dy) * job.row_words());
      link(word, across, 0, spare > 0 ? 1 : 0);
      if (spare > 0 && k > 0) link(word, across - 1, -1, 0);
      if (spare > 0 && k + 1 < job.row_words()) link(word, across + 1, 1, 0);
    }
  }

 private:
  /// Joins the touching runs of two words. `other` lies `side` words further along its row. If
  /// `side` is 0, voxels touch when they are at most `reach` apart along the row.
  VOXAUG_HD void link(std::int64_t word, std::int64_t other, int side, unsigned reach) const {
    constexpr unsigned kLast = AbsorbJob::kWordBits - 1;
    const Word own = mask[word];
    const Word theirs = mask[other];
    for_each_run(own, [&](Word run, int first) {
      const Word near = side < 0   ? run << kLast
                        : side > 0 ? run >> kLast
                                   : run | (run << reach) | (run >> reach);
      for_each_run(near & theirs, [&](Word, int touched) {
        UnionFind{parents}.unite(run_at(word, own, first), run_at(other, theirs, touched));
      });
    });
  }
};

struct WeighComponents : Absorbing {
  VOXAUG_HD void operator()(std::int64_t word) const {
    const auto [channel, x, y, k] = position_of(word);
    const bool is_outer_row = (job.rank > 2 && (x == 0 || x + 1 == job.shape[0])) ||
                              (job.rank > 1 && (y == 0 || y + 1 == job.shape[1]));
    const Word ends =
        (k == 0 ? 1U : 0U) | (k + 1 == job.row_words() ? Word{1} << (job.bits_in(k) - 1U) : 0);
    for_each_run(mask[word], [&](Word run, int first) {
      if (job.largest == 0 && !is_outer_row && (run & ends) == 0) return;
      const SharedInt weight{weights[UnionFind{parents}.root_of(run_at(word, mask[word], first))]};
      // Most runs belong to one large component, which is soon known to be too large to absorb.
      if (weight.load_cached() <= job.largest) weight.add(count_bits(run));
    });
  }
};

struct AbsorbComponents : Absorbing {
  VOXAUG_HD void operator()(std::int64_t word) const {
    Word absorbed = 0;
    for_each_run(mask[word], [&](Word run, int first) {
      const int root = UnionFind{parents}.root_of(run_at(word, mask[word], first));
      if (weights[root] <= job.largest) absorbed |= run;
    });
    if (absorbed == 0) return;
    job.for_each_voxel(word, [&](auto& voxel, Word bit, auto own) {
      if ((absorbed & bit) != 0) voxel = own;
    });
  }
};

template <class Backend>
void absorb(Backend& backend, std::span<const AbsorbJob> jobs) {
  in_groups(
      jobs, [](const AbsorbJob& job) { return job.words() * AbsorbJob::kWordBits; },
      [&](auto group) {
        std::vector<Absorbing> all;
        const auto scratch = share_scratch<Absorbing::Word>(
            backend, group,
            [](const AbsorbJob& job) { return job.words() * (1 + AbsorbJob::kRunsInWord); },
            [&](const AbsorbJob& job, Absorbing::Word* own) {
              int* parents = reinterpret_cast<int*>(own + job.words());
              all.push_back({job, own, parents, parents + (job.words() * AbsorbJob::kRunsInWord)});
            });
        run_pass_of<FindRuns>(backend, "connected components", all);
        run_pass_of<LinkRuns>(backend, "connected components", all);
        run_pass_of<WeighComponents>(backend, "connected components", all);
        run_pass_of<AbsorbComponents>(backend, "connected components", all);
      });
}

}  // namespace voxaug::detail
