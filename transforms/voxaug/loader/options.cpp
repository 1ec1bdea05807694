#include "voxaug/loader/options.h"

#include <cmath>

#include "voxaug/formats/file.h"

namespace voxaug::detail {
namespace {

void require_at_least(std::string_view name, std::int64_t value, std::int64_t least) {
  require(value >= least, name, " must be at least ", least, ", got ", value);
}

void check_order(const LoaderOptions& options, std::int64_t count) {
  constexpr std::int64_t kMostVisits = 100'000'000;
  require(count > 0, "data has no cases");
  require_at_least("batch_size", options.batch_size, 1);
  require_at_least("world_size", options.world_size, 1);
  require_at_least("local_world_size", options.local_world_size.value_or(1), 1);
  require(options.rank >= 0 && options.rank < options.world_size, "rank must be from 0 to ",
          options.world_size - 1, ", got ", options.rank);
  if (const std::optional<std::int64_t> batches = options.batches_per_epoch) {
    require_at_least("batches_per_epoch", *batches, 1);
    require(*batches <= kMostVisits / options.batch_size, "an epoch can have at most ", kMostVisits,
            " cases, got ", *batches, " batches of ", options.batch_size);
  }
  if (options.weights.empty()) return;
  require(options.shuffle, "weights draw the cases at random, and so need shuffle");
  require(std::ssize(options.weights) == count, "there are ", options.weights.size(),
          " weights for ", count, " cases");
  for (const double weight : options.weights) {
    require(weight >= 0 && std::isfinite(weight), "weights must be finite and not negative, got ",
            weight);
  }
}

void check_cache(const LoaderOptions& options) {
  for (const auto& [name, budget] : {std::pair("gpu_budget", options.gpu_budget.value_or(0)),
                                     std::pair("host_budget", options.host_budget.value_or(0))})
    require(budget >= 0, name, " must be a number of bytes, got ", budget);
  require(!options.device.is_host() || options.gpu_budget.value_or(0) == 0,
          "gpu_budget needs a GPU as the device");
  require(options.cache_dtype.value_or(DType::kFloat16) == DType::kFloat16,
          "cache_dtype can only be float16, got ", options.cache_dtype.value_or(DType::kFloat16));
  require(options.cache_key.empty() || !options.cache_dir.empty(), "cache_key needs a cache_dir");
  if (options.data_root.empty()) return;
  require(!options.cache_dir.empty(), "data_root needs a cache_dir");
  if (!is_folder(options.data_root))
    fail(ErrorKind::kMissingFile, "data_root is ", options.data_root.string(),
         ", which is no folder");
}

}  // namespace

void check_options(const LoaderOptions& options, std::int64_t count) {
  within("Loader", [&] {
    check_order(options, count);
    check_cache(options);
    require_at_least("num_workers", options.num_workers.value_or(0), 0);
    require_at_least("prefetch", options.prefetch, 0);
  });
}

}  // namespace voxaug::detail
