#include "voxaug/sample/coordinates.h"

#include <algorithm>
#include <cmath>

#include "voxaug/kernels/convert.h"
#include "voxaug/sample/object_model.h"

namespace voxaug::detail {
namespace {

bool is_same_view(const Tensor& a, const Tensor& b) {
  return a.data() == b.data() && a.device() == b.device() && a.dtype() == b.dtype() &&
         a.shape() == b.shape() && a.strides() == b.strides();
}

/// The plan's values on the host. Avoids a launch and a wait where it can.
Tensor on_host(Plan& plan, Queue& queue) {
  if (!plan.is_pending() && !plan.peek()) plan.resolve(queue);
  const std::optional<Tensor> view = plan.peek();
  if (view && view->device().is_host()) return *view;
  for (const auto& [on_device, on_host] : queue.mirrors) {
    if (view && is_same_view(*view, on_device)) return on_host;
  }
  Plan copy = plan;
  Tensor values = copy.read(queue);
  if (view) queue.mirrors.push_back({.on_device = *view, .on_host = values});
  return values;
}

std::int64_t offset_of(const Tensor& tensor, std::int64_t number) {
  std::int64_t offset = 0;
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    offset += (number % tensor.shape()[axis]) * tensor.strides()[axis];
    number /= tensor.shape()[axis];
  }
  return offset;
}

}  // namespace

Location operator*(const Affine& map, const Location& position) {
  const auto coordinate = [&](int row) {
    return (map(row, 0) * position[0]) + (map(row, 1) * position[1]) + (map(row, 2) * position[2]) +
           map(row, 3);
  };
  return {coordinate(0), coordinate(1), coordinate(2)};
}

std::vector<double> read_numbers(Image& array, Queue& queue) {
  std::vector<double> numbers(array.plan.shape().product());
  if (numbers.empty()) return numbers;
  const Tensor tensor = on_host(array.plan, queue);
  visit_dtype(tensor.dtype(), [&]<class T>(T) {
    const T* elements = tensor.data<T>();
    for (std::int64_t i = 0; i < std::ssize(numbers); ++i)
      numbers[i] = convert<double>(elements[offset_of(tensor, i)]);
  });
  return numbers;
}

Value read_value(Item& item, Queue& queue) {
  constexpr std::int64_t kMostNumbers = 1 << 16;
  if (const auto* value = std::get_if<Value>(&item)) return *value;
  Value::List parts;
  if (auto* list = std::get_if<std::vector<Item>>(&item)) {
    for (Item& part : *list) parts.push_back(read_value(part, queue));
    return parts;
  }
  auto* array = std::get_if<Image>(&item);
  require(array != nullptr && array->plan.shape().product() <= kMostNumbers,
          "expected a few numbers, got ", item.describe());
  return nested_lists(read_numbers(*array, queue), array->plan.shape());
}

void write_numbers(Image& array, std::span<const double> numbers, const Dims& shape, DType dtype,
                   Queue& queue) {
  const Tensor values = Tensor::empty(shape, dtype);
  visit_dtype(dtype, [&]<class T>(T) {
    std::ranges::transform(numbers, values.data<T>(), [](double x) { return convert<T>(x); });
  });
  const Tensor placed = queue.context().transfer(values, array.plan.device());
  if (!placed.device().is_host()) queue.mirrors.push_back({.on_device = placed, .on_host = values});
  array.plan = Plan(placed);
  ObjectModel::own_memory(array);
}

int rank_of_points(const Dims& shape) {
  const std::int64_t width = shape.size() >= 2 ? shape[shape.size() - 1] : 0;
  require(width == 2 || width == 3, "expected points of the shape (..., N, 2) or (..., N, 3), got ",
          shape);
  return static_cast<int>(width);
}

int rank_of_boxes(const Dims& shape) {
  require(shape.size() == 2 && (shape[1] == 4 || shape[1] == 6),
          "expected boxes of the shape (N, 4) or (N, 6), got ", shape,
          shape.product() == 0 ? "; StandardizeEmptyBox gives it to an empty array" : "");
  return static_cast<int>(shape[1] / 2);
}

void move_points(Image& array, const std::function<Location(const Location&)>& move, DType dtype,
                 Queue& queue) {
  const Dims shape = array.plan.shape();
  const int rank = rank_of_points(shape);
  std::vector<double> numbers = read_numbers(array, queue);
  for (auto next = numbers.begin(); next != numbers.end(); next += rank) {
    Location point{};
    std::copy_n(next, rank, point.begin());
    std::copy_n(move(point).begin(), rank, next);
  }
  write_numbers(array, numbers, shape, dtype, queue);
}

Affine Corners::frame() const {
  Affine frame;
  for (int axis = 0; axis < 3; ++axis) {
    frame(axis, axis) = (high.at(axis) - low.at(axis)) / 2;
    frame(axis, 3) = (high.at(axis) + low.at(axis)) / 2;
  }
  return frame;
}

Corners Corners::around(const Affine& frame, bool ball) {
  Corners box;
  for (int axis = 0; axis < 3; ++axis) {
    const double x = frame(axis, 0);
    const double y = frame(axis, 1);
    const double z = frame(axis, 2);
    const double reach =
        ball ? std::sqrt((x * x) + (y * y) + (z * z)) : std::abs(x) + std::abs(y) + std::abs(z);
    box.low.at(axis) = frame(axis, 3) - reach;
    box.high.at(axis) = frame(axis, 3) + reach;
  }
  return box;
}

BoxTable BoxTable::read(Image& array, Queue& queue) {
  BoxTable boxes{.rank = rank_of_boxes(array.plan.shape())};
  const std::vector<double> numbers = read_numbers(array, queue);
  boxes.rows.resize(array.plan.shape()[0]);
  auto next = numbers.begin();
  for (Corners& box : boxes.rows) {
    for (Location* corner : {&box.low, &box.high}) {
      for (double& coordinate : std::span(*corner).first(boxes.rank)) {
        coordinate = *next++;
        require(std::isfinite(coordinate), "box ", &box - boxes.rows.data(), " holds ", coordinate);
      }
    }
  }
  return boxes;
}

void BoxTable::write(Image& array, DType dtype, Queue& queue) const {
  std::vector<double> numbers;
  numbers.reserve(rows.size() * 2 * rank);
  for (const auto& [low, high] : rows) {
    numbers.insert(numbers.end(), low.begin(), low.begin() + rank);
    numbers.insert(numbers.end(), high.begin(), high.begin() + rank);
  }
  write_numbers(array, numbers, {std::ssize(rows), std::int64_t{2} * rank}, dtype, queue);
}

void BoxTable::require_rank_of(const Dims& shape) const {
  require(shape.size() == rank, "the boxes are ", rank, "D, but their image has the spatial shape ",
          shape);
}

void BoxTable::require_ordered() const {
  for (const Corners& box : rows) {
    for (int axis = 0; axis < rank; ++axis) {
      require(box.low.at(axis) <= box.high.at(axis), "box ", &box - rows.data(), " runs from ",
              box.low.at(axis), " back to ", box.high.at(axis), " on axis ", axis,
              "; expected corners, as ConvertBoxToStandardMode gives them");
    }
  }
}

void BoxTable::move(const Affine& map) {
  const Affine restricted = map.restricted(rank);
  for (Corners& box : rows) box = Corners::around(restricted * box.frame());
}

Affine for_corners(const Affine& map) {
  Affine result = map;
  for (int row = 0; row < 3; ++row)
    result(row, 3) += (1 - map(row, 0) - map(row, 1) - map(row, 2)) / 2;
  return result;
}

}  // namespace voxaug::detail
