#pragma once

#include <array>
#include <cstdint>

#include "voxaug/core/portability.h"

namespace voxaug {

enum class Statistic : std::uint8_t { kLowest, kHighest, kRange, kMean, kStd, kSampleStd };

namespace detail {

/// The statistics of some voxels. One job leaves it on the device, and later ones read it there.
struct Summary {
  std::array<double, 6> values;

  VOXAUG_HD double operator[](Statistic statistic) const {
    return values[static_cast<int>(statistic)];
  }
  VOXAUG_HD bool varies() const { return (*this)[Statistic::kRange] != 0; }
};

/// The operand of a pointwise instruction: `offset + scale * x`, where `kind` says what x is.
struct Operand {
  enum class Kind : std::uint8_t {
    kNumber,     ///< Zero.
    kStatistic,  ///< `statistic` of the Summary at `data`.
    kField,      ///< The voxel's element of the float32 array at `data`.
    kNormal,
    kUniform,
  };

  /// Makes the step conditional on whether the Summary at `data` has a range of zero.
  enum class When : std::uint8_t { kAlways, kIfVarying, kIfConstant };

  double offset = 0;
  union {
    const void* data = nullptr;
    /// The key of the random numbers, for `kNormal` and `kUniform`.
    std::uint64_t key;
    /// For a step that takes two numbers.
    double second;
    /// For a step that checks values.
    double* flag;
  };
  float scale = 1;
  Kind kind = Kind::kNumber;
  Statistic statistic = Statistic::kLowest;
  When when = When::kAlways;

  VOXAUG_HD bool differs_by_voxel() const {
    return kind != Kind::kNumber && kind != Kind::kStatistic;
  }
  bool reads_memory() const {
    return when != When::kAlways || kind == Kind::kStatistic || kind == Kind::kField;
  }
  VOXAUG_HD const Summary& summary() const { return *static_cast<const Summary*>(data); }

  VOXAUG_HD bool applies() const {
    return when == When::kAlways || summary().varies() == (when == When::kIfVarying);
  }

  /// The value of an operand that is the same for all voxels.
  VOXAUG_HD double number() const {
    return kind == Kind::kStatistic ? offset + (scale * summary()[statistic]) : offset;
  }
};

}  // namespace detail
}  // namespace voxaug
