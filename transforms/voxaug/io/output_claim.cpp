#include "voxaug/io/output_claim.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <climits>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "voxaug/core/error.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/nifti.h"

namespace voxaug::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSourceAttribute = "user.voxaug.source";

/// The sources of the files that this process has written.
struct Written {
  std::mutex mutex;
  std::map<fs::path, std::string> sources;

  static Written& instance() {
    static Written written;
    return written;
  }
};

std::string hash_of(const std::string& text) {
  return concat(static_cast<std::uint32_t>(std::hash<std::string>{}(text)));
}

/// Gives -1 where there are no locks, as on some cluster file systems. A save goes on without one.
int lock_file(const fs::path& path) {
  while (true) {
    const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    struct stat status{};
    // The last holder removes the file, and a lock on a removed file excludes nobody.
    if (file < 0 || flock(file, LOCK_EX) != 0 || fstat(file, &status) != 0 || status.st_nlink > 0)
      return file;
    close(file);
  }
}

/// The file, and that of its voxels or header if the format keeps them apart.
std::vector<fs::path> parts_of(const fs::path& path) {
  if (is_nifti_path(path)) {
    const NiftiFiles files = NiftiFiles::named(path);
    return {files.header, files.voxels};
  }
  const std::string ending = lower_case(path.extension());
  if (ending != ".nhdr" && ending != ".mhd") return {path};
  return {path, fs::path(path).replace_extension(ending == ".nhdr" ? ".raw.gz" : ".zraw")};
}

}  // namespace

OutputClaim::OutputClaim(const fs::path& path, std::string source)
    : path_(fs::absolute(path).lexically_normal()),
      source_(std::move(source)),
      lock_path_(path_.parent_path() / concat(".voxaug-", hash_of(path_.filename()), ".lock")),
      lock_(lock_file(lock_path_)) {}

OutputClaim::~OutputClaim() {
  if (lock_ < 0) return;
  unlink(lock_path_.c_str());
  flock(lock_, LOCK_UN);  // A child that was forked meanwhile would keep it beyond the close.
  close(lock_);
}

std::optional<std::string> OutputClaim::present_source() const {
  std::string noted(PATH_MAX, '\0');
  const ssize_t length = getxattr(path_.c_str(), kSourceAttribute, noted.data(), noted.size());
  if (length > 0) return noted.substr(0, length);
  if (errno == ENOENT) return std::nullopt;
  Written& written = Written::instance();
  const std::scoped_lock lock(written.mutex);
  const auto found = written.sources.find(path_);
  if (found == written.sources.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

fs::path OutputClaim::set_aside(const std::string& origin) const {
  constexpr std::size_t kMostLetters = 80;
  std::string name = origin.substr(origin.size() - std::min(origin.size(), kMostLetters));
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  const fs::path folder = path_.parent_path() / "replaced" / concat(name, '-', hash_of(origin));
  std::error_code error;
  fs::create_directories(folder, error);
  for (const fs::path& part : parts_of(path_)) {
    if (!error && fs::exists(part, error)) fs::rename(part, folder / part.filename(), error);
  }
  if (error) {
    fail(ErrorKind::kFile, path_.string(), " was made from ", origin,
         ", and cannot be moved out of the way: ", error.message());
  }
  return folder / path_.filename();
}

void OutputClaim::record() const {
  if (!source_.empty())
    setxattr(path_.c_str(), kSourceAttribute, source_.data(), source_.size(), 0);
  Written& written = Written::instance();
  const std::scoped_lock lock(written.mutex);
  written.sources[path_] = source_;
}

}  // namespace voxaug::detail
