#include "voxaug/spatial/orientation.h"

#include <algorithm>

namespace voxaug {
namespace {

using Labels = std::vector<std::vector<std::string>>;

std::vector<std::string> codes_of(const Each<std::string>& axcodes) {
  if (!axcodes.is_single()) return axcodes.values();
  std::vector<std::string> letters;
  for (const char letter : axcodes[0]) letters.emplace_back(1, letter);
  return letters;
}

void orient(Image& image, std::span<const AxisDirection> wanted, Run& run) {
  const int rank = image.spatial_rank();
  detail::require(std::ssize(wanted) >= rank, "axcodes has ", wanted.size(), " codes for ", rank,
                  " spatial axes");
  const AxisDirections present = closest_directions(image.meta.affine, rank);
  Dims order;
  for (const AxisDirection& direction : wanted.first(rank)) {
    const auto axis = static_cast<int>(
        std::ranges::find(present, direction.world_axis, &AxisDirection::world_axis) -
        present.begin());
    detail::require(axis < rank, "axcodes asks for world axis ", direction.world_axis, ", which a ",
                    rank, "D image lacks");
    if (present.at(axis).reversed != direction.reversed) image.flip(axis);
    order.push_back(axis);
  }
  if (!std::ranges::is_sorted(order)) image.permute(run, order);
}

}  // namespace

Orientation::Orientation(const Options& options)
    : KeyedTransform(kName, options),
      options_(options),
      in_ras_(parse(false)),
      in_lps_(parse(true)) {
  take_any_grids();
}

std::vector<AxisDirection> Orientation::parse(bool lps) const {
  if (options_.as_closest_canonical)
    return {{.world_axis = 0}, {.world_axis = 1}, {.world_axis = 2}};
  require_argument(options_.axcodes.has_value(), "give axcodes, or set as_closest_canonical");
  const Labels labels = options_.labels.value_or(lps ? Labels{{"R", "L"}, {"A", "P"}, {"I", "S"}}
                                                     : Labels{{"L", "R"}, {"P", "A"}, {"I", "S"}});
  require_argument(std::ranges::all_of(labels, [](const auto& ends) { return ends.size() == 2; }),
                   "labels needs two codes for each axis, got ", detail::encode(labels));
  std::vector<AxisDirection> directions;
  for (const std::string& code : codes_of(options_.axcodes.value_or(""))) {
    const auto ends = std::ranges::find_if(
        labels, [&](const auto& pair) { return pair[0] == code || pair[1] == code; });
    const auto world_axis = static_cast<int>(ends - labels.begin());
    require_argument(ends != labels.end() && std::ranges::count(directions, world_axis,
                                                                &AxisDirection::world_axis) == 0,
                     "axcodes needs one code from each of ", detail::encode(labels), ", got ",
                     detail::encode(options_.axcodes));
    directions.push_back({.world_axis = world_axis, .reversed = code == ends->front()});
  }
  return directions;
}

void Orientation::apply(Sample& sample, Run& run) const {
  if (options_.as_closest_canonical && options_.axcodes)
    warn(run, "as_closest_canonical=True takes the place of axcodes");
  for_each_item(sample, [&](Item& item, int) {
    Image& image = as_image(item);
    assume_geometry(image, run);
    const Grid original = image.grid();
    if (!options_.as_closest_canonical && std::ssize(in_ras_) > original.shape.size()) {
      warn(run, detail::concat("axcodes has more codes than the spatial shape ", original.shape,
                               " has axes; are the channels first?"));
    }
    orient(image, image.meta.lps ? in_lps_ : in_ras_, run);
    record(image, kName, original.shape,
           [&] { return Value::Dict{{"original_affine", detail::encode(original.affine)}}; });
  });
}

void Orientation::invert(Image& image, const Record& record, Run& run) const {
  const auto original = detail::decoded<Affine>(record.details.at("original_affine"));
  orient(image, closest_directions(original, image.spatial_rank()), run);
}

}  // namespace voxaug
