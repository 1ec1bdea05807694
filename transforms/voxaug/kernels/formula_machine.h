// The register machine that runs any formula. A register holds a piece of a channel, so that the
// choice of operation stays out of the loops over voxels.

#pragma once

#include <cstring>

#include "voxaug/kernels/formula.h"
#include "voxaug/kernels/formula_maths.h"
#include "voxaug/kernels/interpreter.h"

namespace voxaug::detail {

template <class T>
struct Division {
  T quotient;
  T remainder;
};

/// Rounds the quotient down, as Python does. An integer divided by zero gives zeros, as in NumPy.
template <class T>
VOXAUG_HD_APART Division<T> divide_down(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    const T rest = std::fmod(a, b);
    if (b == 0) return {a / b, rest};
    const bool overshoots = rest != 0 && (rest < 0) != (b < 0);
    // A whole number, but for the rounding of the division.
    const T nearly = ((a - rest) / b) - (overshoots ? 1 : 0);
    const T below = std::floor(nearly);
    return {nearly == 0 ? std::copysign(T{0}, a / b) : below + (nearly - below > T{0.5} ? 1 : 0),
            rest == 0 ? std::copysign(T{0}, b) : (overshoots ? rest + b : rest)};
  } else {
    if (b == 0) return {0, 0};
    if constexpr (std::is_signed_v<T>) {
      if (b == -1) return {static_cast<T>(-static_cast<std::uint64_t>(a)), 0};
      if (a % b != 0 && (a < 0) != (b < 0)) return {(a / b) - 1, (a % b) + b};
    }
    return {a / b, a % b};
  }
}

/// Integer power, which wraps around on overflow. A negative exponent drops the fraction, which
/// leaves zero unless the base is 1 or -1.
template <class Whole>
VOXAUG_HD_APART Whole whole_power(Whole base, Whole exponent) {
  if constexpr (std::is_signed_v<Whole>) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
  }
  std::uint64_t result = 1;
  auto square = static_cast<std::uint64_t>(base);
  for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits >>= 1U, square *= square) {
    if ((bits & 1U) != 0) result *= square;
  }
  return static_cast<Whole>(result);
}

/// The C++ type of `register_type`.
template <class T>
using RegisterOf = std::conditional_t<
    fits_float(dtype_of<T>()), float,
    std::conditional_t<std::is_same_v<T, double> || std::is_same_v<T, std::uint64_t>, T,
                       std::int64_t>>;

/// Runs a job on one piece of up to `kLength` voxels, with `kThreads` threads: one on the CPU, and
/// a warp on the GPU.
template <int kLength, int kThreads>
class FormulaMachine {
 public:
  static constexpr int kSlots = FormulaJob::kRegisters * kLength;

  VOXAUG_HD static std::int64_t pieces_in_channel(const FormulaJob& job) {
    return (job.voxels + kLength - 1) / kLength;
  }

  /// The threads share the `kSlots` at `registers`.
  VOXAUG_HD FormulaMachine(Wide* registers, int thread) : registers_(registers), thread_(thread) {}

  VOXAUG_HD void run(const FormulaJob& job, std::int64_t channel, std::int64_t piece) {
    channel_ = channel;
    first_ = piece * kLength;
    count_ = static_cast<int>(job.voxels - first_ < kLength ? job.voxels - first_ : kLength);
    for (int i = 0; i < job.step_count; ++i) {
      step_ = job.steps[i];
      run_step();
#ifdef __CUDA_ARCH__
      __syncwarp();  // A register that changes its width changes which thread owns each byte.
#endif
    }
  }

 private:
  using enum FormulaOp;

  template <class T>
  VOXAUG_HD T* elements(int number) const {
    return reinterpret_cast<T*>(registers_ + (number * kLength));
  }

  /// Sets element i of the target to `value_at(i)`, which reads registers. It goes on past the last
  /// voxel to a whole number of vectors, which spares the compiler a second loop for the rest.
  template <class ValueAt>
  VOXAUG_HD void fill(ValueAt value_at) const {
    auto* target = elements<decltype(value_at(0))>(step_.target);
#ifdef __CUDA_ARCH__
    // All reads come before the writes, so that they overlap.
    std::array<decltype(value_at(0)), kLength / kThreads> results;
    VOXAUG_UNROLL
    for (int k = 0; k < kLength / kThreads; ++k) results[k] = value_at(thread_ + (k * kThreads));
    VOXAUG_UNROLL
    for (int k = 0; k < kLength / kThreads; ++k) target[thread_ + (k * kThreads)] = results[k];
#else
    const int count = padded_count();
    VOXAUG_NO_OVERLAP
    for (int i = 0; i < count; ++i) target[i] = value_at(i);
#endif
  }

