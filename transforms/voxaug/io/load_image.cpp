#include "voxaug/io/load_image.h"

#include <algorithm>
#include <cstdlib>

#include "voxaug/formats/formats.h"
#include "voxaug/io/image_file.h"
#include "voxaug/pipeline/value_checks.h"
#include "voxaug/primitives/channel_axis.h"

namespace voxaug {
namespace {

constexpr int kAxesOfSpace = 3;

std::string expand_home(const std::string& name) {
  const char* home = std::getenv("HOME");  // NOLINT(concurrency-mt-unsafe)
  return home != nullptr && name.starts_with("~/") ? home + name.substr(1) : name;
}

void squeeze_non_spatial(Plan& plan, Run& run) {
  for (int axis = plan.rank() - 1; axis >= kAxesOfSpace; --axis) {
    if (plan.length(axis) == 1) plan.remove_axis(run, axis);
  }
}

/// Joins files along their channels, or along a new first axis if they have none.
Image join(std::vector<Image>& files, Run& run) {
  Image whole = files.front();
  const ChannelDim channel_dim = whole.meta.channel_dim.value_or(ChannelDim{});
  std::vector<Plan> parts;
  for (Image& file : files) {
    detail::require(file.meta.affine.is_close(whole.meta.affine, 1e-8), file.meta.filename,
                    " has the affine ", file.meta.affine, ", but ", whole.meta.filename, " has ",
                    whole.meta.affine);
    detail::move_channels_first(file, channel_dim, run);
    parts.push_back(std::move(file.plan));
  }
  whole.plan = Plan::concatenate(run, parts);
  const int rank = whole.plan.rank();
  if (channel_dim.axis) detail::move_axis(whole.plan, 0, (*channel_dim.axis + rank) % rank, run);
  whole.meta.channel_dim = ChannelDim{channel_dim.axis.value_or(0)};
  return whole;
}

/// Reverses the axes of space. The affine follows, so that each voxel stays where it is; but a
/// picture has no place to keep.
void reverse_axes(StoredImage& stored) {
  const int last = std::max(stored.spatial_rank - 1, 0);
  stored.voxels = stored.voxels.permute(Dims::swapping(stored.voxels.rank(), 0, last));
  if (stored.reader == ImageReader::kPil) return;
  for (int row = 0; row < 3; ++row) std::swap(stored.affine(row, 0), stored.affine(row, last));
}

/// The affine as ITK's reader gives it: with a row and a column for each axis of the image, if
/// that loses nothing.
Tensor itk_affine(const Affine& affine, int spatial_rank) {
  const int rank = affine == affine.restricted(spatial_rank) ? spatial_rank : kAxesOfSpace;
  Tensor matrix = Tensor::empty({rank + 1, rank + 1}, DType::kFloat64);
  for (int row = 0; row <= rank; ++row) {
    for (int column = 0; column <= rank; ++column) {
      matrix.at<double>({row, column}) = affine(row < rank ? row : 3, column < rank ? column : 3);
    }
  }
  return matrix;
}

/// What MONAI's `reader` notes of a file beside its header.
void note_origin(Image& image, ImageReader reader, int spatial_rank,
                 std::optional<ChannelDim> given) {
  Dims shape = image.plan.shape();
  if (given && given->axis) shape = shape.without((*given->axis + shape.size()) % shape.size());
  const auto spatial = std::span(shape.begin(), std::min(shape.size(), spatial_rank));
  const Affine& affine = image.meta.affine;
  Value::Dict& notes = image.meta.notes;
  notes.emplace_back("spatial_shape",
                     Tensor::copy_of<std::int64_t>(spatial, {std::ssize(spatial)}));
  if (image.meta.lps) notes.emplace_back("space", "LPS");
  if (reader == ImageReader::kPil) return;

  const int rank = reader == ImageReader::kItk ? spatial_rank : kAxesOfSpace;
  notes.emplace_back("original_affine", itk_affine(affine, rank));
  // Python takes only its size from this entry.
  if (rank < kAxesOfSpace) notes.emplace_back("affine", itk_affine(affine, rank));
  if (reader == ImageReader::kNibabel) {
    notes.emplace_back("as_closest_canonical", false);
  } else {
    const std::array spacing{affine.spacing(0), affine.spacing(1), affine.spacing(2)};
    notes.emplace_back(
        "spacing", Tensor::copy_of<double>(std::span(spacing).first(spatial_rank), {spatial_rank}));
  }
}

}  // namespace

Image LoadImage::read(const std::string& name, Run& run) const {
  const std::string path = options_.expanduser ? expand_home(name) : name;
  StoredImage stored = detail::read_image_file(path, {.reader = options_.reader,
                                                      .series_name = options_.series_name,
                                                      .series_meta = options_.series_meta});
  if (stored.reader == ImageReader::kNibabel && options_.reader == ImageReader::kItk)
    stored.reader = ImageReader::kItk;
  stored.spatial_rank = std::min(stored.spatial_rank, stored.voxels.rank());
  const ImageReader reader = stored.reader;
  const int spatial_rank = stored.spatial_rank;
  if (options_.reverse_indexing == (reader != ImageReader::kPil)) reverse_axes(stored);

  Image image = detail::plan_load(path, std::move(stored), run);
  if (!options_.affine_lps_to_ras) {
    image.meta.affine = detail::swap_lps_and_ras(image.meta.affine, spatial_rank);
    image.meta.lps = true;
  }
  if (options_.squeeze_non_spatial_dims) squeeze_non_spatial(image.plan, run);
  const Dims shape = image.plan.shape();
  const ChannelDim found{shape.size() > spatial_rank ? std::optional(-1) : std::nullopt};
  const ChannelDim channel_dim = options_.channel_dim.value_or(found);
  detail::require(
      channel_dim.axis.value_or(0) >= -shape.size() && channel_dim.axis.value_or(0) < shape.size(),
      name, " has the shape ", shape, ", and so no channel_dim ", channel_dim.axis.value_or(0));
  image.meta.channel_dim = channel_dim;
  note_origin(image, reader, spatial_rank, options_.channel_dim);
  if (channel_dim.axis != 0) image.meta.file_shape = shape;
  return image;
}

void LoadImage::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    const auto* names = std::get_if<Value>(&item);
    if (names == nullptr)
      detail::fail(ErrorKind::kType, "expected a file name, got ", item.describe());
    std::vector<Image> files;
    for (const std::string& name : detail::decoded<Each<std::string>>(*names)) {
      Plan& plan = files.emplace_back(read(name, run)).plan;
      if (!options_.dtype) continue;
      const detail::ValueChecks checks(*this, keys()[k], run);
      // What is read into bytes is a label, whose file may scale it to 0.9882 for 1.
      if (size_of(*options_.dtype) == 1) checks.expect_whole_for(plan, *options_.dtype);
      checks.cast(plan, *options_.dtype);
    }
    detail::require(!files.empty(), "expected a file name, got an empty list");

    Image image = files.size() == 1 ? std::move(files.front()) : join(files, run);
    if (!image.plan.has_contiguous_source()) image.plan.detach();
    if (options_.ensure_channel_first)
      detail::move_channels_first(image, image.meta.channel_dim.value_or(ChannelDim{}), run);
    if (!options_.as_image) run.object_model().wrap_loaded(image);
    item = std::move(image);
  });
}

}  // namespace voxaug
