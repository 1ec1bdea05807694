#include "voxaug/detection/box_mode.h"

#include <algorithm>

namespace voxaug {
namespace {

using Pair = std::pair<double, double>;

/// The two columns that describe an axis.
std::pair<int, int> columns_of(BoxMode mode, int axis, int rank) {
  if (mode == BoxMode::kByAxis) return {2 * axis, (2 * axis) + 1};
  if (mode == BoxMode::kPlaneFirst) return axis < 2 ? std::pair(axis, axis + 2) : std::pair(4, 5);
  return {axis, axis + rank};
}

/// A negative size counts as none, as in MONAI.
Pair to_ends(BoxMode mode, double first, double second) {
  const double size = std::max(second, 0.0);
  if (mode == BoxMode::kCornerSize) return {first, first + size};
  if (mode == BoxMode::kCentreSize) return {first - (size / 2), first + (size / 2)};
  return {first, second};
}

Pair from_ends(BoxMode mode, double low, double high) {
  if (mode == BoxMode::kCornerSize) return {low, high - low};
  if (mode == BoxMode::kCentreSize) return {(low + high) / 2, high - low};
  return {low, high};
}

}  // namespace

void ConvertBoxMode::convert(Image& array, BoxMode from, BoxMode to, Run& run) const {
  const Dims shape = array.plan.shape();
  if (from == to || shape == Dims{0}) return;
  array.anchor = nullptr;  // Only corners can be attached.
  const int rank = detail::rank_of_boxes(shape);
  const std::vector<double> given = detail::read_numbers(array, run);
  std::vector<double> converted(given.size());
  const bool has_sizes = from == BoxMode::kCornerSize || from == BoxMode::kCentreSize;
  bool any_negative = false;
  for (std::int64_t row = 0; row < std::ssize(given); row += shape[1]) {
    for (int axis = 0; axis < rank; ++axis) {
      const auto [first, second] = columns_of(from, axis, rank);
      const auto [low, high] = to_ends(from, given[row + first], given[row + second]);
      any_negative |= has_sizes ? given[row + second] < 0 : high < low;
      const auto [one, other] = columns_of(to, axis, rank);
      std::tie(converted[row + one], converted[row + other]) = from_ends(to, low, high);
    }
  }
  if (any_negative) warn(run, "a box has a negative size; is the mode right?");
  const bool halves = from == BoxMode::kCentreSize || to == BoxMode::kCentreSize;
  const DType dtype = array.plan.dtype();
  detail::write_numbers(array, converted, shape, halves ? detail::with_fractions(dtype) : dtype,
                        run);
}

void ConvertBoxMode::apply(Sample& sample, Run& run) const {
  const auto details = [&] {
    return Value::Dict{{"src", detail::encode(from_)}, {"dst", detail::encode(to_)}};
  };
  for_each_item(sample, [&](Item& item, int) {
    convert(as_image(item), from_, to_, run);
    if (is_dictionary_form()) detail::record_boxes(as_image(item), *this, true, details, run);
  });
}

void ConvertBoxMode::invert(Image& image, const Record& record, Run& run) const {
  convert(image, detail::decoded<BoxMode>(record.details.at("dst")),
          detail::decoded<BoxMode>(record.details.at("src")), run);
}

void StandardizeEmptyBox::apply(Sample& sample, Run& run) const {
  const std::int64_t rank = detail::shape_under(sample, image_key_).size();
  for_each_item(sample, [&](Item& item, int) {
    Image& array = as_image(item);
    detail::require(array.plan.rank() > 0, "expected boxes, got a single number");
    if (array.plan.shape()[0] == 0)
      detail::write_numbers(array, {}, {0, 2 * rank}, array.plan.dtype(), run);
  });
}

}  // namespace voxaug
