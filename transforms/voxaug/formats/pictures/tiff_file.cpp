#include "voxaug/formats/pictures/tiff_file.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

namespace voxaug::detail {
namespace {

thread_local std::set<const void*> open_here;

}  // namespace

TiffFile::~TiffFile() { open_here.erase(this); }

void TiffFile::open(const char* mode) {
  static constexpr auto kSelf = [](void* self) -> TiffFile& {
    return *static_cast<TiffFile*>(self);
  };
  const auto read = [](void* self, void* out, tmsize_t count) {
    return kSelf(self).read(out, count);
  };
  const auto write = [](void* self, void* bytes, tmsize_t count) {
    TiffFile& file = kSelf(self);
    file.size_ = std::max<std::uint64_t>(file.size_, file.position_ + count);
    file.written_.resize(file.size_);
    std::memcpy(&file.written_[file.position_], bytes, count);
    file.position_ += count;
    return count;
  };
  const auto seek = [](void* self, toff_t offset, int from) {
    TiffFile& file = kSelf(self);
    return file.position_ = offset + (from == SEEK_END   ? file.size_
                                      : from == SEEK_CUR ? file.position_
                                                         : 0);
  };
  const auto close = [](void* /*self*/) { return 0; };
  const auto size = [](void* self) -> toff_t { return kSelf(self).size_; };

#if TIFFLIB_VERSION >= 20221213
  static constexpr auto kHandler = [](auto is_error) {
    return +[](TIFF*, void* self, const char*, const char* format, va_list arguments) {
      kSelf(self).note(decltype(is_error)::value, format, arguments);
      return 1;
    };
  };
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), kHandler(std::true_type()), this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), kHandler(std::false_type()), this);
  handle_.reset(TIFFClientOpenExt("", mode, this, read, write, seek, close, size, nullptr, nullptr,
                                  options.get()));
#else
  // Before libtiff 4.5 the handlers are the whole program's, and see the files of others too.
  static constexpr auto kHandler = [](auto is_error) {
    return +[](void* self, const char*, const char* format, va_list arguments) {
      if (open_here.contains(self)) kSelf(self).note(decltype(is_error)::value, format, arguments);
    };
  };
  open_here.insert(this);
  TIFFSetErrorHandlerExt(kHandler(std::true_type()));
  TIFFSetWarningHandlerExt(kHandler(std::false_type()));
  handle_.reset(TIFFClientOpen("", mode, this, read, write, seek, close, size, nullptr, nullptr));
#endif
  if (handle_ == nullptr) fail(ErrorKind::kFile, "cut short, damaged or not a TIFF file: ", cause_);
  check(true);
}

tmsize_t TiffFile::read(void* out, tmsize_t count) {
  // libtiff would take a link to the next page that is cut off for the end of the stack.
  if (position_ > size_ || std::cmp_greater(count, size_ - position_)) {
    is_damaged_ = true;
    cause_ = "it refers to bytes beyond its end";
    return 0;
  }
  try {
    const std::span target(static_cast<std::byte*>(out), count);
    if (file_ != nullptr) file_->read(position_, target);
    if (file_ == nullptr) std::memcpy(out, &written_[position_], count);
  } catch (const Error& error) {
    is_damaged_ = true;
    cause_ = error.what();
    return 0;
  }
  position_ += count;
  return count;
}

void TiffFile::note(bool is_error, const char* format, va_list arguments) {
  std::array<char, 256> text{};
  if (is_damaged_ || std::vsnprintf(text.data(), text.size(), format, arguments) < 0) return;
  const auto mentions = [&](const char* words) {
    return std::strstr(text.data(), words) != nullptr;
  };
  is_damaged_ = is_decoding ? !mentions("Old-style LZW") && !mentions("exceeds expected dimensions")
                            : mentions("StripByteCounts");
  if (is_error || is_damaged_ || cause_.empty()) cause_ = text.data();
}

void TiffFile::check(bool has_succeeded) const {
  if (!has_succeeded || is_damaged_) fail(ErrorKind::kFile, "cut short or damaged: ", cause_);
}

}  // namespace voxaug::detail
