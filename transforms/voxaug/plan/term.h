#pragma once

#include <optional>

#include "voxaug/core/device.h"
#include "voxaug/kernels/operand.h"

namespace voxaug {

/// The operand of a pointwise step: a number, or values that exist only on the device, such as a
/// statistic, an array (a "field") or noise.
struct Term {
  using Kind = detail::Operand::Kind;

  detail::Operand operand;
  /// The wave of the queue from which the operand's memory can be read.
  int ready = 0;
  /// Where that memory is, and how many voxels a field has, if known. A plan must match them.
  std::optional<Device> device;
  std::optional<std::int64_t> voxels;

  // NOLINTNEXTLINE(google-explicit-constructor): a number is a term.
  Term(double number = 0) { operand.offset = number; }

  /// Noise for each voxel: standard normal, or uniform from 0 to 1. Equal keys give equal noise.
  static Term normal(std::uint64_t key) { return random(Kind::kNormal, key); }
  static Term uniform(std::uint64_t key) { return random(Kind::kUniform, key); }

  static Term in_memory(Kind kind, const void* data, int ready) {
    Term term;
    term.operand.kind = kind;
    term.operand.data = data;
    term.ready = ready;
    return term;
  }

  friend Term operator+(Term term, double number) {
    term.operand.offset += number;
    return term;
  }

  friend Term operator*(double factor, Term term) {
    term.operand.offset *= factor;
    term.operand.scale *= static_cast<float>(factor);
    return term;
  }

 private:
  static Term random(Kind kind, std::uint64_t key) {
    Term term;
    term.operand.kind = kind;
    term.operand.key = key;
    return term;
  }
};

}  // namespace voxaug
