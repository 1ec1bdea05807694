#include "voxaug/core/warnings.h"

#include <iostream>
#include <mutex>
#include <utility>

namespace voxaug {
namespace {

struct WarningSink {
  /// Recursive, because a handler may itself call voxaug.
  std::recursive_mutex mutex;
  WarningHandler handler;
};

WarningSink& warning_sink() {
  static auto* const sink = new WarningSink;  // Never destroyed: warnings are also given at exit.
  return *sink;
}

}  // namespace

WarningHandler set_warning_handler(WarningHandler handler) {
  const std::scoped_lock lock(warning_sink().mutex);
  return std::exchange(warning_sink().handler, std::move(handler));
}

void detail::emit_warning(const std::string& message) {
  const std::scoped_lock lock(warning_sink().mutex);
  if (const WarningHandler& handler = warning_sink().handler) {
    handler(message);
  } else {
    std::cerr << "voxaug: warning: " + message + '\n';
  }
}

}  // namespace voxaug
