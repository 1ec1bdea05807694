#include "chain_run.h"

#include <pybind11/stl.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "bindings.h"
#include "items.h"
#include "torch.h"
#include "voxaug/pipeline/call.h"
#include "voxaug/pipeline/flags.h"

namespace voxaug::python {

PythonStep::PythonStep(py::handle owner, int number, std::shared_ptr<Transform> native,
                       std::shared_ptr<Stage> stage, bool seeds_in_python,
                       std::vector<std::shared_ptr<Draws>> draws)
    : Transform("a step of Python's"),
      owner_(owner),
      number_(number),
      native_(std::move(native)),
      stage_(std::move(stage)),
      seeds_in_python_(seeds_in_python),
      inner_draws_(std::move(draws)) {
  // A chain draws a seed for each step that has generators, so a random Python step needs dummy
  // ones.
  if (native_ != nullptr) set_draws(native_->draws());
  if (seeds_in_python) set_draws(std::make_shared<Draws>(/*dictionary_form=*/false));
}

void PythonStep::plan(Samples& samples, Run& run) const {
  auto& chain_run = dynamic_cast<ChainRun&>(run);
  if (native_ == nullptr || !chain_run.enter(*this, samples)) {
    chain_run.call_back(*this, samples);
    return;
  }
  chain_run.release_gil();
  // Only the steps of the last stage, which writes the batch, are told their position in it.
  const Run::Place place = run.place;
  if (!chain_run.ends_chain(*this)) run.place.batch_size = 0;
  for (const auto& draws : inner_draws_) draws->mark();
  try {
    native_->plan(samples, run);
  } catch (const Error& error) {
    if (!chain_run.start_over(error, *this, samples)) throw;
  }
  run.place = place;
}

void PythonStep::read_ahead(std::span<const Samples> inputs, Run& run) const {
  if (native_ == nullptr) return;
  dynamic_cast<ChainRun&>(run).release_gil();
  native_->read_ahead(inputs, run);
}

void PythonStep::plan_across(std::span<Samples> inputs, Run& run) const {
  auto& chain_run = dynamic_cast<ChainRun&>(run);
  for (run.place = {}; run.place.index < std::ssize(inputs); ++run.place.index) {
    detail::require(
        chain_run.enter(*this, inputs[run.place.index]), native_->name(),
        ": it cannot mix a batch whose samples need Python for it or the steps beside it");
  }
  chain_run.release_gil();
  chain_run.has_mixed = true;
  native_->plan_across(inputs, run);
}

void PythonStep::rewind() const {
  for (const auto& draws : inner_draws_) draws->rewind();
}

void PythonStep::seed(std::uint32_t seed) {
  if (seeds_in_python_) {
    const py::gil_scoped_acquire gil;
    owner_.attr("seed"_name)(number_, seed);
  } else {
    native_->seed(seed);
  }
}

void PythonStep::list_draws(std::vector<Draws*>& all) const {
  for (const auto& draws : inner_draws_) all.push_back(draws.get());
}

std::vector<std::string> PythonStep::inputs() const {
  return native_ ? native_->inputs() : std::vector<std::string>();
}

ChainRun::ChainRun(py::handle steps, ArrayBridge& bridge, const RunOptions& options)
    : Run(bridge.context(), options),
      steps_(steps),
      chain_(steps.attr("native"_name).cast<std::shared_ptr<Compose>>()),
      bridge_(&bridge) {
  unseen_keys = [this] {
    const Input& input = inputs_[std::min<std::size_t>(place.index, inputs_.size() - 1)];
    return input.stage != nullptr ? input.stage->unseen_keys(input.data)
                                  : std::vector<std::string>();
  };
  if (chain_->steps().empty()) return;
  first_step_ = &dynamic_cast<const PythonStep&>(*chain_->steps().front());
  last_stage_ = dynamic_cast<const PythonStep&>(*chain_->steps().back()).stage();
}

py::object ChainRun::call(py::object data) {
  inputs_.push_back({.data = std::move(data)});
  std::vector<Samples> samples = plan({});
  return results(samples)[0];
}

py::object ChainRun::batch(const py::list& data, std::optional<std::vector<std::string>> listed,
                           std::span<const std::uint32_t> seeds) {
  is_batch_ = true;
  collates_ = launches_in_parts = listed.has_value();
  is_seeded_ = !seeds.empty();
  for (const py::handle one : data)
    inputs_.push_back({.data = py::reinterpret_borrow<py::object>(one)});
  std::vector<Samples> samples = plan(seeds);
  if (!listed) return results(samples);
  const bool are_all_planned = std::ranges::all_of(inputs_, [&](const Input& input) {
    return input.stage != nullptr && input.stage == last_stage_;
  });
  if (!are_all_planned) {
    const py::list all = results(samples);
    return steps_.attr("collate"_name)(all, *listed);
  }
  release_gil();
  Batch batch = collate(detail::join(samples), *std::move(listed));
  acquire_gil();
  report();
  std::vector<py::handle> sources;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    PyObject* given = inputs_[i].data.ptr();
    const std::size_t count = samples[i].size();
    for (std::size_t k = 0; k < count; ++k)
      sources.emplace_back(PyList_GET_ITEM(given, k * PyList_GET_SIZE(given) / count));
  }
  return last_stage_->export_batch(std::move(batch), sources, options().tensor_wrapper.has_value(),
                                   *bridge_);
}

