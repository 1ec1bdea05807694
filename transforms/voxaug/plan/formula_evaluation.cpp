// How a formula joins a plan: binds its names, takes its statistics, and hands the rest to the
// plan's program or to a job of its own.

#include <algorithm>
#include <forward_list>

#include "voxaug/plan/formula.h"
#include "voxaug/plan/formula_values.h"
#include "voxaug/plan/statistics.h"

namespace voxaug {
namespace detail {
namespace {

/// What a name or a key stands for.
const Binding& binding_of(const FormulaNode& node, std::span<const Binding> bindings) {
  const auto found = std::ranges::find_if(bindings, [&](const Binding& binding) {
    return binding.name == node.name &&
           (node.op == FormulaOp::kName || std::holds_alternative<Plan*>(binding.value));
  });
  require(found != bindings.end(), "nothing is bound to '", node.name, "' in the formula");
  return *found;
}

/// The default floating type: float64 if any array or cast in the formula is, and else float32.
DType default_real(std::span<const FormulaNode> nodes, const Plan& image,
                   std::span<const Binding> bindings) {
  bool is_double = image.dtype() == DType::kFloat64;
  for (const FormulaNode& node : nodes)
    is_double |= node.op == FormulaOp::kCast && node.dtype == DType::kFloat64;
  for (const Binding& binding : bindings) {
    const auto* array = std::get_if<Plan*>(&binding.value);
    is_double |= array != nullptr && (*array)->dtype() == DType::kFloat64;
  }
  return is_double ? DType::kFloat64 : DType::kFloat32;
}

/// Applies a formula to one image: gives each node a typed value, and queues the statistics.
class Evaluation {
 public:
  Evaluation(std::span<const FormulaNode> nodes, Plan& image, std::span<const Binding> bindings,
             Queue& queue)
      : image_(image),
        shape_(image.shape()),
        queue_(queue),
        values_(default_real(nodes, image, bindings), 2 * nodes.size()) {
    places_.reserve(nodes.size());
    for (const FormulaNode& node : nodes) places_.push_back(add(node, bindings));
  }

  /// The formula's result. It has the image's shape and shares no memory with the inputs.
  Plan result() {
    const int root = values_.cast(places_.back(), values_.array_type(places_.back()));
    Plan plan = evaluate(root);
    if (values_[root].array != nullptr) plan.detach();
    plan.broadcast(queue_, shape_);
    return plan;
  }

 private:
  struct Measured {
    int place;
    bool channel_wise;
    Statistics statistics;
  };

  int add(const FormulaNode& node, std::span<const Binding> bindings) {
    FormulaOperands operands = node.operands;
    for (int& operand : operands) operand = places_[operand];
    switch (node.op) {
      case FormulaOp::kImage: return bind("x", &image_);
      case FormulaOp::kName:
      case FormulaOp::kKey:
        return std::visit([&](auto value) { return bind(node.name, value); },
                          binding_of(node, bindings).value);
      case FormulaOp::kNumber: return values_.number(node);
      case FormulaOp::kCast: return values_.cast(operands[0], node.dtype);
      case FormulaOp::kStatistic: return statistic(operands[0], node.statistic, node.channel_wise);
      default: return values_.call(node.op, operands);
    }
  }

  int bind(std::string_view /*name*/, double number) { return values_.real(number); }

  int bind(std::string_view name, std::span<const double> numbers) {
    if (numbers.size() == 1) return values_.real(numbers[0]);
    require(!shape_.empty() && !numbers.empty() && std::ssize(numbers) == shape_[0], "'", name,
            "' has ", numbers.size(), " values, for the channels of the shape ", shape_);
    return values_.add({.op = FormulaOp::kLoad,
                        .is_weak = true,
                        .by_channel = true,
                        .terms = {numbers.begin(), numbers.end()}});
  }

