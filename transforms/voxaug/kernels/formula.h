#pragma once

#include <array>
#include <cstdint>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// What formulas are made of. plan/formula_functions.h has their names and rules for types.
enum class FormulaOp : std::uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kRemainder,
  kPower,
  kNegative,
  kAbs,
  kSign,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kEqual,
  kNotEqual,
  kAnd,
  kOr,
  kXor,
  kInvert,
  kWhere,
  kMinimum,
  kMaximum,
  kFloor,
  kCeil,
  kTrunc,
  kRound,
  kIsNan,
  kIsInf,
  kIsFinite,
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kLog2,
  kLog10,
  kSin,
  kCos,
  kTan,
  kTanh,
  kSigmoid,
  // The remaining operations have no row in `kFormulaFunctions`.
  kNumber,
  kCast,
  // Only in a formula as it is written.
  kImage,
  kName,
  kKey,
  kStatistic,
  // Only in a formula that is bound to its operands.
  kLoad,
  kStore,
};

/// The type in which a register holds elements of `dtype`, exactly. Arithmetic is done in these
/// four alone, and a cast then rounds or wraps the result to a narrower type.
VOXAUG_HD constexpr DType register_type(DType dtype) {
  if (fits_float(dtype)) return DType::kFloat32;
  return dtype == DType::kFloat64 || dtype == DType::kUInt64 ? dtype : DType::kInt64;
}

/// One instruction of the register machine. Its target is never one of its operands.
struct FormulaStep {
  FormulaOp op = FormulaOp::kNumber;
  /// The register type of the operands, except the condition of `kWhere`, which is a bool.
  DType from = DType::kFloat32;
  /// The type of the result, or of the elements that are loaded or stored.
  DType type = DType::kFloat32;
  std::uint8_t target = 0;
  std::array<std::uint8_t, 3> operands{};
  /// Whether the memory has an element for each voxel of a channel, or one for them all.
  bool by_voxel = false;
  union {
    void* data = nullptr;
    Wide number;
  };
  /// In elements.
  std::int64_t channel_stride = 0;
};

/// Runs a formula's register machine: a list of steps, of any length, for each voxel of each
/// channel.
struct FormulaJob {
  VOXAUG_OPERATION(FormulaJob);

  /// As many registers as fit a GPU block's shared memory. Further values are spilled to memory.
  static constexpr int kRegisters = 6;

  /// On the job's device.
  const FormulaStep* steps = nullptr;
  int step_count = 0;
  std::int64_t channels = 1;
  std::int64_t voxels = 1;
};

/// Runs a job of one voxel on the calling thread.
void run_scalar_formula(const FormulaJob& job);

}  // namespace voxaug::detail
