#include "voxaug/formats/itk/library_lock.h"

#include <pthread.h>

namespace voxaug::detail::itk_io {
namespace {

constinit std::mutex library_mutex;

// Both are made as the library loads, since a fork could interrupt a first use.
locale_t c_locale = nullptr;

[[gnu::constructor]] void prepare_lock() {
  c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  const auto unlock = [] { library_mutex.unlock(); };
  pthread_atfork([] { library_mutex.lock(); }, unlock, unlock);
}

}  // namespace

LibraryLock::LibraryLock() : lock_(library_mutex), previous_(uselocale(c_locale)) {}

}  // namespace voxaug::detail::itk_io
