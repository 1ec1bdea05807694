// How pointwise steps join a plan.

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "voxaug/core/warnings.h"
#include "voxaug/plan/plan.h"
#include "voxaug/plan/queue.h"

namespace voxaug {

using detail::require;
using OpRole = detail::OpProperties::Role;

namespace {

/// Drops an operand that was given to a unary operation, with a warning.
Term without_unused_operand(detail::Op op, Term term) {
  detail::Operand& operand = term.operand;
  if (properties_of(op).role != OpRole::kUnary) return term;
  if (operand.kind == Term::Kind::kNumber && operand.offset == 0) return term;
  static std::once_flag warned;
  std::call_once(warned, [] {
    detail::emit_warning("Plan::apply: kExp, kSigmoid and kRound ignore their operand");
  });
  operand.kind = Term::Kind::kNumber;
  operand.offset = 0;
  return term;
}

}  // namespace

double detail::as_fill(double number, DType dtype) {
  const auto [lowest, highest] = range_of(dtype);
  require(is_floating(dtype) || dtype == DType::kBool || (number >= lowest && number <= highest),
          "the fill ", number, " does not fit ", dtype);
  return visit_dtype(dtype, [&]<class T>(T) { return convert<double>(convert<T>(number)); });
}

std::uint64_t detail::bits_of(double number, DType dtype) {
  std::uint64_t bits = 0;
  visit_dtype(dtype, [&]<class T>(T) {
    const T element = convert<T>(as_fill(number, dtype));
    std::memcpy(&bits, &element, sizeof element);
  });
  return bits;
}

Plan Plan::filled(Queue& queue, Device device, const Dims& shape, DType dtype, double value) {
  void* element = queue.upload(device, std::array{detail::bits_of(value, dtype)});
  Plan plan(Tensor(element, dtype, shape, Dims::filled(shape.size(), 0), device));
  plan.detach();
  return plan;
}

void Plan::cast(Queue& queue, DType dtype) {
  if (dtype != dtype_) append(queue, Op::kCast, dtype, {});
}

void Plan::require_fit(Op op, const Term& term) const {
  const detail::Operand& operand = term.operand;
  const bool is_constant =
      operand.kind == Term::Kind::kNumber && operand.when == detail::Operand::When::kAlways;
  const OpRole role = properties_of(op).role;
  require(role != OpRole::kMove && role != OpRole::kCheck,
          "casts, fills and thresholds are not arithmetic");
  require(!operand.reads_memory() || operand.data != nullptr || shape().product() == 0 ||
              device() == detail::kShapesOnly,
          "the operand points to no memory");
  require(op != Op::kCurve || (is_constant && operand.data != nullptr && operand.offset >= 2),
          "kCurve needs a table of two or more heights");
  require(op != Op::kIsClass || (is_constant && operand.second >= 1),
          "kIsClass needs a class and the number of classes; AsDiscrete makes one-hot labels");
  if (term.device) {
    require(*term.device == device(), "the operand is on ", *term.device, " and the array on ",
            device());
  }
  if (term.voxels) {
    require(*term.voxels == shape().product(), "a field of ", *term.voxels,
            " voxels does not fit the shape ", shape(), "; broadcast it first");
  }
}

void Plan::apply(Queue& queue, Op op, const Term& term) {
  require_fit(op, term);
  if (!is_floating(dtype_)) cast(queue, DType::kFloat32);
  append(queue, op, dtype_, without_unused_operand(op, term));
}

void Plan::apply(Queue& queue, Op op, std::span<const Term> terms) {
  if (terms.size() == 1) {
    apply(queue, op, terms.front());
    return;
  }
  require(rank_ > 1 && std::ssize(terms) == axes_[0].window.size, "expected ", terms.size(),
          " channels, got the shape ", shape());
  if (terms.empty()) return;
  if (axes_[0].window.extent != axes_[0].window.size || axes_[0].window.lead != 0)
    flush_or_defer(queue);
  for (const Term& term : terms) require_fit(op, term);
  // The program stores the most demanding term, so the plan prepares for all of them. Each
  // channel's job substitutes its own term.
  const auto demands = [](const Term& term) {
    return std::pair(term.operand.differs_by_voxel(), term.operand.reads_memory());
  };
  apply(queue, op, *std::ranges::max_element(terms, {}, demands));
  auto& values = channel_operands_.emplace_back(ChannelOperands{.step = program_.size - 1}).values;
  for (const Term& term : terms) {
    values.push_back(without_unused_operand(op, term).operand);
    ready_ = std::max(ready_, term.ready);
  }
}

void Plan::replace_unless(Queue& queue, bool above, double threshold, double replacement) {
  // As in torch, a threshold is rounded to the floating type that it is compared with.
  Term term = is_floating(dtype_) ? detail::as_fill(threshold, dtype_) : threshold;
  term.operand.second = detail::as_fill(replacement, dtype_);
  append(queue, above ? Op::kKeepAbove : Op::kKeepBelow, dtype_, term);
}

void Plan::look_up(Queue& queue, std::vector<detail::Pairing> table, bool zeroes_others) {
  for (auto& [from, to] : table) {
    if (is_floating(dtype_)) from = detail::as_fill(from, dtype_);
    to = detail::as_fill(to, dtype_);
  }
  Term term = static_cast<double>(table.size());
  if (!table.empty()) term.operand.data = queue.upload(device(), table);
  append(queue, zeroes_others ? Op::kLookUpOrZero : Op::kLookUp, dtype_, term);
}

void Plan::check(Queue& queue, Op op, const Term& term) {
  require(properties_of(op).role == OpRole::kCheck && term.operand.flag != nullptr,
          "a check needs a flag");
  append(queue, op, dtype_, term);
}

Term Plan::as_term(Queue& queue) {
  cast(queue, DType::kFloat32);
  const auto [field, ready] = make_contiguous(queue);
  queue.hold(field);
  Term term = Term::in_memory(Term::Kind::kField, field.data(), ready);
  term.device = field.device();
  term.voxels = field.size();
  return term;
}

bool Plan::needs_voxel_numbers() const {
  return std::ranges::any_of(
      program_, [](const detail::Instruction& step) { return step.operand.differs_by_voxel(); });
}

void Plan::number_voxels(Queue& queue) {
  const Dims strides = Tensor::contiguous_strides(shape());
  const bool unmoved =
      first_number_ == 0 &&
      std::ranges::equal(strides, std::span(axes_).first(rank_), {}, {}, &Axis::number_stride);
  if (needs_voxel_numbers() && !unmoved) flush_or_defer(queue);
  first_number_ = 0;
  for (int axis = 0; axis < rank_; ++axis) axes_[axis].number_stride = strides[axis];
}

void Plan::append(Queue& queue, Op op, DType type, const Term& term) {
  if (program_.size == detail::Program::kCapacity) flush_or_defer(queue);
  if (term.operand.differs_by_voxel()) number_voxels(queue);
  program_.steps[program_.size++] = {
      .op = op, .from = dtype_, .type = type, .operand = term.operand};
  ready_ = std::max(ready_, term.ready);
  dtype_ = type;
  pending_ = true;
}

}  // namespace voxaug
