#include "voxaug/utility/axes.h"

#include <iterator>
#include "voxaug/primitives/channel_axis.h"

namespace voxaug {
namespace {

constexpr int kSpatialAxes = 3;

/// The later rows and columns move up, and those of the identity follow them.
Affine without_axis(const Affine& affine, int axis) {
  const auto old = [axis](int index) {
    return index >= axis && index < kSpatialAxes ? index + 1 : index;
  };
  Affine smaller;
  for (int row = 0; row < kSpatialAxes - 1; ++row) {
    for (const int column : {0, 1, 3}) smaller(row, column) = affine(old(row), old(column));
  }
  return smaller;
}

}  // namespace

SplitDim::SplitDim(Options options) : KeyedTransform(kName, options), options_(std::move(options)) {
  require_argument(!options_.list_output || !options_.output_postfixes,
                   "with list_output the slices keep their key, and take no output_postfixes");
}

std::vector<Item> SplitDim::split(const Image& image, Run& run) const {
  const Dims shape = image.plan.shape();
  const int axis = detail::axis_of(shape, options_.dim.value_or(is_dictionary_form() ? 0 : -1));
  std::vector<Item> slices;
  for (std::int64_t position = 0; position < shape[axis]; ++position) {
    Image slice = image;
    slice.plan.crop(axis, position, 1);
    if (options_.update_meta && axis > 0 && axis <= kSpatialAxes) {
      Affine shift;
      shift(axis - 1, 3) = static_cast<double>(position);
      slice.meta.affine = slice.meta.affine * shift;
    }
    if (!options_.keepdim) slice.plan.remove_axis(run, axis);
    slices.emplace_back(std::move(slice));
  }
  return slices;
}

void SplitDim::add_slices(Sample& sample, Run& run) const {
  std::vector<Sample::Entry> added;
  for_each_item(sample, [&](Item& item, int k) {
    std::vector<Item> slices = split(as_image(item), run);
    if (!is_dictionary_form()) {
      item = std::move(slices);
      return;
    }
    const auto& postfixes = options_.output_postfixes;
    if (postfixes) {
      detail::require(postfixes->size() == slices.size(), "there are ", postfixes->size(),
                      " output_postfixes for ", slices.size(), " slices");
    }
    for (std::size_t i = 0; i < slices.size(); ++i) {
      added.emplace_back(keys()[k] + "_" + (postfixes ? (*postfixes)[i] : std::to_string(i)),
                         std::move(slices[i]));
    }
  });
  for (auto& [key, slice] : added) {
    detail::require(!sample.contains(key), "the sample already has the key '", key, "'");
    sample.set(key, std::move(slice));
  }
}

Samples SplitDim::one_sample_a_slice(Sample& sample, Run& run) const {
  std::optional<Samples> parts;
  for (auto& [key, item] : sample) {
    if (auto* image = std::get_if<Image>(&item)) image->plan.detach();
  }
  for_each_item(sample, [&](Item& item, int k) {
    std::vector<Item> slices = split(as_image(item), run);
    if (!parts) parts.emplace(slices.size(), sample);
    detail::require(slices.size() == parts->size(), "it has ", slices.size(),
                    " slices, but an earlier key has ", parts->size());
    for (std::size_t i = 0; i < slices.size(); ++i)
      (*parts)[i].set(keys()[k], std::move(slices[i]));
  });
  return std::move(parts).value_or(Samples{});
}

void SplitDim::apply_to_all(Samples& samples, Run& run) const {
  if (!options_.list_output) {
    for (Sample& sample : samples) add_slices(sample, run);
    return;
  }
  Samples all;
  for (Sample& sample : samples)
    std::ranges::move(one_sample_a_slice(sample, run), std::back_inserter(all));
  samples = std::move(all);
}

void SqueezeDim::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    Plan& plan = image.plan;
    if (!options_.dim) {
      for (int axis = plan.rank() - 1; axis >= 0; --axis) {
        if (plan.shape()[axis] == 1) plan.remove_axis(run, axis);
      }
      return;
    }
    const int axis = detail::axis_of(plan.shape(), *options_.dim);
    plan.remove_axis(run, axis);
    if (!options_.update_meta || axis == 0 || axis > kSpatialAxes) return;
    image.meta.affine = without_axis(image.meta.affine, axis - 1);
    ++image.meta.squeezed_axes;
  });
}

void EnsureChannelFirst::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int) {
    Image& image = as_image(item);
    const std::optional<ChannelDim> channel_dim =
        options_.channel_dim ? options_.channel_dim : image.meta.channel_dim;
    if (!channel_dim) {
      const std::string problem =
          "the array's metadata does not say where its channels are; give channel_dim";
      detail::require(!options_.strict_check, problem);
      warn(run, problem);
      return;
    }
    make_tensor(image, run);
    if (image.meta.has_geometry()) image.meta.channel_dim = channel_dim;
    detail::move_channels_first(image, *channel_dim, run);
  });
}

}  // namespace voxaug
