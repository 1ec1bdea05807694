#include "stage.h"

#include <algorithm>
#include <set>
#include <utility>

#include "collate.h"
#include "items.h"
#include "numpy.h"
#include "values.h"

namespace voxaug::python {
namespace {

bool is_dictionary(py::handle source) { return PyDict_Check(source.ptr()) != 0; }

bool is_immutable(py::handle value) {
  PyObject* object = value.ptr();
  return object == Py_None || PyUnicode_Check(object) != 0 || PyLong_Check(object) != 0 ||
         PyFloat_Check(object) != 0;
}

/// Boxes and points move with their image, whether or not a step names them.
void import_attached(py::handle source, Sample& sample, ArrayBridge& bridge) {
  const auto entries = py::reinterpret_borrow<py::dict>(source);
  for (const auto& [key, value] : entries) {
    if (!is_attached(value)) continue;
    const std::string name = to_string(py::str(key));
    if (!sample.contains(name)) {
      detail::require(py::isinstance<py::str>(key),
                      "boxes and points need a string as their key, got ", name);
      sample.set(name, import_item(value, bridge));
    }
    const Attachment& attachment = *sample.image(name).anchor;
    if (!attachment.seen && !entries.contains(value.attr("image_key"_name))) {
      detail::fail(ErrorKind::kMissingKey, "'", name, "' is attached to '", attachment.image_key,
                   "', but the sample has no such key");
    }
  }
}

/// Takes the metadata out of the samples.
py::object export_stacked(Batch& batch, const std::string& name, bool as_tensor,
                          const ArrayBridge& bridge) {
  std::vector<Metadata> all;
  all.reserve(batch.samples.size());
  for (Sample& sample : batch.samples) all.push_back(std::move(sample.image(name).meta));
  const Carrier carrier = all.front().carrier;
  const bool converts = as_tensor && carrier.wrapper == Carrier::Wrapper::kNone;
  return export_stack(batch[name], std::move(all), converts ? Framework::kTorch : carrier.framework,
                      bridge);
}

}  // namespace

RunOptions options_for(Tracking tracking, bool explain) {
  RunOptions options{.explain = explain, .marks_repeats = true};
  if (tracking)
    options.tensor_wrapper = *tracking ? Carrier::Wrapper::kMetaTensor : Carrier::Wrapper::kNone;
  return options;
}

py::object stack(const py::list& arrays, bool as_tensor) {
  ArrayBridge bridge(as_tensor);
  Run run(bridge.context());
  Samples samples;
  for (const py::handle array : arrays)
    samples.emplace_back().set(kArrayKey, import_item(array, bridge));
  Batch batch = without_gil([&] { return run.collate(std::move(samples)); });
  warn_all(run.warnings);
  return export_stacked(batch, std::string(kArrayKey), as_tensor, bridge);
}

Stage::Stage(Compose::Steps steps, const py::dict& keys) : steps_(std::move(steps)) {
  std::vector<std::string> names = steps_.inputs();
  names.emplace_back(kDrawsKey);
  for (std::string& name : names) {
    const py::object text = to_str(name);
    inputs_.push_back({.name = std::move(name), .key = keys.attr("get")(text, text)});
  }
}

py::list Stage::apply(const py::list& sources, Tracking tracking) const {
  ArrayBridge bridge(tracking.has_value());
  Run run(bridge.context(), options_for(tracking));
  Samples samples = import_samples(sources, bridge);
  run.unseen_keys = [&] { return unseen_keys(sources); };
  without_gil([&] {
    steps_.plan(samples, run);
    run.finish(samples);
  });
  warn_all(run.warnings);
  return export_samples(samples, sources, bridge);
}

py::list Stage::keys() const {
  py::list keys;
  for (const Input& input : inputs_) keys.append(input.key);
  return keys;
}

std::vector<std::string> Stage::unseen_keys(py::handle sources) const {
  const py::gil_scoped_acquire gil;
  const py::handle source = PyList_GET_ITEM(sources.ptr(), 0);
  std::vector<std::string> names;
  if (!is_dictionary(source)) return names;
  for (const py::handle key : source) {
    if (!keys().contains(key) && !is_attached(source[key]))
      names.push_back(to_string(py::str(key)));
  }
  return names;
}

py::object Stage::key_of(const std::string& name) const {
  const auto found = std::ranges::find(inputs_, name, &Input::name);
  return found != inputs_.end() ? found->key : to_str(name);
}

Samples Stage::import_samples(const py::list& sources, ArrayBridge& bridge) const {
  Samples samples(sources.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const py::handle source = PyList_GET_ITEM(sources.ptr(), i);
    if (!is_dictionary(source)) {
      samples[i].set(kArrayKey, import_item(source, bridge));
      continue;
    }
    samples[i].reserve(inputs_.size());
    for (const Input& input : inputs_) {
      const py::handle value = PyDict_GetItem(source.ptr(), input.key.ptr());
      if (!value) continue;
      detail::within_key(input.name,
                         [&] { samples[i].set(input.name, import_item(value, bridge)); });
    }
    import_attached(source, samples[i], bridge);
  }
  return samples;
}

py::dict Stage::remaining(const Sample& sample, py::handle source) const {
  py::dict result = steal(PyDict_Copy(source.ptr()));
  for (const auto& [name, key] : inputs_) {
    if (!sample.contains(name) && result.contains(key)) PyDict_DelItem(result.ptr(), key.ptr());
  }
  return result;
}

py::list Stage::export_samples(const Samples& samples, const py::list& sources,
                               const ArrayBridge& bridge) const {
  const std::size_t copies = samples.size() / std::max<std::size_t>(sources.size(), 1);
  py::list results;
  for (std::size_t i = 0; i < samples.size(); ++i)
    results.append(export_sample(samples[i], sources[i / copies], copies > 1, bridge));
  return results;
}

// Steps never change plain values, so the source's own Python objects are reused.
py::object Stage::export_sample(const Sample& sample, py::handle source, bool is_one_of_many,
                                const ArrayBridge& bridge) const {
  if (!is_dictionary(source)) {
    const Item& item = *sample.find(kArrayKey);
    return std::holds_alternative<Value>(item) ? py::reinterpret_borrow<py::object>(source)
                                               : export_item(item, bridge);
  }
  py::dict result = remaining(sample, source);
  for (const auto& [name, item] : sample) {
    const py::object key = key_of(name);
    if (!std::holds_alternative<Value>(item) || !result.contains(key))
      result[key] = export_item(item, bridge);
    if (const py::object history = history_beside(item, key, source))
      result[history_key(key)] = history;
  }
  if (!is_one_of_many) return result;
  // Patches must not share what a later step may change in place.
  for (const auto& [key, value] : result) {
    if (is_immutable(value) || value.ptr() != PyDict_GetItem(source.ptr(), key.ptr())) continue;
    result[key] =
        is_ndarray(value) ? value.attr("copy"_name)() : from_package("copy", "deepcopy")(value);
  }
  return result;
}

void Stage::export_listed(const Batch& batch, const std::vector<py::handle>& sources,
                          const py::dict& carried, const py::dict& result,
                          const ArrayBridge& bridge) const {
  const auto list = [&](const py::object& key, const auto& value_of) {
    py::list values;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const py::object own = value_of(batch.samples[i], sources[i]);
      if (!own && !carried.contains(key)) return;
      values.append(own ? own : sources[i][key]);
    }
    result[key] = from_package("voxaug._collate", "PerSample")(values);
    if (carried.contains(key)) PyDict_DelItem(carried.ptr(), key.ptr());
  };
  for (const std::string& name : std::set(batch.listed.begin(), batch.listed.end())) {
    const py::object key = key_of(name);
    list(key, [&](const Sample& sample, py::handle /*source*/) {
      const Item* item = sample.find(name);
      return item != nullptr ? export_item(*item, bridge) : py::object();
    });
    list(history_key(key), [&](const Sample& sample, py::handle source) {
      const Item* item = sample.find(name);
      return item != nullptr ? history_beside(*item, key, source) : py::object();
    });
  }
}

