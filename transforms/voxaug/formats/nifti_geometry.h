#pragma once

#include <string>
#include <vector>

#include "voxaug/core/affine.h"
#include "voxaug/formats/nifti_header.h"

namespace voxaug::detail {

/// Repairs what nibabel repairs on loading: spacings that are zero or negative, a handedness other
/// than 1 or -1, and unknown form codes.
void repair_geometry(NiftiHeader& header, std::vector<std::string>& warnings);

/// Returns the sform if its code is set, else the qform, else LAS axes about Analyze's origin or
/// the image's centre. The header must have been through `repair_geometry`, and have a valid number
/// of axes.
Affine read_affine(const NiftiHeader& header, std::vector<std::string>& warnings);

/// Whether the axes are further from right angles than ITK's NIfTI reader accepts.
bool is_too_sheared_for_itk(const Affine& affine);

/// Sets the sform and the spacings, and the qform too unless the affine has a shear.
void write_affine(NiftiHeader& header, const Affine& affine);

}  // namespace voxaug::detail
