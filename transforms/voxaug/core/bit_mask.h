#pragma once

#include <cstdint>
#include <span>

#include "voxaug/core/tensor.h"

namespace voxaug {

/// An immutable array of bits on the host, lowest bit first. Copies share the words.
class BitMask {
 public:
  static constexpr int kWordBits = 64;

  BitMask() : BitMask(Tensor::empty({0}, DType::kUInt64), 0) {}

  /// Adopts `words`: contiguous uint64 on the host, with the bits past `size` clear.
  BitMask(Tensor words, std::int64_t size);

  static std::int64_t words_for(std::int64_t bits) { return (bits + kWordBits - 1) / kWordBits; }

  std::int64_t size() const { return size_; }
  std::span<const std::uint64_t> words() const {
    return {static_cast<const std::uint64_t*>(words_.data()),
            static_cast<std::size_t>(words_for(size_))};
  }

  bool operator[](std::int64_t bit) const {
    return ((words()[bit / kWordBits] >> (bit % kWordBits)) & 1U) != 0;
  }

  /// The first set bit in [begin, end), or `end`.
  std::int64_t first_set(std::int64_t begin, std::int64_t end) const;
  /// The last set bit in [begin, end), or `begin - 1`.
  std::int64_t last_set(std::int64_t begin, std::int64_t end) const;

  /// Bit i moves to `i + distance`. Those that pass either end are dropped.
  BitMask shifted(std::int64_t distance) const;

  BitMask operator&(const BitMask& other) const;
  BitMask operator|(const BitMask& other) const;
  /// The bits that are set here and clear in `other`.
  BitMask operator-(const BitMask& other) const;

 private:
  Tensor words_;
  std::int64_t size_;
};

}  // namespace voxaug
