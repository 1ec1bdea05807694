#pragma once

#include <clocale>
#include <mutex>

namespace voxaug::detail::itk_io {

/// Held around the parts of ITK that keep global state, or that parse numbers by the locale.
/// Meanwhile the thread has the C locale, and `fork` waits.
class LibraryLock {
 public:
  LibraryLock();
  LibraryLock(const LibraryLock&) = delete;
  LibraryLock& operator=(const LibraryLock&) = delete;
  ~LibraryLock() { uselocale(previous_); }

 private:
  std::scoped_lock<std::mutex> lock_;
  locale_t previous_;
};

}  // namespace voxaug::detail::itk_io
