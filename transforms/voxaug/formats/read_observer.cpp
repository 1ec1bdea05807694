#include "voxaug/formats/read_observer.h"

#include <utility>

namespace voxaug::detail {
namespace {

thread_local const ReadObserver* innermost_observer = nullptr;

}  // namespace

ReadObserver::ReadObserver(std::function<void(const std::filesystem::path&)> report)
    : report_(std::move(report)), outer_(std::exchange(innermost_observer, this)) {}

ReadObserver::~ReadObserver() { innermost_observer = outer_; }

void announce_read(const std::filesystem::path& path) {
  for (const ReadObserver* observer = innermost_observer; observer != nullptr;
       observer = observer->outer_)
    observer->report_(path);
}

}  // namespace voxaug::detail
