#pragma once

#include <mutex>
#include <set>
#include <string>

namespace voxaug::detail {

/// The topics that a step has warned of, so that it does so once. For any number of threads.
class Warned {
 public:
  /// Says whether the topic is new.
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

}  // namespace voxaug::detail
