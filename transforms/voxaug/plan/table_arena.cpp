#include "voxaug/plan/table_arena.h"

#include <algorithm>
#include <cstring>

namespace voxaug::detail {

void* TableArena::add(std::span<const std::byte> contents) {
  constexpr std::size_t kBlockWords = 1 << 14;
  const std::size_t words = (contents.size() + sizeof(std::uint64_t) - 1) / sizeof(std::uint64_t);
  if (words == 0) return nullptr;
  if (words > room_) {
    send();
    room_ = std::max(words, kBlockWords);
    blocks_.push_back(backend_->empty({static_cast<std::int64_t>(room_)}, DType::kInt64));
    target_ = static_cast<std::uint64_t*>(blocks_.back().data());
  }
  const std::size_t first = waiting_.size();
  waiting_.resize(first + words);
  std::memcpy(&waiting_[first], contents.data(), contents.size());
  room_ -= words;
  return target_ + first;
}

void TableArena::send() {
  if (waiting_.empty()) return;
  backend_->write(target_, waiting_);
  target_ += waiting_.size();
  waiting_.clear();
}

}  // namespace voxaug::detail
