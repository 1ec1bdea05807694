// ITK's ImageIOBase behind a header that is quick to compile.

#pragma once

#include <filesystem>
#include <functional>

#include "voxaug/formats/stored_image.h"

namespace voxaug::detail::itk_io {

/// A file's header as ITK reads it.
struct ImageInformation {
  Dims shape;
  std::int64_t components = 1;
  DType dtype = DType::kUInt8;
  /// To RAS.
  Affine affine;
  /// The entries of its dictionary that are text.
  Value::Dict header;
  /// Reads the voxels, with the components and then x fastest.
  std::function<Bytes()> read;

  /// An image with all but its voxels.
  StoredImage to_image() const;
};

ImageInformation inspect_metaimage(const std::filesystem::path& path);

/// The indices into a palette stay indices.
ImageInformation inspect_tiff(const std::filesystem::path& path);

}  // namespace voxaug::detail::itk_io
