#include "voxaug/formats/bytes.h"

#include <cstdint>
#include <cstring>

#include "voxaug/core/portability.h"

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

}  // namespace voxaug::detail
