// Turns any formula into steps of the register machine.

#include <algorithm>
#include <forward_list>
#include <optional>

#include "voxaug/plan/formula_values.h"
#include "voxaug/plan/queue.h"

namespace voxaug::detail {
namespace {

class JobWriter {
 public:
  JobWriter(const FormulaValues& values, const Dims& shape, Device device, Queue& queue)
      : values_(values), shape_(shape), device_(device), queue_(queue), states_(values.size()) {
    job_.channels = shape.empty() ? 1 : shape[0];
    job_.voxels = shape.empty() ? 1 : shape.without(0).product();
    held_.fill(kNone);
  }

  Plan write(int root) {
    if (shape_.product() == 0)
      return Plan(queue_.intermediate(device_, shape_, values_[root].type));
    for (const int place : operations_for(root)) {
      const FormulaValue& value = values_[place];
      FormulaStep step{.op = value.op, .type = value.type};
      for (int k = 0; k < value.operands.count; ++k) {
        step.operands.at(k) = fetch(value.operands[k], value.operands);
        step.from = register_type(values_[value.operands[k]].type);
      }
      step.target = claim(place, value.operands);
      steps_.push_back(step);
      for (const int operand : value.operands) --states_[operand].uses_left;
    }
    const Tensor result = store(fetch(root, {}));
    join_channels();
    job_.steps = queue_.upload(device_, steps_);
    job_.step_count = static_cast<int>(steps_.size());
    const std::vector<Memory> writes(written_.begin(), written_.end());
    const int ready = queue_.push(wave_, device_, job_,
                                  {.reads = Uses::List(reads_), .writes = Uses::List(writes)});
    return Plan(result, ready);
  }

 private:
  static constexpr int kNone = -1;

  struct State {
    int uses_left = 0;
    /// The step that reloads the value into a register. It is set once the value is loaded or
    /// spilled.
    std::optional<FormulaStep> load;
  };

  /// Lists the operations that `root` needs, and counts the uses of each value. The order is
  /// depth-first, which keeps few values alive at once.
  std::vector<int> operations_for(int root) {
    std::vector<int> order;
    std::vector<std::pair<int, int>> path{{root, 0}};
    while (!path.empty()) {
      const auto [place, next] = path.back();
      const FormulaOperands& operands = values_[place].operands;
      if (next == operands.count) {
        if (next > 0) order.push_back(place);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      if (states_[operands[next]].uses_left++ == 0) path.emplace_back(operands[next], 0);
    }
    return order;
  }

  /// The load of a number or of an operand in memory.
  FormulaStep first_load(const FormulaValue& value) {
    FormulaStep step{.op = value.op, .type = value.type, .by_voxel = value.by_voxel};
    if (value.is_number()) {
      step.number = value.number;
    } else if (value.array != nullptr) {
      const auto [tensor, ready] = value.array->make_contiguous(queue_);
      reads_.emplace_back(arrays_.emplace_front(tensor));
      step.data = tensor.data();
      step.by_voxel |= value.by_channel && job_.voxels == 1;
      step.channel_stride = value.by_voxel ? job_.voxels : 1;
      wave_ = std::max(wave_, ready);
    } else if (const Term& term = value.terms.front(); term.operand.reads_memory()) {
      // NOLINTNEXTLINE(*-const-cast): a load does not write.
      step.data = static_cast<double*>(const_cast<void*>(term.operand.data)) +
                  static_cast<int>(term.operand.statistic);
      step.channel_stride = sizeof(Summary) / sizeof(double);
      reads_.emplace_back(term.operand.data, value.terms.size() * sizeof(Summary));
      wave_ = std::max(wave_, term.ready);
    } else {
      std::vector<double> numbers;
      numbers.reserve(value.terms.size());
      for (const Term& each : value.terms) numbers.push_back(each.operand.offset);
      step.data = queue_.upload(device_, numbers);
      step.channel_stride = 1;
    }
    if (!value.by_channel) step.channel_stride = 0;
    return step;
  }

  /// Returns the register that holds the value at `place`, and loads the value if necessary. The
  /// values in `needed` keep their registers.
  std::uint8_t fetch(int place, const FormulaOperands& needed) {
    const auto* found = std::ranges::find(held_, place);
    if (found != held_.end()) return static_cast<std::uint8_t>(found - held_.begin());
    std::optional<FormulaStep>& load = states_[place].load;
    if (!load) load = first_load(values_[place]);
    load->target = claim(place, needed);
    return steps_.emplace_back(*load).target;
  }

  /// Frees a register for the value at `place`, but none that holds one of `needed`.
  std::uint8_t claim(int place, const FormulaOperands& needed) {
    enum Cost : std::uint8_t { kFree, kReload, kSpill, kInUse };
    const auto cost = [&](int held) {
      if (std::ranges::count(needed, held) > 0) return kInUse;
      if (held == kNone || states_[held].uses_left == 0) return kFree;
      return states_[held].load ? kReload : kSpill;
    };
    // The oldest value is likely to be needed last.
    int* cheapest =
        std::ranges::min_element(held_, {}, [&](int held) { return std::pair(cost(held), held); });
    const auto number = static_cast<std::uint8_t>(cheapest - held_.begin());
    if (cost(*cheapest) == kSpill) {
      store(number);
      states_[*cheapest].load.emplace(steps_.back()).op = FormulaOp::kLoad;
    }
    *cheapest = place;
    return number;
  }

  /// Writes a register to new memory.
  Tensor store(std::uint8_t number) {
    const DType type = values_[held_.at(number)].type;
    FormulaStep step{.op = FormulaOp::kStore,
                     .type = type,
                     .operands = {number},
                     .by_voxel = true,
                     .channel_stride = job_.voxels};
    step.data = written_.emplace_back(queue_.intermediate(device_, shape_, type)).data();
    steps_.push_back(step);
    return written_.back();
  }

  /// Merges the channels into one if no step tells them apart, since short channels are
  /// inefficient.
  void join_channels() {
    const auto ignores_channels = [&](const FormulaStep& step) {
      return step.channel_stride == (step.by_voxel ? job_.voxels : 0);
    };
    if (std::ranges::all_of(steps_, ignores_channels))
      job_.voxels *= std::exchange(job_.channels, 1);
  }

  const FormulaValues& values_;
  Dims shape_;
  Device device_;
  Queue& queue_;
  std::vector<State> states_;
  /// For each register, the index in `values_` of the value that it holds.
  std::array<int, FormulaJob::kRegisters> held_{};
  std::vector<FormulaStep> steps_;
  std::forward_list<Tensor> arrays_;
  std::vector<Memory> reads_;
  std::vector<Tensor> written_;
  FormulaJob job_;
  int wave_ = 0;
};

}  // namespace

Plan as_job(const FormulaValues& values, int root, const Dims& shape, Device device, Queue& queue) {
  return JobWriter(values, shape, device, queue).write(root);
}

}  // namespace voxaug::detail
