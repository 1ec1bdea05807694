#include "array_bridge.h"
#include "bindings.h"
#include "op_arguments.h"
#include "torch.h"
#include "voxaug/detection/bitmasks.h"

namespace voxaug::python {
namespace {

using detail::require;

BitOrder to_bit_order(py::handle name) { return argument::choice<BitOrder>(name, "bitorder"); }

/// Takes NumPy's and torch's types, and their names.
DType to_dtype(py::handle dtype) {
  constexpr std::string_view kPrefix = "torch.";
  const std::string text = to_string(py::str(dtype));
  if (text.starts_with(kPrefix) || text == "bfloat16")
    return parse_dtype(std::string_view(text).substr(text == "bfloat16" ? 0 : kPrefix.size()));
  try {
    return parse_dtype(to_string(from_package("numpy", "dtype")(dtype).attr("name"_name)));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  argument::refuse("dtype", "an element type", dtype);
}

std::optional<Device> to_device(py::handle device) {
  if (device.is_none()) return std::nullopt;
  const std::string name = to_string(py::str(device));
  return Device::parse(py::isinstance<py::int_>(device) ? "cuda:" + name : name);
}

/// The arguments of one call of `bitmasks_to_tensor`.
class MaskCall {
 public:
  BitmasksOptions options;
  std::vector<MaskStack> stacks;

  explicit MaskCall(ArrayBridge& bridge) : bridge_(&bridge) {}

  /// The framework of `out`, or else of the first array on a GPU, or else of the first array.
  Framework framework() const { return leader_ ? leader_->framework : Framework::kNumpy; }

  void read_out(py::handle out) {
    const Array array = import(out, "out");
    require(!array.read_only, "out is read-only");
    const Torch* torch = Torch::if_imported();
    if (torch != nullptr && torch->is_tensor(out)) {
      require(!torch->tracks_gradient(out), "out cannot be a tensor that requires a gradient");
      require(!torch->is_negated(out), "out cannot be a negated view");
    }
    // A byte-swapped or misaligned array is imported as a copy, so it cannot be written to.
    require(!py::isinstance(out, from_package("numpy", "ndarray")) ||
                array.tensor.owner().get() == out.ptr(),
            "out must be aligned and in the machine's byte order");
    options.out = array.tensor;
  }

  void read_stacks(py::handle masks, py::handle packed_type) {
    if (py::isinstance(masks, packed_type) || py::hasattr(masks, "masks"_name)) {
      detail::fail(ErrorKind::kType, "masks must be a list with a stack for each image, got one ",
                   Py_TYPE(masks.ptr())->tp_name);
    }
    if (is_list(masks)) {
      for (const py::handle stack : masks) stacks.push_back(read_stack(stack, packed_type));
      return;
    }
    const Tensor batch = import(masks, "masks, if it is no list,").tensor;
    require(batch.rank() == options.size.size() + 2,
            "one array of masks must have the axes (B, K) before those of the size ", options.size,
            ", got the shape ", batch.shape());
    for (std::int64_t image = 0; image < batch.shape()[0]; ++image)
      stacks.emplace_back(batch.select(0, image));
  }

 private:
  MaskStack read_stack(py::handle stack, py::handle packed_type) {
    if (py::isinstance(stack, packed_type)) {
      return PackedMasks{.bits = import(stack.attr("bits"_name), "bits").tensor,
                         .shape = argument::lengths(stack.attr("shape"_name), "shape"),
                         .bit_order = to_bit_order(stack.attr("bitorder"_name))};
    }
    return import(py::getattr(stack, "masks"_name, stack), "each stack of masks").tensor;
  }

  Array import(py::handle object, std::string_view what) {
    Array array = bridge_->import(object, what);
    if (!leader_ || (leader_->tensor.device().is_host() && !array.tensor.device().is_host()))
      leader_ = array;
    return array;
  }

  ArrayBridge* bridge_;
  std::optional<Array> leader_;
};

py::object expand_masks(py::handle masks, py::handle size, py::handle dtype, py::handle device,
                        py::handle out, bool pad_stacks, py::handle packed_type) {
  ArrayBridge bridge;
  MaskCall call(bridge);
  detail::within("bitmasks_to_tensor", [&] {
    call.options = {.size = argument::lengths(size, "size"),
                    .dtype = dtype.is_none() ? std::nullopt : std::optional(to_dtype(dtype)),
                    .device = to_device(device),
                    .pad_stacks = pad_stacks};
    // `out` is imported first, so that the work is queued on its framework's stream.
    if (!out.is_none()) call.read_out(out);
    call.read_stacks(masks, packed_type);
  });
  const Tensor result =
      without_gil([&] { return bitmasks_to_tensor(call.stacks, call.options, bridge.context()); });
  return out.is_none() ? bridge.to_python(result, call.framework())
                       : py::reinterpret_borrow<py::object>(out);
}

py::object pack(py::handle masks, py::handle bitorder) {
  ArrayBridge bridge;
  const auto [array, order] = detail::within("pack_masks", [&] {
    return std::pair{bridge.import(masks, "masks"), to_bit_order(bitorder)};
  });
  const PackedMasks packed =
      without_gil([&] { return pack_masks(array.tensor, {.bit_order = order}, bridge.context()); });
  return bridge.to_python(packed.bits, array.framework);
}

py::object to_channels(py::handle volume, py::handle count, py::handle dtype, py::handle device) {
  ArrayBridge bridge;
  const auto [array, options] = detail::within("segments_to_channels", [&] {
    SegmentsOptions given{.device = to_device(device)};
    if (!count.is_none()) given.count = argument::whole(count, "count");
    if (!dtype.is_none()) given.dtype = to_dtype(dtype);
    return std::pair{bridge.import(volume, "volume"), given};
  });
  const Tensor result =
      without_gil([&] { return segments_to_channels(array.tensor, options, bridge.context()); });
  return bridge.to_python(result, array.framework);
}

}  // namespace

void bind_masks(py::module_& module) {
  module.def("bitmasks_to_tensor", expand_masks);
  module.def("pack_masks", pack);
  module.def("segments_to_channels", to_channels);
}

}  // namespace voxaug::python
