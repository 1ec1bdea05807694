#include <pybind11/stl.h>

#include "bindings.h"
#include "python_cases.h"
#include "values.h"
#include "voxaug/loader/budget.h"
#include "voxaug/loader/dataset.h"
#include "voxaug/pipeline/transform.h"

namespace voxaug::python {
namespace {

using detail::Feed;
using detail::Pass;

/// The first step of a loader's chain. Naming the cached arrays brings them into its first stage.
class Arrival final : public Transform {
 public:
  explicit Arrival(std::vector<std::string> keys) : Transform("Loader"), keys_(std::move(keys)) {}

  std::vector<std::string> inputs() const override { return keys_; }

 private:
  /// An array that the cache holds on a GPU gets the Python type that `ToDevice` would give it.
  void apply(Sample& sample, Run& run) const override {
    for (const std::string& key : keys_) {
      auto* image = std::get_if<Image>(sample.find(key));
      if (image != nullptr && !image->plan.device().is_host()) run.object_model().keep_kind(*image);
    }
  }

  std::vector<std::string> keys_;
};

LoaderOptions loader_options(const py::dict& given) {
  LoaderOptions options;
  const auto read = [&]<class T>(const char* name, T& field) { field = given[name].cast<T>(); };
  read("batch_size", options.batch_size);
  read("shuffle", options.shuffle);
  read("drop_last", options.drop_last);
  read("weights", options.weights);
  read("batches_per_epoch", options.batches_per_epoch);
  read("gpu_budget", options.gpu_budget);
  read("host_budget", options.host_budget);
  read("rank", options.rank);
  read("world_size", options.world_size);
  read("local_world_size", options.local_world_size);
  read("fixed_shards", options.fixed_shards);
  read("num_workers", options.num_workers);
  read("prefetch", options.prefetch);
  read("cache_volumes", options.cache_volumes);
  options.device = Device::parse(to_string(given["device"]));
  options.cache_dir = to_string(given["cache_dir"]);
  options.data_root = to_string(given["data_root"]);
  options.temporary_dir = to_string(given["temporary_dir"]);
  if (const py::object dtype = given["cache_dtype"]; !dtype.is_none())
    options.cache_dtype = parse_dtype(to_string(dtype));
  using enum LoaderOptions::Fill;
  const std::string fill = to_string(given["fill"]);
  options.fill = fill == "before" ? kBefore : (fill == "during" ? kDuring : kVerified);
  return options;
}

void check_signals() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

py::object object_in(const detail::Prefetcher::Result& result) {
  return py::reinterpret_borrow<py::object>(static_cast<PyObject*>(result.get()));
}

std::shared_ptr<Feed> make_feed(py::handle cases, const py::dict& given, py::handle progress) {
  const LoaderOptions options = loader_options(given);
  const auto own = std::make_shared<PythonCases>(cases, options.device);
  const py::gil_scoped_release release;
  return std::make_shared<Feed>(own, options, [progress](std::int64_t done, std::int64_t total) {
    const py::gil_scoped_acquire gil;
    progress(done, total);
  });
}

std::unique_ptr<Pass> start_pass(Feed& feed, const detail::Seed& seed, std::int64_t epoch,
                                 std::int64_t first,
                                 const std::optional<std::vector<std::int64_t>>& sampled,
                                 bool is_shard, py::handle make) {
  const py::gil_scoped_release release;
  return feed.pass(sampled ? feed.order().sample(seed, epoch, *sampled, is_shard)
                           : feed.order().visits(seed, epoch),
                   first, PythonCases::maker(make));
}

/// `is_shard` is empty without a sampler.
py::object replay_case(Feed& feed, const detail::Seed& seed, std::int64_t epoch, std::int64_t index,
                       std::optional<bool> is_shard, py::handle make) {
  detail::Visits visits = feed.order().visits_to(index, seed, epoch);
  if (is_shard) visits = feed.order().sample(seed, epoch, {&index, 1}, *is_shard);
  return object_in(
      without_gil([&] { return feed.replay(visits, PythonCases::maker(make), check_signals); }));
}

Value fields_of(const DatasetCase& found) {
  const Value label = found.label ? Value(found.label->string()) : Value();
  Value::List channels;
  for (const std::filesystem::path& channel : found.channels)
    channels.emplace_back(channel.string());
  return Value::List{found.name, channels, label, found.others};
}

py::list read_cases(const py::str& folder, const std::string& section, const py::function& fold,
                    const py::function& read_json) {
  const detail::Dataset dataset = detail::read_dataset(
      to_string(folder), section,
      {.fold = [&](const std::string& name) { return to_string(fold(to_str(name))); },
       .read_json = [&](const auto& path) { return to_value(read_json(to_str(path.native()))); }});
  warn_all(dataset.warnings);
  py::list cases;
  for (const DatasetCase& found : dataset.cases) cases.append(to_python(fields_of(found)));
  return cases;
}

}  // namespace

void bind_loader(py::module_& module) {
  py::class_<Arrival, Transform, std::shared_ptr<Arrival>>(module, "Arrival")
      .def(py::init<std::vector<std::string>>());
  // The destructor joins threads that need the GIL, so it must release the GIL.
  py::class_<Pass>(module, "Pass", py::release_gil_before_calling_cpp_dtor())
      .def("__iter__", [](py::object self) { return self; })
      .def("__next__",
           [](Pass& self) {
             if (self.has_ended()) throw py::stop_iteration();
             return object_in(without_gil([&] { return self.next(check_signals); }));
           })
      .def("prefetch", &Pass::prefetch, py::call_guard<py::gil_scoped_release>())
      .def("stop", &Pass::stop, py::call_guard<py::gil_scoped_release>());
  py::class_<Feed, std::shared_ptr<Feed>>(module, "Feed")
      .def(py::init(&make_feed))
      .def_property_readonly("batch_count", [](const Feed& self) { return self.order().size(); })
      .def_property_readonly("total", [](const Feed& self) { return self.order().total(); })
      .def_property_readonly("usable_count",
                             [](const Feed& self) { return self.order().usable().size(); })
      .def("cached_bytes",
           [](Feed& self) {
             const auto [gpu, host, disk] = without_gil([&] { return self.cached_bytes(); });
             return to_python(Value::Dict{{"gpu", gpu}, {"host", host}, {"disk", disk}});
           })
      .def("start", start_pass)
      .def("replay", replay_case);
  module.def("check_loader_options", [](const py::dict& options, std::int64_t count) {
    detail::check_options(loader_options(options), count);
  });
  module.def("memory_limit", [] { return detail::memory_limit(); });
  module.def("is_loader_thread", detail::WorkScope::is_marked);
  module.def("read_dataset", read_cases);
  module.def("examine_cache_file", [](const py::str& file, const py::str& data_root, bool removes) {
    const auto [verdict, is_stale, bytes] =
        detail::examine(to_string(file), to_string(data_root), removes);
    return py::make_tuple(verdict, is_stale, bytes);
  });
}

}  // namespace voxaug::python
