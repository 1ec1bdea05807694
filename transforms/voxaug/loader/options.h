#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "voxaug/backend/context.h"

namespace voxaug {

/// The options of a `Loader`. They mean the same as the arguments of Python's `voxaug.Loader`.
struct LoaderOptions {
  /// The number of cases in a batch. Each case may give several patches.
  std::int64_t batch_size = 1;
  /// Where volumes are cached, augmented and delivered.
  Device device;
  std::uint64_t seed = 0;
  bool shuffle = true;
  /// Drops a last incomplete batch, and the cases that do not divide evenly among the ranks.
  bool drop_last = false;
  /// The relative probability of each case. If given, cases are drawn with replacement.
  std::vector<double> weights;
  /// If set, an epoch has this many full batches on each rank, and cases are drawn with
  /// replacement.
  std::optional<std::int64_t> batches_per_epoch;

  /// The bytes of GPU memory that the cache may use. By default a quarter of the free memory.
  std::optional<double> gpu_budget;
  /// The bytes of host memory that the cache may use. By default half of the machine's memory,
  /// divided among its ranks.
  std::optional<double> host_budget;
  /// A folder in which every prepared case is stored, for later runs and other processes.
  std::filesystem::path cache_dir;
  /// A version string for cached steps that a pipeline file cannot describe, such as your own
  /// functions. `cache_dir` needs it for those steps; change it whenever their code changes.
  std::string cache_key;
  /// `kFloat16` caches floating-point volumes in half precision, unless all their values are
  /// integers.
  std::optional<DType> cache_dtype;
  /// The dataset's folder. If it is given, cache entries stay valid when the dataset is moved.
  std::filesystem::path data_root;
  /// Where the cases that exceed the memory budgets go if there is no `cache_dir`. By default
  /// `TMPDIR`.
  std::filesystem::path temporary_dir;

  /// When to prepare the cases that are not yet in `cache_dir`.
  enum class Fill : std::uint8_t {
    kBefore,
    kDuring,    ///< While the first epoch runs.
    kVerified,  ///< As `kBefore`, and existing entries are checked against their sources too.
  };
  Fill fill = Fill::kBefore;
  /// Whether a case that cannot be prepared is skipped with a warning, instead of causing an error.
  bool skip_errors = false;

  /// In distributed training, the index of this process among the `world_size` processes.
  int rank = 0;
  int world_size = 1;
  /// How many ranks share this machine's memory. By default `world_size`, up to 8.
  std::optional<int> local_world_size;
  /// Each rank keeps the same cases in every epoch, and caches only those.
  bool fixed_shards = false;

  /// Threads that prepare cases. By default `num_threads()`, up to 8.
  std::optional<int> num_workers;
  /// How many batches a background thread prepares in advance.
  int prefetch = 2;
  /// Supplies the CUDA stream and allocator for all the loader's work. Several threads call it.
  Context::Lender lender;
  /// Whether volumes that would be read by region, as from `open_volume`, are cached in memory as
  /// far as the budgets allow.
  bool cache_volumes = false;
};

/// The bytes that a cache holds in each place, before any compression. `disk` counts only the cases
/// that are in neither GPU nor host memory.
struct CachedBytes {
  std::int64_t gpu = 0;
  std::int64_t host = 0;
  std::int64_t disk = 0;
};

namespace detail {

/// Throws unless the options make sense for `count` cases.
void check_options(const LoaderOptions& options, std::int64_t count);

}  // namespace detail
}  // namespace voxaug
