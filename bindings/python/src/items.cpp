#include "items.h"

#include <limits>
#include <utility>

#include "numpy.h"
#include "torch.h"
#include "values.h"
#include "voxaug/core/arguments.h"
#include "voxaug/sample/repeats.h"

namespace voxaug::python {
namespace {

using Wrapper = Carrier::Wrapper;

/// The part of a step's id that is the address of its Python object, which MONAI's records hold.
constexpr std::uint64_t kAddressBits = (std::uint64_t{1} << 48U) - 1;

/// The MetaTensor or Image that an image came from.
struct Origin {
  std::shared_ptr<PyObject> object;
  Affine affine;
  int rank = 0;
};

py::handle entry(py::handle dict, py::handle key) {
  return PyDict_Check(dict.ptr()) != 0 ? PyDict_GetItem(dict.ptr(), key.ptr()) : nullptr;
}

void read_metadata(py::handle object, py::handle meta, py::handle affine, Image& image,
                   ArrayBridge& bridge) {
  if (affine) {
    const std::optional<Array> array = bridge.try_import(affine);
    const Tensor matrix =
        array ? array->tensor
              : bridge.import(from_package("numpy", "asarray")(affine), "an affine").tensor;
    // A batch has an affine for each image. It passes through steps that leave the geometry alone.
    if (matrix.rank() != 3)
      image.meta.affine = to_affine(
          matrix.device().is_host() ? matrix : bridge.context().transfer(matrix, Device::cpu()));
  }
  if (const py::handle name = entry(meta, "filename_or_obj"_name);
      name && py::isinstance<py::str>(name))
    image.meta.filename = to_string(name);
  if (const py::handle space = entry(meta, "space"_name); space && py::isinstance<py::str>(space)) {
    image.meta.lps = PyUnicode_CompareWithASCIIString(space.ptr(), "LPS") == 0;
  }
  if (const py::handle axis = entry(meta, "original_channel_dim"_name)) {
    const Value value = to_value(axis);
    if (!value.is_null() && value.get_if<Value::List>() == nullptr)
      image.meta.channel_dim = detail::decoded<ChannelDim>(value);
  }
  image.meta.origin = std::make_shared<Origin>(Origin{
      .object = share_object(object), .affine = image.meta.affine, .rank = image.plan.rank()});
}

Image to_image(const Array& array, Wrapper wrapper) {
  Image image(array.tensor);
  image.meta.carrier = {
      .framework = array.framework, .wrapper = wrapper, .read_only = array.read_only};
  return image;
}

Image import_array(py::handle object, const Array& array, ArrayBridge& bridge) {
  Image image = to_image(array, Wrapper::kNone);
  if (array.framework != Framework::kTorch) return image;
  const Torch& torch = Torch::get();
  if (is_floating(array.tensor.dtype()) && torch.tracks_gradient(object)) {
    warn(
        "an input requires a gradient, but none flows through voxaug's transforms; detach it to "
        "say that you mean this");
  }
  if (torch.is_plain_tensor(object)) return image;
  const py::object state = py::getattr(object, "__dict__"_name, py::none());
  const py::handle meta = entry(state, "_meta"_name);
  if (!meta) return image;
  if (const py::handle pending = entry(state, "_pending_operations"_name);
      pending && PyObject_IsTrue(pending.ptr()) != 0) {
    detail::fail(ErrorKind::kUnsupported,
                 "a MetaTensor has pending lazy operations; apply them first, with ApplyPending");
  }
  image.meta.carrier.wrapper = Wrapper::kMetaTensor;
  read_metadata(object, meta, entry(meta, "affine"_name), image, bridge);
  return image;
}

Item import_sequence(py::handle sequence, ArrayBridge& bridge) {
  if (py::len(sequence) == 0) return to_value(sequence);
  const py::object first = sequence[py::int_(0)];
  if (py::isinstance<py::str>(first) || py::hasattr(first, "__fspath__")) return to_value(sequence);
  if (PyIndex_Check(first.ptr()) != 0 && !py::hasattr(first, "__len__"))
    return import_item(from_package("numpy", "asarray")(sequence), bridge);
  std::vector<Item> items;
  py::handle empty_index;  // The element before, if it is one.
  std::int64_t copies = 0;
  for (const py::handle element : sequence) {
    if (element.is(empty_index)) {
      ++copies;
      continue;
    }
    detail::repeat_last(items, std::exchange(copies, 0));
    const auto* index = std::get_if<VoxelIndex>(&items.emplace_back(import_item(element, bridge)));
    empty_index = index != nullptr && index->size() == 0 ? element : py::handle();
  }
  detail::repeat_last(items, copies);
  return items;
}

py::dict record_to_python(const Record& record, const std::string& name,
                          const py::object& details) {
  py::dict dict;
  dict["class"_name] = to_str(name);
  dict["id"_name] = record.id & kAddressBits;
  dict["tracing"_name] = true;
  dict["do_transforms"_name] = record.fired;
  dict["orig_size"_name] = to_tuple(record.original_size);
  dict["lazy"_name] = false;
  if (!details.is_none()) dict["extra_info"_name] = details;
  return dict;
}

py::handle origin_of(const Metadata& meta) {
  const auto* origin = static_cast<const Origin*>(meta.origin.get());
  return origin != nullptr ? origin->object.get() : Py_None;
}

/// The fields of `voxaug._wrappers.Changes`.
py::tuple changes_of(const Image& image) {
  const Metadata& meta = image.meta;
  const auto* origin = static_cast<const Origin*>(meta.origin.get());
  const Metadata& described = meta.described_as != nullptr ? *meta.described_as : meta;
  py::dict entries = described.header != nullptr ? to_python(*described.header) : py::dict();
  for (const auto& [key, value] : meta.notes) entries[to_str(key)] = to_python(value);
  if (origin == nullptr && !meta.filename.empty())
    entries["filename_or_obj"_name] = to_str(meta.filename);
  if (meta.squeezed_axes > 0) entries["_squeezed_axes"_name] = meta.squeezed_axes;
  if (meta.channel_dim) {
    const std::optional<int> axis = meta.channel_dim->axis;
    entries["original_channel_dim"_name] =
        axis ? py::object(py::int_(*axis)) : py::float_(std::numeric_limits<double>::quiet_NaN());
  }
  if (origin == nullptr && meta.traced && meta.carrier.wrapper == Wrapper::kImage)
    entries["applied_operations"_name] = py::list();
  const bool moved = origin == nullptr || meta.described_as != nullptr ||
                     origin->affine != meta.affine || meta.squeezed_axes > 0;
  const bool reshaped = origin == nullptr || origin->rank != image.plan.rank();
  return py::make_tuple(
      origin_of(meta), moved ? to_ndarray(meta.affine) : py::none(), entries, records_of(meta),
      meta.continues_history, reshaped ? py::object(py::int_(image.plan.rank())) : py::none(),
      meta.described_as != nullptr ? py::object(py::make_tuple(origin_of(described))) : py::none());
}

}  // namespace

py::list records_of(const Metadata& meta) {
  py::list records;
  for (const Record& record : meta.history) {
    if (record.id == kUntraced) continue;
    if (record.origin != nullptr) {
      records.append(py::handle(static_cast<PyObject*>(record.origin.get())));
      continue;
    }
    const py::object details = to_python(record.details);
    const py::dict dict = record_to_python(
        record, record.name,
        record.applied.empty() ? details : record_to_python(record, record.applied, details));
    dict["step"_name] = record.id;
    records.append(dict);
  }
  return records;
}

Item import_item(py::handle object, ArrayBridge& bridge) {
  if (py::type::handle_of(object).is(py::type::handle_of<VoxelIndex>()))
    return object.cast<const VoxelIndex&>();
  if (is_attached(object)) {
    Item item = import_item(object.attr("array"_name), bridge);
    auto* array = std::get_if<Image>(&item);
    detail::require(array != nullptr, "expected an array of coordinates, got ", item.describe());
    array->anchor = read_attachment(object);
    return item;
  }
  if (has_type(object, from_package<"voxaug._wrappers", "Image">())) {
    Image image = to_image(bridge.import(object.attr("array"_name), "the array of an Image"),
                           Wrapper::kImage);
    read_metadata(object, py::getattr(object, "meta"_name), py::getattr(object, "affine"_name),
                  image, bridge);
    image.meta.traced =
        static_cast<bool>(entry(py::getattr(object, "meta"_name), "applied_operations"_name));
    return image;
  }
  if (is_ndarray(object) && to_string(object.attr("dtype"_name).attr("kind"_name)) == "U")
    return to_value(object);
  if (const std::optional<Array> array = bridge.try_import(object))
    return import_array(object, *array, bridge);
  if (is_list(object)) return import_sequence(object, bridge);
  return to_value(object);
}

py::object export_item(const Item& item, const ArrayBridge& bridge) {
  if (const auto* image = std::get_if<Image>(&item)) {
    const Carrier& carrier = image->meta.carrier;
    py::object array = bridge.to_python(image->tensor(), carrier.framework);
    if (carrier.wrapper != Wrapper::kNone) {
      array = (carrier.wrapper == Wrapper::kImage
                   ? from_package<"voxaug._wrappers", "image">()
                   : from_package<"voxaug._wrappers", "meta_tensor">())(array, changes_of(*image));
    }
    return image->anchor != nullptr ? attach(array, *image->anchor) : array;
  }
  if (const auto* index = std::get_if<VoxelIndex>(&item)) return py::cast(*index);
  if (const auto* value = std::get_if<Value>(&item)) return to_python(*value);
  py::list list;
  for (const Item& element : std::get<std::vector<Item>>(item)) {
    const std::int64_t copies = list.empty() ? 0 : detail::repeats_in(element);
    const py::object value =
        copies > 0 ? py::object(list[list.size() - 1]) : export_item(element, bridge);
    for (std::int64_t k = 0; k < std::max<std::int64_t>(copies, 1); ++k) list.append(value);
  }
  return list;
}

py::object history_beside(const Item& item, py::handle key, py::handle source) {
  const auto* array = std::get_if<Image>(&item);
  if (array == nullptr || array->meta.has_geometry() || array->meta.history.empty()) return {};
  const py::handle earlier = entry(source, history_key(key));
  const py::list records = records_of(array->meta);
  return (earlier ? py::list(py::reinterpret_borrow<py::object>(earlier)) : py::list()) + records;
}

py::object export_stack(const Tensor& stacked, std::span<const Image* const> images,
                        Framework framework, const ArrayBridge& bridge) {
  const Wrapper wrapper = images.front()->meta.carrier.wrapper;
  py::object array = bridge.to_python(stacked, framework);
  if (wrapper == Wrapper::kNone) return array;
  if (wrapper == Wrapper::kImage) {
    const Tensor affines = Tensor::empty({std::ssize(images), 4, 4}, DType::kFloat64);
    auto* next = affines.data<double>();
    for (const Image* image : images) next = std::ranges::copy(image->meta.affine.values, next).out;
    return from_package<"voxaug._wrappers", "Image">()(array, to_ndarray(affines));
  }
  py::list changes;
  for (const Image* image : images) changes.append(changes_of(*image));
  return from_package<"voxaug._wrappers", "meta_tensor_batch">()(array, changes);
}

}  // namespace voxaug::python
