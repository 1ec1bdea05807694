#include "voxaug/formats/pictures/tiff_description.h"

#include <algorithm>
#include <ranges>

#include "voxaug/formats/text.h"

namespace voxaug::detail {
namespace {

constexpr std::int64_t kMostImages = 1 << 20;

/// What follows the first `name` in `text`, up to one of the `ends`.
std::string_view value_after(std::string_view text, std::string_view name, std::string_view ends) {
  const std::size_t start = text.find(name);
  if (start == std::string_view::npos) return "";
  text.remove_prefix(start + name.size());
  return trimmed(text.substr(0, text.find_first_of(ends)));
}

std::int64_t count_in(std::string_view text, std::int64_t least = 1) {
  return std::clamp(parse_number<std::int64_t>(text).value_or(least), least, kMostImages);
}

/// In nanometres, or 0 for a unit that is not known.
double length_of_unit(std::string_view unit) {
  if (unit == "\u00B5m" || unit == "\\u00B5m" || unit == "um" || unit.starts_with("micron"))
    return 1e3;
  return unit == "nm" ? 1 : unit == "mm" ? 1e6 : unit == "cm" ? 1e7 : unit == "m" ? 1e9 : 0;
}

/// Gives all lengths the first one's unit. One that is missing or not positive counts as 1.
void set_spacing(TiffDescription& description, const std::array<double, 3>& lengths,
                 const std::array<std::string_view, 3>& units) {
  if (std::ranges::none_of(lengths, [](double length) { return length > 0; })) return;
  std::array<double, 3> spacing{1, 1, 1};
  for (int axis = 0; axis < 3; ++axis) {
    if (!(lengths[axis] > 0)) continue;
    spacing[axis] = lengths[axis];
    if (units[axis].empty() || units[axis] == units[0]) continue;
    if (length_of_unit(units[axis]) == 0 || length_of_unit(units[0]) == 0) {
      description.obstacle =
          concat("it gives lengths in '", units[0], "' and in '", units[axis], "'");
    } else {
      spacing[axis] = lengths[axis] * length_of_unit(units[axis]) / length_of_unit(units[0]);
    }
  }
  description.spacing = spacing;
  description.unit = length_of_unit(units[0]) == 1e3 ? "um" : units[0];
}

TiffDescription from_imagej(std::string_view text, const TiffFile& tiff) {
  const auto entry = [&](std::string_view name) {
    return value_after(text, concat('\n', name, '='), "\n");
  };
  const auto size = [&](std::uint32_t tag) {
    const double resolution = tiff.field(tag, 0.0F);
    return resolution > 0 ? 1 / resolution : 0;
  };
  TiffDescription description{.axes = {{'C', count_in(entry("channels"))},
                                       {'Z', count_in(entry("slices"))},
                                       {'T', count_in(entry("frames"))}},
                              .may_be_contiguous = true};
  if (description.images() == 1) description.axes[1].length = count_in(entry("images"));
  set_spacing(description,
              {size(TIFFTAG_XRESOLUTION), size(TIFFTAG_YRESOLUTION),
               parse_number<double>(entry("spacing")).value_or(0)},
              {entry("unit"), entry("yunit"), entry("zunit")});
  return description;
}

/// The attributes of the next XML element of this name. `text` goes on from there.
std::string take_element(std::string_view& text, const std::string& name) {
  std::size_t start = text.find(name);
  while (start != std::string_view::npos && !text.substr(0, start).ends_with('<') &&
         !text.substr(0, start).ends_with(':'))
    start = text.find(name, start + 1);
  text.remove_prefix(std::min(start, text.size()));
  std::string element(take_word(text, ">"));
  std::ranges::replace_if(
      element, [](char letter) { return letter >= '\t' && letter <= '\r'; }, ' ');
  return element;
}

std::string_view attribute(std::string_view element, std::string_view name) {
  const std::string_view rest = value_after(element, concat(' ', name, '='), "");
  return rest.empty() ? rest : value_after(rest, rest.substr(0, 1), rest.substr(0, 1));
}

TiffDescription from_ome(std::string_view text, int samples) {
  const std::string pixels = take_element(text, "Pixels");
  TiffDescription description;
  for (const char name :
       attribute(pixels, "DimensionOrder") | std::views::drop(2) | std::views::take(3)) {
    const std::int64_t length = count_in(attribute(pixels, concat("Size", name)));
    description.axes.push_back(
        {name, name == 'C' ? std::max<std::int64_t>(length / samples, 1) : length});
  }
  std::array<double, 3> lengths{};
  std::array<std::string_view, 3> units;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string name = concat("PhysicalSize", "XYZ"[axis]);
    lengths[axis] = parse_number<double>(attribute(pixels, name)).value_or(0);
    units[axis] = attribute(pixels, name + "Unit");
    if (units[axis].empty() || units[axis] == "&#181;m") units[axis] = "um";
  }
  set_spacing(description, lengths, units);
  for (std::string run; !(run = take_element(text, "TiffData")).empty();) {
    std::int64_t page = 0;
    for (const auto& [name, length] : std::views::reverse(description.axes))
      page = (page * length) + count_in(attribute(run, concat("First", name)), 0);
    if (page != count_in(attribute(run, "IFD"), 0))
      description.obstacle = "its images are not in the order of its pages";
  }
  return description;
}

/// It has the array's shape, which ends in the axes of a page, and may name the axes.
TiffDescription from_tifffile(std::string_view text, const TiffLayout& layout) {
  std::vector<double> shape = parse_numbers(value_after(text, "[", "]"), ", ");
  double left =
      static_cast<double>(layout.width) * static_cast<double>(layout.height) * layout.samples;
  for (; left > 1 && !shape.empty() && shape.back() >= 1; shape.pop_back()) left /= shape.back();
  TiffDescription description{.may_be_contiguous =
                                  value_after(text, R"("truncated":)", ",}") == "true"};
  const std::string_view names = value_after(text, R"("axes": ")", "\"");
  for (std::size_t k = shape.size(); k-- > 0 && description.axes.size() < 3;) {
    const bool is_named =
        k < names.size() && std::string_view("ZTC").find(names[k]) != std::string_view::npos;
    if (shape[k] > 1)
      description.axes.push_back(
          {is_named ? names[k] : '?',
           static_cast<std::int64_t>(std::min<double>(shape[k], kMostImages))});
  }
  return description;
}

}  // namespace

TiffDescription TiffDescription::of(const TiffFile& tiff) {
  const std::string_view text = tiff.field(TIFFTAG_IMAGEDESCRIPTION, "");
  if (text.starts_with("ImageJ=")) return from_imagej(text, tiff);
  if (text.starts_with(R"({"shape": [)")) return from_tifffile(text, TiffLayout::of(tiff));
  if (text.find("OME") != std::string_view::npos)
    return from_ome(text, TiffLayout::of(tiff).samples);
  return {};
}

std::int64_t TiffDescription::images() const {
  std::int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.length;
  return count;
}

}  // namespace voxaug::detail
