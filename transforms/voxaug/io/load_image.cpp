#include "voxaug/io/load_image.h"

#include <algorithm>
#include <ranges>

#include "voxaug/backend/threads.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/formats.h"
#include "voxaug/io/image_file.h"
#include "voxaug/io/loaded.h"
#include "voxaug/pipeline/value_checks.h"
#include "voxaug/primitives/channel_axis.h"

namespace voxaug {
namespace {

constexpr int kAxesOfSpace = 3;

void squeeze_non_spatial(Plan& plan, Run& run) {
  for (int axis = plan.rank() - 1; axis >= kAxesOfSpace; --axis) {
    if (plan.length(axis) == 1) plan.remove_axis(run, axis);
  }
}

/// Reverses the axes of space. The affine follows, so that each voxel stays where it is; but a
/// picture has no place to keep.
void reverse_axes(StoredImage& stored) {
  const int last = std::max(stored.spatial_rank - 1, 0);
  stored.voxels = stored.voxels.permute(Dims::swapping(stored.voxels.rank(), 0, last));
  if (stored.reader == ImageReader::kPil) return;
  for (int row = 0; row < 3; ++row) std::swap(stored.affine(row, 0), stored.affine(row, last));
}

/// Flips and permutes the axes of space into those nearest to RAS.
void make_canonical(StoredImage& stored) {
  const AxisDirections directions = closest_directions(stored.affine, stored.spatial_rank);
  const Affine given = stored.affine;
  Dims order = Dims::swapping(stored.voxels.rank());
  const auto spatial = std::span(order.begin(), stored.spatial_rank);
  std::ranges::sort(spatial, {}, [&](std::int64_t axis) { return directions.at(axis).world_axis; });
  stored.voxels = stored.voxels.permute(order);
  Affine to_given;
  for (int axis = 0; axis < stored.spatial_rank; ++axis) to_given(axis, axis) = 0;
  for (int axis = 0; axis < stored.spatial_rank; ++axis) {
    const auto from = static_cast<int>(order[axis]);
    const bool is_reversed = directions.at(from).reversed;
    to_given(from, axis) = is_reversed ? -1 : 1;
    if (!is_reversed) continue;
    to_given(from, 3) = static_cast<double>(stored.voxels.shape()[axis] - 1);
    stored.voxels = stored.voxels.flip(axis);
  }
  stored.affine = given * to_given;
}

bool is_dicom_list(const std::vector<std::string>& paths) {
  const std::string& first = paths.front();
  return paths.size() > 1 && !detail::is_folder(first) &&
         detail::within(first, [&] { return detail::is_dicom_file(first); });
}

/// Such DICOM files are channels, as in MONAI. Any others are a series, whose reader judges them.
bool lie_in_one_place(const std::vector<std::string>& paths, const ReadOptions& options) {
  try {
    const Affine first = detail::read_image_file(paths.front(), options).affine;
    return std::ranges::all_of(paths | std::views::drop(1), [&](const std::string& path) {
      return detail::is_same_place(detail::read_image_file(path, options).affine, first);
    });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

LoadImage::LoadImage(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_argument(options_.index_order == "F" || options_.index_order == "C",
                   "index_order must be 'F' or 'C', got '", options_.index_order, "'");
  require_argument(!options_.npz_keys || !options_.npz_keys->empty(),
                   "npz_keys needs one or more names");
}

ReadOptions LoadImage::read_options() const {
  return {.reader = options_.reader,
          .series_name = options_.series_name,
          .series_meta = options_.series_meta,
          .npz_keys = options_.npz_keys.value_or(Each<std::string>()).values(),
          .unpack_mosaic = options_.unpack_mosaic,
          .resample_gaps = options_.resample_gaps,
          .spacing_from_description = options_.spacing_from_description};
}

std::vector<std::string> LoadImage::paths_in(const Item& item) const {
  const auto* names = std::get_if<Value>(&item);
  if (names == nullptr)
    detail::fail(ErrorKind::kType, "expected a file name, got ", item.describe());
  std::vector<std::string> paths = detail::decoded<Each<std::string>>(*names).values();
  detail::require(!paths.empty(), "expected a file name, got an empty list");
  if (options_.expanduser) std::ranges::transform(paths, paths.begin(), detail::expand_home);
  return paths;
}

void LoadImage::read_ahead(std::span<const Samples> inputs, Run& run) const {
  std::vector<const Sample*> samples;
  for (const Sample& sample : inputs | std::views::join) samples.push_back(&sample);
  read_together(samples, run);
}

// An error here is met again when the file's turn comes, and is then told with its key.
void LoadImage::read_together(std::span<const Sample* const> samples, Run& run) const {
  // A cache is told only of what its own thread reads.
  if (num_threads() == 1 || detail::ReadObserver::is_watching()) return;
  std::vector<std::string> paths;
  for (const Sample* sample : samples) {
    for (const std::string& key : keys()) {
      try {
        const auto own =
            sample->contains(key) ? paths_in(sample->at(key)) : std::vector<std::string>{""};
        // A series uses the pool by itself.
        if (own.front().empty() || detail::is_folder(own.front()) || is_dicom_list(own)) continue;
        std::ranges::copy_if(own, std::back_inserter(paths), [&](const std::string& path) {
          return !run.files_read.contains({id(), path});
        });
      } catch (const Error&) {
        return;
      }
    }
  }
  if (paths.size() < 2) return;
  std::vector<std::vector<StoredImage>> files(paths.size());
  detail::parallel_for(std::ssize(paths), [&](std::int64_t k) {
    try {
      files[k] = detail::read_image_arrays(paths[k], read_options());
    } catch (const Error&) {
      return;
    }
  });
  for (std::size_t k = 0; k < paths.size(); ++k) {
    if (!files[k].empty()) run.files_read.emplace(std::pair(id(), paths[k]), std::move(files[k]));
  }
}

std::vector<Image> LoadImage::read(const std::vector<std::string>& paths, Run& run) const {
  if (is_dicom_list(paths) && !lie_in_one_place(paths, read_options())) {
    const std::vector<std::filesystem::path> slices(paths.begin(), paths.end());
    return {present(paths.front(), detail::read_image_file(paths.front(), read_options(), slices),
                    run)};
  }
  std::vector<Image> images;
  for (const std::string& path : paths) {
    auto ready = run.files_read.extract({id(), path});
    for (StoredImage& array :
         ready ? std::move(ready.mapped()) : detail::read_image_arrays(path, read_options()))
      images.push_back(present(path, std::move(array), run));
  }
  return images;
}

Image LoadImage::present(const std::string& path, StoredImage stored, Run& run) const {
  if (stored.reader == ImageReader::kNibabel && options_.reader == ImageReader::kItk)
    stored.reader = ImageReader::kItk;
  stored.spatial_rank = std::min(stored.spatial_rank, stored.voxels.rank());
  const ImageReader reader = stored.reader;
  const bool is_plain_array = reader == ImageReader::kNumpy;
  const int spatial_rank = is_plain_array ? stored.voxels.rank() : stored.spatial_rank;
  if (options_.pixel_type && stored.voxels.rank() > spatial_rank)
    detail::fail(ErrorKind::kUnsupported, path,
                 ": pixel_type is not supported for pixels of several values");
  const Affine original = stored.affine;
  const bool is_turned = options_.as_closest_canonical && reader == ImageReader::kNibabel;
  if (is_turned) make_canonical(stored);
  if (options_.as_closest_canonical && !is_turned)
    warn_once(run, "canonical",
              "as_closest_canonical applies to what NibabelReader reads, and not to " + path +
                  "; Orientation turns any image");
  if (options_.reverse_indexing == (reader != ImageReader::kPil) || options_.index_order == "C")
    reverse_axes(stored);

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
      path, " has the shape ", shape, ", and so no channel_dim ", channel_dim.axis.value_or(0));
  image.meta.channel_dim = channel_dim;
  detail::note_origin(image, reader, spatial_rank, options_.channel_dim,
                      is_turned ? std::optional(original) : std::nullopt);
  if (channel_dim.axis != 0 && !is_plain_array) image.meta.file_shape = shape;
  return image;
}

void LoadImage::apply(Sample& sample, Run& run) const {
  read_together(std::array{&std::as_const(sample)}, run);
  for_each_item(sample, [&](Item& item, int k) {
    std::vector<Image> files = read(paths_in(item), run);
    for (Image& file : files) {
      Plan& plan = file.plan;
      const detail::ValueChecks checks(*this, keys()[k], run);
      if (options_.pixel_type) checks.cast(plan, *options_.pixel_type);
      if (!options_.dtype) continue;
      // What is read into bytes is a label, whose file may scale it to 0.9882 for 1.
      if (size_of(*options_.dtype) == 1) checks.expect_whole_for(plan, *options_.dtype);
      checks.cast(plan, *options_.dtype);
    }

    Image image = detail::join_channels(std::move(files), run);
    if (!image.plan.has_contiguous_source()) image.plan.detach();
    if (options_.ensure_channel_first)
      detail::move_channels_first(image, image.meta.channel_dim.value_or(ChannelDim{}), run);
    if (!options_.as_image) run.object_model().wrap_loaded(image);
    item = std::move(image);
  });
}

}  // namespace voxaug
