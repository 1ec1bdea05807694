#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/operand.h"

namespace voxaug::detail {

/// The instructions of a program. Their order means nothing: `properties_of` describes them.
/// `offset`, `scale`, `second`, `data` and `flag` are members of the instruction's Operand.
enum class Op : std::uint8_t {
  kCast,
  kFill,  ///< Gives the operand to voxels that lie in a constant pad.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kAtLeast,
  kAtMost,
  /// Adds the operand to every value but +0. A sum of zero becomes -0, so that the inverse step can
  /// tell it from a voxel that was skipped.
  kAddToNonZero,
  kHypot,
  kPower,
  kExp,
  /// Interpolates linearly between `offset` floats at `data`, which are spread evenly over 0..1.
  kCurve,
  kSigmoid,
  kRound,      ///< To the nearest whole number, and from a tie to the even one.
  kReaches,    ///< 1 if the value is at least the operand, else 0.
  kIsClass,    ///< 1 if the whole part is `offset`, else 0. NaN outside the `second` classes.
  kKeepAbove,  ///< Replaces a value by `second` unless it is above `offset`.
  kKeepBelow,
  kLookUp,        ///< Replaces a value that is in the table of `offset` Pairings at `data`.
  kLookUpOrZero,  ///< The same, and any other value becomes zero.
  kCheckRange,    ///< Expects whole parts from `scale` to below `offset`.
  kCheckWhole,
  kCheckClass,  ///< Expects a whole number from 0 to below `offset`, or else `scale`.
};

struct OpProperties {
  enum class Role : std::uint8_t {
    kBinary,  ///< Arithmetic with an operand of any kind.
    kUnary,   ///< Arithmetic that takes no operand.
    kTuned,   ///< Arithmetic whose Operand holds its settings.
    kMove,    ///< Converts or replaces values of any type. Plan has a method for each.
    kCheck,   ///< Changes nothing, and raises `flag` at a value that it does not expect.
  };

  Role role;
  /// Plain operations are the simple ones that the GPU kernels with the fewest registers can run.
  bool is_plain = false;
  /// Whether its Operand points to memory on the device, whatever its kind.
  bool uses_memory = false;
};

VOXAUG_HD constexpr OpProperties properties_of(Op op) {
  using enum OpProperties::Role;
  switch (op) {
    case Op::kCast:
    case Op::kFill: return {.role = kMove, .is_plain = true};
    case Op::kAdd:
    case Op::kSubtract:
    case Op::kMultiply:
    case Op::kDivide:
    case Op::kAtLeast:
    case Op::kAtMost: return {.role = kBinary, .is_plain = true};
    case Op::kAddToNonZero:
    case Op::kHypot:
    case Op::kPower:
    case Op::kReaches: return {.role = kBinary};
    case Op::kExp:
    case Op::kSigmoid:
    case Op::kRound: return {.role = kUnary};
    case Op::kCurve: return {.role = kTuned, .uses_memory = true};
    case Op::kIsClass: return {.role = kTuned};
    case Op::kKeepAbove:
    case Op::kKeepBelow: return {.role = kMove};
    case Op::kLookUp:
    case Op::kLookUpOrZero: return {.role = kMove, .uses_memory = true};
    case Op::kCheckRange:
    case Op::kCheckWhole:
    case Op::kCheckClass: break;
  }
  return {.role = kCheck, .uses_memory = true};
}

/// One row of a look-up table.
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

  bool is_plain() const { return properties_of(op).is_plain && !operand.differs_by_voxel(); }
  bool reads_memory() const { return properties_of(op).uses_memory || operand.reads_memory(); }
};

/// The pointwise instructions that a job runs on each value between reading and writing it.
struct Program {
  static constexpr int kCapacity = 12;

  int size = 0;
  std::array<Instruction, kCapacity> steps;

  VOXAUG_HD const Instruction* begin() const { return steps.data(); }
  VOXAUG_HD const Instruction* end() const { return steps.data() + size; }
  bool is_plain() const { return std::ranges::all_of(*this, &Instruction::is_plain); }
};

/// The working type ("lane") in which a value passes through a program.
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
