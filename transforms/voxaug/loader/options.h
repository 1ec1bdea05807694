#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "voxaug/backend/context.h"

namespace voxaug {

/// These mean what the arguments of Python's `voxaug.Loader` mean.
struct LoaderOptions {
  /// Counts cases, each of which may give several patches.
  std::int64_t batch_size = 1;
  /// Where volumes are cached, augmented and delivered.
  Device device;
  std::uint64_t seed = 0;
  bool shuffle = true;
  /// Drops the cases that would need padding among the ranks, and a last short batch.
  bool drop_last = false;
  /// The relative chance of each case. Cases are then drawn with replacement.
  std::vector<double> weights;
  /// An epoch has this many full batches on each rank, drawn with replacement.
  std::optional<std::int64_t> batches_per_epoch;

  /// In bytes. By default a quarter of the GPU's free memory, and half the host's among its ranks.
  std::optional<double> gpu_budget;
  std::optional<double> host_budget;
  /// Keeps every case for later runs and other processes.
  std::filesystem::path cache_dir;
  /// Stands for the code of cached steps that a pipeline file cannot hold.
  std::string cache_key;
  /// `kFloat16` rounds the cached volumes that are not whole numbers.
  std::optional<DType> cache_dtype;
  /// The dataset's folder. Entries then stay valid when it moves.
  std::filesystem::path data_root;
  /// Holds the cases past the budgets if there is no `cache_dir`. By default `TMPDIR`.
  std::filesystem::path temporary_dir;

  /// When the cases that `cache_dir` lacks are prepared.
  enum class Fill : std::uint8_t {
    kBefore,
    kDuring,    ///< While the first epoch runs.
    kVerified,  ///< Before it, and the sources of the others are checked then too.
  };
  Fill fill = Fill::kBefore;
  /// Whether a case that cannot be prepared draws a warning, instead of an error.
  bool skip_errors = false;

  int rank = 0;
  int world_size = 1;
  /// How many ranks share this machine's memory. By default `world_size`, up to 8.
  std::optional<int> local_world_size;
  /// Each rank keeps the same cases in every epoch, and caches only those.
  bool fixed_shards = false;

  /// Threads that prepare cases. By default `num_threads()`, up to 8.
  std::optional<int> num_workers;
  /// How many batches are made ahead, on a thread of their own.
  int prefetch = 2;
  /// Gives the stream and allocator of all the loader's work. Several threads call it.
  Context::Lender lender;
  /// Whether volumes that are read by region are taken into memory, as far as the budgets allow.
  bool cache_volumes = false;
};

/// How much of a cache lies where, before any compression. `disk` counts what is in no memory.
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
