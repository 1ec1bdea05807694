#include "voxaug/formats/nifti_files.h"

#include <optional>
#include <string>

#include "voxaug/core/error.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/nifti.h"

namespace voxaug::detail {
namespace {

std::optional<NiftiFiles> parse(const std::filesystem::path& path) {
  constexpr std::size_t kSuffixLength = 4;
  const std::string name = path.string();
  const bool gzipped = lower_case(name).ends_with(".gz");
  const std::size_t end = name.size() - (gzipped ? 3 : 0);
  if (end < kSuffixLength) return std::nullopt;

  const std::size_t start = end - kSuffixLength;
  const std::string suffix = name.substr(start, kSuffixLength);
  const auto partner = [&](const char* partner_suffix) {
    return std::string(name).replace(start, kSuffixLength, partner_suffix);
  };
  NiftiFiles files{.header = path, .voxels = path, .gzipped = gzipped};
  if (lower_case(suffix) == ".hdr") {
    files.voxels = partner(suffix == ".HDR" ? ".IMG" : ".img");
  } else if (lower_case(suffix) == ".img") {
    files.header = partner(suffix == ".IMG" ? ".HDR" : ".hdr");
  } else if (lower_case(suffix) != ".nii") {
    return std::nullopt;
  }
  return files;
}

}  // namespace

bool is_nifti_path(const std::filesystem::path& path) { return parse(path).has_value(); }

NiftiFiles NiftiFiles::named(const std::filesystem::path& path) {
  const std::optional<NiftiFiles> files = parse(path);
  if (!files) {
    fail(ErrorKind::kUnsupported, "a NIfTI name ends in .nii, .hdr or .img, with or without .gz");
  }
  return *files;
}

}  // namespace voxaug::detail
