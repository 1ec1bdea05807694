#include "voxaug/loader/store/blocks.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "voxaug/backend/threads.h"
#include "voxaug/core/arguments.h"
#include "voxaug/formats/blosc.h"
#include "voxaug/formats/gzip.h"
#include "voxaug/loader/store/value_codec.h"
#include "voxaug/plan/queued_source.h"

namespace voxaug::detail {
namespace {

using Box = Source::Region;

/// Smaller blocks waste less around a patch, and compress worse.
constexpr std::size_t kBlockBytes = 16 << 10;
/// Up to this many blocks that are adjacent in the file are fetched by one read.
constexpr std::int64_t kBlocksOfTask = 16;

/// A block is roughly a cube. It spans several channels only if it covers a whole channel.
Dims block_shape(const Dims& shape, DType dtype) {
  Dims block = Dims::filled(shape.size(), 1);
  for (const int lowest : {std::max(shape.size() - 3, 1), 0}) {
    for (Dims before; before != block;) {
      before = block;
      for (int axis = shape.size() - 1; axis >= lowest; --axis) {
        if (2 * Tensor::bytes_for(block, dtype) <= kBlockBytes)
          block[axis] = std::clamp<std::int64_t>(shape[axis], 1, 2 * block[axis]);
      }
    }
  }
  return block;
}

/// The blocks that a box overlaps, as a box on the grid of blocks.
Box blocks_under(Box box, const Dims& block) {
  for (int axis = 0; axis < block.size(); ++axis) {
    const std::int64_t end = (box.start[axis] + box.shape[axis] + block[axis] - 1) / block[axis];
    box.start[axis] /= block[axis];
    box.shape[axis] = end - box.start[axis];
  }
  return box;
}

Box all_of(const Dims& shape) { return {.start = Dims::filled(shape.size(), 0), .shape = shape}; }

/// The voxels of the block at `position`. The array's end may cut it short.
Box box_of(const Dims& position, const Dims& block, const Dims& shape) {
  Box box;
  for (int axis = 0; axis < shape.size(); ++axis) {
    box.start.push_back(position[axis] * block[axis]);
    box.shape.push_back(std::min(block[axis], shape[axis] - box.start[axis]));
  }
  return box;
}

/// A block's rows are too short to be worth a call of memcpy, and too far apart for the hardware
/// prefetcher.
void copy_row(const std::byte* from, std::byte* to, std::int64_t bytes, std::int64_t ahead) {
  constexpr std::int64_t kStep = 16;
  __builtin_prefetch(to + ahead, 1);
  __builtin_prefetch(to + ahead + bytes - 1, 1);
  if (bytes < kStep) {
    std::memcpy(to, from, bytes);
    return;
  }
  for (std::int64_t i = 0; i < bytes; i += kStep) {
    const std::int64_t at = std::min(i, bytes - kStep);
    std::memcpy(to + at, from + at, kStep);
  }
}

/// Copies what two C-ordered boxes of one array have in common.
void copy_overlap(const std::byte* from, const Box& source, std::byte* to, const Box& target,
                  std::int64_t element) {
  struct Axis {
    std::int64_t length = 1;
    std::int64_t read = 0;
    std::int64_t written = 0;
  };
  // From the last axis to the first, with strides in bytes.
  std::array<Axis, kMaxRank> axes;
  std::int64_t read = element;
  std::int64_t written = element;
  for (int axis = source.shape.size() - 1, k = 0; axis >= 0; --axis, ++k) {
    const std::int64_t first = std::max(source.start[axis], target.start[axis]);
    const std::int64_t end =
        std::min(source.start[axis] + source.shape[axis], target.start[axis] + target.shape[axis]);
    if (end <= first) return;
    axes[k] = {end - first, read, written};
    from += (first - source.start[axis]) * read;
    to += (first - target.start[axis]) * written;
    read *= source.shape[axis];
    written *= target.shape[axis];
  }
  const auto copy = [&](const auto& self, int k, const std::byte* in, std::byte* out) -> void {
    const Axis axis = axes[k];
    const std::int64_t row = axes[0].length * element;
    const std::int64_t next_plane = axes[2].written;
    for (std::int64_t i = 0; i < axis.length; ++i, in += axis.read, out += axis.written)
      k == 1 ? copy_row(in, out, row, next_plane) : self(self, k - 1, in, out);
  };
  copy(copy, std::max(source.shape.size() - 1, 1), from, to);
}

class BlockSource final : public ParallelSource {
 public:
  BlockSource(const Value& table, std::shared_ptr<const EntryFile> file, std::size_t start)
      : ParallelSource(decoded<Dims>(table.at("shape")), decoded<DType>(table.at("dtype"))),
        file_(std::move(file)),
        start_(start),
        block_(decoded<Dims>(table.at("block"))),
        offsets_(held<Tensor>(table.at("offsets"))),
        checksums_(held<Tensor>(table.at("checksums"))) {
    Tensor::bytes_for(shape(), dtype());
    require(!block_.empty() && block_.size() == shape().size() && std::ranges::min(block_) > 0 &&
                Tensor::bytes_for(block_, dtype()) <= kBlockBytes,
            "blocks cannot have the shape ", block_);
    grid_ = blocks_under(all_of(shape()), block_).shape;
    require(checksums_.size() == grid_.product() && offsets_.size() == grid_.product() + 1,
            "a table does not fit its blocks");
  }

