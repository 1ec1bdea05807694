#include "voxaug/label/to_indices.h"

#include "voxaug/sample/repeats.h"

namespace voxaug {
namespace {

/// The index itself, or its coordinates in `shape` as the kind of array that the label is.
Item as_item(const VoxelIndex& index, const std::optional<Dims>& shape, const Image& label) {
  if (!shape) return index;
  const auto voxels = static_cast<std::int64_t>(Tensor::bytes_for(*shape, DType::kUInt8));
  detail::require(index.size() == 0 || index[index.size() - 1] < voxels, "output_shape ", *shape,
                  " is too small for the label's ", index.grid().shape);
  const Tensor positions = index.positions();
  const Tensor coordinates = Tensor::empty({index.size(), shape->size()}, DType::kInt64);
  auto* next = coordinates.data<std::int64_t>();
  for (const std::int64_t position : std::span(positions.data<std::int64_t>(), index.size())) {
    const Dims voxel = unravel(position, *shape);
    next = std::ranges::copy(voxel, next).out;
  }
  return detail::ObjectModel::bare_array(coordinates, label.meta);
}

Image* image_under(Sample& sample, const std::optional<std::string>& key) {
  return key ? &sample.image(*key) : nullptr;
}

}  // namespace

void FgBgToIndices::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    Image& label = as_image(item);
    const auto [foreground, background] =
        detail::index_foreground(label, image_under(sample, options_.image_key),
                                 options_.image_threshold, detail::Lifetime::kLasting, run);
    // Both are made before either is added, which may move the label.
    std::array items{as_item(foreground, options_.output_shape, label),
                     as_item(background, options_.output_shape, label)};
    sample.set(keys()[k] + options_.fg_postfix, std::move(items[0]));
    sample.set(keys()[k] + options_.bg_postfix, std::move(items[1]));
  });
}

void ClassesToIndices::apply(Sample& sample, Run& run) const {
  detail::ClassRule rule{.num_classes = options_.num_classes,
                         .image_threshold = options_.image_threshold,
                         .max_samples = options_.max_samples_per_class};
  for_each_item(sample, [&](Item& item, int k) {
    rule.checks.emplace(*this, keys()[k], run);
    Image& label = as_image(item);
    const auto indices =
        detail::index_classes(label, image_under(sample, options_.image_key), rule, run);
    const VoxelIndex none(label.grid(), detail::RunList());
    std::vector<Item> classes;
    std::int64_t next = 0;
    const auto add_absent_before = [&](std::int64_t end) {
      while (next < end) {
        classes.push_back(as_item(none, options_.output_shape, label));
        const std::int64_t copies = run.options().marks_repeats ? end - next - 1 : 0;
        detail::repeat_last(classes, copies);
        next += 1 + copies;
      }
    };
    for (const auto& [number, index] : indices.present) {
      add_absent_before(number);
      classes.push_back(as_item(index, options_.output_shape, label));
      ++next;
    }
    add_absent_before(indices.count);
    sample.set(keys()[k] + options_.indices_postfix, std::move(classes));
  });
}

}  // namespace voxaug
