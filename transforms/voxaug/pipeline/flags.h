// Lets a kernel report a bad value without making the host wait for the GPU. The kernel writes the
// value to a flag in host memory, and the host checks all flags at the end of each call.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include <mutex>
#include <set>
#include "voxaug/core/device.h"

namespace voxaug::detail {

/// The topics that a step has warned about, so that it gives each warning once. It is thread-safe.
class Warned {
 public:
  /// Adds `topic`, and returns whether it is new.
  bool add(const std::string& topic) {
    const std::scoped_lock lock(mutex_);
    return topics_.insert(topic).second;
  }

  bool contains(const std::string& topic) const {
    const std::scoped_lock lock(mutex_);
    return topics_.contains(topic);
  }

 private:
  mutable std::mutex mutex_;
  std::set<std::string> topics_;
};

/// A warning that lacks only its value: "`place`: the value 7 `fault`".
struct FlagMessage {
  std::string place;
  std::string fault;

  std::string topic() const { return place + fault; }
};

/// The flag for `message`, as kernels on `device` address it. Zero means that it is not raised.
///
/// A flag is never freed or given to another message, so a kernel may write to it at any later
/// time, as in the replay of a CUDA graph. The messages must therefore be few: no file names.
double* flag_for(Device device, const FlagMessage& message, std::shared_ptr<Warned> warned);

/// Clears the flags that any thread's kernels have raised. Adds a warning for each flag, unless its
/// step has given that warning before.
void report_flags(std::vector<std::string>& warnings);

}  // namespace voxaug::detail
