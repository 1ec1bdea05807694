#pragma once

#include <atomic>
#include <filesystem>

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/sample/sampler.h"

namespace voxaug {

/// Writes each image to `output_dir/[name/]name_postfix[_patch].ext`, named after the file that it
/// came from, or else numbered. A name cannot lead out of `output_dir`. The sample passes on.
///
/// A file of that name that was made from another input, or that is the input, moves to the folder
/// `replaced` beside it, with a warning.
class SaveImage final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "SaveImage";

  struct Options {
    Keys keys;
    /// The key of a dictionary with what the image itself does not say: `filename_or_obj`,
    /// `patch_index`, `original_affine`, `spatial_shape`. None means "key_" and the postfix.
    Each<std::optional<std::string>> meta_keys = std::nullopt;
    Each<std::string> meta_key_postfix = "meta_dict";
    std::string output_dir = "./";
    std::string output_postfix = "trans";
    std::string output_ext = ".nii.gz";
    /// Whether to resample on the grid of the file that the image came from.
    bool resample = false;
    Interpolation mode = Interpolation::kNearest;
    Padding padding_mode = Padding::kBorder;
    /// The precision in which ties between voxels fall.
    std::optional<DType> dtype = DType::kFloat64;
    /// None keeps the type.
    std::optional<DType> output_dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    /// Whether to drop axes of length 1 at the end, where the channels go.
    bool squeeze_end_dims = true;
    /// The folders between this one and the source file are repeated under `output_dir`.
    std::string data_root_dir;
    bool separate_folder = true;
    bool print_log = true;
    /// Whether the image notes the path, as `saved_to`.
    bool savepath_in_metadict = false;
    /// None if the image has no channels.
    std::optional<int> channel_dim = 0;
    /// The whole path, in place of the rules above.
    std::optional<std::string> filename;
    VOXAUG_ARGUMENTS(1, keys, meta_keys, meta_key_postfix, output_dir, output_postfix, output_ext,
                     resample, mode, padding_mode, dtype, output_dtype, allow_missing_keys,
                     squeeze_end_dims, data_root_dir, separate_folder, print_log,
                     savepath_in_metadict, channel_dim, filename)
  };

  explicit SaveImage(Options options);

  std::vector<std::string> inputs() const override { return keys_and(options_.meta_keys.values()); }

 private:
  void apply(Sample& sample, Run& run) const override;
  Value facts_of(const Image& image, const Sample& sample, int k) const;
  std::filesystem::path path_for(const Value& facts) const;
  /// What tells this image from another that gets the same path. Empty if the user chose the path.
  std::string source_of(const Value& facts, int k) const;
  Image as_stored(Image image, const Value& facts, int k, Run& run) const;
  void write(const std::filesystem::path& path, Image stored, const Value& facts, int k,
             Run& run) const;

  Options options_;
  std::shared_ptr<std::atomic<std::int64_t>> written_ =
      std::make_shared<std::atomic<std::int64_t>>();
};

}  // namespace voxaug
