#include "voxaug/formats/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <system_error>
#include <utility>

#include "voxaug/core/error.h"

namespace voxaug::detail {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

bool errno_means_missing() { return errno == ENOENT || errno == ENOTDIR; }

[[noreturn]] void fail_with_errno(const char* action) {
  const std::string cause = std::generic_category().message(errno);
  fail(ErrorKind::kFile, "cannot ", action, " the file: ", cause);
}

/// The system would stop reading the name at a null character, and so reach another file.
void check_name(const std::filesystem::path& path) {
  require(path.native().find('\0') == std::string::npos, "the path holds a null character");
}

void write_all(const Descriptor& file, std::span<const std::byte> rest) {
  while (!rest.empty()) {
    const ssize_t count = write(file.get(), rest.data(), rest.size());
    if (count < 0 && errno != EINTR) fail_with_errno("write");
    if (count > 0) rest = rest.subspan(count);
  }
  // Otherwise a power cut could keep the new name and lose the contents. A full disk may also
  // show only now. EINVAL comes from file systems that have nothing to flush.
  if (fsync(file.get()) != 0 && errno != EINVAL) fail_with_errno("write");
}

}  // namespace

Bytes read_file(const std::filesystem::path& path, std::size_t most) {
  check_name(path);
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.get() < 0) {
    if (errno_means_missing()) fail(ErrorKind::kMissingFile, "no such file");
    fail_with_errno("open");
  }
  struct stat status{};
  if (fstat(file.get(), &status) != 0) fail_with_errno("read");
  if (!S_ISREG(status.st_mode)) fail(ErrorKind::kFile, "not a regular file");

  Bytes contents = Bytes::allocate(std::min<std::size_t>(status.st_size, most));
  for (std::span<std::byte> rest = contents.view; !rest.empty();) {
    const ssize_t count = read(file.get(), rest.data(), rest.size());
    if (count < 0 && errno != EINTR) fail_with_errno("read");
    if (count == 0) fail(ErrorKind::kFile, "the file shrank while it was being read");
    if (count > 0) rest = rest.subspan(count);
  }
  return contents;
}

bool is_folder(const std::filesystem::path& path) {
  check_name(path);
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

StagedFile::StagedFile(std::filesystem::path destination, std::span<const std::byte> contents)
    : destination_(std::move(destination)) {
  check_name(destination_);
  const Descriptor file(create_temporary());
  try {
    write_all(file, contents);
  } catch (...) {
    discard();
    throw;
  }
}

void StagedFile::commit() {
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail_with_errno("replace");
  temporary_.clear();
}

// Not mkstemp, whose files only their owner can read, whatever the umask says.
int StagedFile::create_temporary() {
  static std::atomic<std::uint64_t> serial = 0;
  const std::filesystem::path folder = destination_.parent_path();
  while (true) {
    temporary_ = folder / concat(".voxaug-", getpid(), '-', serial++, ".tmp");
    const int number = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (number >= 0) return number;
    if (errno_means_missing()) {
      fail(ErrorKind::kMissingFile, "the folder ", folder.string(), " does not exist");
    }
    if (errno != EEXIST) fail_with_errno("create");
  }
}

void StagedFile::discard() noexcept {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void commit_pair(StagedFile& header, StagedFile& voxels) {
  // Two renames are not one step. With the old header gone first, an interruption leaves no image,
  // rather than new voxels under old geometry.
  if (unlink(header.destination().c_str()) != 0 && !errno_means_missing())
    fail_with_errno("remove");
  voxels.commit();
  header.commit();
}

}  // namespace voxaug::detail
