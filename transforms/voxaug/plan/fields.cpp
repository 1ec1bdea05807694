#include "voxaug/plan/fields.h"

#include <atomic>

#include "voxaug/plan/queue.h"

namespace voxaug {
namespace {

std::atomic<bool> fields_are_exact = false;

}  // namespace

void set_exact_fields(bool exact) { fields_are_exact = exact; }
bool exact_fields() { return fields_are_exact; }

RandomField::RandomField(Kind kind, const Dims& shape, Random& random) : shape_(shape) {
  if (exact_fields()) {
    const Tensor& drawn = drawn_.emplace(Tensor::empty(shape, DType::kFloat32));
    for (float& value : std::span(drawn.data<float>(), drawn.size()))
      value = static_cast<float>(kind == Kind::kNormal ? random.normal() : random.real());
    return;
  }
  const std::uint64_t high = random.word();
  const std::uint64_t key = (high << 32U) | random.word();
  generated_ = kind == Kind::kNormal ? Term::normal(key) : Term::uniform(key);
}

Term RandomField::term_for(const Plan& plan, Queue& queue) const {
  if (!drawn_ && plan.shape() == shape_) return generated_;
  Plan field = as_plan(plan.device(), queue);
  field.broadcast(queue, plan.shape());
  return field.as_term(queue);
}

Plan RandomField::as_plan(Device device, Queue& queue, double scale, double offset) const {
  Plan field = Plan::filled(queue, device, shape_, DType::kFloat32);
  const Term term =
      drawn_ ? Plan(queue.context().transfer(*drawn_, device)).as_term(queue) : generated_;
  field.apply(queue, Plan::Op::kAdd, (scale * term) + offset);
  return field;
}

}  // namespace voxaug
