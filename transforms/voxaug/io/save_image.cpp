#include "voxaug/io/save_image.h"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "voxaug/formats/file.h"
#include "voxaug/io/image_file.h"
#include "voxaug/io/output_claim.h"
#include "voxaug/pipeline/value_checks.h"
#include "voxaug/primitives/channel_axis.h"
#include "voxaug/primitives/sampling.h"

namespace voxaug {
namespace {

namespace fs = std::filesystem;
using detail::concat;
using detail::move_axis;
using detail::require;

constexpr const char* kFileField = "filename_or_obj";
// Python's naming hooks leave these: the whole path, and the input that the name stands for.
constexpr const char* kPathField = "_path";
constexpr const char* kSourceField = "_source";

constexpr int kAxesBeforeChannels = 3;

/// A file's name without its endings. A series is named after its folder.
std::string subject_of(fs::path source) {
  if (!source.has_filename()) source = source.parent_path();
  return (detail::lower_case(source.extension()) == ".gz" ? source.stem() : source).stem();
}

/// The same for every way to one file, whether or not that is still there.
std::string real_path(const fs::path& path) {
  const fs::path whole = fs::current_path() / path;
  std::error_code unreachable;
  const fs::path real = fs::weakly_canonical(whole, unreachable);
  return unreachable ? whole.lexically_normal() : real;
}

/// A loaded image has arrays for these, and a dictionary from elsewhere has lists.
Affine affine_in(const Value& value) {
  const auto* array = value.get_if<Tensor>();
  if (array == nullptr) return detail::decoded<Affine>(value);
  require(array->shape() == Dims{4, 4}, "original_affine must be 4x4, got ", array->shape());
  Affine affine;
  for (int i = 0; i < 16; ++i) affine(i / 4, i % 4) = array->at<double>({i / 4, i % 4});
  return affine;
}

Dims shape_in(const Value& value) {
  const auto* array = value.get_if<Tensor>();
  if (array == nullptr) return detail::decoded<Dims>(value);
  Dims shape;
  for (std::int64_t i = 0; i < array->size(); ++i) shape.push_back(array->at<std::int64_t>({i}));
  return shape;
}

/// Whether an array of integers spans so few levels that it holds classes or was probabilities.
bool has_few_levels(const Tensor& voxels) {
  constexpr int kLevels = 128;
  return visit_dtype(voxels.dtype(), [&]<class T>(T) {
    bool few = true;
    if constexpr (std::is_integral_v<T>) {
      for (const T voxel : std::span(voxels.data<T>(), voxels.size()))
        few &= std::abs(static_cast<float>(voxel)) < kLevels;
    }
    return few;
  });
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) detail::fail(ErrorKind::kFile, folder.string(), ": ", error.message());
}

}  // namespace

SaveImage::SaveImage(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_one_per_key("meta_keys", options_.meta_keys);
  require_one_per_key("meta_key_postfix", options_.meta_key_postfix);
  std::string& ending = options_.output_ext;
  if (!ending.empty() && !ending.starts_with('.')) ending.insert(0, ".");
  require_argument((options_.output_postfix + ending).find('/') == std::string::npos,
                   "output_postfix and output_ext cannot hold a '/', got '",
                   options_.output_postfix, "' and '", ending, "'");
  const int scale = options_.scale.value_or(0);
  require_argument(scale == 0 || scale == 0xFF || scale == 0xFFFF,
                   "scale must be 255 or 65535, got ", scale);
}

Value SaveImage::name_fields_of(const Image& image, const Sample& sample, int k) const {
  const std::string key =
      options_.meta_keys[k].value_or(concat(keys()[k], '_', options_.meta_key_postfix[k]));
  const auto* given = std::get_if<Value>(sample.find(key));
  const auto* entries = given != nullptr ? given->get_if<Value::Dict>() : nullptr;
  Value::Dict fields = entries != nullptr ? *entries : Value::Dict{};
  for (const auto& [name, value] : image.meta.notes) Value::set(fields, name, value);
  if (!image.meta.filename.empty()) Value::set(fields, kFileField, image.meta.filename);
  const std::int64_t number = (*written_)++;
  if (std::ranges::count(fields, kFileField, [](const auto& field) { return field.first; }) == 0) {
    Value::set(fields, kFileField, concat(number));
    Value::set(fields, kSourceField, concat("image ", number));
  }
  return fields;
}

fs::path SaveImage::path_for(const Value& fields) const {
  if (options_.filename) return *options_.filename;
  if (const Value* path = fields.find(kPathField)) return detail::decoded<std::string>(*path);
  const fs::path source = detail::decoded<std::string>(fields.at(kFileField));
  const std::string subject = subject_of(source);
  fs::path inside;
  if (!options_.data_root_dir.empty() && source.has_parent_path()) {
    const auto whole = [](const fs::path& path) { return fs::absolute(path).lexically_normal(); };
    inside = whole(source.parent_path()).lexically_relative(whole(options_.data_root_dir));
  }
  if (options_.separate_folder) inside /= subject;
  std::string name = subject;
  if (!options_.output_postfix.empty()) name += "_" + options_.output_postfix;
  if (const Value* patch = fields.find("patch_index"))
    name += concat('_', detail::decoded<int>(*patch));
  inside = (inside / (name + options_.output_ext)).lexically_normal();
  require(*inside.begin() != "..", "the name of ", source.string(),
          " would lead out of output_dir; is it under data_root_dir?");
  return (options_.output_dir / inside).lexically_normal();
}

std::string SaveImage::source_of(const Value& fields, int k) const {
  if (options_.filename) return "";
  const Value* given = fields.find(kSourceField);
  const std::string source = given != nullptr
                                 ? detail::decoded<std::string>(*given)
                                 : real_path(detail::decoded<std::string>(fields.at(kFileField)));
  return source.empty() || !is_dictionary_form() ? source : concat(source, " as '", keys()[k], "'");
}

