#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "voxaug/backend/context.h"
#include "voxaug/core/value.h"
#include "voxaug/core/voxel_index.h"
#include "voxaug/plan/plan.h"

namespace voxaug::detail {

/// The result of the cached steps for one case of the dataset.
struct Case {
  /// Arrays with three or more axes count as volumes, and go to the loader's device.
  std::vector<Plan> arrays;
  /// Everything but the arrays, in a form that only `Cases` understands, and its size in bytes.
  std::shared_ptr<const void> rest;
  std::int64_t rest_bytes = 0;
  /// False if the cached steps have changed since `Cases::name` named this case, which is then not
  /// written to `cache_dir`.
  bool fits_name = true;
  /// The address ranges of the user's input arrays, which stay in memory whether or not this case
  /// is cached. They are only compared, and must not be read.
  std::vector<std::span<const std::byte>> given_memory;
};

/// The interface to a dataset and its cached steps, with one implementation for C++ and one for
/// Python. Several threads call it at once.
class Cases {
 public:
  /// The first character in the name of a case that cannot be stored in `cache_dir`.
  static constexpr char kPrivate = '#';

  /// `Case::rest` in the form that a cache entry stores.
  struct Description {
    Value values;
    std::vector<VoxelIndex> indices;
  };

  enum class Job : std::uint8_t { kPreparing, kBatching };

  Cases() = default;
  Cases(const Cases&) = delete;
  Cases& operator=(const Cases&) = delete;
  virtual ~Cases() = default;

  virtual std::int64_t size() const = 0;
  /// The case's name in the cache. Cases that give the same result have the same name, which does
  /// not change when their files do.
  virtual std::string name(std::int64_t index) = 0;
  /// Runs the cached steps, and reports the files that they read to `ReadObserver`. Empty if the
  /// case is skipped.
  virtual std::optional<Case> prepare(std::int64_t index) = 0;

  virtual Description describe(const Case& prepared) = 0;
  /// The inverse of `describe`, for a case that has `arrays` arrays.
  virtual std::shared_ptr<const void> restore(const Description& description,
                                              std::size_t arrays) = 0;

  /// Calls `work` with a Context that has the loader's streams and allocators. Later batches can
  /// read the results of what `work` has queued.
  virtual void use_context(const std::function<void(Context&)>& work) = 0;
  /// Calls `work` with this thread set up for the job.
  virtual void on_thread(Job job, const std::function<void()>& work) = 0;
  virtual void warn(const std::string& message) = 0;
};

}  // namespace voxaug::detail
