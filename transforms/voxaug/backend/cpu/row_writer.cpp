#include "voxaug/backend/cpu/row_writer.h"

#include <algorithm>
#include <array>

#include "voxaug/kernels/interpreter.h"

namespace voxaug::detail {
namespace {

/// Small enough to stay in the first-level cache between the steps of a program.
constexpr int kPiece = 512;

/// Positions [begin, end) of a row, and those among them that have a voxel right behind them.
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

/// The constant strides let the compiler vectorise plain and flipped rows.
template <class Lane, class T>
void read_run(const T* __restrict from, std::int64_t stride, int count, Lane* __restrict to) {
  if (stride == 1) {
    for (int i = 0; i < count; ++i) to[i] = to_lane<Lane>(from[i]);
  } else if (stride == -1) {
    for (int i = 0; i < count; ++i) to[i] = to_lane<Lane>(from[-i]);
  } else {
    for (int i = 0; i < count; ++i) to[i] = to_lane<Lane>(from[i * stride]);
  }
}

template <class T, class Lane>
void read_piece(const SourceRow& source, const OutputAxis& window, Boundary boundary,
                const Piece& piece, Lane* values) {
  const auto* row = static_cast<const T*>(source.data);
  const auto read_pad = [&](int begin, int end) {
    for (int i = begin; i < end; ++i) {
      const int behind = fold(i - window.lead, window.extent, boundary);
      const bool filled = row == nullptr || behind == kOutside;
      values[i - piece.begin] = filled ? Lane{} : to_lane<Lane>(row[behind * source.stride]);
    }
  };
  read_pad(piece.begin, piece.first_read);
  if (piece.first_read < piece.end_read) {
    read_run(row + ((piece.first_read - window.lead) * source.stride), source.stride,
             piece.end_read - piece.first_read, values + (piece.first_read - piece.begin));
  }
  read_pad(piece.end_read, piece.end);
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
  visit_bits(source.dtype, [&]<class Bits>(Bits) {
    read_piece<Bits>(source, window, output.boundary, piece_of(window, source, 0, window.size),
                     reinterpret_cast<Bits*>(target.data));
  });
}

}  // namespace

void write_row(const Output& output, const TargetRow& target, const OutputAxis& window,
               const SourceRow& source) {
  switch (output.lane) {
    case LaneKind::kBits: write_bits(output, target, window, source); break;
    case LaneKind::kFloat: write_floats(output, target, window, source); break;
    case LaneKind::kWide: write_wides(output, target, window, source); break;
  }
}

}  // namespace voxaug::detail
