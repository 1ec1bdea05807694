#include "voxaug/core/tensor.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <mutex>

#include "voxaug/core/error.h"

namespace voxaug::detail {
namespace {

#ifdef VOXAUG_SANITIZED
/// A sanitizer watches only what comes from malloc.
constexpr std::size_t kSmallestRecycled = std::size_t{256} << 20U;
#else
constexpr std::size_t kSmallestRecycled = std::size_t{128} << 10U;
#endif
constexpr std::size_t kMostIdleBytes = std::size_t{512} << 20U;
constexpr std::size_t kHugePage = std::size_t{2} << 20U;

struct Block {
  void* data = nullptr;
  std::size_t bytes = 0;
};

class IdleBlocks {
 public:
  /// Never destroyed, because arrays may be freed during or after static destruction.
  static IdleBlocks& instance() {
    static auto* const blocks = [] {
      const auto unlock = [] { instance().mutex_.unlock(); };
      pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
      return new IdleBlocks;
    }();
    return *blocks;
  }

  /// The most recently used block that wastes at most an eighth, if there is one.
  Block take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(blocks_, [bytes](const Block& block) {
      return block.bytes >= bytes && block.bytes - bytes <= bytes / 8;
    });
    if (found == blocks_.end()) return {};
    const Block block = *found;
    blocks_.erase(found);
    idle_bytes_ -= block.bytes;
    return block;
  }

  void give_back(Block block) {
    if (block.bytes > kMostIdleBytes) {
      munmap(block.data, block.bytes);
      return;
    }
    const std::scoped_lock lock(mutex_);
    blocks_.push_front(block);
    idle_bytes_ += block.bytes;
    while (idle_bytes_ > kMostIdleBytes) {
      munmap(blocks_.back().data, blocks_.back().bytes);
      idle_bytes_ -= blocks_.back().bytes;
      blocks_.pop_back();
    }
  }

 private:
  std::mutex mutex_;
  std::deque<Block> blocks_;
  std::size_t idle_bytes_ = 0;
};

[[noreturn]] void out_of_memory(std::size_t bytes) {
  fail(ErrorKind::kMemory, "cannot allocate ", bytes, " bytes of host memory");
}

Block map_pages(std::size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) out_of_memory(bytes);
#ifdef MADV_HUGEPAGE
  if (bytes >= kHugePage) madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return {.data = data, .bytes = bytes};
}

}  // namespace

std::shared_ptr<void> allocate_host(std::size_t bytes) {
  if (bytes < kSmallestRecycled) {
    void* data = nullptr;
    if (posix_memalign(&data, kCacheLine, std::max<std::size_t>(bytes, 1)) != 0)
      out_of_memory(bytes);
    return {data, std::free};
  }
  Block block = IdleBlocks::instance().take(bytes);
  if (block.data == nullptr) block = map_pages(bytes);
  return {block.data, [block](void*) { IdleBlocks::instance().give_back(block); }};
}

}  // namespace voxaug::detail
