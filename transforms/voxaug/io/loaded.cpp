#include "voxaug/io/loaded.h"

#include <algorithm>

#include "voxaug/primitives/channel_axis.h"

namespace voxaug::detail {
namespace {

/// The affine as ITK's reader gives it: with a row and a column for each axis of the image, if
/// that loses nothing.
Tensor itk_affine(const Affine& affine, int spatial_rank) {
  const int rank = affine == affine.restricted(spatial_rank) ? spatial_rank : 3;
  Tensor matrix = Tensor::empty({rank + 1, rank + 1}, DType::kFloat64);
  for (int row = 0; row <= rank; ++row) {
    for (int column = 0; column <= rank; ++column) {
      matrix.at<double>({row, column}) = affine(row < rank ? row : 3, column < rank ? column : 3);
    }
  }
  return matrix;
}

}  // namespace

bool is_same_place(const Affine& a, const Affine& b) {
  return a.is_close(b, 1e-5 * std::min({b.spacing(0), b.spacing(1), b.spacing(2)}));
}

Image join_channels(std::vector<Image> files, Run& run) {
  if (files.size() == 1) return std::move(files.front());
  Image whole = files.front();
  const ChannelDim channel_dim = whole.meta.channel_dim.value_or(ChannelDim{});
  std::vector<Plan> parts;
  for (Image& file : files) {
    require(is_same_place(file.meta.affine, whole.meta.affine), file.meta.filename,
            " has the affine ", file.meta.affine, ", but ", whole.meta.filename, " has ",
            whole.meta.affine);
    move_channels_first(file, channel_dim, run);
    parts.push_back(std::move(file.plan));
  }
  whole.plan = Plan::concatenate(run, parts);
  const int rank = whole.plan.rank();
  if (channel_dim.axis) move_axis(whole.plan, 0, (*channel_dim.axis + rank) % rank, run);
  whole.meta.channel_dim = ChannelDim{channel_dim.axis.value_or(0)};
  return whole;
}

void note_origin(Image& image, ImageReader reader, int spatial_rank,
                 std::optional<ChannelDim> given, const std::optional<Affine>& original_affine) {
  Dims shape = image.plan.shape();
  if (given && given->axis) shape = shape.without((*given->axis + shape.size()) % shape.size());
  const auto spatial = std::span(shape.begin(), std::min(shape.size(), spatial_rank));
  const Affine& affine = image.meta.affine;
  Value::Dict& notes = image.meta.notes;
  notes.emplace_back("spatial_shape",
                     Tensor::copy_of<std::int64_t>(spatial, {std::ssize(spatial)}));
  if (image.meta.lps) notes.emplace_back("space", "LPS");
  if (reader == ImageReader::kPil || reader == ImageReader::kNumpy) return;

  const int rank = reader == ImageReader::kItk ? spatial_rank : 3;
  notes.emplace_back("original_affine", itk_affine(original_affine.value_or(affine), rank));
  // Python takes only its size from this entry.
  if (rank < 3) notes.emplace_back("affine", itk_affine(affine, rank));
  if (reader == ImageReader::kNibabel) {
    notes.emplace_back("as_closest_canonical", original_affine.has_value());
  } else {
    const std::array spacing{affine.spacing(0), affine.spacing(1), affine.spacing(2)};
    notes.emplace_back(
        "spacing", Tensor::copy_of<double>(std::span(spacing).first(spatial_rank), {spatial_rank}));
  }
}

}  // namespace voxaug::detail
