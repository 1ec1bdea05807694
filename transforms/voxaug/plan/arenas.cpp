#include "voxaug/plan/arenas.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace voxaug::detail {

void* TableArena::add(std::span<const std::byte> contents) {
  constexpr std::int64_t kFirstWords = 1 << 15;
  constexpr std::int64_t kWordBytes = sizeof(std::uint64_t);
  const std::int64_t words = (std::ssize(contents) + kWordBytes - 1) / kWordBytes;
  if (words == 0) return nullptr;
  if (blocks_.empty() || words > copy_.size() - used_) {
    send();
    const Dims shape{std::max(words, blocks_.empty() ? kFirstWords : 4 * kFirstWords)};
    Tensor copy = Tensor::empty(shape, DType::kUInt64);
    blocks_.push_back(backend_->empty(shape, DType::kInt64));
    copy_ = std::move(copy);
    used_ = sent_ = 0;
    constants_ = {};
  }
  std::uint64_t* first = copy_.data<std::uint64_t>() + std::exchange(used_, used_ + words);
  first[words - 1] = 0;
  std::memcpy(first, contents.data(), contents.size());
  return on_device(first);
}

const void* TableArena::add_constant(std::span<const std::byte> contents) {
  if (contents.empty()) return nullptr;
  for (const std::span<const std::byte> known : constants_) {
    if (known.size() == contents.size() &&
        std::memcmp(known.data(), contents.data(), known.size()) == 0)
      return on_device(known.data());
  }
  const auto* added = static_cast<const std::byte*>(add(contents));
  const std::ptrdiff_t offset = added - static_cast<const std::byte*>(blocks_.back().data());
  constants_.at(constant_count_++ % constants_.size()) = {
      static_cast<const std::byte*>(copy_.data()) + offset, contents.size()};
  return added;
}

void TableArena::send() {
  if (sent_ == used_) return;
  const std::uint64_t* words = copy_.data<std::uint64_t>();
  backend_->write(static_cast<std::uint64_t*>(blocks_.back().data()) + sent_,
                  {words + sent_, words + used_});
  sent_ = used_;
}

std::byte* TableArena::on_device(const void* in_copy) const {
  return static_cast<std::byte*>(blocks_.back().data()) +
         (static_cast<const std::byte*>(in_copy) - static_cast<const std::byte*>(copy_.data()));
}

Tensor Slabs::empty(Backend& backend, const Dims& shape, DType dtype) {
  constexpr std::int64_t kAlignment = 256;
  constexpr std::int64_t kFewestArrays = 12;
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
  // Each array gets its own reference count, so `Queue::redirect` can tell who else holds it.
  std::shared_ptr<void> owner(slab_.owner().get(), [slab = slab_.owner()](void*) {});
  return {data, dtype, shape, Tensor::contiguous_strides(shape), slab_.device(), std::move(owner)};
}

}  // namespace voxaug::detail
