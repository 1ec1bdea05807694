// Binary morphology on rows that are packed into words, so that one operation does 64 voxels.

#pragma once

#include <span>

#include "voxaug/kernels/class_rows.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// Part of a structuring element: `length` offsets along z, of which the first is (x, y, z).
struct ElementRun {
  int x;
  int y;
  int z;
  int length;
};

/// Dilates or erodes one class of a label, once or twice, in place. The class overwrites others
/// where it grows, and leaves zero where it shrinks. Nothing grows or shrinks from the edge.
struct MorphologyJob : ClassRows {
  VOXAUG_OPERATION(MorphologyJob);

  /// The structuring element. No run may reach further than half a word (32 voxels) along z.
  const ElementRun* runs = nullptr;
  int run_count = 0;
  bool erodes_first = false;
  /// Whether the opposite operation follows, as in an opening or a closing.
  bool has_second_pass = false;
};

struct PackClass {
  MorphologyJob job;
  std::uint64_t* mask;

  VOXAUG_HD void operator()(std::int64_t word) const { mask[word] = job.pack(word); }
};

/// An erosion is the dilation of the background.
struct DilateMask {
  MorphologyJob job;
  const std::uint64_t* source;
  std::uint64_t* target;
  bool erodes;

  VOXAUG_HD void operator()(std::int64_t word) const {
    constexpr int kBits = MorphologyJob::kWordBits;
    const std::uint64_t inversion = erodes ? ~std::uint64_t{0} : 0;
    const int words = job.row_words();
    const auto k = static_cast<int>(word % words);
    const auto y = static_cast<int>(word / words % job.shape[1]);
    const auto x = static_cast<int>(word / words / job.shape[1] % job.shape[0]);
    std::uint64_t reached = 0;
    for (const ElementRun& run : std::span(job.runs, job.run_count)) {
      if (x + run.x < 0 || x + run.x >= job.shape[0] || y + run.y < 0 || y + run.y >= job.shape[1])
        continue;
      const std::uint64_t* row =
          source + (word - k) + (((std::int64_t{run.x} * job.shape[1]) + run.y) * words);
      const auto load = [&](int i) -> unsigned __int128 {
        if (i < 0 || i >= words) return 0;
        return (row[i] ^ inversion) & (~std::uint64_t{0} >> (kBits - job.bits_in(i)));
      };
      // The voxels from half a word before this one to half a word after it.
      auto bits = (load(k - 1) >> (kBits / 2)) | (load(k) << (kBits / 2)) |
                  (load(k + 1) << (kBits + (kBits / 2)));
      for (int covered = 1; covered < run.length && bits != 0; covered *= 2)
        bits |= bits >> (2 * covered <= run.length ? covered : run.length - covered);
      reached |= static_cast<std::uint64_t>(bits >> ((kBits / 2) + run.z));
    }
    target[word] = reached ^ inversion;
  }
};

struct UnpackClass {
  MorphologyJob job;
  const std::uint64_t* mask;

  VOXAUG_HD void operator()(std::int64_t word) const {
    const std::uint64_t bits = mask[word];
    job.for_each_voxel(word, [&](auto& voxel, std::uint64_t bit, auto own) {
      if (((bits & bit) != 0) != (voxel == own)) voxel = voxel == own ? 0 : own;
    });
  }
};

/// Calls `run(pass)` for each pass of a job. `run` must call `pass(word)` for every word. `scratch`
/// must hold `2 * job.words()` words.
template <class Run>
void run_passes(const MorphologyJob& job, std::uint64_t* scratch, const Run& run) {
  std::uint64_t* other = scratch + job.words();
  run(PackClass{job, scratch});
  run(DilateMask{job, scratch, other, job.erodes_first});
  if (job.has_second_pass) run(DilateMask{job, other, scratch, !job.erodes_first});
  run(UnpackClass{job, job.has_second_pass ? scratch : other});
}

}  // namespace voxaug::detail
