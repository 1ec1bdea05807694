// Runs a program on many values at once, so that the choice of operation stays out of the loops.
// The CPU passes a piece of a row, and the GPU the registers of one thread.

#pragma once

#include "voxaug/kernels/check.h"
#include "voxaug/kernels/noise.h"
#include "voxaug/kernels/program.h"

namespace voxaug::detail {

VOXAUG_HD float& real_of(float& value) { return value; }
VOXAUG_HD double& real_of(Wide& value) { return value.real; }

/// Replaces value i by `function(value, i)`.
template <class Lane, class Function>
VOXAUG_HD void map_reals(Lane* values, int count, Function function) {
  VOXAUG_UNROLL
  for (int i = 0; i < count; ++i) real_of(values[i]) = function(real_of(values[i]), i);
}

/// Calls `work<kPart>(part, count, first)` for the values from `first` on, for work that takes much
/// code. On a GPU, where `count` is `kMost`, it takes a few values at a time, or the unrolled code
/// would not fit the instruction cache.
template <int kMost, class Lane, class Work>
VOXAUG_HD void in_parts(Lane* values, int count, Work work) {
#ifdef __CUDA_ARCH__
  constexpr int kPart = 4;
  if constexpr (kMost > kPart && kMost % kPart == 0) {
#pragma unroll 1
    for (int first = 0; first < kMost; first += kPart) {
      work.template operator()<kPart>(values, kPart, first);
      // The array is rotated, since a variable index would move it out of the registers.
      Lane rotated[kMost];
      VOXAUG_UNROLL
      for (int i = 0; i < kMost; ++i) rotated[i] = values[(i + kPart) % kMost];
      VOXAUG_UNROLL
      for (int i = 0; i < kMost; ++i) values[i] = rotated[i];
    }
  } else
#endif
    work.template operator()<kMost>(values, count, 0);
}

/// Like `map_reals`, for a function that rounds more than once. It must compute in the precision of
/// `type`, even in a wider lane.
template <class Lane, class Function>
VOXAUG_HD void map_in_precision(DType type, Lane* values, int count, Function function) {
  if constexpr (std::is_same_v<Lane, Wide>) {
    if (type == DType::kFloat64) return map_reals(values, count, function);
  }
  map_reals(values, count, [&](auto v, int i) { return function(static_cast<float>(v), i); });
}

/// Rounds the values to the type `to`. A type that a `float` cannot hold is skipped: it can only
/// come last in a program, where the write casts to it.
VOXAUG_HD void round_values(DType /*from*/, DType to, float* values, int count) {
  if (to == DType::kFloat32) return;
  visit_dtype(to, [&]<class T>(T) {
    if constexpr (sizeof(T) <= 2) {
      map_reals(values, count, [](float v, int) { return convert<float>(convert<T>(v)); });
    }
  });
}

/// Converts a `Wide` that holds a value of type `from` to `T`.
template <class T>
VOXAUG_HD T convert_wide(Wide value, DType from) {
  if (is_floating(from)) return convert<T>(value.real);
  return from == DType::kUInt64 ? convert<T>(static_cast<std::uint64_t>(value.whole))
                                : convert<T>(value.whole);
}

VOXAUG_HD void round_values(DType from, DType to, Wide* values, int count) {
  visit_dtype(to, [&]<class T>(T) {
    VOXAUG_UNROLL
    for (int i = 0; i < count; ++i) values[i] = to_lane<Wide>(convert_wide<T>(values[i], from));
  });
}

/// Converts a number, which `type` can hold, to a lane.
template <class Lane>
VOXAUG_HD Lane as_lane(double number, DType type) {
  if constexpr (std::is_same_v<Lane, Wide>) {
    Wide value{.real = number};
    round_values(DType::kFloat64, type, &value, 1);
    return value;
  } else {
    return static_cast<float>(number);
  }
}

/// Converts a lane that holds a value of `type` to a double.
VOXAUG_HD double number_in(float value, DType /*type*/) { return value; }
VOXAUG_HD double number_in(Wide value, DType type) { return convert_wide<double>(value, type); }

template <class Lane>
VOXAUG_HD void keep_beyond(const Instruction& step, Lane* values, int count) {
  const Lane other = as_lane<Lane>(step.operand.second, step.type);
  const double sign = step.op == Op::kKeepAbove ? 1 : -1;
  const double limit = sign * step.operand.offset;
  VOXAUG_UNROLL
  for (int i = 0; i < count; ++i)
    values[i] = sign * number_in(values[i], step.type) > limit ? values[i] : other;
}

template <int kMost, class Lane>
VOXAUG_HD void look_up(const Instruction& step, Lane* values, int count) {
  std::array<Lane, kMost> given;  // NOLINT(*-member-init): written before it is read.
  VOXAUG_UNROLL
  for (int i = 0; i < count; ++i) {
    given[i] = values[i];
    if (step.op == Op::kLookUpOrZero) values[i] = Lane{};
  }
  const auto* table = static_cast<const Pairing*>(step.operand.data);
  for (int row = 0; row < static_cast<int>(step.operand.offset); ++row) {
    const double from = table[row].from;
    const Lane to = as_lane<Lane>(table[row].to, step.type);
    VOXAUG_UNROLL
    for (int i = 0; i < count; ++i)
      values[i] = number_in(given[i], step.type) == from ? to : values[i];
  }
}

template <class Real>
VOXAUG_HD Real is_class(Real value, Real number, Real classes) {
  const Real matches =
      select(value < number + 1, select(number == 0 || value >= number, Real{1}, Real{0}), Real{0});
  return select(value > -1 && value < classes, matches, std::numeric_limits<Real>::quiet_NaN());
}

/// Runs `step` if it is one of those that turn scores into classes. Returns whether it was.
template <int kMost, class Lane>
VOXAUG_HD bool run_deciding_step(const Instruction& step, Lane* values, int count) {
  const double number = step.operand.offset;
  const auto map = [&](auto function) { map_in_precision(step.type, values, count, function); };
  switch (step.op) {
    case Op::kSigmoid: map([](auto v, int) { return logistic(v); }); break;
    case Op::kRound: map([](auto v, int) { return std::rint(v); }); break;
    case Op::kIsClass:
      map([number, classes = step.operand.second]<class Real>(Real v, int) {
        return is_class(v, static_cast<Real>(number), static_cast<Real>(classes));
      });
      break;
    case Op::kLookUp:
    case Op::kLookUpOrZero: look_up<kMost>(step, values, count); break;
    default: return false;
  }
  return true;
}

template <class Real>
VOXAUG_HD Real follow_curve(Real x, const Operand& curve) {
  const auto* heights = static_cast<const float*>(curve.data);
  const auto last_segment = static_cast<Real>(curve.offset - 2);
  const Real position = x * (last_segment + 1);
  const Real not_below = position > 0 ? position : Real{0};
  const int segment = static_cast<int>(not_below < last_segment ? not_below : last_segment);
  return heights[segment] +
         ((position - static_cast<Real>(segment)) * (heights[segment + 1] - heights[segment]));
}

template <class Real>
VOXAUG_HD Real add_to_non_zero(Real value, Real operand) {
  const Real sum = value + operand;
  const Real marked = sum == 0 ? -Real{0} : sum;
  return std::bit_cast<typename FloatLayout<Real>::Bits>(value) == 0 ? value : marked;
}

// NaN in either number gives NaN, as in NumPy.
// NOLINTBEGIN(misc-redundant-expression)
VOXAUG_HD auto at_least(auto v, auto bound) { return v < bound || bound != bound ? bound : v; }
VOXAUG_HD auto at_most(auto v, auto bound) { return v > bound || bound != bound ? bound : v; }
// NOLINTEND(misc-redundant-expression)

/// Runs a binary operation on each value i and `operand(i)`.
template <bool kPlain, class Lane, class OperandAt>
VOXAUG_HD void combine(const Instruction& step, Lane* values, int count, OperandAt operand) {
  const auto map = [&](auto function) {
    map_reals(values, count,
              [&]<class Real>(Real v, int i) { return function(v, Real{operand(i)}); });
  };
  switch (step.op) {
    case Op::kAdd: return map([](auto v, auto x) { return v + x; });
    case Op::kSubtract: return map([](auto v, auto x) { return v - x; });
    case Op::kMultiply: return map([](auto v, auto x) { return v * x; });
    case Op::kDivide: return map([](auto v, auto x) { return v / x; });
    case Op::kAtLeast: return map([](auto v, auto x) { return at_least(v, x); });
    case Op::kAtMost: return map([](auto v, auto x) { return at_most(v, x); });
    default: break;
  }
  if constexpr (!kPlain) {
    if (step.op == Op::kAddToNonZero) map([](auto v, auto x) { return add_to_non_zero(v, x); });
    if (step.op == Op::kReaches)
      map([]<class Real>(Real v, Real x) { return v >= x ? Real{1} : Real{0}; });
    const auto map_precisely = [&](auto function) {
      map_in_precision(step.type, values, count, [&]<class Real>(Real v, int i) {
        return function(v, static_cast<Real>(operand(i)));
      });
    };
    if (step.op == Op::kPower) map_precisely([](auto v, auto x) { return power(v, x); });
    if (step.op == Op::kHypot)
      map_precisely([](auto v, auto x) { return std::sqrt((v * v) + (x * x)); });
  }
}

/// Evaluates a field or noise operand for the voxels numbered `number_of(i)`.
template <int kMost, class NumberOf>
VOXAUG_HD void evaluate(const Operand& operand, float* results, int count, NumberOf number_of) {
  const auto offset = static_cast<float>(operand.offset);
  const float scale = operand.scale;
  const auto each = [&](auto x_at) {
    VOXAUG_UNROLL
    for (int i = 0; i < count; ++i) results[i] = offset + (scale * x_at(i));
  };
  if (operand.kind == Operand::Kind::kField) {
    each([&, field = static_cast<const float*>(operand.data)](int i) {
      return field[number_of(i)];
    });
    return;
  }
  const auto bits = random_bits<kMost>(operand.key, count, number_of);
  if (operand.kind == Operand::Kind::kNormal) {
    each([&](int i) { return to_normal(bits[i]); });
  } else {
    each([&](int i) { return to_uniform(bits[i]); });
  }
}

/// Runs a step that is not plain (see `OpProperties::is_plain`) and returns true. Returns false for
/// a step that `combine` can run with a single number.
template <int kMost, class Lane, class NumberOf>
VOXAUG_HD bool run_special_step(const Instruction& step, Lane* values, int count,
                                NumberOf number_of) {
  const Operand& operand = step.operand;
  if (operand.differs_by_voxel()) {
#ifdef __CUDA_ARCH__
    std::array<float, kMost> operands{};  // `in_parts` rotates it before all are written.
#else
    std::array<float, kMost> operands;  // NOLINT(*-member-init): written before it is read.
#endif
    in_parts<kMost>(operands.data(), count, [&]<int kPart>(float* part, int size, int first) {
      evaluate<kPart>(operand, part, size, [&](int i) { return number_of(first + i); });
    });
    combine<false>(step, values, count, [&](int i) { return operands[i]; });
  } else if (step.op == Op::kPower) {
    in_parts<kMost>(values, count,
                    [&, exponent = operand.number()]<int>(Lane* part, int size, int) {
                      map_in_precision(step.type, part, size, [&]<class Real>(Real v, int) {
                        return power(v, static_cast<Real>(exponent));
                      });
                    });
  } else if (step.op == Op::kExp) {
    map_in_precision(step.type, values, count, [](auto v, int) { return exponential(v); });
  } else if (step.op == Op::kCurve) {
    map_in_precision(step.type, values, count,
                     [operand](auto v, int) { return follow_curve(v, operand); });
  } else if (step.op == Op::kKeepAbove || step.op == Op::kKeepBelow) {
    keep_beyond(step, values, count);
  } else {
    return run_deciding_step<kMost>(step, values, count);
  }
  return true;
}

/// Raises the step's flag if a value fails its check. Values for which `is_idle(i)` are ignored.
template <class Lane, class IsIdle>
VOXAUG_HD void check_values(const Instruction& step, const Lane* values, int count,
                            IsIdle is_idle) {
  using Real = std::conditional_t<std::is_same_v<Lane, Wide>, double, float>;
  const auto value = [&](int i) { return static_cast<Real>(number_in(values[i], step.type)); };
  const auto fails = [&, op = step.op, scale = Real{step.operand.scale},
                      offset = static_cast<Real>(step.operand.offset)](int i) {
    return !passes_check(op, value(i), scale, offset);
  };
  int failures = 0;
  VOXAUG_UNROLL
  for (int i = 0; i < count; ++i) failures += fails(i) ? 1 : 0;
  if (failures == 0) return;
  Real failed = 0;
  VOXAUG_UNROLL
  for (int i = 0; i < count; ++i) failed = fails(i) && !is_idle(i) ? value(i) : failed;
  if (failed != 0) raise_flag(step.operand.flag, failed);
}

/// Passed as `number_of` when a program is known to be plain, to compile only the plain steps.
struct Unnumbered {};

/// Runs `program` on up to `kMost` values. `in_pad(i)` tells whether value i lies in a constant
/// pad or past the end of the output, and `number_of(i)` gives its voxel's number.
template <int kMost, class Lane, class InPad, class NumberOf>
VOXAUG_HD void run_program(const Program& program, Lane* values, int count, InPad in_pad,
                           NumberOf number_of) {
  using Real = std::conditional_t<std::is_same_v<Lane, Wide>, double, float>;
  constexpr bool kPlain = std::is_same_v<NumberOf, Unnumbered>;
  bool is_filled = false;
  for (const Instruction& step : program) {
    if (!step.operand.applies()) continue;
    bool done = step.op == Op::kCast;
    if (step.op == Op::kFill) {
      const Lane fill = as_lane<Lane>(step.operand.offset, step.type);
      VOXAUG_UNROLL
      for (int i = 0; i < count; ++i) values[i] = in_pad(i) ? fill : values[i];
      done = is_filled = true;
    }
    if constexpr (!kPlain) {
      if (properties_of(step.op).role == OpProperties::Role::kCheck) {
        // Unfilled padding is not checked: it holds only the earlier steps' result for zero.
        check_values(step, values, count, [&](int i) { return !is_filled && in_pad(i); });
        continue;
      }
      done = done || run_special_step<kMost>(step, values, count, number_of);
    }
    if (!done) {
      // Arithmetic sees its operand in float32, unless the elements are wider.
      const double number = step.operand.number();
      const Real operand =
          step.type == DType::kFloat64 ? static_cast<Real>(number) : static_cast<float>(number);
      combine<kPlain>(step, values, count, [operand](int) { return operand; });
    }
    round_values(step.from, step.type, values, count);
  }
}

}  // namespace voxaug::detail
