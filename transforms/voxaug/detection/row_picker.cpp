#include "voxaug/detection/row_picker.h"

#include <algorithm>

#include "voxaug/kernels/take_rows.h"
#include "voxaug/sample/attachment.h"

namespace voxaug::detail {

template <class Element>
std::vector<Item> RowPicker::elements_of(const std::vector<Element>& list) {
  require(std::ssize(list) == boxes_, "expected an item for each of ", boxes_,
          " boxes, got a list of ", list.size());
  const Tensor indices = indices_on(Device::cpu());
  std::vector<Item> kept;
  kept.reserve(indices.size());
  for (const std::int64_t index : std::span(indices.data<std::int64_t>(), indices.size()))
    kept.emplace_back(list[index]);
  return kept;
}

void RowPicker::pick(Item& item) {
  const auto* value = std::get_if<Value>(&item);
  if (auto* image = std::get_if<Image>(&item)) {
    pick_rows(image->plan);
    ObjectModel::own_memory(*image);
  } else if (const auto* items = std::get_if<std::vector<Item>>(&item)) {
    item = elements_of(*items);
  } else if (const auto* values = value != nullptr ? value->get_if<Value::List>() : nullptr) {
    item = elements_of(*values);
  } else {
    fail(ErrorKind::kType, "expected an array or a list, got ", item.describe());
  }
}

void RowPicker::pick_rows(Plan& plan) {
  require(plan.rank() > 0 && plan.shape()[0] == boxes_, "expected a row for each of ", boxes_,
          " boxes, got the shape ", plan.shape());
  // Rows that lie side by side are a crop, which needs no launch of its own.
  if (const Tensor& given = copies_.front(); given.device().is_host()) {
    const std::span rows(given.data<std::int64_t>(), given.size());
    const auto skips = [](std::int64_t row, std::int64_t next) { return next != row + 1; };
    if (std::ranges::adjacent_find(rows, skips) == rows.end()) {
      plan.crop(0, rows.empty() ? 0 : rows.front(), std::ssize(rows));
      return;
    }
  }
  const std::optional<Tensor> view = plan.peek();
  const auto [source, ready] =
      view && view->is_contiguous() ? Promised{*view} : plan.make_contiguous(*run_);
  const Device device = source.device();
  const Tensor indices = indices_on(device);
  const Tensor rows = run_->context().backend(device).empty(
      source.shape().without(0).with(0, indices.size()), source.dtype());
  plan = Plan(rows);
  if (rows.size() == 0) return;
  const TakeRowsJob job{.source = source.data(),
                        .output = rows.data(),
                        .row_bytes = static_cast<std::int64_t>(source.bytes()) / boxes_,
                        .indices = indices.data<std::int64_t>(),
                        .rows = indices.size()};
  plan = Plan(rows, run_->push(ready, device, job, {.reads = {source, indices}, .writes = {rows}}));
}

Tensor RowPicker::indices_on(Device device) {
  const auto found = std::ranges::find(copies_, device, &Tensor::device);
  if (found != copies_.end()) return *found;
  return copies_.emplace_back(run_->context().transfer(copies_.front(), device));
}

void require_labels_named(const Image& boxes, const std::vector<std::string>& named) {
  if (boxes.anchor == nullptr) return;
  for (const std::string& key : boxes.anchor->label_keys) {
    require(std::ranges::find(named, key) != named.end(), "the boxes have labels under '", key,
            "', which must lose the same rows; name that key in this step too");
  }
}

}  // namespace voxaug::detail
