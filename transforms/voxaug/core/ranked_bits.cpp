#include "voxaug/core/ranked_bits.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <utility>

namespace voxaug::detail {
namespace {

constexpr std::size_t kBlockWords = RankedBits::kBlockBits / BitMask::kWordBits;

VOXAUG_VECTORISED void rank_blocks(std::span<const std::uint64_t> words, std::int64_t* ranks) {
  std::int64_t count = 0;
  for (std::size_t first = 0; first < words.size(); first += kBlockWords) {
    *ranks++ = count;
    const std::size_t end = std::min(first + kBlockWords, words.size());
    for (std::size_t word = first; word < end; ++word) count += std::popcount(words[word]);
  }
  *ranks = count;
}

/// The position of the k-th set bit from `words` on.
VOXAUG_VECTORISED std::int64_t select_from(const std::uint64_t* words, std::int64_t k) {
  std::int64_t word = 0;
  for (; k >= std::popcount(words[word]); ++word) k -= std::popcount(words[word]);
  std::uint64_t bits = words[word];
  for (; k > 0; --k) bits &= bits - 1;
  return (word * BitMask::kWordBits) + std::countr_zero(bits);
}

}  // namespace

RankedBits::RankedBits(BitMask mask)
    : mask_(std::move(mask)), ranks_(((mask_.words().size() + kBlockWords - 1) / kBlockWords) + 1) {
  rank_blocks(mask_.words(), ranks_.data());
}

RankedBits::RankedBits(BitMask mask, std::span<const std::uint16_t> counts)
    : mask_(std::move(mask)), ranks_(counts.size() + 1) {
  std::inclusive_scan(counts.begin(), counts.end(), ranks_.begin() + 1, std::plus{},
                      std::int64_t{0});
}

std::int64_t RankedBits::select(std::int64_t k) const {
  const auto block = std::ranges::upper_bound(ranks_, k) - 1;
  const std::int64_t word = (block - ranks_.begin()) * std::int64_t{kBlockWords};
  return (word * BitMask::kWordBits) + select_from(&mask_.words()[word], k - *block);
}

void RankedBits::list(std::int64_t* positions) const {
  std::int64_t first = 0;
  for (std::uint64_t bits : mask_.words()) {
    for (; bits != 0; bits &= bits - 1) *positions++ = first + std::countr_zero(bits);
    first += BitMask::kWordBits;
  }
}

}  // namespace voxaug::detail
