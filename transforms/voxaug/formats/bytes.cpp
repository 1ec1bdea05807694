#include "voxaug/formats/bytes.h"

#include <cstdint>
#include <cstring>

#include <algorithm>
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

Affine swap_lps_and_ras(Affine affine, int spatial_rank) {
  for (int row = 0; row < std::min(spatial_rank, 2); ++row) {
    // A subtraction, so that no zero becomes negative.
    for (int column = 0; column < 4; ++column) affine(row, column) = 0 - affine(row, column);
  }
  return affine;
}

}  // namespace voxaug::detail
