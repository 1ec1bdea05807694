#include "voxaug/primitives/box_transform.h"

namespace voxaug {

std::string BoxTransform::only_key(std::string_view argument, const Keys& keys) const {
  require_argument(keys.size() == 1, argument, " needs one key, got ", detail::encode(keys));
  return keys[0];
}

namespace detail {
namespace {

constexpr std::string_view kMapEntry = "box_map";

}  // namespace

void record_boxes(Image& boxes, const Transform& step, bool fired,
                  const std::function<Value::Dict()>& details, Run& run) {
  if (!run.object_model().records_boxes(boxes.meta)) return;
  const Dims shape = boxes.plan.shape();
  boxes.meta.history.push_back({.name = step.name(),
                                .id = step.id(),
                                .fired = fired,
                                .original_size = shape.empty() ? shape : shape.without(0),
                                .details = details()});
}

void record_box_map(Image& boxes, const Transform& step, const std::optional<Affine>& map,
                    Run& run) {
  const auto details = [&] {
    return Value::Dict{{"type", "box_key"},
                       {std::string(kMapEntry), encode(map.value_or(Affine{}))}};
  };
  record_boxes(boxes, step, map.has_value(), details, run);
}

bool records_box_map(const Record& record) { return record.details.find(kMapEntry) != nullptr; }

void move_boxes_back(Image& boxes, const Record& record, Run& run) {
  BoxTable rows = BoxTable::read(boxes, run);
  rows.move(solve(decoded<Affine>(record.details.at(kMapEntry)).restricted(rows.rank), {}));
  rows.write(boxes, boxes.plan.dtype(), run);
}

Dims shape_under(const Sample& sample, const std::string& key) {
  const Image& image = sample.image(key);
  return within_key(key, [&] { return image.spatial_shape(); });
}

}  // namespace detail
}  // namespace voxaug
