#include "voxaug/backend/cpu/row_writer.h"

#include <algorithm>
#include <array>

#include "voxaug/backend/cpu/one_pass.h"
#include "voxaug/kernels/interpreter.h"

namespace voxaug::detail {
namespace {

/// Small enough to stay in the first-level cache between the steps of a program.
constexpr int kPiece = 512;

/// Positions [begin, end) of a row. Those in [first_read, end_read) are not padding.
struct Piece {
  int begin;
  int end;
  int first_read;
  int end_read;
};

Piece piece_of(const OutputAxis& window, const SourceRow& source, int begin, int end) {
  if (source.data == nullptr)
    return {.begin = begin, .end = end, .first_read = end, .end_read = end};
  return {.begin = begin,
          .end = end,
          .first_read = std::clamp(window.lead, begin, end),
          .end_read = std::clamp(window.lead + window.extent, begin, end)};
}

/// `count` positions of a row that show the voxels `first`, `first + step` and so on.
struct Stretch {
  int first;
  int step;
  int count;
};

/// The stretch that starts at position `i`. It may run past the end of the row.
VOXAUG_HD Stretch stretch_at(int i, const OutputAxis& window, Boundary boundary) {
  const int place = i - window.lead;
  const int first = fold(place, window.extent, boundary);
  if (first == place && place >= 0)
    return {.first = first, .step = 1, .count = window.extent - first};
  if (boundary == Boundary::kConstant || boundary == Boundary::kEdge)
    return {.first = first, .step = 0, .count = place < 0 ? -place : window.size};
  const int step = fold(place + 1, window.extent, boundary) - first;
  const int count = step == 1 ? window.extent - first : step == -1 ? first + 1 : 1;
  return {.first = first, .step = step, .count = count};
}

/// The constant strides let the compiler vectorise plain, flipped and repeated values.
template <class Lane, class T>
VOXAUG_HD void read_run(const T* __restrict from, std::int64_t stride, int count,
                        Lane* __restrict to) {
  if (stride == 1) {
    for (int i = 0; i < count; ++i) to[i] = to_lane<Lane>(from[i]);
  } else if (stride == -1) {
    for (int i = 0; i < count; ++i) to[i] = to_lane<Lane>(from[-i]);
  } else if (stride == 0) {
    std::fill_n(to, count, to_lane<Lane>(*from));
  } else {
    for (int i = 0; i < count; ++i) to[i] = to_lane<Lane>(from[i * stride]);
  }
}

template <class T, class Lane>
VOXAUG_HD void read_piece(const SourceRow& source, const OutputAxis& window, Boundary boundary,
                          const Piece& piece, Lane* values) {
  const auto* row = static_cast<const T*>(source.data);
  for (int i = piece.begin; i < piece.end;) {
    const Stretch stretch = row == nullptr
                                ? Stretch{.first = kOutside, .step = 0, .count = window.size}
                                : stretch_at(i, window, boundary);
    const int count = std::min(stretch.count, piece.end - i);
    if (stretch.first == kOutside) {
      std::fill_n(values, count, Lane{});
    } else {
      read_run(row + (stretch.first * source.stride), stretch.step * source.stride, count, values);
    }
    values += count;
    i += count;
  }
}

template <class Lane>
VOXAUG_HD void compute_row(const Output& output, const TargetRow& target, const OutputAxis& window,
                           const SourceRow& source) {
  alignas(64) std::array<Lane, kPiece> values;  // NOLINT(*-member-init): written before it is read.
  for (int begin = 0; begin < window.size; begin += kPiece) {
    const Piece piece = piece_of(window, source, begin, std::min(begin + kPiece, window.size));
    const int count = piece.end - begin;
    visit_dtype(source.dtype, [&]<class T>(T) {
      read_piece<T>(source, window, output.boundary, piece, values.data());
    });
    run_program<kPiece>(
        output.program, values.data(), count,
        [&](int i) { return begin + i < piece.first_read || begin + i >= piece.end_read; },
        [first = target.first_number + (begin * output.number_strides[3]),
         stride = output.number_strides[3]](int i) { return first + (i * stride); });
    visit_dtype(output.dtype, [&]<class T>(T) {
      T* __restrict to = reinterpret_cast<T*>(target.data) + begin;
      for (int i = 0; i < count; ++i) to[i] = from_lane<T>(values[i]);
    });
  }
}

VOXAUG_WIDELY_VECTORISED void write_floats(const Output& output, const TargetRow& target,
                                           const OutputAxis& window, const SourceRow& source) {
  compute_row<float>(output, target, window, source);
}

VOXAUG_VECTORISED void write_wides(const Output& output, const TargetRow& target,
                                   const OutputAxis& window, const SourceRow& source) {
  compute_row<Wide>(output, target, window, source);
}

VOXAUG_VECTORISED void write_bits(const Output& output, const TargetRow& target,
                                  const OutputAxis& window, const SourceRow& source) {
  // Inlined by force, or GCC calls the version for the oldest processors from every clone.
  visit_bits(source.dtype, [&]<class Bits>(Bits) __attribute__((always_inline)) {
    read_piece<Bits>(source, window, output.boundary, piece_of(window, source, 0, window.size),
                     reinterpret_cast<Bits*>(target.data));
  });
}

}  // namespace

void write_row(const Output& output, const TargetRow& target, const OutputAxis& window,
               const SourceRow& source) {
  const bool is_plain = source.data != nullptr && source.stride == 1 && window.lead == 0 &&
                        window.extent == window.size;
  if (is_plain && output.lane == LaneKind::kFloat &&
      write_in_one_pass(output, source.data, source.dtype, window.size, target.data))
    return;
  switch (output.lane) {
    case LaneKind::kBits: write_bits(output, target, window, source); break;
    case LaneKind::kFloat: write_floats(output, target, window, source); break;
    case LaneKind::kWide: write_wides(output, target, window, source); break;
  }
}

}  // namespace voxaug::detail