  VOXAUG_HD int padded_count() const { return (count_ + 31) / 32 * 32; }

  template <class T, class Function>
  VOXAUG_HD void unary(Function function) const {
    fill([function, a = elements<T>(step_.operands[0])](int i) { return function(a[i]); });
  }

  template <class T, class Function>
  VOXAUG_HD void binary(Function function) const {
    fill([function, a = elements<T>(step_.operands[0]), b = elements<T>(step_.operands[1])](int i) {
      return function(a[i], b[i]);
    });
  }

  VOXAUG_HD static float truth(bool condition) { return condition ? 1 : 0; }

  VOXAUG_HD void run_step() const {
    if (step_.op == kStore) {
      visit_dtype(step_.type, [&]<class T>(T) { store<T>(); });
    } else if (step_.op == kLoad && step_.by_voxel) {
      visit_dtype(step_.type, [&]<class T>(T) { load<T>(); });
    } else if (step_.op == kLoad) {
      spread(visit_dtype(step_.type, [&]<class T>(T) { return to_lane<Wide>(*channel<T>()); }));
    } else if (step_.op == kNumber) {
      spread(step_.number);
    } else if (step_.from == DType::kFloat32) {
      compute<float>();
    } else if (step_.from == DType::kFloat64) {
      compute<double>();
    } else if (step_.from == DType::kInt64) {
      compute<std::int64_t>();
    } else {
      compute<std::uint64_t>();
    }
  }

  template <class T>
  VOXAUG_HD T* channel() const {
    return static_cast<T*>(step_.data) + (channel_ * step_.channel_stride);
  }

  template <class T>
  VOXAUG_HD void load() const {
    using Register = RegisterOf<T>;
    const T* from = channel<T>() + first_;
    const int count = count_;
    if constexpr (kThreads == 1) {
      auto* to = elements<Register>(step_.target);
      VOXAUG_NO_OVERLAP
      for (int i = 0; i < count; ++i) to[i] = convert<Register>(from[i]);
      std::memset(to + count, 0, (padded_count() - count) * sizeof(Register));
    } else {
      fill([=](int i) { return convert<Register>(from[i < count ? i : count - 1]); });
    }
  }

  template <class T>
  VOXAUG_HD void store() const {
    const auto* from = elements<RegisterOf<T>>(step_.operands[0]);
    T* to = channel<T>() + first_;
    const int count = count_;
    VOXAUG_NO_OVERLAP
    for (int i = thread_; i < count; i += kThreads) to[i] = convert<T>(from[i]);
  }

  /// Gives each voxel the same number.
  VOXAUG_HD void spread(Wide number) const {
    if (fits_float(step_.type)) {
      fill([single = convert_wide<float>(number, step_.type)](int) { return single; });
    } else {
      fill([bits = std::bit_cast<std::uint64_t>(number)](int) { return bits; });
    }
  }

  template <class T>
  VOXAUG_HD void compute() const {
    // Signed integers are computed as unsigned ones, whose overflow C++ defines.
    using Ring = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    switch (step_.op) {
      case kAdd: return binary<Ring>([](Ring a, Ring b) { return a + b; });
      case kSubtract: return binary<Ring>([](Ring a, Ring b) { return a - b; });
      case kMultiply: return binary<Ring>([](Ring a, Ring b) { return a * b; });
      case kNegative: return unary<Ring>([](Ring a) { return -a; });
      case kFloorDivide: return binary<T>([](T a, T b) { return divide_down(a, b).quotient; });
      case kRemainder: return binary<T>([](T a, T b) { return divide_down(a, b).remainder; });
      case kLess: return binary<T>([](T a, T b) { return truth(a < b); });
      case kLessEqual: return binary<T>([](T a, T b) { return truth(a <= b); });
      case kGreater: return binary<T>([](T a, T b) { return truth(a > b); });
      case kGreaterEqual: return binary<T>([](T a, T b) { return truth(a >= b); });
      case kEqual: return binary<T>([](T a, T b) { return truth(a == b); });
      case kNotEqual: return binary<T>([](T a, T b) { return truth(a != b); });
      case kMinimum: return binary<T>([](T a, T b) { return at_most(a, b); });
      case kMaximum: return binary<T>([](T a, T b) { return at_least(a, b); });
      case kWhere:
        return fill([condition = elements<float>(step_.operands[0]),
                     a = elements<T>(step_.operands[1]),
                     b = elements<T>(step_.operands[2])](int i) {
          const T if_true = a[i];  // Both are read, or the loop would branch.
          const T if_false = b[i];
          return condition[i] != 0 ? if_true : if_false;
        });
      case kCast:
        return visit_dtype(step_.type, [&]<class To>(To) {
          unary<T>([](T a) { return convert<RegisterOf<To>>(convert<To>(a)); });
        });
      default: break;
    }
    if constexpr (std::is_integral_v<T>) {
      compute_whole<T>();
    } else {
      compute_real<T>();
    }
  }

