#include "voxaug/formats/regions.h"

#include <algorithm>
#include <cstring>

#include "voxaug/plan/queue.h"

namespace voxaug::detail {
namespace {

/// A C-ordered array. A part is some rows of the region.
class RawSource final : public FileSource {
 public:
  RawSource(const std::filesystem::path& path, const Dims& stored_shape, const RawLayout& layout)
      : FileSource(path, stored_shape, layout.dtype),
        offset_(layout.offset),
        is_swapped_(layout.is_swapped) {}

 private:
  static constexpr std::int64_t kRowsOfPart = 1024;
  /// Reading over a gap this wide takes as long as another call of the system.
  static constexpr std::size_t kWidestGap = 8 << 10;
  static constexpr std::size_t kLongestRead = 1 << 20;

  static Dims rows_of(const Region& region) {
    return region.shape.without(region.shape.size() - 1);
  }

  std::int64_t count_parts(const Region& region) const override {
    return (rows_of(region).product() + kRowsOfPart - 1) / kRowsOfPart;
  }

  void read_from(const File& file, const Region& region, std::byte* target,
                 std::int64_t part) const override {
    const Dims rows = rows_of(region);
    const Dims strides = Tensor::contiguous_strides(shape());
    const std::size_t row_bytes = region.shape[rows.size()] * size_of(dtype());
    const std::int64_t first = part * kRowsOfPart;
    std::vector<std::size_t> starts;
    for (std::int64_t row = first; row < std::min(first + kRowsOfPart, rows.product()); ++row) {
      const Dims position = unravel(row, rows).with(rows.size(), 0);
      std::int64_t element = 0;
      for (int axis = 0; axis < position.size(); ++axis)
        element += (region.start[axis] + position[axis]) * strides[axis];
      starts.push_back(offset_ + (element * size_of(dtype())));
    }

    const std::span written(target + (first * row_bytes), starts.size() * row_bytes);
    std::vector<std::byte> buffer;
    for (std::size_t row = 0; row < starts.size();) {
      const std::size_t start = starts[row];
      std::size_t end = row + 1;
      while (end < starts.size() && starts[end] - starts[end - 1] <= row_bytes + kWidestGap &&
             starts[end] - start < kLongestRead)
        ++end;
      buffer.resize(starts[end - 1] + row_bytes - start);
      file.read(start, buffer);
      for (; row < end; ++row)
        std::memcpy(&written[row * row_bytes], &buffer[starts[row] - start], row_bytes);
    }
    if (is_swapped_) swap_byte_order(written, size_of(dtype()));
  }

  std::size_t offset_;
  bool is_swapped_;
};

}  // namespace

FileSource::FileSource(const std::filesystem::path& path, const Dims& shape, DType dtype)
    : ParallelSource(shape, dtype), path_(absolute(path)), status_(File::to_read(path).status()) {
  require(!shape.empty(), "it holds a single number, and no array");
}

void FileSource::divide(std::span<const Read> reads, Tasks& tasks) const {
  for (const Read& read : reads) {
    for (std::int64_t part = 0; part < count_parts(read.region); ++part) {
      tasks.emplace_back([this, &read, part] {
        within(path_.native(), [&] {
          const File file = File::to_read(path_);
          if (file.status() != status_)
            fail(ErrorKind::kFile, "it has changed since it was opened");
          read_from(file, read.region, read.target, part);
        });
      });
    }
  }
}

void require_held(const RawLayout& layout, std::size_t needed, std::size_t held) {
  if (held >= needed) return;
  fail(ErrorKind::kFile, "cut short: ", layout.dtype, " voxels of shape ", layout.shape, " need ",
       needed, " bytes, but it holds ", held);
}

Plan open_raw(const std::filesystem::path& path, const RawLayout& layout) {
  require_held(layout, layout.offset + Tensor::bytes_for(layout.shape, layout.dtype),
               File::to_read(path).status().size);
  Dims stored_shape = layout.shape;
  Dims order = Dims::swapping(layout.shape.size());
  for (Dims* axes : {&stored_shape, &order})
    std::reverse(axes->begin(), axes->begin() + layout.reversed_axes);
  Plan plan = Plan::from_source(std::make_shared<RawSource>(path, stored_shape, layout));
  Context context;
  Queue unused(context);
  plan.permute(unused, order);
  return plan;
}

}  // namespace voxaug::detail
