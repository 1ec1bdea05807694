#pragma once

#include <optional>

#include "objects.h"
#include "voxaug/sample/image.h"

namespace voxaug::python {

/// A C++ image that Python holds. Its voxels need not have been read.
struct Volume {
  Image image;
  /// Set by `voxaug.open`. Steps then take it as the kind of array that LoadImage gives.
  bool is_file = false;

  Image for_steps() const;

  /// A copy without the voxels, and without a reference to any object that holds them.
  Volume hollowed() const;
};

/// Null if `object` is not a `Volume`.
const Volume* as_volume(py::handle object);

/// An unread image, if `object` is an array that is read by slicing, such as one of h5py or zarr.
std::optional<Image> import_sliced(py::handle object);

}  // namespace voxaug::python