  template <class T>
  VOXAUG_HD void compute_whole() const {
    using Bits = std::uint64_t;
    const auto is_negative = [](Bits a) { return std::is_signed_v<T> && (a >> 63U) != 0; };
    switch (step_.op) {
      case kPower: return binary<T>([](T a, T b) { return whole_power(a, b); });
      case kAbs: return unary<Bits>([=](Bits a) { return is_negative(a) ? -a : a; });
      case kSign:
        return unary<Bits>([=](Bits a) { return is_negative(a) ? ~Bits{0} : Bits{a != 0}; });
      case kAnd: return binary<Bits>([](Bits a, Bits b) { return a & b; });
      case kOr: return binary<Bits>([](Bits a, Bits b) { return a | b; });
      case kXor: return binary<Bits>([](Bits a, Bits b) { return a ^ b; });
      case kInvert: return unary<Bits>([](Bits a) { return ~a; });
      default: break;
    }
  }

  template <class T>
  VOXAUG_HD void compute_real() const {
    constexpr T kInfinity = std::numeric_limits<T>::infinity();
    switch (step_.op) {
      case kDivide: return binary<T>([](T a, T b) { return a / b; });
      case kAbs: return unary<T>([](T a) { return std::abs(a); });
      case kSign: return unary<T>([](T a) { return a > 0 ? T{1} : (a < 0 ? T{-1} : std::abs(a)); });
      case kFloor: return unary<T>([](T a) { return std::floor(a); });
      case kCeil: return unary<T>([](T a) { return std::ceil(a); });
      case kTrunc: return unary<T>([](T a) { return std::trunc(a); });
      case kRound: return unary<T>([](T a) { return std::rint(a); });
      case kIsNan: return unary<T>([](T a) { return truth(std::isnan(a)); });
      case kIsInf: return unary<T>([](T a) { return truth(std::abs(a) == kInfinity); });
      case kIsFinite: return unary<T>([](T a) { return truth(std::abs(a) < kInfinity); });
      case kSqrt: return unary<T>([](T a) { return std::sqrt(a); });
      default: break;
    }
    if constexpr (std::is_same_v<T, double>) compute_elementary();
  }

  VOXAUG_HD void compute_elementary() const {
    const auto map = [&](auto function) { unary<double>(function); };
    const auto logarithm = [&](precise::DoubleDouble factor) {
      map([factor](double a) { return precise::log(a, factor); });
    };
    switch (step_.op) {
      case kPower: return binary<double>([](double a, double b) { return precise::pow(a, b); });
      case kExp: return map([](double a) { return precise::exp(a); });
      case kExpm1: return map([](double a) { return precise::expm1(a); });
      case kLog1p: return map([](double a) { return precise::log1p(a); });
      case kTanh: return map([](double a) { return precise::tanh(a); });
      case kSigmoid: return map([](double a) { return precise::sigmoid(a); });
      case kLog:
      case kLog2:
      case kLog10: return logarithm(per_unit_of_log(step_.op));
      case kSin:
      case kCos:
        return of_angle([quarters = step_.op == kCos ? 1U : 0U](precise::Angle angle) {
          return precise::sin(angle, quarters);
        });
      case kTan:
        return of_angle([](auto angle) { return precise::sin(angle, 0) / precise::sin(angle, 1); });
      default: break;
    }
  }

  /// One over the natural logarithm of the base.
  VOXAUG_HD static precise::DoubleDouble per_unit_of_log(FormulaOp op) {
    if (op == kLog2) return {std::numbers::log2e, 0x1.777D0FFDA0D24p-56};
    if (op == kLog10) return {std::numbers::log10e, 0x1.95355BAAAFAD3p-57};
    return {1, 0};
  }

  /// Applies a trigonometric function. Huge angles are redone in a second loop, so the first loop
  /// can be vectorised.
  template <class Function>
  VOXAUG_HD void of_angle(Function function) const {
    unary<double>([function](double a) { return function(precise::reduce_angle(a)); });
    const double* angles = elements<double>(step_.operands[0]);
    for (int i = thread_; i < count_; i += kThreads) {
      if (std::abs(angles[i]) > precise::kHugeAngle && std::abs(angles[i]) < precise::kInfinity)
        elements<double>(step_.target)[i] = function(precise::reduce_huge_angle(angles[i]));
    }
  }

  Wide* registers_;
  int thread_;
  FormulaStep step_;
  std::int64_t channel_ = 0;
  std::int64_t first_ = 0;
  int count_ = 0;
};

}  // namespace voxaug::detail