 private:
  /// Patches overlap, and a block is decoded once for all of them.
  void divide(std::span<const Read> reads, Tasks& tasks) const override {
    const int last = grid_.size() - 1;
    const Dims strides = Tensor::contiguous_strides(grid_);
    std::vector<std::pair<std::int64_t, std::int64_t>> rows;
    for (const Read& read : reads) {
      const Box blocks = blocks_under(read.region, block_);
      const Dims others = blocks.shape.without(last);
      for (std::int64_t row = 0; row < others.product(); ++row) {
        const Dims position = unravel(row, others);
        std::int64_t first = blocks.start[last];
        for (int axis = 0; axis < last; ++axis)
          first += (blocks.start[axis] + position[axis]) * strides[axis];
        rows.emplace_back(first, first + blocks.shape[last]);
      }
    }
    std::ranges::sort(rows);
    for (std::size_t k = 0; k < rows.size();) {
      auto [first, end] = rows[k];
      for (++k; k < rows.size() && rows[k].first <= end; ++k) end = std::max(end, rows[k].second);
      for (; first < end; first += kBlocksOfTask) {
        tasks.emplace_back(
            [this, reads, start = first, count = std::min(kBlocksOfTask, end - first)] {
              file_->verify([&] { read_blocks(start, count, reads); });
            });
      }
    }
  }

  void read_blocks(std::int64_t first, std::int64_t count, std::span<const Read> reads) const {
    thread_local std::vector<std::byte> buffer((kBlocksOfTask + 1) * kBlockBytes);
    const std::span offsets(offsets_.data<std::uint64_t>() + first, count + 1);
    const std::size_t size = offsets.back() - offsets.front();
    require(std::ranges::is_sorted(offsets) && size <= kBlocksOfTask * kBlockBytes,
            "its blocks are out of order");
    const std::span stored = std::span(buffer).subspan(kBlockBytes, size);
    file_->read(start_ + offsets.front(), stored);
    for (std::int64_t k = 0; k < count; ++k) {
      std::span bytes = stored.subspan(offsets[k] - offsets.front(), offsets[k + 1] - offsets[k]);
      require(matches_checksum(bytes, checksums_.data<std::uint32_t>()[first + k]),
              "a block fails its checksum");
      const Box box = box_of(unravel(first + k, grid_), block_, shape());
      const std::span plain = std::span(buffer).first(box.shape.product() * size_of(dtype()));
      if (bytes.size() != plain.size()) decompress_block(std::exchange(bytes, plain), plain);
      for (const Read& read : reads)
        copy_overlap(bytes.data(), box, read.target, read.region, size_of(dtype()));
    }
  }

  std::shared_ptr<const EntryFile> file_;
  std::size_t start_;
  Dims block_;
  Dims grid_;
  Tensor offsets_;
  Tensor checksums_;
};

}  // namespace

void Payload::write_to(const File& file, std::size_t offset) const {
  constexpr std::size_t kWorthACall = 1 << 20;
  std::string waiting;
  for (const std::string& piece : pieces) {
    waiting += piece;
    if (waiting.size() < kWorthACall && &piece != &pieces.back()) continue;
    file.write(offset, bytes_in(waiting));
    offset += waiting.size();
    waiting.clear();
  }
}

Value pack_blocks(const Tensor& array, Payload& payload) {
  const Dims block = block_shape(array.shape(), array.dtype());
  const Dims grid = blocks_under(all_of(array.shape()), block).shape;
  const int element = size_of(array.dtype());
  const Tensor checksums = Tensor::empty({grid.product()}, DType::kUInt32);
  payload.pieces.resize(payload.pieces.size() + grid.product());
  const std::span pieces = std::span(payload.pieces).last(grid.product());
  parallel_for(grid.product(), [&](std::int64_t number) {
    thread_local std::vector<std::byte> buffer(2 * kBlockBytes);
    const Box box = box_of(unravel(number, grid), block, array.shape());
    std::span bytes = std::span(buffer).first(box.shape.product() * element);
    copy_overlap(static_cast<std::byte*>(array.data()), all_of(array.shape()), bytes.data(), box,
                 element);
    // A block that does not compress is stored raw. The reader can tell from its size.
    const std::span smaller = std::span(buffer).last(bytes.size() - 1);
    if (const std::size_t size = compress_block(bytes, element, smaller))
      bytes = smaller.first(size);
    checksums.data<std::uint32_t>()[number] = checksum(bytes);
    pieces[number].assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  });
  std::vector<std::uint64_t> offsets{payload.size};
  for (const std::string& piece : pieces) offsets.push_back(payload.size += piece.size());
  return Value::Dict{{"shape", array.shape()},
                     {"dtype", encode(array.dtype())},
                     {"block", block},
                     {"offsets", Tensor::copy_of<std::uint64_t>(offsets, {std::ssize(offsets)})},
                     {"checksums", checksums}};
}

std::shared_ptr<const Source> open_blocks(const Value& table, std::shared_ptr<const EntryFile> file,
                                          std::size_t start) {
  return std::make_shared<BlockSource>(table, std::move(file), start);
}

}  // namespace voxaug::detail