std::vector<Samples> ChainRun::plan(std::span<const std::uint32_t> seeds) {
  std::vector<Samples> samples(inputs_.size());
  // All inputs are imported at once, so that the GIL is released only once and a choice can log its
  // draws.
  if (first_step_ != nullptr && !first_step_->is_foreign()) {
    for (place.index = 0; place.index < std::ssize(samples); ++place.index)
      enter(*first_step_, samples[place.index]);
  }
  place = {};
  is_batch_ ? chain_->plan_batch(samples, seeds, *this) : chain_->plan(samples.front(), *this);
  return samples;
}

bool ChainRun::enter(const PythonStep& step, Samples& samples) {
  Input& input = inputs_[place.index];
  if (input.stage == step.stage()) return true;
  if (input.refused_by == step.stage()) return false;
  leave({&samples, 1}, place.index);
  if (input.has_called_back)
    input.data = steps_.attr("settle"_name)(input.data, collates_ && ends_chain(step));
  const py::object taken =
      steps_.attr("stages"_name)[py::int_(step.number())].attr("take"_name)(input.data);
  if (taken.is_none()) {
    input.refused_by = step.stage();
    return false;
  }
  const auto [sources, gives_list] = taken.cast<std::pair<py::list, bool>>();
  try {
    samples = step.stage()->import_samples(sources, *bridge_);
  } catch (const Error& error) {
    if (!may_fall_back(error)) throw;
    input.refused_by = step.stage();
    return false;
  }
  input.given = std::exchange(input.data, sources);
  input.gives_list = gives_list;
  input.entered_at = step.number();
  input.stage = step.stage();
  sibling_patches = 1;
  if (collates_ && ends_chain(step)) {
    share_intermediates();
    has_shared_memory_ = true;
    // A batch of Images has no place for their histories.
    detail::visit_images(samples, [](Image& image) { image.meta.traced = false; });
    if (is_seeded_ && input.has_called_back && !samples.empty()) watch_for_reuse(samples.front());
  }
  return true;
}

bool ChainRun::may_fall_back(const Error& error) {
  acquire_gil();
  return steps_.attr("may_fall_back"_name)(error_class(error.kind())).cast<bool>();
}

bool ChainRun::start_over(const Error& error, const PythonStep& failed, Samples& samples) {
  if (has_mixed || !may_fall_back(error)) return false;
  Input& input = inputs_[place.index];
  samples.clear();
  input.stage = nullptr;
  input.data = std::exchange(input.given, py::object());
  const auto step = [&](int number) -> const PythonStep& {
    return dynamic_cast<const PythonStep&>(*chain_->steps()[number]);
  };
  for (int number = input.entered_at; number <= failed.number(); ++number) step(number).rewind();
  for (int number = input.entered_at; number <= failed.number(); ++number)
    call_back(step(number), samples);
  return true;
}

Tensor ChainRun::allocate_batch(const Dims& shape, DType dtype, Device device) {
  if (!pins || !device.is_host()) return Run::allocate_batch(shape, dtype, device);
  const py::gil_scoped_acquire gil;
  return bridge_->import(Torch::get().pinned(shape, dtype), "a batch").tensor;
}

void ChainRun::watch_for_reuse(const Sample& sample) {
  for (const auto& [key, item] : sample) {
    const auto* image = std::get_if<Image>(&item);
    if (image == nullptr || image->plan.is_pending() || image->tensor().size() == 0) continue;
    if (seen_.emplace(key, image->tensor().data()).second) continue;
    warn("a foreign step gave two samples the same memory under the key '" + key +
         "'; if it overwrites its last result, the batch is wrong, so let it return a copy");
  }
}