void SaveImage::restore_grid(Image& image, const Value& fields, bool is_picture, Run& run) const {
  const Value* loaded = fields.find("spatial_shape");
  const Value* affine = fields.find("original_affine");
  const Dims original = loaded != nullptr ? shape_in(*loaded) : Dims();
  const DType precision = options_.dtype.value_or(DType::kFloat64);
  // A picture has no affine, so it is stretched to the size that it had.
  if (is_picture && original.size() == 2 && image.spatial_rank() == 2) {
    if (options_.mode == Interpolation::kCubic)
      detail::fail(ErrorKind::kUnsupported,
                   "resampling a picture with the mode 'bicubic' is not supported");
    if (original == image.spatial_shape()) return;
    detail::resample(image,
                     detail::resizing(image.spatial_shape(), original,
                                      {.interpolation = options_.mode}, DType::kFloat32, run),
                     run);
    return;
  }
  if (is_picture && loaded == nullptr) return;
  require(affine != nullptr && original.size() == image.spatial_rank(),
          "resample=True needs the original_affine and spatial_shape of a loaded image");
  detail::resample_to_grid(image, {.shape = original, .affine = affine_in(*affine)},
                           {.interpolation = options_.mode, .padding = options_.padding_mode},
                           precision, run);
}

DType SaveImage::stored_type(const Plan& plan, const fs::path& path) const {
  const DType dtype = options_.output_dtype.value_or(plan.dtype());
  if (detail::lower_case(path.extension()) != ".png" || dtype == DType::kUInt8 ||
      dtype == DType::kUInt16)
    return dtype;
  return options_.scale == 0xFFFF ? DType::kUInt16 : DType::kUInt8;
}

Image SaveImage::as_stored(Image image, const Value& fields, const fs::path& path, int k,
                           Run& run) const {
  const bool is_picture = detail::is_picture_path(path);
  const bool is_array = detail::lower_case(path.extension()) == ".npy";
  Plan& plan = image.plan;
  const Value* loaded = fields.find("spatial_shape");
  const Dims original = loaded != nullptr ? shape_in(*loaded) : Dims();
  if (options_.channel_dim && plan.rank() > original.size()) {
    move_axis(plan, detail::axis_of(plan.shape(), *options_.channel_dim), 0, run);
  } else {
    plan.insert_first_axis(run);
  }
  if (options_.resample) restore_grid(image, fields, is_picture, run);
  if ((is_picture || is_array) && plan.rank() <= 3) image.meta.affine = {};
  const detail::ValueChecks checks(*this, keys()[k], run);
  const DType dtype = stored_type(plan, path);
  if (const int scale = options_.scale.value_or(0); scale != 0 && is_picture) {
    plan.apply(run, Plan::Op::kAtLeast, 0.0);
    plan.apply(run, Plan::Op::kAtMost, 1.0);
    plan.apply(run, Plan::Op::kMultiply, static_cast<double>(scale));
    plan.cast(run, scale == 0xFF ? DType::kUInt8 : DType::kUInt16);
  } else if (scale != 0) {
    warn_once(run, "scale", "scale applies to PNG and TIFF, and not to " + path.string());
  }
  const bool cuts_fractions = is_floating(plan.dtype()) && !is_floating(dtype);
  checks.expect_whole_for(plan, dtype);
  checks.cast(plan, dtype);
  // Files have three spatial axes before their channels.
  while (plan.rank() <= kAxesBeforeChannels && !is_array) {
    plan.insert_first_axis(run);
    move_axis(plan, 0, plan.rank() - 1, run);
  }
  move_axis(plan, 0, plan.rank() - 1, run);
  while (options_.squeeze_end_dims && !is_picture && plan.rank() > 1 &&
         plan.shape()[plan.rank() - 1] == 1)
    plan.remove_axis(run, plan.rank() - 1);
  const Tensor voxels = plan.read(run);
  if (cuts_fractions && !has_few_levels(voxels)) checks.allow_fractions(dtype);
  return {voxels, image.meta.affine};
}

void SaveImage::write(const fs::path& path, Image stored, const Value& fields, int k,
                      Run& run) const {
  make_folder(path.parent_path());
  const std::string source = source_of(fields, k);
  const detail::OutputClaim claim(path, source);
  std::optional<std::string> present = claim.present_source();
  std::error_code absent;
  if (!present && fs::equivalent(path, detail::decoded<std::string>(fields.at(kFileField)), absent))
    present = "the input itself";
  if (!source.empty() && present && *present != source) {
    const fs::path kept = claim.set_aside(*present);
    warn_once(run, "same name",
              concat("saving ", source, " to ", path.string(), " would overwrite another image (",
                     *present, "), which has moved to ", kept.string(),
                     ". Any others will move likewise; give each a name of its own with "
                     "data_root_dir or output_postfix"));
  }
  for (const std::string& warning : detail::save_and_warn(path, std::move(stored), run))
    warn_once(run, warning, concat(path.string(), ": ", warning));
  claim.record();
}

void SaveImage::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    Image& image = as_image(item);
    const Value fields = name_fields_of(image, sample, k);
    const fs::path path = path_for(fields);
    Image stored = as_stored(image, fields, path, k, run);
    if (image.meta.lps && stored.meta.affine == image.meta.affine) {
      for (int i = 0; i < 8; ++i) stored.meta.affine.values[i] *= -1;
    }
    write(path, std::move(stored), fields, k, run);
    if (options_.print_log) std::cout << "writing: " + path.string() + '\n' << std::flush;
    if (options_.savepath_in_metadict) Value::set(image.meta.notes, "saved_to", path.string());
  });
}

}  // namespace voxaug
