#include "voxaug/formats/pictures/png_rows.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "voxaug/formats/byte_reader.h"
#include "voxaug/formats/gzip.h"

namespace voxaug::detail {
namespace {

/// Checks every chunk up to the last, and joins those of the image data.
std::string image_data(std::span<const std::byte> file) {
  std::string data;
  data.reserve(file.size());
  for (ByteReader reader = ByteReader(file, /*big_endian=*/true).ahead(8);;) {
    const std::span<const std::byte> chunk = reader.take(4 + reader.number(4));
    if (reader.number(4) != checksum(chunk))
      fail(ErrorKind::kFile, "damaged: a chunk fails its checksum");
    if (as_text(chunk).starts_with("IEND")) return data;
    if (as_text(chunk).starts_with("IDAT")) data += as_text(chunk).substr(4);
  }
}

/// Of the three neighbours, the one nearest to `left + above - corner`.
int paeth(int left, int above, int corner) {
  const int from_left = std::abs(above - corner);
  const int from_above = std::abs(left - corner);
  const int from_corner = std::abs(left + above - (2 * corner));
  // Masks, since a branch on noise would be mispredicted.
  const int other = above ^ ((above ^ corner) & -static_cast<int>(from_corner < from_above));
  return left ^ ((left ^ other) & -static_cast<int>(std::min(from_above, from_corner) < from_left));
}

/// Adds to each byte what its neighbours predict. Those to its left stay in registers.
template <int kPixelSize, class Predict>
void add_predictions(const std::uint8_t* stored, const std::uint8_t* above,
                     std::span<std::uint8_t> row, Predict predict) {
  std::array<int, kPixelSize> left{};
  std::array<int, kPixelSize> corner{};
  for (std::size_t at = 0; at < row.size(); at += kPixelSize) {
#pragma GCC unroll 8
    for (int k = 0; k < kPixelSize; ++k) {
      const int up = above[at + k];
      left[k] = row[at + k] = stored[at + k] + predict(left[k], up, corner[k]);
      corner[k] = up;
    }
  }
}

/// `stored` starts with the number of its filter.
template <int kPixelSize>
void unfilter(const std::uint8_t* stored, const std::uint8_t* above, std::span<std::uint8_t> row) {
  const auto add = [&](auto predict) {
    add_predictions<kPixelSize>(stored + 1, above, row, predict);
  };
  switch (*stored) {
    case 0: std::copy_n(stored + 1, row.size(), row.begin()); break;
    case 1: add([](int left, int, int) { return left; }); break;
    case 2: std::transform(above, above + row.size(), stored + 1, row.begin(), std::plus()); break;
    case 3: add([](int left, int up, int) { return (left + up) / 2; }); break;
    case 4: add([](int left, int up, int corner) { return paeth(left, up, corner); }); break;
    default: fail(ErrorKind::kFile, "damaged: a row of the image data has an unknown filter");
  }
}

}  // namespace

Bytes decode_png_rows(std::span<const std::byte> file, std::size_t row_size, std::size_t rows,
                      int pixel_size) {
  static constexpr std::array kByPixelSize{unfilter<1>, unfilter<1>, unfilter<2>,
                                           unfilter<3>, unfilter<4>, unfilter<1>,
                                           unfilter<6>, unfilter<1>, unfilter<8>};
  const std::string packed = image_data(file);
  const std::size_t needed = (row_size + 1) * rows;
  const Inflated filtered =
      inflate_claimed(std::as_bytes(std::span(packed)), Framing::kZlib, needed);
  if (filtered.held != needed)
    fail(ErrorKind::kFile, "damaged: its rows need ", needed, " bytes of image data, but it holds ",
         filtered.held);
  Bytes pixels = Bytes::allocate(row_size * rows);
  const auto* stored = reinterpret_cast<const std::uint8_t*>(filtered.bytes.view.data());
  auto* row = reinterpret_cast<std::uint8_t*>(pixels.view.data());
  const std::vector<std::uint8_t> zeros(row_size);
  for (std::size_t y = 0; y < rows; ++y, stored += row_size + 1, row += row_size)
    kByPixelSize.at(pixel_size)(stored, y == 0 ? zeros.data() : row - row_size, {row, row_size});
  return pixels;
}

}  // namespace voxaug::detail
