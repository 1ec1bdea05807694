// Inverts Python samples. The chain is a tree of native steps, with callbacks for the others.

#include <pybind11/stl.h>

#include <algorithm>
#include <functional>
#include <map>

#include "bindings.h"
#include "items.h"
#include "values.h"
#include "voxaug/pipeline/choice.h"
#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/pipeline/record_file.h"
#include "voxaug/pipeline/undo.h"

namespace voxaug::python {
namespace {

using py::literals::operator""_a;

/// Converts a record, but leaves out its details.
Record to_record(py::handle dict) {
  const py::object get = dict.attr("get"_name);
  const py::object id = get("step"_name);
  return {.name = to_string(py::str(get("class"_name))),
          .id = py::isinstance<py::int_>(id) ? id.cast<std::uint64_t>() : Undoing::kUnknownStep,
          .fired = get("do_transforms"_name, true).cast<bool>(),
          .original_size = detail::decoded<Dims>(to_value(get("orig_size"_name, py::tuple()))),
          .origin = share_object(dict)};
}

Value details_in(const Record& record) {
  const auto inner = [](py::handle dict) { return dict.attr("get")("extra_info"_name, dict); };
  // A random step's record wraps the record of its deterministic form.
  return to_value(inner(inner(static_cast<PyObject*>(record.origin.get()))));
}

/// Steps that run before and after the inverse of one prediction, which they find under `key`.
/// Either may be null. They are planned together with the inverse, so that all of them fuse.
struct Around {
  std::string key;
  std::shared_ptr<Transform> before;
  std::shared_ptr<Transform> after;
};

/// Keeps a C++ sample and a `voxaug.transforms._history.Histories` synchronised.
class PythonUndoing final : public Undoing {
 public:
  PythonUndoing(const Transform& chain, py::object histories, ArrayBridge& bridge, Run& run,
                const Options& options)
      : Undoing(run, options), chain_(&chain), histories_(std::move(histories)), bridge_(&bridge) {}

  void undo_all(const Around& around) {
    Sample sample = read();
    plan_beside(around.before.get(), around.key, sample);
    undo(*chain_, sample);
    plan_beside(around.after.get(), around.key, sample);
    write(sample);
  }

  /// Runs what has been planned, and lets `function` change the Python sample.
  void call(const std::function<void()>& function, Sample& sample) {
    move_attached(sample);
    write(sample);
    function();
    sample = read();
    watch_attached(sample);
  }

 private:
  struct AsRead {
    std::int64_t records;
    bool has_voxels;
  };

  /// A value that keeps no history is null here, and an array that no step names has no voxels.
  Sample read() {
    Sample sample;
    as_read_.clear();
    for (const py::handle entry : histories_.attr("read"_name)()) {
      const auto [name, array, history] = entry.cast<std::tuple<py::str, py::object, py::object>>();
      const std::string key = to_string(name);
      sample.set(key, history.is_none() ? Item(Value())
                      : array.is_none() ? Item(Image())
                                        : import_item(array, *bridge_));
      if (history.is_none()) continue;
      Image& image = sample.image(key);
      for (const py::handle record : history) image.meta.history.push_back(read_record(record));
      if (!options().by_key) image.plan.defer_flushes();
      // Boxes and points may move even though no record is removed from them.
      as_read_[key] = {.records = image.anchor != nullptr ? -1 : std::ssize(image.meta.history),
                       .has_voxels = !array.is_none()};
    }
    return sample;
  }

  Record read_record(py::handle dict) const {
    Record record = to_record(dict);
    if (chain_->find_step(record.id) == nullptr) record.id = kUnknownStep;
    return record;
  }

  Value read_details(const Record& record) const override { return details_in(record); }

  void plan_beside(const Transform* step, const std::string& key, Sample& sample) {
    if (step == nullptr) return;
    auto& [name, prediction] = *sample.begin();
    Samples alone{{{key, std::move(prediction)}}};
    without_gil([&] { step->plan(alone, run()); });
    prediction = std::move(alone.front().at(key));
    as_read_.at(name).records = -1;
  }

  void write(Sample& sample) {
    Samples samples{std::move(sample)};
    without_gil([&] { run().finish(samples); });
    warn_all(std::exchange(run().warnings, {}));
    for (auto& [name, item] : samples.front()) {
      auto* image = std::get_if<Image>(&item);
      if (image == nullptr) continue;
      const auto [records, has_voxels] = as_read_.at(name);
      if (std::ssize(image->meta.history) == records) continue;
      image->meta.continues_history = false;
      const py::object array = has_voxels ? export_item(item, *bridge_) : py::none();
      histories_.attr("write"_name)(to_str(name), array, records_of(image->meta));
    }
  }

