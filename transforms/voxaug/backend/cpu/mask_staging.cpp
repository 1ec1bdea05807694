#include "voxaug/backend/cpu/mask_staging.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "voxaug/backend/cpu/streaming_writer.h"
#include "voxaug/backend/threads.h"

namespace voxaug::detail {
namespace {

constexpr std::int64_t kAlignment = 64;
constexpr std::int64_t kPiece = StreamingWriter::kMostBytes;
constexpr std::int64_t kTaskBytes = 256 << 10;
/// Below this size, one thread finishes sooner than it could wake the others.
constexpr std::int64_t kLeastSharedBytes = 1 << 20;
/// A source's axes, and then the bytes of one element or of one row of bits.
constexpr int kStreamAxes = kMaskAxes + 1;

/// Packs `8 * count` bytes, lowest bit first. False if one is neither 0 nor 1.
VOXAUG_VECTORISED bool pack_binary(const std::uint8_t* values, std::int64_t count,
                                   std::uint8_t* bytes) {
  std::uint64_t seen = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, values + (8 * i), sizeof eight);
    seen |= eight;
    // Shifts instead of a product, because AVX2 cannot multiply 64 bits.
    eight |= eight >> 7U;
    eight |= eight >> 14U;
    bytes[i] = static_cast<std::uint8_t>(eight | (eight >> 28U));
  }
  return (seen & ~std::uint64_t{0x0101010101010101U}) == 0;
}

}  // namespace

MaskStaging::Stream::Stream(MaskSource* given, bool pack)
    : source(given),
      staged(*given),
      packs(pack && !given->is_packed() && size_of(given->dtype) == 1) {
  const MaskShape& extent = source->extent;
  const std::int64_t last_bit =
      offset_of(source->bit_strides, extent[0] - 1, extent[1] - 1, extent[2] - 1, extent[3] - 1);
  struct Entry {
    Axis axis;
    std::int64_t* staged_stride;
  };
  std::array<Entry, kStreamAxes> entries{};
  for (int axis = 0; axis < kMaskAxes; ++axis)
    entries[axis] = {{extent[axis], source->strides[axis]}, &staged.strides[axis]};
  entries.back() = {
      {source->is_packed() ? (last_bit / 8) + 1 : size_of(source->dtype), source->byte_stride},
      &staged.byte_stride};
  // The GPU transposes faster than we could, so the order in memory is kept.
  std::ranges::stable_sort(entries, {},
                           [](const Entry& entry) { return std::abs(entry.axis.stride); });

  for (const auto& [axis, staged_stride] : entries) {
    const bool moves = axis.length > 1 && axis.stride != 0;
    *staged_stride = moves ? length : 0;
    if (!moves) continue;
    length *= axis.length;
    if (!axes.empty() && axes.back().length * axes.back().stride == axis.stride) {
      axes.back().length *= axis.length;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.push_back({.length = 1, .stride = 1});
  if (packs) {
    staged = {.coding = MaskSource::Coding::kLowBitFirst,
              .extent = extent,
              .bit_strides = staged.strides};
  }
}

void MaskStaging::Stream::read(std::int64_t first, std::int64_t count, std::uint8_t* to) const {
  std::array<std::int64_t, kStreamAxes> position{};
  std::int64_t from = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    position[i] = first % axes[i].length;
    first /= axes[i].length;
    from += position[i] * axes[i].stride;
  }
  const Axis inner = axes.front();
  while (count > 0) {
    const std::int64_t run = std::min(count, inner.length - position[0]);
    const std::uint8_t* bytes = source->data + from;
    if (inner.stride == 1) {
      std::memcpy(to, bytes, run);
    } else {
      for (std::int64_t i = 0; i < run; ++i) to[i] = bytes[i * inner.stride];
    }
    to += run;
    count -= run;
    from -= position[0] * inner.stride;
    position[0] = 0;
    for (std::size_t i = 1; i < axes.size(); ++i) {
      from += axes[i].stride;
      if (++position[i] < axes[i].length) break;
      from -= axes[i].length * axes[i].stride;
      position[i] = 0;
    }
  }
}

bool MaskStaging::Stream::read_as_bits(std::int64_t first, std::int64_t count,
                                       std::uint8_t* to) const {
  if (count % 8 == 0 && axes.size() == 1 && axes.front().stride == 1)
    return pack_binary(source->data + first, count / 8, to);
  std::array<std::uint8_t, kPiece> values;  // NOLINT(*-member-init): written before it is read.
  read(first, count, values.data());
  std::fill_n(values.begin() + count, (8 - (count % 8)) % 8, 0);
  return pack_binary(values.data(), (count + 7) / 8, to);
}

MaskStaging::MaskStaging(std::span<MaskSource* const> sources, bool pack) {
  for (MaskSource* source : sources) {
    Stream& stream = streams_.emplace_back(source, pack);
    stream.offset = bytes_;
    const std::int64_t stored = stream.packs ? (stream.length + 7) / 8 : stream.length;
    bytes_ += (stored + kAlignment - 1) / kAlignment * kAlignment;
  }
}

std::vector<MaskSource*> MaskStaging::fill(std::uint8_t* block, const std::uint8_t* copy) {
  struct Task {
    std::size_t stream;
    std::int64_t first;
  };
  std::vector<Task> tasks;
  std::int64_t total = 0;
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    for (std::int64_t first = 0; first < streams_[i].length; first += kTaskBytes)
      tasks.push_back({.stream = i, .first = first});
    total += streams_[i].length;
  }

  std::vector<std::atomic<bool>> failed(streams_.size());
  const auto work = [&](std::int64_t task) {
    const auto [number, first] = tasks[task];
    const Stream& stream = streams_[number];
    const std::int64_t end = std::min(first + kTaskBytes, stream.length);
    // The writes bypass the cache: a GPU reads from the caches of many cores far more slowly than
    // from memory.
    StreamingWriter writer;
    const auto room = [&](std::int64_t place, std::int64_t bytes) {
      return reinterpret_cast<std::uint8_t*>(
          writer.reserve(reinterpret_cast<std::byte*>(block + stream.offset + place), bytes));
    };
    for (std::int64_t next = first; next < end && !failed[number]; next += kPiece) {
      const std::int64_t count = std::min(kPiece, end - next);
      if (!stream.packs) {
        stream.read(next, count, room(next, count));
      } else if (!stream.read_as_bits(next, count, room(next / 8, (count + 7) / 8))) {
        failed[number] = true;
      }
    }
  };
  if (total >= kLeastSharedBytes) {
    parallel_for(std::ssize(tasks), work);
  } else {
    for (std::int64_t task = 0; task < std::ssize(tasks); ++task) work(task);
  }

  std::vector<MaskSource*> rest;
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    Stream& stream = streams_[i];
    if (failed[i]) {
      rest.push_back(stream.source);
    } else {
      *stream.source = stream.staged;
      stream.source->data = copy + stream.offset;
    }
  }
  return rest;
}

}  // namespace voxaug::detail
