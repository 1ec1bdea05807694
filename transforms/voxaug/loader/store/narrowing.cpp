#include "voxaug/loader/store/narrowing.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <mutex>

#include "voxaug/backend/threads.h"
#include "voxaug/kernels/convert.h"

namespace voxaug::detail {
namespace {

/// Whether `accepts` holds for all the values. It is called in parallel, on a few thousand at a
/// time.
bool all_pieces(const Tensor& values, const std::function<bool(std::span<const double>)>& accepts) {
  constexpr std::int64_t kPiece = 1 << 12;
  std::atomic<bool> all = true;
  parallel_for((values.size() + kPiece - 1) / kPiece, [&](std::int64_t number) {
    if (!all) return;
    std::array<double, kPiece> piece;  // NOLINT(*-member-init)
    const std::int64_t count = std::min(kPiece, values.size() - (number * kPiece));
    visit_dtype(values.dtype(), [&]<class T>(T) {
      std::transform(values.data<T>() + (number * kPiece),
                     values.data<T>() + (number * kPiece) + count, piece.begin(),
                     [](T value) { return convert<double>(value); });
    });
    if (!accepts(std::span(piece).first(count))) all = false;
  });
  return all;
}

}  // namespace

std::optional<DType> whole_type_of(const Tensor& values) {
  std::mutex mutex;
  std::int32_t lowest = 0;
  std::int32_t highest = 0;
  const bool is_whole = all_pieces(values, [&](std::span<const double> piece) {
    std::int32_t low = 0;
    std::int32_t high = 0;
    for (const double value : piece) {
      const auto whole = static_cast<std::int32_t>(std::abs(value) <= INT32_MAX ? value : 0);
      if (std::bit_cast<std::uint64_t>(static_cast<double>(whole)) !=
          std::bit_cast<std::uint64_t>(value))
        return false;
      low = std::min(low, whole);
      high = std::max(high, whole);
    }
    const std::scoped_lock lock(mutex);
    lowest = std::min(lowest, low);
    highest = std::max(highest, high);
    return true;
  });
  if (!is_whole) return std::nullopt;
  for (const DType dtype : {DType::kUInt8, DType::kInt8, DType::kInt16, DType::kUInt16}) {
    if (range_of(dtype).first <= lowest && highest <= range_of(dtype).second) return dtype;
  }
  return DType::kInt32;
}

void require_float16_range(const Tensor& values) {
  constexpr double kFirstToOverflow = 65520;
  const auto overflows = [](double value) {
    return std::isfinite(value) && std::abs(static_cast<float>(value)) >= kFirstToOverflow;
  };
  require(all_pieces(values, [&](auto piece) { return std::ranges::none_of(piece, overflows); }),
          "cache_dtype is float16, which ends at 65504, but a volume has larger values; scale it "
          "in a cached step");
}

}  // namespace voxaug::detail
