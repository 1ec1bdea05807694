#pragma once

#include <array>
#include <filesystem>

#include "voxaug/formats/stored_image.h"
#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

constexpr auto spellings(ImageReader /*tag*/) {
  using enum ImageReader;
  return std::to_array<Spelling<ImageReader>>({{"NibabelReader", kNibabel},
                                               {"ITKReader", kItk},
                                               {"NrrdReader", kNrrd},
                                               {"PILReader", kPil},
                                               {"PydicomReader", kPydicom},
                                               {"NumpyReader", kNumpy},
                                               {"numpyreader", kNumpy},
                                               {"nibabelreader", kNibabel},
                                               {"itkreader", kItk},
                                               {"nrrdreader", kNrrd},
                                               {"pilreader", kPil},
                                               {"pydicomreader", kPydicom}});
}

class LoadImage final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "LoadImage";
  static constexpr Schema kSchema{
      .summary =
          R"(Read an image in any format that `load` reads. A list of files becomes one image,
        with a channel for each, or with a slice for each if they are DICOM files that lie apart.
        Python gets a MetaTensor with MONAI installed, and a `voxaug.Image` without.)",
      .arguments = R"(
        keys: the items that hold a path, or a list of them.
        reader: which of MONAI's readers to agree with: NibabelReader, ITKReader, NrrdReader,
          PILReader, PydicomReader or NumpyReader, as a name, a class or an instance. None follows
          MONAI's choice.
        dtype: the element type of the result. None keeps the one that `load` gives.
        ensure_channel_first: whether to apply `EnsureChannelFirst` as well.
        expanduser: whether a leading ~ stands for the home folder.
        channel_dim: the file's axis of channels. None means the last, if it is not one of space.
        squeeze_non_spatial_dims: whether to drop axes of length 1 after the third.
        as_image: whether Python gets a `voxaug.Image` even with MONAI installed.
        series_name: which series to read of a DICOM folder: its UID, number or description.
        series_meta: whether a DICOM series gets the tags of its first slice as metadata.
        reverse_indexing: True gives z, y, x, and None x, y, z. For PILReader, False gives y, x.
        affine_lps_to_ras: whether the affine leads to RAS, or to LPS.
        as_closest_canonical: whether the axes of NIfTI, Analyze or MGH become those nearest to RAS.
        npz_keys: which arrays of a .npz file become the channels. None means all.
        pixel_type: an element type that the voxels pass through before `dtype`, as with ITK.
        index_order: "C" gives z, y, x, as with NrrdReader, and "F" x, y, z.
        unpack_mosaic: whether the tiles of a Siemens mosaic become slices.
        resample_gaps: whether uneven DICOM slices are interpolated onto an even grid, or refused.
        spacing_from_description: whether a TIFF has the spacing and axes that ImageJ or OME give.
        mmap (python) = true: for nibabel's sake. The result is the same either way.
        image_only (python) = true: if False, the metadata is also given as a dictionary.
        simple_keys (python) = false: whether to drop the header fields that the affine replaces.
        prune_meta_pattern (python): regular expressions for the names of metadata to leave out.
        prune_meta_sep (python) = ".": marks a pattern for nested entries, of which there are none.
        meta_keys (python, key): where the metadata goes. None means "key_" and the postfix.
        meta_key_postfix (python, dictionary) = "meta_dict": for the default of `meta_keys`.
        overwriting (python, dictionary) = false: whether the metadata may replace an item.)",
      .array_order =
          "reader image_only dtype ensure_channel_first simple_keys prune_meta_pattern "
          "prune_meta_sep",
      .dictionary_order =
          "keys reader dtype meta_keys meta_key_postfix overwriting image_only "
          "ensure_channel_first simple_keys prune_meta_pattern prune_meta_sep"};

  struct Options {
    Keys keys;
    std::optional<ImageReader> reader;
    std::optional<DType> dtype = DType::kFloat32;
    bool ensure_channel_first = false;
    bool allow_missing_keys = false;
    bool expanduser = true;
    std::optional<ChannelDim> channel_dim;
    bool squeeze_non_spatial_dims = false;
    bool as_image = false;
    std::string series_name;
    bool series_meta = false;
    std::optional<bool> reverse_indexing;
    bool affine_lps_to_ras = true;
    bool as_closest_canonical = false;
    std::optional<Each<std::string>> npz_keys;
    std::optional<DType> pixel_type;
    std::string index_order = "F";
    bool unpack_mosaic = false;
    bool resample_gaps = false;
    bool spacing_from_description = false;
    VOXAUG_ARGUMENTS(1, keys, reader, dtype, ensure_channel_first, allow_missing_keys, expanduser,
                     channel_dim, squeeze_non_spatial_dims, as_image, series_name, series_meta,
                     reverse_indexing, affine_lps_to_ras, as_closest_canonical, npz_keys,
                     pixel_type, index_order, unpack_mosaic, resample_gaps,
                     spacing_from_description)
  };

  explicit LoadImage(Options options);

  void read_ahead(std::span<const Samples> inputs, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;
  ReadOptions read_options() const;
  std::vector<std::string> paths_in(const Item& item) const;
  /// Decodes the files of these samples on the thread pool, into `Run::files_read`.
  void read_together(std::span<const Sample* const> samples, Run& run) const;
  /// Reads the images that will be joined as the channels of one image.
  std::vector<Image> read(const std::vector<std::string>& paths, Run& run) const;
  /// Converts `stored` into an image with the axis order and metadata that the options ask for.
  Image present(const std::string& path, StoredImage stored, Run& run) const;

  Options options_;
};

}  // namespace voxaug
