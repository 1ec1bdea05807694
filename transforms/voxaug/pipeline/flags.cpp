#include "voxaug/pipeline/flags.h"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <map>
#include <utility>

#include "voxaug/backend/cuda_driver.h"
#include "voxaug/core/error.h"
#include "voxaug/core/warnings.h"

namespace voxaug::detail {
namespace {

/// The process's flags: words of host memory in which kernels store a value that failed a check.
/// Thread-safe.
class Flags {
 public:
  /// Never destroyed, since kernels may still be running at exit. A forked child starts afresh.
  static Flags& instance() {
    static Flags* flags = [] {
      pthread_atfork(nullptr, nullptr, [] { flags = new Flags; });
      std::atexit(print_at_exit);
      return new Flags;
    }();
    return *flags;
  }

  double* get(Device device, const FlagMessage& message, std::shared_ptr<Warned> warned) {
    const std::scoped_lock lock(mutex_);
    std::string topic = message.topic();
    auto found = flags_.find(topic);
    if (found == flags_.end()) {
      const std::size_t index = flags_.size() % kPageFlags;
      if (index == 0) last_page_ = new_page();
      const Flag added{.page = last_page_, .index = index, .message = message};
      found = flags_.emplace(std::move(topic), added).first;
    }
    Flag& flag = found->second;
    flag.warned = std::move(warned);
    void* page = device.is_host() ? flag.page : map_into_gpu(device.index, flag.page, kPageBytes);
    return static_cast<double*>(page) + flag.index;
  }

  void report(std::vector<std::string>& warnings) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [topic, flag] : flags_) {
      const std::atomic_ref word(flag.page[flag.index]);
      if (word.load(std::memory_order_relaxed) == 0) continue;
      const double value = word.exchange(0);
      if (!flag.warned->add(topic)) continue;
      warnings.push_back(concat(flag.message.place, ": the value ",
                                std::setprecision(digits_for(value)), value, ' ',
                                flag.message.fault));
    }
  }

 private:
  /// Prints the warnings that the last call's kernels raised after that call had returned.
  static void print_at_exit() {
    std::vector<std::string> warnings;
    instance().report(warnings);
    for (const std::string& warning : warnings) detail::emit_warning(warning);
  }

  /// The digits to print: all of a whole number, and otherwise enough to show that the float32 just
  /// below a whole number is not whole.
  static int digits_for(double value) { return value == std::trunc(value) ? 16 : 8; }

  /// A multiple of every usual page size.
  static constexpr std::size_t kPageBytes = std::size_t{64} << 10U;
  static constexpr std::size_t kPageFlags = kPageBytes / sizeof(double);

  struct Flag {
    double* page = nullptr;
    std::size_t index = 0;
    FlagMessage message;
    /// The warnings already given by the step that last asked for this flag.
    std::shared_ptr<Warned> warned;
  };

  /// The memory is ours and not CUDA's, so that it can still be read after a GPU has been reset.
  static double* new_page() {
    void* page =
        mmap(nullptr, kPageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) fail(ErrorKind::kMemory, "cannot allocate ", kPageBytes, " bytes");
    // After a fork, copy-on-write would leave the host and the GPU with different pages.
    madvise(page, kPageBytes, MADV_DONTFORK);
    return static_cast<double*>(page);
  }

  std::mutex mutex_;
  /// By topic.
  std::map<std::string, Flag> flags_;
  double* last_page_ = nullptr;
};

}  // namespace

double* flag_for(Device device, const FlagMessage& message, std::shared_ptr<Warned> warned) {
  return Flags::instance().get(device, message, std::move(warned));
}

void report_flags(std::vector<std::string>& warnings) { Flags::instance().report(warnings); }

}  // namespace voxaug::detail
