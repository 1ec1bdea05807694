#include "voxaug/core/bit_mask.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

namespace voxaug {
namespace {

constexpr std::uint64_t kAllBits = ~std::uint64_t{0};
constexpr int kWordBits = BitMask::kWordBits;

/// The bits of the word that holds bit `end - 1`, up to and including that one.
std::uint64_t bits_before(std::int64_t end) {
  return kAllBits >> (kWordBits - 1 - ((end - 1) % kWordBits));
}

template <class Operation>
BitMask combine(const BitMask& a, const BitMask& b, Operation operation) {
  detail::require(a.size() == b.size(), "cannot combine masks of ", a.size(), " and ", b.size(),
                  " bits");
  Tensor words = Tensor::empty({BitMask::words_for(a.size())}, DType::kUInt64);
  auto* end =
      std::ranges::transform(a.words(), b.words(), words.data<std::uint64_t>(), operation).out;
  if (a.size() > 0) end[-1] &= bits_before(a.size());
  return {std::move(words), a.size()};
}

}  // namespace

BitMask::BitMask(Tensor words, std::int64_t size) : words_(std::move(words)), size_(size) {
  detail::require(size >= 0 && words_.device().is_host() && words_.dtype() == DType::kUInt64 &&
                      words_.is_contiguous() && words_.size() == words_for(size),
                  "a mask of ", size, " bits needs ", words_for(size),
                  " contiguous uint64 words on the host");
  detail::require(size == 0 || (this->words().back() & ~bits_before(size)) == 0, "a mask of ", size,
                  " bits has bits set past its end");
}

std::int64_t BitMask::first_set(std::int64_t begin, std::int64_t end) const {
  for (std::int64_t bit = begin; bit < end; bit += kWordBits - (bit % kWordBits)) {
    const std::uint64_t rest = words()[bit / kWordBits] >> (bit % kWordBits);
    if (rest != 0) return std::min(bit + std::countr_zero(rest), end);
  }
  return end;
}

std::int64_t BitMask::last_set(std::int64_t begin, std::int64_t end) const {
  for (std::int64_t bit = end - 1; bit >= begin; bit -= (bit % kWordBits) + 1) {
    const std::uint64_t rest = words()[bit / kWordBits] << (kWordBits - 1 - (bit % kWordBits));
    if (rest != 0) return std::max(bit - std::countl_zero(rest), begin - 1);
  }
  return begin - 1;
}

BitMask BitMask::shifted(std::int64_t distance) const {
  const auto old = words();
  const auto word_at = [&](std::int64_t i) { return i >= 0 && i < std::ssize(old) ? old[i] : 0; };
  const auto bits = static_cast<int>(((distance % kWordBits) + kWordBits) % kWordBits);
  const std::int64_t whole = (distance - bits) / kWordBits;
  Tensor moved = Tensor::empty({std::ssize(old)}, DType::kUInt64);
  auto* to = moved.data<std::uint64_t>();
  for (std::int64_t i = 0; i < std::ssize(old); ++i)
    to[i] = (word_at(i - whole) << bits) |
            (bits > 0 ? word_at(i - whole - 1) >> (kWordBits - bits) : 0);
  if (size_ > 0) to[old.size() - 1] &= bits_before(size_);
  return {std::move(moved), size_};
}

BitMask BitMask::operator&(const BitMask& other) const {
  return combine(*this, other, std::bit_and{});
}

BitMask BitMask::operator|(const BitMask& other) const {
  return combine(*this, other, std::bit_or{});
}

BitMask BitMask::operator-(const BitMask& other) const {
  return combine(*this, other, [](std::uint64_t a, std::uint64_t b) { return a & ~b; });
}

}  // namespace voxaug