py::object Stage::export_batch(Batch batch, const std::vector<py::handle>& sources, bool as_tensor,
                               const ArrayBridge& bridge) const {
  const Sample& first = batch.samples.front();
  if (!is_dictionary(sources.front()))
    return export_stacked(batch, std::string(kArrayKey), as_tensor, bridge);

  const py::dict carried = remaining(first, sources.front());
  py::dict result = steal(PyDict_Copy(carried.ptr()));
  export_listed(batch, sources, carried, result, bridge);
  for (const auto& [name, item] : first) {
    if (std::holds_alternative<Value>(item) || std::ranges::count(batch.listed, name) > 0) continue;
    const py::object key = key_of(name);
    if (carried.contains(key)) PyDict_DelItem(carried.ptr(), key.ptr());
    if (std::holds_alternative<Image>(item)) {
      result[key] = export_stacked(batch, name, as_tensor, bridge);
      continue;
    }
    py::list values;
    for (const Sample& sample : batch.samples) values.append(export_item(sample.at(name), bridge));
    result[key] = collate_under(key, values, as_tensor);
  }
  for (const auto& [key, unused] : carried) {
    py::list values;
    for (const py::handle source : sources) {
      const py::handle value = PyDict_GetItem(source.ptr(), key.ptr());
      if (!value) {
        detail::fail(ErrorKind::kMissingKey, "only some samples of the batch have the key ",
                     to_string(py::repr(key)));
      }
      values.append(value);
    }
    result[key] = collate_under(key, values, as_tensor);
  }
  return result;
}

}  // namespace voxaug::python
