#include "voxaug/detection/instance_boxes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "voxaug/detection/row_picker.h"
#include "voxaug/primitives/census.h"
#include "voxaug/primitives/voxel_masks.h"
#include "voxaug/sample/attachment.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

/// A row that has kept its instance.
struct Found {
  std::int64_t row;
  detail::Region box;
};

std::int64_t rows_in(const Item& item) {
  if (const auto* array = std::get_if<Image>(&item)) return array->channels();
  if (const auto* items = std::get_if<std::vector<Item>>(&item)) return std::ssize(*items);
  const auto* value = std::get_if<Value>(&item);
  const auto* values = value != nullptr ? value->get_if<Value::List>() : nullptr;
  return values != nullptr ? std::ssize(*values) : 0;
}

std::vector<double> counted(std::int64_t rows) {
  std::vector<double> numbers(rows);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

std::vector<Found> find_in_stack(Image& masks, Run& run) {
  const Dims shape = masks.spatial_shape();
  std::vector<detail::MaskRequest> requests;
  for (std::int64_t row = 0; row < masks.channels() && shape.product() > 0; ++row)
    requests.push_back({.image = &masks, .first_channel = row});
  std::vector<Found> found;
  for (std::int64_t row = 0; const BitMask& mask : detail::pack_masks(requests, run)) {
    if (const auto box = detail::bounding_box(mask, shape)) found.push_back({row, *box});
    ++row;
  }
  return found;
}

/// Without `ids`, it gives them.
std::vector<Found> find_in_map(Image& map, std::optional<std::vector<double>>& ids, bool needs_all,
                               Run& run) {
  detail::require(map.channels() == 1, "a map of instances has one channel, got the shape ",
                  map.plan.shape(), "; for a mask of each, give stacked=True");
  const std::vector<detail::ClassExtent> instances = detail::classes_in(map.plan, run);
  const bool has_rows = ids.has_value();
  if (!has_rows) ids.emplace();
  for (const auto& [id, voxels, box] : instances) {
    detail::require(id == std::trunc(id) && std::isfinite(id), "it holds ", id,
                    ", which is no instance; resample it with the mode 'nearest'");
    detail::require(!has_rows || !needs_all || std::ranges::find(*ids, id) != ids->end(),
                    "it has the instance ", id, ", which is none of the ", ids->size(), " rows");
    if (!has_rows) ids->push_back(id);
  }
  std::vector<Found> found;
  for (std::int64_t row = 0; row < std::ssize(*ids); ++row) {
    const auto own =
        std::ranges::equal_range(instances, (*ids)[row], {}, &detail::ClassExtent::value);
    if (!own.empty()) found.push_back({row, own.front().box});
  }
  return found;
}

}  // namespace

InstancesToBoxes::InstancesToBoxes(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_argument(is_dictionary_form() && keys().size() == 1, "keys needs one key, got ",
                   options_.keys.size());
}

std::vector<std::string> InstancesToBoxes::row_keys() const {
  std::vector<std::string> names = options_.label_keys.values();
  names.insert(names.end(), {options_.box_key, options_.id_key});
  if (options_.stacked) names.push_back(keys().front());
  return names;
}

std::vector<std::string> InstancesToBoxes::inputs() const {
  const std::vector<std::string> rows = row_keys();
  return keys_and({rows.begin(), rows.end()});
}

void InstancesToBoxes::apply(Sample& sample, Run& run) const {
  if (first_key(sample) == nullptr) return;
  const std::string& key = keys().front();
  Image source = sample.image(key);
  std::optional<std::vector<double>> ids;
  if (Item* given = sample.find(options_.id_key)) {
    ids = within_key(sample, options_.id_key, [&] {
      return detail::decoded<std::vector<double>>(detail::read_value(*given, run));
    });
  } else if (options_.stacked || !options_.label_keys.empty()) {
    ids =
        counted(rows_in(sample.at(options_.stacked ? key : options_.label_keys.values().front())));
  }
  const std::vector<Found> found = within_key(sample, key, [&] {
    detail::require(source.spatial_rank() >= 2,
                    "expected two or three spatial axes, got the shape ", source.plan.shape());
    if (!options_.stacked)
      return find_in_map(source, ids, /*needs_all=*/!sample.contains(options_.id_key), run);
    detail::require(source.channels() == std::ssize(*ids), "it has ", source.channels(),
                    " masks for ", ids->size(), " rows");
    return find_in_stack(source, run);
  });

  const std::vector<double> row_ids = std::move(ids).value_or(std::vector<double>());
  std::vector<std::int64_t> kept;
  std::vector<double> kept_ids;
  std::vector<double> corners;
  for (const auto& [row, box] : found) {
    kept.push_back(row);
    kept_ids.push_back(row_ids[row]);
    corners.insert(corners.end(), box.start.begin(), box.start.end());
    corners.insert(corners.end(), box.end.begin(), box.end.end());
  }
  std::set<std::string> with_rows(options_.label_keys.begin(), options_.label_keys.end());
  if (options_.stacked) with_rows.insert(key);
  with_rows.erase(options_.id_key);
  detail::RowPicker picker(Tensor::copy_of<std::int64_t>(kept, {std::ssize(kept)}),
                           std::ssize(row_ids), run);
  for (const std::string& name : with_rows)
    within_key(sample, name, [&] { picker.pick(sample.at(name)); });

  const auto write = [&](const std::string& name, const std::vector<double>& numbers,
                         const Dims& shape, DType dtype) {
    const auto* earlier = std::get_if<Image>(sample.find(name));
    Image array =
        earlier != nullptr ? *earlier : detail::ObjectModel::bare_array(Tensor(), source.meta);
    if (earlier == nullptr) array.plan = source.plan;
    detail::write_numbers(array, numbers, shape, dtype, run);
    if (array.anchor != nullptr) {
      detail::require_labels_named(array, row_keys());
      auto upright = std::make_shared<Attachment>(*array.anchor);
      upright->frames.clear();
      array.anchor = upright;
    }
    sample.set(name, std::move(array));
  };
  write(options_.box_key, corners, {std::ssize(kept), std::int64_t{2} * source.spatial_rank()},
        DType::kFloat32);
  write(options_.id_key, kept_ids, {std::ssize(kept)}, DType::kInt64);
}

}  // namespace voxaug
