#include <string>

#include "voxaug/formats/file.h"
#include "voxaug/formats/nifti.h"

namespace voxaug::detail {

bool is_nifti_path(const std::filesystem::path& path) {
  std::string name = lower_case(path.string());
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return name.ends_with(".nii") || name.ends_with(".hdr") || name.ends_with(".img");
}

NiftiFiles NiftiFiles::named(const std::filesystem::path& path) {
  constexpr std::size_t kSuffixLength = 4;
  const std::string name = path.string();
  NiftiFiles files{.header = path, .voxels = path, .gzipped = lower_case(name).ends_with(".gz")};
  const std::size_t start = name.size() - (files.gzipped ? 3 : 0) - kSuffixLength;
  const std::string suffix = name.substr(start, kSuffixLength);
  const auto partner = [&](const char* partner_suffix) {
    return std::string(name).replace(start, kSuffixLength, partner_suffix);
  };
  if (lower_case(suffix) == ".hdr") files.voxels = partner(suffix == ".HDR" ? ".IMG" : ".img");
  if (lower_case(suffix) == ".img") files.header = partner(suffix == ".IMG" ? ".HDR" : ".hdr");
  return files;
}

}  // namespace voxaug::detail
