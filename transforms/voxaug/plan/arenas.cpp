#include "voxaug/plan/arenas.h"

#include <algorithm>
#include <cstring>

namespace voxaug::detail {

void* TableArena::add(std::span<const std::byte> contents) {
  constexpr std::size_t kBlockWords = 1 << 14;
  const std::size_t words = (contents.size() + sizeof(std::uint64_t) - 1) / sizeof(std::uint64_t);
  if (words == 0) return nullptr;
  if (words > room_) {
    send();
    room_ = std::max(words, blocks_.empty() ? kBlockWords : 8 * kBlockWords);
    blocks_.push_back(backend_->empty({static_cast<std::int64_t>(room_)}, DType::kInt64));
    target_ = static_cast<std::uint64_t*>(blocks_.back().data());
  }
  const std::size_t first = waiting_.size();
  waiting_.resize(first + words);
  std::memcpy(&waiting_[first], contents.data(), contents.size());
  room_ -= words;
  return target_ + first;
}

const void* TableArena::add_constant(std::span<const std::byte> contents) {
  for (const auto& [known, copy] : constants_) {
    if (known.size() == contents.size() && !known.empty() &&
        std::memcmp(known.data(), contents.data(), known.size()) == 0)
      return copy;
  }
  constexpr std::size_t kLongest = 1 << 16;
  if (contents.size() > kLongest) return add(contents);
  auto& [known, copy] = constants_.at(constant_count_++ % constants_.size());
  known.clear();
  copy = add(contents);
  known.assign(contents.begin(), contents.end());
  return copy;
}

void TableArena::send() {
  if (waiting_.empty()) return;
  backend_->write(target_, waiting_);
  target_ += waiting_.size();
  waiting_.clear();
}

Tensor Slabs::empty(Backend& backend, const Dims& shape, DType dtype) {
  constexpr std::int64_t kAlignment = 256;
  constexpr std::int64_t kFewestArrays = 8;
  constexpr std::int64_t kLargest = 128 << 20;
  const auto bytes = (static_cast<std::int64_t>(Tensor::bytes_for(shape, dtype)) + kAlignment - 1) /
                     kAlignment * kAlignment;
  if (bytes == 0 || bytes > kLargest / 4) return backend.empty(shape, dtype);
  if (slab_.device() != backend.device() || bytes > slab_.size() - used_) {
    slab_ = backend.empty({std::min(std::max(3 * total_, kFewestArrays * bytes), kLargest)},
                          DType::kUInt8);
    used_ = 0;
  }
  void* data = slab_.data<std::uint8_t>() + used_;
  used_ += bytes;
  total_ += bytes;
  // An owner of its own counts who holds this part.
  std::shared_ptr<void> owner(slab_.owner().get(), [slab = slab_.owner()](void*) {});
  return {data, dtype, shape, Tensor::contiguous_strides(shape), slab_.device(), std::move(owner)};
}

}  // namespace voxaug::detail
