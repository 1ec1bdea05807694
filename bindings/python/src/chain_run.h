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

  /// Restores the generators to their states before the last `plan`.
  void rewind() const;

  int number() const { return number_; }
  const Stage* stage() const { return stage_.get(); }

 private:
  /// A borrowed reference, or the garbage collector could not free a step that refers to its chain.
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
  /// nothing is collated, and the result is a list with each input's result.
  py::object batch(const py::list& data, std::optional<std::vector<std::string>> listed,
                   std::span<const std::uint32_t> seeds);

  /// Imports the current input into C++ for `step`. Returns false if the step has to run in Python.
  bool enter(const PythonStep& step, Samples& samples);
  /// Runs `step` on the current input in Python.
  void call_back(const PythonStep& step, Samples& samples);

  /// Handles `error` in the input's current stage: discards the stage's work, and runs its steps
  /// one by one in Python, where they can fall back to MONAI. Returns whether it did so.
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
    /// That stage's input, and the index of the step at which the stage was entered.
    py::object given;
    int entered_at = 0;
    /// Whether the results of that stage are a list.
    bool gives_list = false;
    /// The last stage that could not import this input.
    const Stage* refused_by = nullptr;
    bool has_called_back = false;
  };

  Tensor allocate_batch(const Dims& shape, DType dtype, Device device) override;

  /// Allocates the patches under `key` in one block, if they are alike and on a GPU.
  void allocate_together(std::span<Samples> inputs, const std::string& key);
  /// Whether MONAI might succeed where a native step has raised `error`.
  bool may_fall_back(const Error& error);
  std::vector<Samples> plan(std::span<const std::uint32_t> seeds);
  /// Runs the plans of `samples`, which are those of the inputs from `first` on, and exports them.
  void leave(std::span<Samples> samples, std::size_t first);
  py::list results(std::span<Samples> samples);
  /// Detects a foreign step that reuses its output buffer, which matters because a batch reads the
  /// step's results only after all its calls. The inputs of a seeded batch are the Loader's own
  /// copies, so any memory that two of them share belongs to the step.
  void watch_for_reuse(const Sample& sample);
  void acquire_gil() { released_.reset(); }
  /// After a launch, issues the warnings and adds to the explanation.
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