  int bind(std::string_view name, Plan* array) {
    require(array->device() == image_.device(), "'", name, "' is on ", array->device(),
            " and the image on ", image_.device(), "; put both on one device with ToDeviced");
    const Dims shape = array->shape();
    const FormulaValue value{.op = FormulaOp::kLoad,
                             .type = array->dtype(),
                             .by_channel = !shape.empty() && shape[0] != 1,
                             .by_voxel = !shape.empty() && shape.without(0).product() != 1,
                             .array = array};
    require(shape == shape_of(value), "'", name, "' has the shape ", shape, " and the image ",
            shape_, "; it needs the image's spatial shape, and one channel or as many");
    return values_.add(value);
  }

  Dims shape_of(const FormulaValue& value) const {
    Dims shape = shape_;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (!(axis == 0 ? value.by_channel : value.by_voxel)) shape[axis] = 1;
    }
    return shape;
  }

  Plan evaluate(int place) {
    if (std::optional<Plan> plan = as_program(values_, place, image_, queue_))
      return *std::move(plan);
    return as_job(values_, place, shape_of(values_[place]), image_.device(), queue_);
  }

  /// The statistics of a value. The value is written to memory, so other operations that use it
  /// need not compute it again.
  const Statistics& measure(int place, bool channel_wise) {
    for (const Measured& earlier : measured_) {
      if (earlier.place == place && earlier.channel_wise == channel_wise) return earlier.statistics;
    }
    FormulaValue& value = values_[place];
    if (value.array == nullptr) {
      value.array = &written_.emplace_front(evaluate(place));
      value.op = FormulaOp::kLoad;
      value.operands = {};
      value.terms.clear();
    }
    value.array->make_contiguous(queue_);
    Plan reals = *value.array;
    if (!fits_float(value.type)) reals.cast(queue_, DType::kFloat64);
    measured_.push_front(
        {place, channel_wise, Statistics::of(reals, queue_, {.channel_wise = channel_wise})});
    return measured_.front().statistics;
  }

  /// Loads a statistic from its `Summary`, and casts it to `type`.
  int load_statistic(int place, Statistic statistic, bool channel_wise, DType type) {
    channel_wise &= values_[place].by_channel;
    Statistics::Terms terms = measure(place, channel_wise)(statistic);
    for (Term& term : terms) term.operand.offset = -0.0;  // Keeps the sign of a zero.
    return values_.cast(
        values_.add(
            {.op = FormulaOp::kLoad, .by_channel = channel_wise, .terms = std::move(terms)}),
        type);
  }

  int statistic(int place, Statistic which, bool channel_wise) {
    using enum FormulaOp;
    if (values_[place].is_weak) place = values_.cast(place, values_.array_type(place));
    const DType type = values_[place].type;
    if (which == Statistic::kRange) {
      return values_.call(kSubtract, {statistic(place, Statistic::kHighest, channel_wise),
                                      statistic(place, Statistic::kLowest, channel_wise)});
    }
    if (which != Statistic::kLowest && which != Statistic::kHighest)
      return load_statistic(place, which, channel_wise, values_.real_type(place));
    if (type != DType::kInt64 && type != DType::kUInt64)
      return load_statistic(place, which, channel_wise, type);
    // A Summary holds doubles, so the extreme of 64-bit integers is found 32 bits at a time.
    const int base = values_.integer(std::int64_t{1} << 32U);
    const int highs = values_.call(kFloorDivide, {place, base});
    const int high = load_statistic(highs, which, channel_wise, type);
    const int loser = which == Statistic::kLowest ? base : values_.integer(0);
    const int lows = values_.call(kWhere, {values_.call(kEqual, {highs, high}),
                                           values_.call(kRemainder, {place, base}), loser});
    return values_.call(kAdd, {values_.call(kMultiply, {high, base}),
                               load_statistic(lows, which, channel_wise, type)});
  }

  Plan& image_;
  Dims shape_;
  Queue& queue_;
  FormulaValues values_;
  /// For each node, the index of its value in `values_`.
  std::vector<int> places_;
  std::forward_list<Plan> written_;
  std::forward_list<Measured> measured_;
};

}  // namespace
}  // namespace detail

void Plan::apply(Queue& queue, const Formula& formula, const std::vector<Binding>& bindings) {
  *this = detail::Evaluation(*formula.nodes_, *this, bindings, queue).result();
}

void Plan::apply(Queue& queue, const Formula& formula) { apply(queue, formula, {}); }

}  // namespace voxaug
