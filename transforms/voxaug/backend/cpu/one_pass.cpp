#include "voxaug/backend/cpu/one_pass.h"

#include "voxaug/backend/cpu/halves.h"
#include "voxaug/kernels/interpreter.h"

namespace voxaug::detail {
namespace {

using Cast = void (*)(const void* source, int count, void* target);
using Map = void (*)(const float* from, int count, float operand, float* to);

template <class From, class To>
VOXAUG_WIDELY_VECTORISED void cast(const void* source, int count, void* target) {
  const auto* __restrict from = static_cast<const From*>(source);
  auto* __restrict to = static_cast<To*>(target);
  int i = 0;
  if constexpr (std::is_same_v<To, Float16>) i = to_halves_in_hardware(from, count, to);
  for (; i < count; ++i) to[i] = convert<To>(from[i]);
}

/// For the usual casts: those of floats, and those that make images and labels ready for a network.
Cast cast_for(DType from, DType to) {
  using enum DType;
  if (from == kFloat32)
    return visit_dtype(to, []<class To>(To) -> Cast { return cast<float, To>; });
  if (from == kInt16 && to == kFloat32) return cast<std::int16_t, float>;
  if (from == kUInt8 && to == kFloat32) return cast<std::uint8_t, float>;
  if (from == kUInt8 && to == kInt64) return cast<std::uint8_t, std::int64_t>;
  return nullptr;
}

/// With the operation a constant, the interpreter's step for one value folds into the loop.
template <Op kOp>
VOXAUG_WIDELY_VECTORISED void map(const float* __restrict from, int count, float operand,
                                  float* __restrict to) {
  constexpr Instruction kStep{.op = kOp};
  for (int i = 0; i < count; ++i) {
    float value = from[i];
    if (!run_deciding_step<1>(kStep, &value, 1))
      combine<false>(kStep, &value, 1, [operand](int) { return operand; });
    to[i] = value;
  }
}

Map map_for(Op op) {
  switch (op) {
    case Op::kAdd: return map<Op::kAdd>;
    case Op::kSubtract: return map<Op::kSubtract>;
    case Op::kMultiply: return map<Op::kMultiply>;
    case Op::kDivide: return map<Op::kDivide>;
    case Op::kRound: return map<Op::kRound>;
    case Op::kSigmoid: return map<Op::kSigmoid>;
    default: return nullptr;
  }
}

}  // namespace

bool write_in_one_pass(const Output& output, const void* source, DType dtype, int count,
                       void* target) {
  const auto& [size, steps] = output.program;
  const Instruction& step = steps[0];
  if (size > 1) return false;
  if (size == 0 || (step.op == Op::kCast && step.type == output.dtype)) {
    const Cast loop = cast_for(dtype, output.dtype);
    if (loop != nullptr) loop(source, count, target);
    return loop != nullptr;
  }
  const Map loop = map_for(step.op);
  if (loop == nullptr || dtype != DType::kFloat32 || output.dtype != DType::kFloat32 ||
      step.operand.differs_by_voxel() || !step.operand.applies())
    return false;
  loop(static_cast<const float*>(source), count, static_cast<float>(step.operand.number()),
       static_cast<float*>(target));
  return true;
}

}  // namespace voxaug::detail
