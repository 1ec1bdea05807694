#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace voxaug::detail {

/// The parameters that a random transform drew last, which Python exposes as the attributes that
/// MONAI's transforms have. Noting a draw allocates nothing. It is safe to share between threads.
class LastDraws {
 public:
  /// The name under which a parameter is noted if it was drawn but the transform was not applied.
  static constexpr std::string_view kUnused = "unused";

  bool fired() const { return fired_.load(std::memory_order_relaxed); }
  void set_fired(bool fired) { fired_.store(fired, std::memory_order_relaxed); }

  /// Starts a new call: the next `note` discards the earlier ones.
  void begin() { is_old_.store(true, std::memory_order_relaxed); }

  /// `value` is a number, or an optional or a range of such values.
  template <class T>
  void note(std::string_view parameter, const T& value) {
    const std::scoped_lock lock(mutex_);
    if (is_old_.load(std::memory_order_relaxed)) {
      numbers_.clear();
      notes_.clear();
    }
    is_old_.store(false, std::memory_order_relaxed);
    append(value);
    notes_.emplace_back(parameter, numbers_.size());
  }

  /// All the numbers of each parameter, in the order in which they were noted.
  std::map<std::string, std::vector<double>> parameters() const {
    const std::scoped_lock lock(mutex_);
    std::map<std::string, std::vector<double>> all;
    for (std::size_t next = 0; const auto& [parameter, end] : notes_) {
      for (; next < end; ++next) all[parameter].push_back(numbers_[next]);
    }
    return all;
  }

 private:
  template <class T>
  void append(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      numbers_.push_back(static_cast<double>(value));
    } else if constexpr (std::ranges::range<const T>) {
      for (const auto& element : value) append(element);
    } else if constexpr (requires { value.has_value(); }) {
      if (value.has_value()) append(*value);
    }
  }

  mutable std::mutex mutex_;
  std::vector<double> numbers_;
  /// The parameter of each note, and where its numbers end.
  std::vector<std::pair<std::string, std::size_t>> notes_;
  std::atomic<bool> fired_ = true;
  std::atomic<bool> is_old_ = false;
};

}  // namespace voxaug::detail
