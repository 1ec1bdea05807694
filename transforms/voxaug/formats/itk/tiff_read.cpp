#include <algorithm>

#include "voxaug/formats/file.h"
#include "voxaug/formats/itk/handlers.h"
#include "voxaug/formats/itk/image_io.h"
#include "voxaug/formats/itk/text.h"
#include "voxaug/formats/itk/tiff_pages.h"

namespace voxaug::detail::itk_io {
namespace {

using Layout = TiffLayout;

bool is_grey(const Layout& layout) { return layout.photometric <= Layout::kBlackIsZero; }

/// Whether ITK copies the stored numbers. Any other layout it paints in 8-bit RGBA.
bool is_copied(const Layout& layout) {
  const bool is_plain =
      layout.photometric == Layout::kRgb ||
      ((is_grey(layout) || layout.photometric == Layout::kPalette) && layout.samples == 1);
  const bool is_integer =
      layout.sample_format <= 2 && (layout.bits == 8 || layout.bits == 16 || layout.bits == 32);
  return is_plain && !layout.is_tiled && !layout.is_planar &&
         (is_integer || (layout.sample_format == 3 && layout.bits == 32));
}

/// Whether that painting still shows the stored numbers.
bool survives_painting(const Layout& layout) {
  if (layout.sample_format != 1) return false;
  if (layout.samples == 1) return is_grey(layout) && (layout.bits == 1 || layout.bits == 8);
  return layout.samples == 3 && layout.bits == 8 &&
         (layout.photometric == Layout::kRgb || layout.photometric == Layout::kYCbCr);
}

void check_readable(const Layout& layout) {
  if (layout.orientation != 1 && layout.orientation != 4) {
    fail(ErrorKind::kUnsupported, "the TIFF orientation ", layout.orientation, " is not supported");
  }
  if (is_copied(layout) || survives_painting(layout)) return;
  fail(ErrorKind::kUnsupported, "ITK would alter the values of this TIFF layout: ", layout.samples,
       " x ", layout.bits, " bits a pixel, in ", layout.is_tiled ? "tiles" : "strips",
       layout.is_planar ? " of separate planes" : "", ", with sample format ", layout.sample_format,
       " and photometric interpretation ", layout.photometric);
}

/// How many pages make up the image.
std::int64_t count_slices(const std::vector<TiffPage>& pages) {
  const auto end = std::ranges::find(pages.begin() + 1, pages.end(), true, &TiffPage::is_auxiliary);
  if (!std::ranges::all_of(end, pages.end(), &TiffPage::is_auxiliary) ||
      (pages.size() > 1 && pages.front().is_auxiliary)) {
    fail(ErrorKind::kUnsupported,
         "a thumbnail or mask before a page of the image is not supported");
  }
  const auto other = std::ranges::find_if(pages.begin(), end, [&](const TiffPage& page) {
    return page.layout != pages.front().layout;
  });
  if (other != end)
    fail(ErrorKind::kFile, "page ", other - pages.begin() + 1,
         " differs from the first in size or type, so they form no volume");
  return end - pages.begin();
}

/// What follows the first `name` in `text`, up to one of the `ends`.
std::string_view value_after(std::string_view text, std::string_view name, std::string_view ends) {
  const std::size_t start = text.find(name);
  if (start == std::string_view::npos) return "";
  text.remove_prefix(start + name.size());
  return trimmed(text.substr(0, text.find_first_of(ends)));
}

/// ImageJ, OME and tifffile each say in the description what the pages are. ITK reads none of it.
void check_description(const TiffPage& first, std::int64_t slices,
                       std::vector<std::string>& warnings) {
  const std::string_view text = first.description;
  const auto count = [&](std::string_view name) {
    return parse_number<std::int64_t>(value_after(text, name, "\n\",")).value_or(1);
  };
  const auto warn_of = [&](std::int64_t length, std::string_view what) {
    if (length <= 1 || length >= slices) return;
    warnings.push_back(concat("the third axis holds all ", slices, " pages, which mix ", length,
                              " ", what, " with other axes"));
  };
  const auto samples = static_cast<std::int64_t>(first.layout.samples);
  if (text.starts_with("ImageJ=")) {
    if (count("\nimages=") > slices) {
      fail(ErrorKind::kFile, "cut short: it describes ", count("\nimages="),
           " images, but has pages for ", slices);
    }
    warn_of(count("\nchannels="), "channels");
    warn_of(count("\nframes="), "frames");
  } else if (text.find("<OME") != std::string_view::npos) {
    warn_of(count(" SizeC=\"") / samples, "channels");
    warn_of(count(" SizeT=\""), "frames");
  } else if (text.starts_with(R"({"shape": [)")) {
    const std::string_view shape = value_after(text, "[", "]");
    if (value_after(text, R"("truncated":)", ",}") == "true")
      fail(ErrorKind::kUnsupported, "it describes the shape (", shape,
           "), but was saved with truncate=True and has only its first page");
    const auto axes = std::ranges::count(shape, ',') + (samples > 1 ? 0 : 1);
    if (axes > 3) warn_of(count("["), "stacks");
  }
}

/// The stored samples among painted ones.
Tensor unpaint(const Tensor& rgba, const Layout& layout) {
  const int channels = rgba.rank() - 1;
  if (layout.samples == 3) return rgba.narrow(channels, 0, 3);
  const std::uint8_t inversion = layout.photometric == Layout::kWhiteIsZero ? 0xFF : 0;
  for (std::uint8_t& value : std::span(rgba.data<std::uint8_t>(), rgba.size())) {
    value = static_cast<unsigned>(value ^ inversion) >> (8 - layout.bits);
  }
  return rgba.select(channels, 0);
}

const char* pil_mode(const Layout& layout) {
  if (layout.photometric == Layout::kPalette) return "P";
  if (layout.samples > 1) return layout.samples == 3 ? "RGB" : "RGBA";
  if (layout.sample_format != 1 || layout.bits == 32) return layout.sample_format == 3 ? "F" : "I";
  return layout.bits == 1 ? "1" : layout.bits == 16 ? "I;16" : "L";
}

}  // namespace

StoredImage read_tiff(const ReadRequest& request) {
  const Bytes contents = read_file(request.path);
  std::vector<std::string> warnings;
  const std::vector<TiffPage> pages = survey_tiff(contents.view, warnings);
  const Layout& layout = pages.front().layout;
  const std::int64_t slices = count_slices(pages);
  check_readable(layout);

  const ImageInformation found = inspect_tiff(request.path);
  Dims shape{static_cast<std::int64_t>(layout.width), static_cast<std::int64_t>(layout.height)};
  if (slices > 1) shape.push_back(slices);
  if (found.shape != shape)
    fail(ErrorKind::kFile, "its pages have the shape ", shape, ", but ITK would read ",
         found.shape);

  StoredImage image = found.image;
  image.warnings = std::move(warnings);
  check_description(pages.front(), slices, image.warnings);
  image.voxels = as_voxels(found.read(), found.dtype, shape, found.components);
  if (!is_copied(layout) && found.components == 4) image.voxels = unpaint(image.voxels, layout);
  if (request.options.reader == ImageReader::kPil) {
    image.reader = ImageReader::kPil;
    image.affine = {};
    image.header = {
        {"format", "TIFF"}, {"mode", pil_mode(layout)}, {"width", shape[0]}, {"height", shape[1]}};
  }
  return image;
}

}  // namespace voxaug::detail::itk_io
