#include <algorithm>
#include <atomic>
#include <cmath>
#include <ranges>

#include "voxaug/formats/gzip.h"
#include "voxaug/formats/pictures/pictures.h"
#include "voxaug/formats/pictures/tiff_description.h"

namespace voxaug::detail {
namespace {

/// Where the pages of the image are. Thumbnails, masks and the levels of a pyramid are left out.
struct TiffStack {
  TiffLayout layout;
  std::vector<toff_t> pages;
  double claimed_size = 0;
};

TiffStack find_pages(TiffFile& tiff) {
  TIFF* const handle = tiff.handle();
  const toff_t first = TIFFCurrentDirOffset(handle);
  TiffStack stack;
  const auto add = [&] {
    if (stack.pages.empty()) stack.layout = TiffLayout::of(tiff);
    if (TiffLayout::of(tiff) != stack.layout)
      fail(ErrorKind::kFile, "page ", stack.pages.size() + 1,
           " differs from the first in size or type, so they form no volume");
    stack.pages.push_back(TIFFCurrentDirOffset(handle));
    stack.claimed_size += TiffPage(tiff).claimed_size();
  };
  while (true) {
    if ((tiff.field(TIFFTAG_SUBFILETYPE, 0U) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0)
      add();  // NOLINT(*-bitwise)
    if (TIFFLastDirectory(handle) != 0) break;
    tiff.check(TIFFReadDirectory(handle) == 1);
  }
  tiff.check(TIFFSetSubDirectory(handle, stack.pages.empty() ? first : stack.pages.front()) == 1);
  if (stack.pages.empty()) add();
  return stack;
}

Bytes decode_pages(const File& file, const TiffStack& stack, const ReadRequest& request,
                   std::vector<std::string>& warnings) {
  constexpr std::int64_t kMostHandles = 32;
  const std::int64_t count = std::ssize(stack.pages);
  const auto for_each_page = [&](const auto& visit) {
    request.parallel_for(std::min(count, kMostHandles), [&](std::int64_t first) {
      TiffFile tiff(file);
      for (std::int64_t k = first; k < count; k += kMostHandles) {
        if (TIFFCurrentDirOffset(tiff.handle()) != stack.pages[k])
          tiff.check(TIFFSetSubDirectory(tiff.handle(), stack.pages[k]) == 1);
        tiff.check(TiffLayout::of(tiff) == stack.layout);
        visit(TiffPage(tiff), k);
      }
    });
  };
  // Some compressions pack without limit, so a claim that is out of proportion is tested first.
  if (stack.claimed_size > 0x1p24 + (32 * static_cast<double>(file.status().size)))
    for_each_page([](TiffPage page, std::int64_t /*k*/) { page.prove(); });
  const TiffLayout& layout = stack.layout;
  Bytes voxels = Bytes::allocate(
      bytes_claimed({layout.width, layout.height, count}, layout.dtype(), layout.samples));
  const std::size_t size = voxels.view.size() / count;
  std::atomic<bool> is_verified = true;
  for_each_page([&](TiffPage page, std::int64_t k) {
    if (!page.decode(voxels.view.subspan(k * size, size))) is_verified = false;
  });
  if (!is_verified) warnings.emplace_back(kUnverified);
  return voxels;
}

/// ImageJ gives a stack of more than 4 GiB one page, and puts all the images after its pixels.
Bytes read_contiguous(const File& file, const TiffFile& tiff, const TiffLayout& layout,
                      std::int64_t count) {
  TIFF* const handle = tiff.handle();
  const std::size_t size =
      bytes_claimed({layout.width, layout.height, count}, layout.dtype(), layout.samples);
  const std::uint64_t start = TIFFGetStrileOffset(handle, 0);
  const bool is_plain =
      tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE &&
      TIFFIsTiled(handle) == 0 && layout.bits % 8 == 0 &&
      layout.orientation == ORIENTATION_TOPLEFT &&
      std::cmp_equal(TIFFScanlineSize64(handle) * layout.height * count, size);
  if (!is_plain || start > tiff.size() || size > tiff.size() - start)
    fail(ErrorKind::kFile, "cut short: it describes ", count, " images, but has pages for 1");
  Bytes voxels = Bytes::allocate(size);
  file.read(start, voxels.view);
  if (TIFFIsByteSwapped(handle) != 0) swap_byte_order(voxels.view, layout.bits / 8);
  return voxels;
}

/// As in ITK: from the resolution, if that has a unit.
std::array<double, 3> spacing_from_resolution(const TiffFile& tiff) {
  const int unit = tiff.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
  const double x = tiff.field(TIFFTAG_XRESOLUTION, 0.0F);
  const double y = tiff.field(TIFFTAG_YRESOLUTION, 0.0F);
  if (unit == RESUNIT_NONE || !(x > 0 && y > 0)) return {1, 1, 1};
  const double length = unit == RESUNIT_INCH ? 25.4 : 10;
  return {length / x, length / y, 1};
}

Value::Dict text_tags(const TiffFile& tiff) {
  Value::Dict tags;
  for (int k = 0; k < TIFFGetTagListCount(tiff.handle()); ++k) {
    const std::uint32_t tag = TIFFGetTagListEntry(tiff.handle(), k);
    const TIFFField* field = TIFFFieldWithTag(tiff.handle(), tag);
    if (field != nullptr && TIFFFieldDataType(field) == TIFF_ASCII &&
        TIFFFieldPassCount(field) == 0)
      tags.emplace_back(TIFFFieldName(field), tiff.field(tag, ""));
  }
  return tags;
}

const char* pil_mode(const TiffLayout& layout) {
  if (layout.photometric == PHOTOMETRIC_PALETTE) return "P";
  if (layout.photometric == PHOTOMETRIC_SEPARATED) return "CMYK";
  if (layout.samples > 1) return layout.samples == 2 ? "LA" : layout.samples == 3 ? "RGB" : "RGBA";
  if (layout.sample_format == SAMPLEFORMAT_IEEEFP) return "F";
  if (layout.sample_format == SAMPLEFORMAT_INT || layout.bits > 16) return "I";
  return layout.bits == 1 ? "1" : layout.bits > 8 ? "I;16" : "L";
}

/// Gives the image the axes x, y, z, t and channel, without those of length 1.
void unfold(StoredImage& image, const Bytes& voxels, const TiffLayout& layout,
            TiffDescription description, std::int64_t count) {
  if (description.images() != count)
    description.obstacle = concat("its ", count, " pages are not the ", description.images(),
                                  " images of its description");
  if (!description.obstacle.empty())
    fail(ErrorKind::kUnsupported, description.obstacle,
         ", so spacing_from_description cannot apply");
  auto& axes = description.axes;
  const auto has_z = [&] {
    return std::ranges::count(axes, 'Z', &TiffDescription::Axis::name) > 0;
  };
  if (!has_z() && axes.front().name == '?') axes.front().name = 'Z';
  std::erase_if(axes, [](const auto& axis) { return axis.length == 1; });
  Dims shape{layout.width, layout.height};
  for (const auto& axis : axes) shape.push_back(axis.length);
  const Tensor stored = as_voxels(voxels, layout.dtype(), shape, layout.samples);
  Dims order = Dims::swapping(stored.rank());
  std::ranges::stable_sort(std::span(order.begin() + 2, axes.size()), {}, [&](std::int64_t axis) {
    return std::string_view("ZTC").find(axes[axis - 2].name);
  });
  image.voxels = stored.permute(order);
  image.spatial_rank = has_z() ? 3 : 2;
}

void warn_of_description(StoredImage& image, const TiffDescription& description,
                         std::int64_t count) {
  if (!description.axes.empty() && description.images() < count) {
    image.warnings.push_back(concat("the third axis holds all ", count,
                                    " pages, but its description gives the first image only ",
                                    description.images()));
  }
  for (const auto& [name, length] : std::views::reverse(description.axes)) {
    if (name == 'Z' || length == 1 || length > count || (name == '?' && length == count)) continue;
    const char* what = name == 'C' ? " channels" : name == 'T' ? " frames" : " stacks";
    image.warnings.push_back(concat(
        "the third axis holds all ", count, " pages, which ", length < count ? "mix " : "are ",
        length, what, length < count ? " with other axes" : "",
        "; spacing_from_description=True gives them an axis outside space"));
    break;
  }
  // A resolution in inches or centimetres has been read already.
  const bool has_plane =
      image.affine.spacing(0) != 1 && (description.unit == "inch" || description.unit == "cm");
  const auto spacing = description.spacing.value_or(std::array{1.0, 1.0, 1.0});
  for (int axis = has_plane ? 2 : 0; axis < image.spatial_rank; ++axis) {
    if (spacing[axis] == 1 ||
        std::abs(image.affine.spacing(axis) - spacing[axis]) < 1e-5 * spacing[axis])
      continue;
    image.warnings.push_back(concat("its description gives the spacing (", spacing[0], ", ",
                                    spacing[1], ", ", spacing[2],
                                    "), which is read only with spacing_from_description=True"));
    break;
  }
}

}  // namespace

StoredImage read_tiff(const ReadRequest& request) {
  const File file = File::to_read(request.path);
  TiffFile tiff(file);
  const TiffStack stack = find_pages(tiff);
  const TiffLayout& layout = stack.layout;
  const DType dtype = layout.dtype();
  const TiffDescription description = TiffDescription::of(tiff);
  std::int64_t count = std::ssize(stack.pages);
  const bool is_contiguous = description.may_be_contiguous && description.images() > count;
  if (is_contiguous && count > 1)
    fail(ErrorKind::kFile, "cut short: it describes ", description.images(),
         " images, but has pages for ", count);
  if (is_contiguous) count = description.images();

  StoredImage image{.spatial_rank = count > 1 ? 3 : 2, .header = text_tags(tiff)};
  const Bytes voxels = is_contiguous ? read_contiguous(file, tiff, layout, count)
                                     : decode_pages(file, stack, request, image.warnings);
  const Dims shape{layout.width, layout.height, count};
  image.voxels = as_voxels(voxels, dtype, count > 1 ? shape : shape.without(2), layout.samples);
  const bool follows = request.options.spacing_from_description;
  if (follows && !description.axes.empty()) unfold(image, voxels, layout, description, count);
  const bool is_described = follows && description.spacing;
  const auto [x, y, z] = is_described ? *description.spacing : spacing_from_resolution(tiff);
  describe_as_itk(image, x, y, z);
  if (is_described && !description.unit.empty())
    image.header.emplace_back("unit", description.unit);
  if (!follows) warn_of_description(image, description, count);
  if (request.options.reader == ImageReader::kPil && !follows)
    describe_as_pil(image, "TIFF", pil_mode(layout));
  return image;
}

}  // namespace voxaug::detail