  const Transform* chain_;
  py::object histories_;
  ArrayBridge* bridge_;
  std::map<std::string, AsRead> as_read_;
};

/// A step that Python inverts entirely, including the removal of its records.
class ForeignStep final : public Transform {
 public:
  explicit ForeignStep(py::function inverse)
      : Transform("a foreign step"), inverse_(std::move(inverse)) {}

  std::vector<std::string> inputs() const override { return {}; }

  void undo(Sample& sample, Undoing& undoing) const override {
    dynamic_cast<PythonUndoing&>(undoing).call([&] { inverse_(); }, sample);
  }

 private:
  py::function inverse_;
};

/// A Python step whose records are removed in C++. `inverse` gets the keys to which the step was
/// applied, and those of its keys that keep no history.
class RecordedStep final : public KeyedTransform {
 public:
  struct Options {
    Keys keys;
    bool allow_missing_keys = false;
  };

  RecordedStep(const std::string& kind, std::uint64_t id, const std::vector<std::string>& keys,
               bool allow_missing_keys, std::optional<py::function> inverse)
      : KeyedTransform(kind, Options{.keys = keys.front() == kArrayKey ? Keys() : Keys(keys),
                                     .allow_missing_keys = allow_missing_keys}),
        inverse_(std::move(inverse)) {
    set_id(id);
  }

  void undo(Sample& sample, Undoing& undoing) const override {
    if (undoing.options().by_key) require_keys(sample);
    std::vector<std::string> names;
    for (const std::string& key : keys()) {
      if (std::get_if<Value>(sample.find(key)) != nullptr) names.push_back(key);
    }
    const bool are_all_tracked = names.empty();
    for (const auto& [key, image, record] : undoing.take_records(*this, sample, are_all_tracked)) {
      if (record.fired) names.emplace_back(key);
      if (!inverse_ && undoing.details_of(record).find(kMovedEntry) != nullptr)
        warn_of_no_inverse(undoing.run());
    }
    if (inverse_ && !names.empty())
      dynamic_cast<PythonUndoing&>(undoing).call([&] { (*inverse_)(names); }, sample);
  }

 private:
  std::optional<py::function> inverse_;
};

/// A choice, ours or MONAI's, that is only ever undone.
class RecordedChoice final : public Choice {
 public:
  /// `keys` are the keys on which the choice leaves its record. None means all.
  RecordedChoice(std::string name, std::uint64_t id, Steps steps,
                 std::optional<std::vector<std::string>> keys)
      : Choice(std::move(name), std::move(steps), {}), recorded_keys_(std::move(keys)) {
    set_id(id);
  }

  std::vector<int> draw() const override { return {}; }

  bool records_on(std::string_view key) const override {
    return !recorded_keys_ || std::ranges::count(*recorded_keys_, key) > 0;
  }

 private:
  std::optional<std::vector<std::string>> recorded_keys_;
};

void undo_sample(const Transform& chain, const py::object& histories, bool by_key, bool nearest,
                 bool restores_values, const Around& around) {
  ArrayBridge bridge(/*prefer_torch=*/true);
  Run run(bridge.context());
  const Undoing::Options options{
      .nearest = nearest, .restores_values = restores_values, .by_key = by_key, .as_monai = true};
  PythonUndoing(chain, histories, bridge, run, options).undo_all(around);
}

void save_history(const py::str& path, py::handle array, const py::list& history) {
  ArrayBridge bridge;
  Image image = std::get<Image>(import_item(array, bridge));
  for (const py::handle dict : history) {
    Record& record = image.meta.history.emplace_back(to_record(dict));
    record.details = details_in(record);
  }
  save_record(to_string(path), image);
}

}  // namespace

void bind_undo(py::module_& module) {
  py::class_<ForeignStep, Transform, std::shared_ptr<ForeignStep>>(module, "ForeignStep")
      .def(py::init<py::function>());
  py::class_<RecordedStep, Transform, std::shared_ptr<RecordedStep>>(module, "RecordedStep")
      .def(py::init<std::string, std::uint64_t, std::vector<std::string>, bool,
                    std::optional<py::function>>());
  py::class_<RecordedChoice, Transform, std::shared_ptr<RecordedChoice>>(module, "RecordedChoice")
      .def(py::init<std::string, std::uint64_t, Compose::Steps,
                    std::optional<std::vector<std::string>>>());
  py::class_<Around>(module, "Around")
      .def(py::init<std::string, std::shared_ptr<Transform>, std::shared_ptr<Transform>>());
  module.def("undo", undo_sample, "chain"_a, "histories"_a, "by_key"_a, "nearest"_a,
             "restores_values"_a, "around"_a = Around{});
  module.def("save_record", save_history);
  module.def("load_record", [](const py::str& path) {
    return export_item(load_record(to_string(path)), ArrayBridge());
  });
}

}  // namespace voxaug::python
