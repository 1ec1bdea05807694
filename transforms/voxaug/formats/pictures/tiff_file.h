#pragma once

#include <tiffio.h>

#include <memory>
#include <string>

#include "voxaug/formats/file.h"

namespace voxaug::detail {

/// libtiff's handle, which reports to this object and not to stderr. For one thread at a time.
class TiffFile {
 public:
  /// Reads `file`, which must outlive this, and starts on its first page.
  explicit TiffFile(const File& file) : TiffFile(&file, file.status().size) { open("rc"); }
  /// Writes into memory.
  explicit TiffFile(const char* mode) : TiffFile(nullptr, 0) { open(mode); }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile();

  TIFF* handle() const { return handle_.get(); }
  std::size_t size() const { return size_; }
  const std::string& written() const { return written_; }

  /// Throws if a call has failed, or if libtiff has made up for something that the file lacks.
  void check(bool has_succeeded) const;

  template <class T>
  T field(std::uint32_t tag, T usual) const {
    TIFFGetField(handle(), tag, &usual);
    return usual;
  }

  /// While this is set, most warnings mean that pixels were made up.
  bool is_decoding = false;

 private:
  TiffFile(const File* file, std::uint64_t size) : file_(file), size_(size) {}
  void open(const char* mode);
  tmsize_t read(void* out, tmsize_t count);
  void note(bool is_error, const char* format, va_list arguments);

  const File* file_;
  std::string written_;
  std::uint64_t size_;
  std::uint64_t position_ = 0;
  std::string cause_;
  bool is_damaged_ = false;
  /// Last, since closing it still writes.
  std::unique_ptr<TIFF, decltype(&TIFFClose)> handle_{nullptr, TIFFClose};
};

}  // namespace voxaug::detail
