#include "voxaug/formats/bytes.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "voxaug/core/portability.h"
#include "voxaug/formats/stored_image.h"

namespace voxaug::detail {
namespace {

std::uint16_t swapped(std::uint16_t word) { return __builtin_bswap16(word); }
std::uint32_t swapped(std::uint32_t word) { return __builtin_bswap32(word); }
std::uint64_t swapped(std::uint64_t word) { return __builtin_bswap64(word); }

template <class Word>
VOXAUG_VECTORISED void swap_words(std::span<std::byte> words) {
  for (std::size_t at = 0; at < words.size(); at += sizeof(Word)) {
    Word word;
    std::memcpy(&word, &words[at], sizeof(Word));
    word = swapped(word);
    std::memcpy(&words[at], &word, sizeof(Word));
  }
}

}  // namespace

Bytes aligned_part(const Bytes& whole, std::size_t offset, std::size_t size, int alignment) {
  if (offset % alignment == 0) return whole.from(offset).first(size);
  std::memmove(whole.view.data(), whole.view.data() + offset, size);
  return whole.first(size);
}

void swap_byte_order(std::span<std::byte> elements, int element_size) {
  if (element_size == 2) swap_words<std::uint16_t>(elements);
  if (element_size == 4) swap_words<std::uint32_t>(elements);
  if (element_size == 8) swap_words<std::uint64_t>(elements);
}

Tensor as_voxels(const Bytes& bytes, DType dtype, Dims shape, std::int64_t components) {
  Dims strides;
  std::int64_t stride = components;
  for (const std::int64_t length : shape) {
    strides.push_back(stride);
    stride *= length;
  }
  if (components > 1) {
    shape.push_back(components);
    strides.push_back(1);
  }
  return {bytes.view.data(), dtype, shape, strides, Device::cpu(), bytes.owner};
}

std::size_t bytes_claimed(const Dims& shape, DType dtype, std::int64_t components) {
  double size = size_of(dtype) * static_cast<double>(components);
  for (const std::int64_t length : shape)
    size *= length >= 1 && length <= kMaxAxisLength ? static_cast<double>(length) : 0;
  // Below this, the product was exact.
  if (size < 1 || size >= 0x1p53)
    fail(ErrorKind::kFile, "the header claims the shape ", shape, ", which no file can hold");
  return static_cast<std::size_t>(size);
}

Affine swap_lps_and_ras(Affine affine, int spatial_rank) {
  for (int row = 0; row < std::min(spatial_rank, 2); ++row) {
    // A subtraction, so that no zero becomes negative.
    for (int column = 0; column < 4; ++column) affine(row, column) = 0 - affine(row, column);
  }
  return affine;
}

}  // namespace voxaug::detail
