#include "voxaug/loader/store/entry_file.h"

#include <utility>

namespace voxaug::detail {

EntryFile::EntryFile(std::filesystem::path path) : path_(std::move(path)) {
  constexpr int kMostOpen = 32;
  static std::atomic<int> open_count = 0;
  File file = File::to_read(path_);
  size_ = file.status().size;
  if (open_count >= kMostOpen) return;
  ++open_count;
  file_ = {new File(std::move(file)), [](const File* kept) {
             delete kept;
             --open_count;
           }};
}

// If the file is replaced between two reads, it fails the checksums in the original header.
void EntryFile::read(std::size_t offset, std::span<std::byte> target) const {
  require(offset <= size_ && target.size() <= size_ - offset, "it is cut short");
  file_ != nullptr ? file_->read(start_ + offset, target) : reopen().read(offset, target);
}

File EntryFile::reopen() const try { return File::to_read(path_); } catch (const Error& error) {
  if (error.kind() == ErrorKind::kMissingFile) throw;
  throw Unopened(error.kind(), error.within(path_).what());
}

}  // namespace voxaug::detail
