#pragma once

#include <atomic>
#include <filesystem>

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/sample/sampler.h"

namespace voxaug {

class SaveImage final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "SaveImage";
  static constexpr Schema kSchema{
      .summary = R"(Write to `output_dir/[name/]name_postfix[_patch].ext`, whole or not at all, and
        pass the image on. The name is that of the file that the image came from, or else a number,
        and cannot lead out of `output_dir`. A file of that name that was made from another input,
        or is the input, moves to the folder `replaced` beside it, with a warning.)",
      .arguments = R"(
        meta_keys (key): a dictionary with what the image itself does not say: `filename_or_obj`,
          `patch_index`, `original_affine`, `spatial_shape`. None means "key_" and the postfix.
        meta_key_postfix (dictionary): for the default of `meta_keys`.
        output_dir: the folder to write to. It is made if need be.
        output_postfix: added to each name, after an underscore, unless it is empty.
        output_ext: the ending, which decides the format among those of `save`.
        resample: whether to resample on the grid of the file that the image came from.
        mode, padding_mode: for `resample`, as in `Affine`.
        dtype: float32 or float64: the precision in which `resample` decides ties.
        output_dtype: the file's element type. None keeps it. A changed class draws a warning. PNG
          has uint8 unless this is uint16 or `scale` is 65535.
        squeeze_end_dims: whether to drop axes of length 1 at the end, where the channels go.
        data_root_dir: the folders between this one and the source are repeated under `output_dir`.
        separate_folder: whether each name has a folder of its own.
        print_log: whether each path is printed.
        savepath_in_metadict: whether the path is noted in the metadata, as "saved_to".
        channel_dim (array): the image's axis of channels. None means that it has none.
        filename (c++): the whole path, in the place of the rules above.
        scale: for PNG and TIFF, 255 or 65535: what values from 0 to 1 are stretched to.
        output_format (python) = "": stands in for an empty `output_ext`.
        writer (python): None, or MONAI's NibabelWriter, ITKWriter or PILWriter.
        output_name_formatter (python): takes `(meta, self)` and gives a name's `subject` and `idx`.
        folder_layout (python): an object whose `filename(subject, idx)` gives the whole path.)",
      .array_order =
          "output_dir output_postfix output_ext output_dtype resample mode padding_mode scale "
          "dtype squeeze_end_dims data_root_dir separate_folder print_log output_format writer "
          "channel_dim output_name_formatter folder_layout",
      .dictionary_order =
          "keys meta_keys meta_key_postfix output_dir output_postfix output_ext resample mode "
          "padding_mode scale dtype output_dtype allow_missing_keys squeeze_end_dims data_root_dir "
          "separate_folder print_log output_format writer output_name_formatter folder_layout"};

  struct Options {
    Keys keys;
    Each<std::optional<std::string>> meta_keys = std::nullopt;
    Each<std::string> meta_key_postfix = "meta_dict";
    std::string output_dir = "./";
    std::string output_postfix = "trans";
    std::string output_ext = ".nii.gz";
    bool resample = false;
    Interpolation mode = Interpolation::kNearest;
    Padding padding_mode = Padding::kBorder;
    std::optional<DType> dtype = DType::kFloat64;
    std::optional<DType> output_dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    bool squeeze_end_dims = true;
    std::string data_root_dir;
    bool separate_folder = true;
    bool print_log = true;
    bool savepath_in_metadict = false;
    std::optional<int> channel_dim = 0;
    std::optional<std::string> filename;
    std::optional<int> scale;
    VOXAUG_ARGUMENTS(1, keys, meta_keys, meta_key_postfix, output_dir, output_postfix, output_ext,
                     resample, mode, padding_mode, dtype, output_dtype, allow_missing_keys,
                     squeeze_end_dims, data_root_dir, separate_folder, print_log,
                     savepath_in_metadict, channel_dim, filename, scale)
  };

  explicit SaveImage(Options options);

  std::vector<std::string> inputs() const override { return keys_and(options_.meta_keys.values()); }

 private:
  void apply(Sample& sample, Run& run) const override;
  Value name_fields_of(const Image& image, const Sample& sample, int k) const;
  std::filesystem::path path_for(const Value& fields) const;
  /// Identifies the input, to tell it from others that get the same output path. Empty if the user
  /// chose the path.
  std::string source_of(const Value& fields, int k) const;
  void restore_grid(Image& image, const Value& fields, bool is_picture, Run& run) const;
  DType stored_type(const Plan& plan, const std::filesystem::path& path) const;
  Image as_stored(Image image, const Value& fields, const std::filesystem::path& path, int k,
                  Run& run) const;
  void write(const std::filesystem::path& path, Image stored, const Value& fields, int k,
             Run& run) const;

  Options options_;
  std::shared_ptr<std::atomic<std::int64_t>> written_ =
      std::make_shared<std::atomic<std::int64_t>>();
};

}  // namespace voxaug
