#include "python_cases.h"

#include <pybind11/stl.h>

#include "array_bridge.h"
#include "torch.h"
#include "volume.h"
#include "voxaug/backend/cuda_driver.h"
#include "voxaug/loader/store/value_codec.h"

namespace voxaug::python {
namespace {

py::dict rest_of(const detail::Case& prepared) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is only read.
  return py::reinterpret_borrow<py::dict>(
      static_cast<PyObject*>(const_cast<void*>(prepared.rest.get())));
}

py::dict sample_of(const detail::Case& prepared, std::int64_t index) {
  py::dict sample;
  sample["case_index"_name] = index;
  auto array = prepared.arrays.begin();
  for (const auto& [key, value] : rest_of(prepared)) {
    if (const Volume* hollow = as_volume(value)) {
      Volume volume = *hollow;
      volume.image.plan = *array++;
      sample[key] = std::move(volume);
    } else {
      sample[key] = value;
    }
  }
  return sample;
}

}  // namespace

std::string PythonCases::name(std::int64_t index) {
  const py::gil_scoped_acquire gil;
  return owner_.attr("name"_name)(index).cast<std::string>();
}

std::optional<detail::Case> PythonCases::prepare(std::int64_t index) {
  const py::gil_scoped_acquire gil;
  const py::object made = owner_.attr("prepare")(index);
  if (made.is_none()) return std::nullopt;
  using Ranges = std::vector<std::pair<py::int_, std::size_t>>;
  const auto [sample, fits_name, given] = made.cast<std::tuple<py::dict, bool, Ranges>>();
  detail::Case prepared{.rest = share_object(sample), .fits_name = fits_name};
  for (const auto& [address, bytes] : given)
    prepared.given_memory.emplace_back(static_cast<std::byte*>(PyLong_AsVoidPtr(address.ptr())),
                                       bytes);
  for (const auto& [key, value] : sample) {
    const Volume* volume = as_volume(value);
    if (volume == nullptr) continue;
    prepared.arrays.push_back(volume->image.plan);
    sample[key] = volume->hollowed();
  }
  prepared.rest_bytes = owner_.attr("measure")(sample).cast<std::int64_t>() +
                        (std::ssize(prepared.arrays) * std::int64_t{sizeof(Volume) + sizeof(Plan)});
  return prepared;
}

detail::Cases::Description PythonCases::describe(const detail::Case& prepared) {
  const py::gil_scoped_acquire gil;
  const auto [text, payload, indices] =
      owner_.attr("describe")(rest_of(prepared))
          .cast<std::tuple<std::string, std::string, std::vector<VoxelIndex>>>();
  return {.values = Value::Dict{{"json", text}, {"payload", payload}}, .indices = indices};
}

std::shared_ptr<const void> PythonCases::restore(const Description& description,
                                                 std::size_t arrays) {
  const auto bytes = [&](std::string_view name) {
    return py::bytes(detail::held<std::string>(description.values.at(name)));
  };
  const py::gil_scoped_acquire gil;
  try {
    const py::dict sample =
        owner_.attr("restore"_name)(bytes("json"), bytes("payload"), description.indices);
    for (const auto& [key, value] : sample) arrays -= as_volume(value) != nullptr ? 1 : 0;
    detail::require(arrays == 0, "its volumes and its arrays differ in number");
    return share_object(sample);
  } catch (const py::error_already_set& error) {
    // A wrong header can fail in any of the constructors that it names.
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    detail::fail(ErrorKind::kFile, to_string(py::repr(error.value())));
  }
}

void PythonCases::use_context(const std::function<void(Context&)>& work) {
  const py::gil_scoped_acquire gil;
  ArrayBridge bridge;
  const bool has_torch = !device_.is_host() && Torch::has_gpu();
  void* stream = has_torch ? current_stream(Framework::kTorch, device_) : nullptr;
  without_gil([&] {
    work(bridge.context());
    if (!device_.is_host()) detail::Event(device_.index, stream).wait();
  });
}

// The thread keeps one Python state for all its work, and with it torch's current stream.
void PythonCases::on_thread(Job job, const std::function<void()>& work) {
  const py::gil_scoped_acquire gil;
  owner_.attr("on_thread"_name)(job == Job::kBatching,
                                py::cpp_function([&] { without_gil(work); }));
}

void PythonCases::warn(const std::string& message) {
  const py::gil_scoped_acquire gil;
  python::warn("Loader: " + message);
}

detail::Feed::Make PythonCases::maker(py::handle make) {
  return [make](const detail::Visits& visits, const detail::Feed::Prepared& prepared) {
    const py::gil_scoped_acquire gil;
    std::array<py::list, 4> lists;
    auto& [samples, indices, seeds, seats] = lists;
    for (std::size_t k = 0; k < visits.size(); ++k) {
      const auto& [index, seed, seat] = visits[k];
      samples.append(sample_of(*prepared[k], index));
      indices.append(index);
      seeds.append(seed);
      seats.append(py::make_tuple(seat.index, seat.batch_size));
    }
    return share_object(make(samples, indices, seeds, seats));
  };
}

}  // namespace voxaug::python
