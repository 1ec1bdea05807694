#include "voxaug/formats/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "voxaug/core/error.h"

namespace voxaug::detail {
namespace {

bool errno_means_missing() { return errno == ENOENT || errno == ENOTDIR; }

[[noreturn]] void fail_with_errno(const char* action) {
  const std::string cause = std::generic_category().message(errno);
  fail(ErrorKind::kFile, "cannot ", action, " the file: ", cause);
}

/// The system would stop reading the name at a null character, and so reach another file.
void check_name(const std::filesystem::path& path) {
  require(path.native().find('\0') == std::string::npos, "the path holds a null character");
}

/// A file written under a temporary name beside its destination, and removed again unless it is
/// committed.
class StagedFile {
 public:
  explicit StagedFile(std::filesystem::path destination) : destination_(std::move(destination)) {}
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  void write(const Parts& parts) {
    check_name(destination_);
    const File file(create_temporary());
    for (std::size_t offset = 0; const std::span<const std::byte> part : parts) {
      file.write(offset, part);
      offset += part.size();
    }
    // Otherwise a power cut could keep the new name and lose the contents. A full disk may also
    // show only now. EINVAL comes from file systems that have nothing to flush.
    if (fsync(file.number()) != 0 && errno != EINVAL) fail_with_errno("write");
  }

  void commit() {
    if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail_with_errno("replace");
    temporary_.clear();
  }

 private:
  // Not mkstemp, whose files only their owner can read, whatever the umask says.
  int create_temporary() {
    static std::atomic<std::uint64_t> serial = 0;
    const std::filesystem::path folder = destination_.parent_path();
    while (true) {
      std::filesystem::path name = folder / concat(".voxaug-", getpid(), '-', serial++, ".tmp");
      const int number = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (number >= 0) {
        temporary_ = std::move(name);
        return number;
      }
      if (errno_means_missing())
        fail(ErrorKind::kMissingFile, "the folder ", folder.string(), " does not exist");
      if (errno != EEXIST) fail_with_errno("create");
    }
  }

  std::filesystem::path destination_;
  std::filesystem::path temporary_;
};

}  // namespace

File::~File() {
  if (number_ >= 0) close(number_);
}

File File::to_read(const std::filesystem::path& path) {
  check_name(path);
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.number_ < 0) {
    if (errno_means_missing()) fail(ErrorKind::kMissingFile, "no such file");
    fail_with_errno("open");
  }
  return file;
}

File::Status File::status() const {
  struct stat status{};
  if (fstat(number_, &status) != 0) fail_with_errno("read");
  if (!S_ISREG(status.st_mode)) fail(ErrorKind::kFile, "not a regular file");
  return {.size = static_cast<std::size_t>(status.st_size),
          .modified = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
}

void File::read(std::size_t offset, std::span<std::byte> target) const {
  for (std::size_t done = 0; done < target.size();) {
    const ssize_t count =
        pread(number_, &target[done], target.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail_with_errno("read");
    if (count == 0) fail(ErrorKind::kFile, "the file shrank while it was being read");
    if (count > 0) done += count;
  }
}

void File::write(std::size_t offset, std::span<const std::byte> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pwrite(number_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail_with_errno("write");
    if (count > 0) done += count;
  }
}

Bytes read_file(const std::filesystem::path& path, std::size_t most) {
  const File file = File::to_read(path);
  Bytes contents = Bytes::allocate(std::min(file.status().size, most));
  file.read(0, contents.view);
  return contents;
}

bool is_folder(const std::filesystem::path& path) {
  check_name(path);
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

std::string expand_home(const std::string& name) {
  const char* home = std::getenv("HOME");  // NOLINT(concurrency-mt-unsafe)
  return home != nullptr && name.starts_with("~/") ? home + name.substr(1) : name;
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

void write_file(const std::filesystem::path& path, const Parts& contents) {
  StagedFile file(path);
  file.write(contents);
  file.commit();
}

void write_pair(const std::filesystem::path& header_path, const Parts& header,
                const std::filesystem::path& voxels_path, const Parts& voxels) {
  StagedFile header_file(header_path);
  StagedFile voxels_file(voxels_path);
  header_file.write(header);
  voxels_file.write(voxels);
  // Two renames are not one step. With the old header gone first, an interruption leaves no image,
  // rather than new voxels under old geometry.
  if (unlink(header_path.c_str()) != 0 && !errno_means_missing()) fail_with_errno("remove");
  voxels_file.commit();
  header_file.commit();
}

}  // namespace voxaug::detail
