#include "items.h"

#include <utility>

#include "numpy.h"
#include "torch.h"
#include "values.h"
#include "volume.h"
#include "voxaug/core/arguments.h"
#include "voxaug/sample/repeats.h"

namespace voxaug::python {
namespace {

using Wrapper = Carrier::Wrapper;

py::handle entry(py::handle dict, py::handle key) {
  return PyDict_Check(dict.ptr()) != 0 ? PyDict_GetItem(dict.ptr(), key.ptr()) : nullptr;
}

void read_metadata(py::handle object, py::handle meta, py::handle affine, Image& image,
                   ArrayBridge& bridge) {
  bool has_4x4_affine = false;
  if (affine) {
    const std::optional<Array> array = bridge.try_import(affine);
    const Tensor matrix =
        array ? array->tensor
              : bridge.import(from_package("numpy", "asarray")(affine), "an affine").tensor;
    has_4x4_affine = matrix.shape() == Dims{4, 4};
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
  image.meta.origin =
      std::make_shared<Origin>(Origin{.object = share_object(object),
                                      .affine = image.meta.affine,
                                      .channel_dim = image.meta.channel_dim,
                                      .is_meta_tensor = image.meta.carrier.is_always_traced(),
                                      .has_4x4_affine = has_4x4_affine,
                                      .rank = image.plan.rank()});
}

Image to_image(const Array& array) {
  Image image(array.tensor);
  image.meta.carrier = {
      .framework = array.framework, .wrapper = Wrapper::kNone, .read_only = array.read_only};
  return image;
}

std::optional<Image> import_map(py::handle array, const ArrayBridge& bridge) {
  return bridge.slices_maps && is_ndarray(array) ? import_sliced(array) : std::nullopt;
}

Image import_array(py::handle object, const Array& array, ArrayBridge& bridge) {
  Image image = to_image(array);
  if (array.framework != Framework::kTorch) return image;
  const Torch& torch = Torch::get();
  if (is_floating(array.tensor.dtype()) && torch.tracks_gradient(object)) {
    // A program that was written for MONAI expects one, so MONAI's step has to take over.
    if (from_package("voxaug._settings", "is_installed")().cast<bool>())
      detail::fail(ErrorKind::kUnsupported,
                   "an input requires a gradient, which voxaug does not carry");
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
  py::handle empty_index;  // The previous element, if it is an empty index.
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

}  // namespace

Item import_item(py::handle object, ArrayBridge& bridge) {
  if (py::type::handle_of(object).is(py::type::handle_of<VoxelIndex>()))
    return object.cast<const VoxelIndex&>();
  if (const Volume* volume = as_volume(object)) return volume->for_steps();
  if (is_attached(object)) {
    Item item = import_item(object.attr("array"_name), bridge);
    auto* array = std::get_if<Image>(&item);
    detail::require(array != nullptr, "expected an array of coordinates, got ", item.describe());
    array->anchor = read_attachment(object);
    return item;
  }
  if (has_type(object, from_package<"voxaug._wrappers", "Image">())) {
    const py::object array = object.attr("array"_name);
    std::optional<Image> sliced =
        py::hasattr(array, "__dlpack__"_name) ? import_map(array, bridge) : import_sliced(array);
    Image image =
        sliced ? *std::move(sliced) : to_image(bridge.import(array, "the array of an Image"));
    image.meta.carrier.wrapper = Wrapper::kImage;
    read_metadata(object, py::getattr(object, "meta"_name), py::getattr(object, "affine"_name),
                  image, bridge);
    image.meta.traced =
        static_cast<bool>(entry(py::getattr(object, "meta"_name), "applied_operations"_name));
    return image;
  }
  if (is_ndarray(object) && to_string(object.attr("dtype"_name).attr("kind"_name)) == "U")
    return to_value(object);
  if (std::optional<Image> map = import_map(object, bridge)) return *std::move(map);
  if (const std::optional<Array> array = bridge.try_import(object))
    return import_array(object, *array, bridge);
  if (is_list(object)) return import_sequence(object, bridge);
  if (std::optional<Image> sliced = import_sliced(object)) return *std::move(sliced);
  return to_value(object);
}

py::object export_item(const Item& item, const ArrayBridge& bridge) {
  if (const auto* image = std::get_if<Image>(&item)) {
    if (image->plan.is_unread()) return py::cast(Volume{*image});
    const Carrier& carrier = image->meta.carrier;
    if (carrier.wrapper == Wrapper::kMetaTensor && image->anchor == nullptr &&
        is_unchanged(image->meta) && ArrayBridge::is_input(image->tensor(), origin_of(image->meta)))
      return py::reinterpret_borrow<py::object>(origin_of(image->meta));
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

py::object export_stack(const Tensor& stacked, std::vector<Metadata> all, Framework framework,
                        const ArrayBridge& bridge) {
  const Wrapper wrapper = all.front().carrier.wrapper;
  py::object array = bridge.to_python(stacked, framework);
  if (wrapper == Wrapper::kNone) return array;
  if (wrapper == Wrapper::kImage)
    return from_package<"voxaug._wrappers", "Image">()(array, to_ndarray(affines_of(all)));
  const int rank = stacked.rank() - 1;
  const auto first = py::reinterpret_borrow<py::object>(origin_of(all.front()));
  if (const py::object later = later_changes_of(all, rank))
    return from_package<"voxaug._wrappers", "unread_batch">()(array, first, later);
  return from_package<"voxaug._wrappers", "meta_tensor_batch">()(array, *changes_of(all, rank));
}

}  // namespace voxaug::python
