#pragma once

#include <array>
#include <cstdint>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/operand.h"

namespace voxaug::detail {

enum class Op : std::uint8_t {
  kCast,
  kFill,  ///< Gives the operand to voxels that lie in a constant pad.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kAtLeast,
  kAtMost,
  // The rest are not plain.
  /// Leaves +0 alone. A sum of zero becomes -0, so that the opposite step can tell them apart.
  kAddToNonZero,
  kHypot,
  kPower,
  kExp,
  /// Follows straight lines through `offset` values at `data`, which are spread evenly over 0..1.
  kCurve,
  kSigmoid,
  /// To the nearest whole number, and from a tie to the even one.
  kRound,
  /// 1 from the operand on, else 0.
  kReaches,
  /// 1 if the whole part is `offset`, else 0. NaN if it is none of the `second` classes.
  kIsClass,
  /// These keep a value of any type that is beyond `offset`, and replace the others by `second`.
  kKeepAbove,
  kKeepBelow,
  /// These replace a value of any type by its partner among the `offset` Pairings at `data`. One
  /// without a partner stays, or becomes zero.
  kLookUp,
  kLookUpOrZero,
  /// These change nothing, and raise `flag` at a value that fails them. The first passes whole
  /// parts from `scale` to below `offset`, and the last the classes below `offset`, and `scale`.
  kCheckRange,
  kCheckWhole,
  kCheckClass,
};

struct Pairing {
  double from;
  double to;
};

/// One pointwise step. Its result is rounded to `type`, so that a program equals its steps run
/// one at a time. Arithmetic needs a floating type.
struct Instruction {
  Op op = Op::kCast;
  DType from = DType::kFloat32;
  DType type = DType::kFloat32;
  Operand operand;

  /// Whether it is short enough for the GPU to do on many values at once.
  bool is_plain() const { return op <= Op::kAtMost && !operand.differs_by_voxel(); }
  bool reads_memory() const {
    return op == Op::kCurve || op >= Op::kLookUp || operand.when != Operand::When::kAlways ||
           operand.kind == Operand::Kind::kStatistic || operand.kind == Operand::Kind::kField;
  }
};

/// The pointwise steps that follow a read.
struct Program {
  static constexpr int kCapacity = 12;

  int size = 0;
  std::array<Instruction, kCapacity> steps;

  VOXAUG_HD const Instruction* begin() const { return steps.data(); }
  VOXAUG_HD const Instruction* end() const { return steps.data() + size; }
};

/// What carries a value through a program.
enum class LaneKind : std::uint8_t {
  kBits,   ///< Nothing changes the value, so its bits are moved.
  kFloat,  ///< A `float` is exact for every step.
  kWide,
};

inline LaneKind narrowest_lane(const Program& program) {
  if (program.size == 0) return LaneKind::kBits;
  for (int i = 0; i < program.size; ++i) {
    const Instruction& step = program.steps[i];
    const bool casts = step.op == Op::kCast;
    const bool read_casts = casts && i == 0 && step.type == DType::kFloat32;
    const bool write_casts = casts && i == program.size - 1;
    if (!(fits_float(step.from) || read_casts) || !(fits_float(step.type) || write_casts)) {
      return LaneKind::kWide;
    }
  }
  return LaneKind::kFloat;
}

}  // namespace voxaug::detail
