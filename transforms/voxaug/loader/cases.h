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

/// What the cached steps make of one case.
struct Case {
  /// Those of three or more axes are volumes, which go to the loader's device.
  std::vector<Plan> arrays;
  /// All else, which only `Cases` understands, and the memory that it takes.
  std::shared_ptr<const void> rest;
  std::int64_t rest_bytes = 0;
  /// False if the steps have changed since its name was given.
  bool fits_name = true;
  /// The arrays of the data itself, which stay in memory whatever becomes of this. Not to be read.
  std::vector<std::span<const std::byte>> given_memory;
};

/// The data and the cached steps, as C++ or Python holds them. Several threads call it at once.
class Cases {
 public:
  /// Starts the name of a case that no folder can hold.
  static constexpr char kPrivate = '#';

  /// The `rest` of a case, as an entry holds it.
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
  /// The same for cases that give the same result, whatever becomes of their files.
  virtual std::string name(std::int64_t index) = 0;
  /// Runs the cached steps, and tells `ReadObserver` of their files. Empty if the case is skipped.
  virtual std::optional<Case> prepare(std::int64_t index) = 0;

  virtual Description describe(const Case& prepared) = 0;
  /// The inverse, for a case with that many arrays.
  virtual std::shared_ptr<const void> restore(const Description& description,
                                              std::size_t arrays) = 0;

  /// Lends the streams and allocators. Batches can read what `work` has queued.
  virtual void use_context(const std::function<void(Context&)>& work) = 0;
  /// Calls `work` with this thread set up for the job.
  virtual void on_thread(Job job, const std::function<void()>& work) = 0;
  virtual void warn(const std::string& message) = 0;
};

}  // namespace voxaug::detail
