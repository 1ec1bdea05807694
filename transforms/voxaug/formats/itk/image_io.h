// ITK's ImageIOBase, and the lock that calls into ITK need, behind a header that is quick to
// compile.

#pragma once

#include <clocale>
#include <filesystem>
#include <functional>
#include <mutex>

#include "voxaug/formats/stored_image.h"

namespace itk {
class ImageIOBase;
}  // namespace itk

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

/// A file's header as ITK reads it.
struct ImageInformation {
  Dims shape;
  std::int64_t components = 1;
  DType dtype = DType::kUInt8;
  /// All but the voxels. Its header has the entries of the dictionary that are text.
  StoredImage image;
  /// Reads the voxels, with the components and then x fastest.
  std::function<Bytes()> read;
};

/// Needs the lock.
ImageInformation inspect(::itk::ImageIOBase* reader, const std::filesystem::path& path);

ImageInformation inspect_metaimage(const std::filesystem::path& path);

}  // namespace voxaug::detail::itk_io