void ChainRun::call_back(const PythonStep& step, Samples& samples) {
  leave({&samples, 1}, place.index);
  Input& input = inputs_[place.index];
  input.data = steps_.attr("call"_name)(step.number(), input.data);
  input.has_called_back = true;
  if (options().explain)
    explanation.push_back(to_string(steps_.attr("describe"_name)(step.number())));
}

void ChainRun::write_out(std::span<Samples> inputs) {
  // With MONAI, torch allocates the GPU memory, and each allocation takes longer than planning a
  // patch.
  if (collates_ && options().tensor_wrapper && !inputs.front().empty()) {
    for (const auto& [key, item] : inputs.front().front()) allocate_together(inputs, key);
  }
  leave(inputs, 0);
}

void ChainRun::allocate_together(std::span<Samples> inputs, const std::string& key) {
  std::vector<Plan*> plans;
  for (Sample& sample : inputs | std::views::join) {
    auto* image = std::get_if<Image>(sample.find(key));
    if (image == nullptr || !image->plan.is_pending() || image->plan.is_unread()) return;
    plans.push_back(&image->plan);
  }
  const auto kind = [](const Plan* plan) {
    return std::tuple(plan->shape(), plan->dtype(), plan->device());
  };
  const auto [shape, dtype, device] = kind(plans.front());
  const auto is_alike = [&](const Plan* plan) { return kind(plan) == kind(plans.front()); };
  if (device.is_host() || shape.size() == kMaxRank || !std::ranges::all_of(plans, is_alike)) return;
  acquire_gil();
  if (!Torch::has_gpu()) return;
  const int wave = last_wave();
  for (auto plan = plans.begin();
       const Tensor& target : allocate_alike(std::ssize(plans), shape, dtype, device))
    (*plan++)->flush_into(*this, target, wave);
}

void ChainRun::leave(std::span<Samples> samples, std::size_t first) {
  const std::span inputs = std::span(inputs_).subspan(first, samples.size());
  const auto is_imported = [](const Input& input) { return input.stage != nullptr; };
  if (std::ranges::none_of(inputs, is_imported)) {
    acquire_gil();
    return;
  }
  release_gil();
  for (Samples& part : samples) {
    if (has_shared_memory_) detail::visit_images(part, [](Image& image) { image.plan.detach(); });
  }
  Run::write_out(samples);
  detail::report_flags(warnings);
  mirrors.clear();  // Python may change the arrays in place.
  acquire_gil();
  report();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Stage* stage = std::exchange(inputs[i].stage, nullptr);
    if (stage == nullptr) continue;
    inputs[i].given = py::object();
    const py::list all =
        stage->export_samples(std::exchange(samples[i], {}), inputs[i].data, *bridge_);
    inputs[i].data = inputs[i].gives_list ? py::object(all) : all[0];
  }
  const bool has_plans = std::ranges::any_of(inputs_, is_imported);
  bridge_->give_back_inputs(/*keeps_reading=*/has_plans);
  if (!has_plans) release_held();
}

bool ChainRun::run_drawn(const std::vector<int>& drawn, const Record& record) {
  Input& input = inputs_[place.index];
  if (input.stage != nullptr) return false;
  acquire_gil();
  input.data =
      steps_.attr("call_drawn"_name)(drawn, records_of({.history = {record}})[0], input.data);
  if (options().explain) explanation.push_back(record.name + ": foreign");
  return true;
}

py::list ChainRun::results(std::span<Samples> samples) {
  is_ending_ = true;
  leave(samples, 0);
  py::list all;
  for (const Input& input : inputs_)
    all.append(input.has_called_back ? steps_.attr("settle"_name)(input.data, true) : input.data);
  return all;
}

void ChainRun::release_gil() {
  if (!released_) released_.emplace();
}

void ChainRun::report() {
  for (const std::string& warning : std::exchange(warnings, {})) warn(warning);
  if (!options().explain) return;
  const Counters now = context().counters();
  explanation.push_back(
      detail::concat("  -> written out; launches: ", now.launches - explained_.launches,
                     ", waits for the GPU: ", now.waits - explained_.waits));
  explained_ = now;
}

}  // namespace voxaug::python
