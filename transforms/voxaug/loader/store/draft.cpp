#include "voxaug/loader/store/draft.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <thread>
#include <utility>

namespace voxaug::detail {
namespace {

bool is_forbidden(int error) { return error == EACCES || error == EPERM || error == EROFS; }

[[noreturn]] void fail_to_write(const std::filesystem::path& path, int error) {
  fail(ErrorKind::kFile, "cannot write ", path.string(), ": ",
       std::generic_category().message(error));
}

bool is_named(const File& file, const std::filesystem::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.number(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

/// False where the file system has no locks.
bool wait_for_lock(const File& file, void (*poll)()) {
  while (flock(file.number(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) return false;
    poll();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

File open_part(const std::filesystem::path& path, int flags) {
  return File(open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0666));
}

}  // namespace

Draft::Draft(std::filesystem::path entry, void (*poll)())
    : entry_(std::move(entry)), part_(entry_) {
  part_.replace_extension(".part");
  std::error_code error;
  create_directories(entry_.parent_path(), error);
  if (is_forbidden(error.value())) return;
  if (error) fail_to_write(entry_, error.value());
  // An attempt fails only when another process has just finished with the file, so few fail.
  constexpr int kMostTries = 100;
  for (int tries = 0; tries < kMostTries && !take_turn(poll); ++tries) file_ = File();
}

bool Draft::take_turn(void (*poll)()) {
  file_ = open_part(part_, O_RDWR | O_CREAT);
  if (file_.number() < 0) {
    if (!is_forbidden(errno)) fail_to_write(entry_, errno);
    // The file may belong to another user's process, which is still writing it or has died.
    const File theirs = open_part(part_, O_RDONLY);
    if (theirs.number() < 0 || !wait_for_lock(theirs, poll)) return true;
    return is_named(theirs, part_) && unlink(part_.c_str()) != 0;
  }
  if (wait_for_lock(file_, poll)) return is_named(file_, part_);
  // Without locks, each process writes to a temporary name of its own.
  unlink(part_.c_str());
  part_.replace_extension(concat(std::random_device{}(), ".part"));
  file_ = open_part(part_, O_RDWR | O_CREAT | O_EXCL);
  if (file_.number() < 0) fail_to_write(entry_, errno);
  return true;
}

Draft::~Draft() {
  if (file_.number() < 0) return;
  if (is_named(file_, part_)) unlink(part_.c_str());
  flock(file_.number(), LOCK_UN);  // After a plain close, a forked child would keep the lock.
}

bool Draft::commit(const Payload& payload) {
  if (file_.number() < 0) return false;
  if (ftruncate(file_.number(), 0) != 0) fail_to_write(entry_, errno);
  within("cannot write " + entry_.string(), [&] { payload.write_to(file_, 0); });
  if (rename(part_.c_str(), entry_.c_str()) == 0) return true;
  // Somebody may have emptied the folder meanwhile.
  if (!is_forbidden(errno) && errno != ENOENT) fail_to_write(entry_, errno);
  return false;
}

bool Draft::clear_abandoned(const std::filesystem::path& part, bool removes) {
  const File file = open_part(part, O_RDONLY);
  if (flock(file.number(), LOCK_EX | LOCK_NB) != 0 || !is_named(file, part)) return false;
  if (removes && unlink(part.c_str()) != 0) fail_to_write(part, errno);
  return true;
}

}  // namespace voxaug::detail
