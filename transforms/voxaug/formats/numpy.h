// NumPy's .npy, and .npz, which is a zip archive of those.

#pragma once

#include "voxaug/formats/formats.h"
#include "voxaug/plan/plan.h"

namespace voxaug::detail {

StoredImage read_npy(const ReadRequest& request);

/// Reads the one array that `npz_keys` names.
StoredImage read_npz(const ReadRequest& request);

/// The names of the arrays in a .npz file, of which there is at least one.
std::vector<std::string> npz_keys(const std::filesystem::path& path);

/// Reads only the header.
Plan open_npy(const std::filesystem::path& path);

void write_npy(const std::filesystem::path& path, const Tensor& voxels, const Affine& affine);

/// Parses a NumPy type string such as "<f4". The caller must handle the byte order.
DType parse_numpy_type(std::string_view description);

}  // namespace voxaug::detail
