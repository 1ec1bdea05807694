// What the bindings of sliding windows, `segment` and nnU-Net share.

#pragma once

#include <functional>

#include "array_bridge.h"
#include "values.h"
#include "voxaug/inference/windows.h"
#include "voxaug/pipeline/transform.h"

namespace voxaug::python {

/// Sets `field` to the entry of that name, if there is one.
template <class T>
void read_entry(const py::dict& entries, const char* name, T& field) {
  if (!entries.contains(name)) return;
  detail::within(name, [&] {
    using detail::decode;
    decode(to_value(entries[name]), field);
  });
}

/// The entries have the names of MONAI's arguments, or else those of the members.
WindowOptions to_window_options(const py::dict& entries);

/// A step that changes the plan of each image, and that no schema describes.
std::shared_ptr<Transform> plan_step(std::string name, std::function<void(Plan&, Queue&)> change);

}  // namespace voxaug::python
