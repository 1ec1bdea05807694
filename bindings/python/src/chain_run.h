// How a chain in C++ runs on Python's samples, and calls back for its foreign steps.

#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "stage.h"

namespace voxaug::python {

/// One step of a `voxaug.transforms._steps.Steps`, which owns it and knows it by its number.
class PythonStep final : public Transform {
 public:
  /// `native` and `stage` are null for a foreign step. `draws` are those of the steps within it.
  PythonStep(py::handle owner, int number, std::shared_ptr<Transform> native,
             std::shared_ptr<Stage> stage, bool seeds_in_python,
             std::vector<std::shared_ptr<Draws>> draws);

  void plan(Samples& samples, Run& run) const override;
  void read_ahead(std::span<const Samples> inputs, Run& run) const override;
  bool spans_batch() const override { return native_ && native_->spans_batch(); }
  void plan_across(std::span<Samples> inputs, Run& run) const override;
  void seed(std::uint32_t seed) override;
  void list_draws(std::vector<Draws*>& all) const override;
  std::vector<std::string> inputs() const override;
  bool is_foreign() const override { return native_ == nullptr; }
  Role role() const override { return native_ ? native_->role() : Role::kValues; }
  bool reads_surroundings() const override { return native_ && native_->reads_surroundings(); }
  const Transform* find_step(std::uint64_t id) const override {
    return native_ ? native_->find_step(id) : nullptr;
  }

  /// Takes back the draws of the last `plan`.
  void rewind() const;

  int number() const { return number_; }
  const Stage* stage() const { return stage_.get(); }

 private:
  /// Not counted, or the garbage collector could not free a step that refers to its chain.
  py::handle owner_;
  int number_;
  std::shared_ptr<Transform> native_;
  std::shared_ptr<Stage> stage_;
  bool seeds_in_python_;
  std::vector<std::shared_ptr<Draws>> inner_draws_;
};

/// One call of a chain of `PythonStep`s. At any time each of its inputs is either a Python object,
/// or samples that a stage has imported. Native steps are planned without the GIL.
class ChainRun final : public Run {
 public:
  /// `steps` is the chain's owner in Python.
  ChainRun(py::handle steps, ArrayBridge& bridge, const RunOptions& options);

  py::object call(py::object data);
  /// The values under the `listed` keys become lists, as do boxes and points. Without `listed`
  /// nothing is collated, and the result has that of each input.
  py::object batch(const py::list& data, std::optional<std::vector<std::string>> listed,
                   std::span<const std::uint32_t> seeds);

  /// Brings the input that is being planned into C++ for `step`, unless that needs Python.
  bool enter(const PythonStep& step, Samples& samples);
  /// Lets Python do `step` on that input.
  void call_back(const PythonStep& step, Samples& samples);

  /// After `error` in the stage that the input is in: takes back what the stage has done to it, and
  /// lets Python do those steps one by one, so that MONAI can stand in. Says whether it has.
  bool start_over(const Error& error, const PythonStep& failed, Samples& samples);

  /// Whether the stage of `step` writes the results of the chain.
  bool ends_chain(const PythonStep& step) const { return step.stage() == last_stage_; }
  void release_gil();

  /// Whether the batch's tensors on the host are pinned.
  bool pins = false;
  /// Whether a step has mixed the inputs, so that none can start over alone.
  bool has_mixed = false;

  void write_out(std::span<Samples> inputs) override;
  bool run_drawn(const std::vector<int>& drawn, const Record& record) override;

 private:
  struct Input {
    /// While `stage` is set, the list of samples that it has imported.
    py::object data;
    const Stage* stage = nullptr;
    /// What that stage was given, and the number of the step at which it entered.
    py::object given;
    int entered_at = 0;
    /// Whether the results of that stage are a list.
    bool gives_list = false;
    /// The last stage that could not take it.
    const Stage* refused_by = nullptr;
    bool has_called_back = false;
  };

  Tensor allocate_batch(const Dims& shape, DType dtype, Device device) override;

  /// Gives the patches under `key` their memory in one piece, if they are alike and on a GPU.
  void allocate_together(std::span<Samples> inputs, const std::string& key);
  /// Whether MONAI might succeed where a native step has raised `error`.
  bool may_fall_back(const Error& error);
  std::vector<Samples> plan(std::span<const std::uint32_t> seeds);
  /// Runs the plans of `samples`, which are those of the inputs from `first` on, and exports them.
  void leave(std::span<Samples> samples, std::size_t first);
  py::list results(std::span<Samples> samples);
  /// A batch reads what a foreign step gives only after its later calls. The inputs of a seeded
  /// batch are the Loader's own copies, so memory that two of them share is the step's.
  void watch_for_reuse(const Sample& sample);
  void acquire_gil() { released_.reset(); }
  /// After a launch: gives the warnings, and adds to the explanation.
  void report();

  py::handle steps_;
  std::shared_ptr<const Compose> chain_;
  ArrayBridge* bridge_;
  const PythonStep* first_step_ = nullptr;
  const Stage* last_stage_ = nullptr;
  std::vector<Input> inputs_;
  bool is_batch_ = false;
  bool collates_ = false;
  bool is_seeded_ = false;
  std::set<std::pair<std::string, const void*>> seen_;
  bool has_shared_memory_ = false;
  Counters explained_;
  /// Last, so that the GIL is back before any other member is destroyed.
  std::optional<py::gil_scoped_release> released_;
};

}  // namespace voxaug::python
