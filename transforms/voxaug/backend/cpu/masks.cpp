#include "voxaug/kernels/masks.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

constexpr int kBlock = 1024;
constexpr std::uint64_t kEveryByte = 0x0101010101010101U;

struct Row {
  int mask;
  int z;
  int y;

  Row(std::int64_t number, const MaskShape& shape)
      : mask(static_cast<int>(number / shape[2] / shape[1])),
        z(static_cast<int>(number / shape[2] % shape[1])),
        y(static_cast<int>(number % shape[2])) {}
};

std::int64_t rows_in(const MaskShape& shape) {
  return std::int64_t{shape[0]} * shape[1] * shape[2];
}

/// Turns each of eight bytes into 1 if it is not zero, and 0 otherwise.
std::uint64_t non_zero_bytes(std::uint64_t bytes) {
  constexpr std::uint64_t kLowBits = 0x7F * kEveryByte;
  return ((((bytes & kLowBits) + kLowBits) | bytes) >> 7U) & kEveryByte;
}

/// Takes whole bytes of a packed row eight bits at a time, and returns how many bits that was.
int unpack_bytes(const MaskSource& source, Row row, int x, int count, std::uint8_t* values) {
  const std::int64_t first = offset_of(source.bit_strides, row.mask, row.z, row.y, x);
  if (source.bit_strides[3] != 1 || source.strides[3] != 0 || first % 8 != 0) return 0;
  const std::uint8_t* bytes = source.data + offset_of(source.strides, row.mask, row.z, row.y, x);
  const std::uint64_t own_bit = source.coding == MaskSource::Coding::kHighBitFirst
                                    ? 0x0102040810204080U
                                    : 0x8040201008040201U;
  for (std::int64_t i = 0; i < count / 8; ++i) {
    const std::uint8_t byte = bytes[((first / 8) + i) * source.byte_stride];
    const std::uint64_t eight = non_zero_bytes((byte * kEveryByte) & own_bit);
    std::memcpy(values + (8 * i), &eight, sizeof eight);
  }
  return count / 8 * 8;
}

/// Returns the values of part of a row: in the source itself if possible, or else in `buffer`.
template <class Lane>
const Lane* read_block(const MaskSource& source, Row row, int x, int count, Lane* buffer) {
  int done = 0;
  if constexpr (sizeof(Lane) == 1) {
    if (source.is_packed()) {
      done = unpack_bytes(source, row, x, count, buffer);
    } else if (source.strides[3] == 1) {
      return source.data + offset_of(source.strides, row.mask, row.z, row.y, x);
    }
  }
  source.read_row<Lane>(row.mask, row.z, row.y, x, [&](auto value) {
    for (int i = done; i < count; ++i) buffer[i] = value(i);
  });
  return buffer;
}

template <class Lane>
VOXAUG_VECTORISED void write_block(const ExpandMaskJob& job, std::int64_t offset,
                                   const Lane* values, int count) {
  const std::int64_t stride = job.strides[3];
  visit_dtype(job.dtype, [&]<class T>(T) {
    T* to = static_cast<T*>(job.output) + offset;
    for (int i = 0; i < count; ++i) to[i * stride] = convert<T>(values[i]);
  });
}

void write_zeros(const ExpandMaskJob& job, std::int64_t offset, int count) {
  const std::int64_t stride = job.strides[3];
  visit_bits(job.dtype, [&]<class T>(T) {
    T* to = static_cast<T*>(job.output) + offset;
    for (int i = 0; i < count; ++i) to[i * stride] = 0;
  });
}

template <class Lane>
void expand_rows(const ExpandMaskJob& job, std::int64_t first, std::int64_t end) {
  std::array<Lane, kBlock> buffer{};
  for (std::int64_t number = first; number < end; ++number) {
    const Row row(number, job.size);
    const auto offset = [&](int x) { return offset_of(job.strides, row.mask, row.z, row.y, x); };
    const int stored = job.stored_in_row(row.mask, row.z, row.y);
    for (int x = 0; x < stored; x += kBlock) {
      const int count = std::min(kBlock, stored - x);
      write_block(job, offset(x), read_block(job.source, row, x, count, buffer.data()), count);
    }
    write_zeros(job, offset(stored), job.size[3] - stored);
  }
}

template <class Lane>
void pack_row(const PackRowsJob& job, std::int64_t number) {
  const MaskSource& source = job.source;
  const Row row(number, source.extent);
  std::uint8_t* bytes = job.bytes + (number * job.row_bytes());
  int done = 0;
  if (sizeof(Lane) == 1 && source.strides[3] == 1) {
    // The product shifts each of eight flags to its own bit of the top byte.
    const std::uint64_t shifts = job.high_bit_first ? 0x8040201008040201U : 0x0102040810204080U;
    const std::uint8_t* values = source.data + offset_of(source.strides, row.mask, row.z, row.y, 0);
    for (const int whole = source.extent[3] / 8; done < whole; ++done, values += 8) {
      std::uint64_t eight = 0;
      std::memcpy(&eight, values, sizeof eight);
      bytes[done] = static_cast<std::uint8_t>((non_zero_bytes(eight) * shifts) >> 56U);
    }
  }
  for (; done < job.row_bytes(); ++done)
    bytes[done] = job.pack_byte<Lane>(row.mask, row.z, row.y, done);
}

}  // namespace

void ExpandMaskJob::run(CpuBackend& backend, std::span<const ExpandMaskJob> jobs) {
  const auto divide = [](const ExpandMaskJob& job) {
    return CpuBackend::Units{.count = rows_in(job.size), .voxels = job.size[3]};
  };
  backend.launch(jobs, divide, [](const ExpandMaskJob& job, std::int64_t first, std::int64_t end) {
    job.source.visit_lane([&]<class Lane>(Lane) { expand_rows<Lane>(job, first, end); });
  });
}

void PackRowsJob::run(CpuBackend& backend, std::span<const PackRowsJob> jobs) {
  const auto divide = [](const PackRowsJob& job) {
    return CpuBackend::Units{.count = rows_in(job.source.extent), .voxels = job.source.extent[3]};
  };
  backend.launch(jobs, divide, [](const PackRowsJob& job, std::int64_t first, std::int64_t end) {
    job.source.visit_lane([&]<class Lane>(Lane) {
      for (std::int64_t row = first; row < end; ++row) pack_row<Lane>(job, row);
    });
  });
}

}  // namespace voxaug::detail
