#pragma once

#include <functional>
#include <string>

namespace voxaug {

/// Receives the text of one warning, without a prefix or a newline.
using WarningHandler = std::function<void(const std::string& message)>;

/// Sends this process's warnings to `handler` in place of stderr, and returns the previous handler.
/// An empty handler stands for stderr.
///
/// The handler must not throw. It is called on the thread that met the problem, which may be one
/// of a Loader's, but never on two threads at once. Once this function has returned, no other
/// thread is inside the previous handler. A warning from a GPU can arrive as late as the program's
/// exit, so restore the previous handler before you destroy what yours refers to.
WarningHandler set_warning_handler(WarningHandler handler);

namespace detail {

void emit_warning(const std::string& message);

}  // namespace detail
}  // namespace voxaug
