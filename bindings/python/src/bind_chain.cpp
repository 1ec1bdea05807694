// Runs native transforms on Python samples. Only the keys that they name cross into C++.

#include <pybind11/stl.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "attachments.h"
#include "bindings.h"
#include "items.h"
#include "numpy.h"
#include "values.h"
#include "voxaug/pipeline/compose.h"

namespace voxaug::python {
namespace {

using py::literals::operator""_a;

/// None without MONAI. With it, whether its metadata tracking is on.
using Tracking = std::optional<bool>;

RunOptions options_for(Tracking tracking, bool explain = false) {
  RunOptions options{.explain = explain, .marks_repeats = true};
  if (tracking)
    options.tensor_wrapper = *tracking ? Carrier::Wrapper::kMetaTensor : Carrier::Wrapper::kNone;
  return options;
}

bool is_immutable(py::handle value) {
  PyObject* object = value.ptr();
  return object == Py_None || PyUnicode_Check(object) != 0 || PyLong_Check(object) != 0 ||
         PyFloat_Check(object) != 0;
}

/// Stacks small NumPy arrays of one shape and type, which is most of what a sample carries along.
/// Null for anything else.
py::object stack_ndarrays(const py::list& values, bool as_tensor) {
  Tensor stacked;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::optional<Tensor> part = try_view_ndarray(PyList_GET_ITEM(values.ptr(), i));
    if (!part || !part->is_contiguous()) return {};
    if (i == 0) stacked = Tensor::empty(part->shape().with(0, std::ssize(values)), part->dtype());
    if (part->dtype() != stacked.dtype() || part->shape() != stacked.shape().without(0)) return {};
    std::memcpy(static_cast<std::byte*>(stacked.data()) + (i * part->bytes()), part->data(),
                part->bytes());
  }
  return ArrayBridge().to_python(stacked, as_tensor ? Framework::kTorch : Framework::kNumpy);
}

py::object collate(const py::list& values, bool as_tensor) {
  py::object stacked = stack_ndarrays(values, as_tensor);
  return stacked ? stacked : from_package("voxaug._collate", "collate")(values, as_tensor);
}

/// The same, with the key in any error.
py::object collate_under(py::handle key, const py::list& values, bool as_tensor) {
  py::object stacked = stack_ndarrays(values, as_tensor);
  return stacked ? stacked
                 : from_package("voxaug._collate", "collate_under")(key, values, as_tensor);
}

/// A batch of Images has no place for their histories.
void stop_tracing(Samples& samples) {
  for (Sample& sample : samples) {
    for (auto& [key, item] : sample) {
      if (auto* image = std::get_if<Image>(&item)) image->meta.traced = false;
    }
  }
}

class Chain {
 public:
  /// `keys` gives the Python key for each name that does not stand for a string.
  Chain(Compose::Steps steps, const py::dict& keys, const std::optional<Compose::Options>& options)
      : compose_(std::move(steps), options.value_or(Compose::Options{})) {
    std::vector<std::string> names = compose_.inputs();
    names.emplace_back(kDrawsKey);
    for (std::string& name : names) {
      const py::object text = to_str(name);
      inputs_.push_back({.name = std::move(name), .key = keys.attr("get")(text, text)});
    }
  }

  /// Runs on `sources`, step by step across them, and returns all that come of them.
  py::list apply(const py::list& sources, Tracking tracking, const py::object& explanation) const {
    ArrayBridge bridge(tracking.has_value());
    Run run(bridge.context(), options_for(tracking, !explanation.is_none()));
    Samples samples = import_samples(sources, bridge);
    {
      const py::gil_scoped_release release;
      compose_.plan(samples, run);
      run.finish(samples);
    }
    report(run, bridge, explanation);
    const std::size_t copies = samples.size() / std::max<std::size_t>(sources.size(), 1);
    py::list results;
    for (std::size_t i = 0; i < samples.size(); ++i)
      results.append(export_sample(samples[i], sources[i / copies], copies > 1, bridge));
    return results;
  }

  /// Runs on each of `groups`, a sample or a list of them, and collates all that come of them.
  /// The values under the `listed` keys become lists, as do boxes and points. With `seeds`, each
  /// group starts from its own, and draws as it would outside a batch.
  py::object batch(const py::list& groups, Tracking tracking, const py::object& explanation,
                   std::vector<std::string> listed, const std::vector<std::uint32_t>& seeds) {
    ArrayBridge bridge(tracking.has_value());
    Run run(bridge.context(), options_for(tracking));
    run.share_intermediates();
    std::vector<py::list> sources;
    std::vector<Samples> imported;
    for (const py::handle group : groups) {
      sources.push_back(py::isinstance<py::list>(group) ? py::reinterpret_borrow<py::list>(group)
                                                        : py::list(py::make_tuple(group)));
      imported.push_back(import_samples(sources.back(), bridge));
      stop_tracing(imported.back());
    }
    Batch batch;
    {
      const py::gil_scoped_release release;
      for (Samples& samples : imported) {
        const std::int64_t index = &samples - imported.data();
        if (seeds.empty()) {
          run.place = {.index = index, .batch_size = std::ssize(imported)};
        } else {
          compose_.seed(seeds.at(index));
        }
        compose_.plan(samples, run);
      }
      Samples all;
      all.reserve(imported.empty() ? 0 : imported.size() * imported.front().size());
      for (Samples& samples : imported) std::ranges::move(samples, std::back_inserter(all));
      batch = run.collate(std::move(all), std::move(listed));
    }
    report(run, bridge, explanation);
    std::vector<py::handle> origins;
    for (std::size_t group = 0; group < imported.size(); ++group) {
      const std::size_t count = imported[group].size();
      for (std::size_t i = 0; i < count; ++i)
        origins.emplace_back(
            PyList_GET_ITEM(sources[group].ptr(), i * sources[group].size() / count));
    }
    return export_batch(batch, origins, tracking.has_value(), bridge);
  }

