#pragma once

#include <array>
#include <filesystem>

#include "voxaug/formats/read_options.h"
#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

constexpr auto spellings(ImageReader /*tag*/) {
  using enum ImageReader;
  return std::to_array<Spelling<ImageReader>>({{"NibabelReader", kNibabel},
                                               {"ITKReader", kItk},
                                               {"NrrdReader", kNrrd},
                                               {"PILReader", kPil},
                                               {"PydicomReader", kPydicom},
                                               {"nibabelreader", kNibabel},
                                               {"itkreader", kItk},
                                               {"nrrdreader", kNrrd},
                                               {"pilreader", kPil},
                                               {"pydicomreader", kPydicom}});
}

/// Reads the file named under each key. A list of files becomes one image, a channel each.
class LoadImage final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "LoadImage";

  struct Options {
    Keys keys;
    /// Which of MONAI's readers to agree with. None means the one that MONAI would choose.
    std::optional<ImageReader> reader;
    /// None keeps the type that `load` gives.
    std::optional<DType> dtype = DType::kFloat32;
    bool ensure_channel_first = false;
    bool allow_missing_keys = false;
    /// Whether a leading ~ stands for the home folder.
    bool expanduser = true;
    /// Where the file has its channels. None means last, if it has an axis beyond those of space.
    std::optional<ChannelDim> channel_dim;
    /// Whether to drop axes of length 1 after the third.
    bool squeeze_non_spatial_dims = false;
    /// Whether Python gets a `voxaug.Image` even though MONAI is installed.
    bool as_image = false;
    /// Which series to read of a DICOM folder: its UID, number or description.
    std::string series_name;
    /// Whether a DICOM series gets the tags of its first slice as its header.
    bool series_meta = false;
    /// As in MONAI, the order is z, y, x if this is true, but for PIL it is y, x if this is false.
    /// None gives x, y, z.
    std::optional<bool> reverse_indexing;
    /// Whether the affine leads to RAS, and not to LPS.
    bool affine_lps_to_ras = true;
    VOXAUG_ARGUMENTS(1, keys, reader, dtype, ensure_channel_first, allow_missing_keys, expanduser,
                     channel_dim, squeeze_non_spatial_dims, as_image, series_name, series_meta,
                     reverse_indexing, affine_lps_to_ras)
  };

  explicit LoadImage(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;
  Image read(const std::string& name, Run& run) const;

  Options options_;
};

}  // namespace voxaug
