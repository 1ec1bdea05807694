#include "voxaug/loader/store/scratch.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

namespace voxaug::detail {

Scratch::Place Scratch::add(const Payload& payload) {
  const Place place = reserve(payload.size);
  within("cannot write the temporary cache in " + folder_.string(),
         [&] { payload.write_to(*place.file, place.start); });
  return place;
}

Scratch::Place Scratch::reserve(std::size_t size) {
  const std::scoped_lock lock(mutex_);
  if (process_ != getpid()) {
    if (folder_.empty()) folder_ = std::filesystem::temp_directory_path();
    std::string name = folder_ / "voxaug-XXXXXX";
    File file(mkostemp(name.data(), O_CLOEXEC));
    if (file.number() < 0 || unlink(name.c_str()) != 0) {
      fail(ErrorKind::kFile, "cannot write the temporary cache in ", folder_.string(), ": ",
           std::generic_category().message(errno));
    }
    file_ = std::make_shared<File>(std::move(file));
    end_ = 0;
    process_ = getpid();
  }
  return {.file = file_, .start = std::exchange(end_, end_ + size), .size = size};
}

}  // namespace voxaug::detail