  std::vector<std::string> names() const { return compose_.inputs(); }

  /// The keys that cross into C++.
  py::list keys() const {
    py::list keys;
    for (const Input& input : inputs_) keys.append(input.key);
    return keys;
  }

 private:
  struct Input {
    std::string name;
    py::object key;
  };

  static bool is_dictionary(py::handle source) { return PyDict_Check(source.ptr()) != 0; }

  static void report(const Run& run, ArrayBridge& bridge, const py::object& explanation) {
    for (const std::string& warning : run.warnings) warn(warning);
    if (explanation.is_none()) return;
    const Counters counters = bridge.context().counters();
    explanation.attr("add")(run.explanation, counters.launches, counters.waits);
  }

  py::object key_of(const std::string& name) const {
    const auto found = std::ranges::find(inputs_, name, &Input::name);
    return found != inputs_.end() ? found->key : to_str(name);
  }

  Samples import_samples(const py::list& sources, ArrayBridge& bridge) const {
    Samples samples(sources.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const py::handle source = PyList_GET_ITEM(sources.ptr(), i);
      if (!is_dictionary(source)) {
        samples[i].set(kArrayKey, import_item(source, bridge));
        continue;
      }
      samples[i].reserve(inputs_.size());
      for (const auto& [name, key] : inputs_) {
        try {
          if (const py::handle value = PyDict_GetItem(source.ptr(), key.ptr()))
            samples[i].set(name, import_item(value, bridge));
        } catch (const Error& error) {
          throw name == kArrayKey ? error : error.within(detail::concat("key '", name, "'"));
        }
      }
      import_attached(source, samples[i], bridge);
    }
    return samples;
  }

  /// Boxes and points move with their image, whether or not a step names them.
  static void import_attached(py::handle source, Sample& sample, ArrayBridge& bridge) {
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
        detail::fail(ErrorKind::kMissingKey, "'", name, "' follows '", attachment.image_key,
                     "', but the sample has no such key");
      }
    }
  }

  /// The source without the keys that the steps removed.
  py::dict remaining(const Sample& sample, py::handle source) const {
    py::dict result = steal(PyDict_Copy(source.ptr()));
    for (const auto& [name, key] : inputs_) {
      if (!sample.contains(name) && result.contains(key)) PyDict_DelItem(result.ptr(), key.ptr());
    }
    return result;
  }

  /// Plain values are only ever read, so the source's own object stands for them.
  py::object export_sample(const Sample& sample, py::handle source, bool is_one_of_many,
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

  static py::object export_stacked(const Batch& batch, const std::string& name, bool as_tensor,
                                   const ArrayBridge& bridge) {
    std::vector<const Image*> images;
    images.reserve(batch.samples.size());
    for (const Sample& sample : batch.samples) images.push_back(&sample.image(name));
    const Carrier& carrier = images.front()->meta.carrier;
    const bool converts = as_tensor && carrier.wrapper == Carrier::Wrapper::kNone;
    return export_stack(batch[name], images, converts ? Framework::kTorch : carrier.framework,
                        bridge);
  }

  /// Puts a list into `result` for each listed key, and takes that key out of `carried`.
  void export_listed(const Batch& batch, const std::vector<py::handle>& sources,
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

  py::object export_batch(const Batch& batch, const std::vector<py::handle>& sources,
                          bool as_tensor, const ArrayBridge& bridge) const {
    const Sample& first = batch.samples.front();
    if (!is_dictionary(sources.front()))
      return export_stacked(batch, std::string(kArrayKey), as_tensor, bridge);

    const py::dict carried = remaining(first, sources.front());
    py::dict result = steal(PyDict_Copy(carried.ptr()));
    export_listed(batch, sources, carried, result, bridge);
    for (const auto& [name, item] : first) {
      if (std::holds_alternative<Value>(item) || std::ranges::count(batch.listed, name) > 0)
        continue;
      const py::object key = key_of(name);
      if (carried.contains(key)) PyDict_DelItem(carried.ptr(), key.ptr());
      if (std::holds_alternative<Image>(item)) {
        result[key] = export_stacked(batch, name, as_tensor, bridge);
        continue;
      }
      py::list values;
      for (const Sample& sample : batch.samples)
        values.append(export_item(sample.at(name), bridge));
      result[key] = collate_under(key, values, as_tensor);
    }
    for (const auto& [key, unused] : carried) {
      py::list values;
      for (const py::handle source : sources) values.append(source[key]);
      result[key] = collate_under(key, values, as_tensor);
    }
    return result;
  }

  Compose compose_;
  std::vector<Input> inputs_;
};

}  // namespace

void bind_chain(py::module_& module) {
  py::class_<Chain>(module, "Chain")
      .def(py::init<Compose::Steps, const py::dict&, const std::optional<Compose::Options>&>(),
           "steps"_a, "keys"_a, "options"_a = py::none())
      .def_property_readonly("names", &Chain::names)
      .def_property_readonly("keys", &Chain::keys)
      .def("apply", &Chain::apply)
      .def("batch", &Chain::batch, "groups"_a, "tracking"_a, "explanation"_a,
           "listed"_a = py::tuple(), "seeds"_a = py::tuple());
  module.def("collate", collate);
}

}  // namespace voxaug::python
