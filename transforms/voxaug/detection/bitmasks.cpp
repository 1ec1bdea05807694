#include "voxaug/detection/bitmasks.h"

#include <bit>

#include "voxaug/kernels/masks.h"
#include "voxaug/plan/queue.h"

namespace voxaug {
namespace {

using detail::ExpandMaskJob;
using detail::kMaskAxes;
using detail::MaskSource;
using detail::require;

static_assert(std::endian::native == std::endian::little, "integers are read as rows of bytes");

/// The lengths or strides of a stack, with `depth` put in for 2D masks.
template <class T>
std::array<T, kMaskAxes> with_depth(const Dims& given, T depth) {
  const Dims all = given.size() == kMaskAxes ? given : given.with(1, depth);
  return {static_cast<T>(all[0]), static_cast<T>(all[1]), static_cast<T>(all[2]),
          static_cast<T>(all[3])};
}

void check_stack_shape(const Dims& shape) {
  require((shape.size() == 3 || shape.size() == 4) && std::ranges::min(shape) >= 0 &&
              std::ranges::max(shape) <= kMaxAxisLength,
          "expected masks of shape (K, H, W) or (K, D, H, W), got ", shape);
}

const Tensor& storage_of(const MaskStack& stack) {
  const auto* packed = std::get_if<PackedMasks>(&stack);
  return packed != nullptr ? packed->bits : std::get<Tensor>(stack);
}

MaskSource source_of(const Tensor& masks) {
  Dims strides = masks.strides();
  for (std::int64_t& stride : strides) stride *= size_of(masks.dtype());
  return {.data = static_cast<const std::uint8_t*>(masks.data()),
          .dtype = masks.dtype(),
          .extent = with_depth(masks.shape(), 1),
          .strides = with_depth<std::int64_t>(strides, 0)};
}

MaskSource source_of(const Tensor& bits, const Dims& shape, BitOrder order) {
  if (bits.dtype() != DType::kUInt8)
    detail::fail(ErrorKind::kType, "packed bits must be uint8, got ", bits.dtype());
  const int kept_axes = bits.rank() - 1;
  Dims strides = Dims::filled(shape.size(), 0);
  Dims bit_strides = strides;
  bool fits = kept_axes >= 0 && kept_axes < shape.size();
  Tensor::bytes_for(shape, DType::kUInt8);  // Refuses a shape whose product would overflow.
  std::int64_t row_bits = 1;
  for (int axis = shape.size() - 1; fits && axis >= 0; --axis) {
    if (axis < kept_axes) {
      fits = bits.shape()[axis] == shape[axis];
      strides[axis] = bits.strides()[axis];
    } else {
      bit_strides[axis] = row_bits;
      row_bits *= shape[axis];
    }
  }
  require(fits && bits.shape()[kept_axes] == (row_bits + 7) / 8, "bytes of shape ", bits.shape(),
          " are not the packed bits of masks of shape ", shape);
  return {.data = bits.data<std::uint8_t>(),
          .coding = order == BitOrder::kBig ? MaskSource::Coding::kHighBitFirst
                                            : MaskSource::Coding::kLowBitFirst,
          .extent = with_depth(shape, 1),
          .strides = with_depth<std::int64_t>(strides, 0),
          .bit_strides = with_depth<std::int64_t>(bit_strides, 0),
          .byte_stride = bits.strides()[kept_axes]};
}

/// `masks` on `device` if they are there already, and otherwise on the host.
Tensor within_reach(const Tensor& masks, Device device, Queue& queue) {
  return masks.device() == device || masks.device().is_host() ? masks : queue.read(masks);
}

/// A replay would read the host's memory long after it has gone.
void refuse_captured_upload(std::span<const MaskStack> stacks, const Backend& backend) {
  const auto is_on_host = [](const MaskStack& stack) {
    return storage_of(stack).device().is_host() && storage_of(stack).size() > 0;
  };
  require(std::ranges::none_of(stacks, is_on_host) || !backend.is_capturing(),
          "the masks must be on ", backend.device(), " while a CUDA graph is being captured");
}

ExpandMaskJob job_for(MaskSource source, Device source_device, const Tensor& output) {
  const detail::MaskShape size = with_depth(output.shape(), 1);
  for (int axis = 0; axis < kMaskAxes; ++axis)
    source.extent[axis] = std::min(source.extent[axis], size[axis]);
  return {.source = source,
          .source_on_host = source_device.is_host(),
          .output = output.data(),
          .dtype = output.dtype(),
          .size = size,
          .strides = with_depth<std::int64_t>(output.strides(), 0)};
}

/// (K, B, *size).
Dims batch_shape(std::span<const MaskStack> stacks, const BitmasksOptions& options) {
  const Dims& size = options.size;
  require((size.size() == 2 || size.size() == 3) && std::ranges::min(size) >= 0 &&
              std::ranges::max(size) <= kMaxAxisLength,
          "size must be 2 or 3 lengths, got ", size);
  std::int64_t masks = 0;
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    const Dims& shape = shape_of(stacks[i]);
    require(shape.size() == size.size() + 1, "the size ", size, " needs stacks of shape ",
            size.size() == 2 ? "(K, H, W)" : "(K, D, H, W)", ", but stack ", i, " is ", shape);
    check_stack_shape(shape);
    require(i == 0 || options.pad_stacks || shape[0] == masks, "stack ", i, " has ", shape[0],
            " masks, but stack 0 has ", masks, "; set pad_stacks to fill up with empty masks");
    masks = std::max(masks, shape[0]);
  }
  return size.with(0, std::ssize(stacks)).with(0, masks);
}

DType common_dtype(std::span<const MaskStack> stacks) {
  std::optional<DType> common;
  for (const MaskStack& stack : stacks) {
    // A stack with no masks often has whatever type its empty array was given.
    const Tensor& storage = storage_of(stack);
    if (storage.size() > 0) common = promote(common.value_or(storage.dtype()), storage.dtype());
  }
  return common.value_or(stacks.empty() ? DType::kUInt8 : storage_of(stacks.front()).dtype());
}

Device common_device(std::span<const MaskStack> stacks) {
  const Device first = stacks.empty() ? Device::cpu() : storage_of(stacks.front()).device();
  for (const MaskStack& stack : stacks) {
    require(storage_of(stack).device() == first, "the stacks are on ", first, " and on ",
            storage_of(stack).device(), "; say which device the result goes to");
  }
  return first;
}

Tensor output_for(std::span<const MaskStack> stacks, const BitmasksOptions& options,
                  Context& context) {
  const Dims shape = batch_shape(stacks, options);
  if (!options.out) {
    return context.backend(options.device ? *options.device : common_device(stacks))
        .empty(shape, options.dtype ? *options.dtype : common_dtype(stacks));
  }
  const Tensor& out = *options.out;
  require(out.shape() == shape, "out must have the shape ", shape, ", got ", out.shape());
  require(options.dtype.value_or(out.dtype()) == out.dtype(), "out is ", out.dtype(),
          ", but dtype is ", options.dtype.value_or(out.dtype()));
  const Device device = options.device.value_or(out.device());
  require(context.backend(device).device() == out.device(), "out is on ", out.device(),
          ", but device is ", device);
  for (int axis = 0; axis < out.rank(); ++axis) {
    require(out.size() == 0 || shape[axis] == 1 || out.strides()[axis] != 0,
            "out cannot be a broadcast view, got the strides ", out.strides());
  }
  return out;
}

}  // namespace

PackedMasks PackedMasks::of(const BitMask& mask, const Dims& shape) {
  require(shape.product() == mask.size(), "a BitMask of ", mask.size(),
          " bits cannot have the shape ", shape);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): sources are only ever read.
  auto* words = const_cast<std::uint64_t*>(mask.words().data());
  return {.bits = {words,
                   DType::kUInt8,
                   {(mask.size() + 7) / 8},
                   {1},
                   Device::cpu(),
                   std::make_shared<BitMask>(mask)},
          .shape = shape,
          .bit_order = BitOrder::kLittle};
}

const Dims& shape_of(const MaskStack& stack) {
  const auto* packed = std::get_if<PackedMasks>(&stack);
  return packed != nullptr ? packed->shape : std::get<Tensor>(stack).shape();
}

Tensor detail::queue_bitmasks(std::span<const MaskStack> stacks, const BitmasksOptions& options,
                              int& wave, Queue& queue) try {
  Tensor output = output_for(stacks, options, queue.context());
  refuse_captured_upload(stacks, queue.context().backend(output.device()));
  const int ready = wave;
  for (std::int64_t i = 0; i < std::ssize(stacks); ++i) {
    const Tensor storage = within_reach(storage_of(stacks[i]), output.device(), queue);
    const auto* packed = std::get_if<PackedMasks>(&stacks[i]);
    const MaskSource source = packed != nullptr
                                  ? source_of(storage, packed->shape, packed->bit_order)
                                  : source_of(storage);
    if (output.size() == 0) continue;
    wave =
        queue.push(ready, output.device(), job_for(source, storage.device(), output.select(1, i)),
                   {.reads = {storage}, .writes = {output}});
  }
  return output;
} catch (const Error& error) {
  throw error.within("bitmasks_to_tensor");
}

Tensor bitmasks_to_tensor(std::span<const MaskStack> stacks, const BitmasksOptions& options,
                          Context& context) {
  Queue queue(context);
  int wave = 0;
  Tensor output = detail::queue_bitmasks(stacks, options, wave, queue);
  std::vector<Tensor> used{output};  // It may be the caller's.
  for (const MaskStack& stack : stacks) used.push_back(storage_of(stack));
  try {
    const auto reads = detail::track_reads(used, context);
    queue.execute();
  } catch (const Error& error) {
    throw error.within("bitmasks_to_tensor");
  }
  return output;
}

PackedMasks pack_masks(const Tensor& masks, const PackMasksOptions& options, Context& context) try {
  check_stack_shape(masks.shape());
  detail::PackRowsJob job{.source = source_of(masks),
                          .high_bit_first = options.bit_order == BitOrder::kBig};
  Dims shape = masks.shape();
  shape[shape.size() - 1] = job.row_bytes();
  Backend& backend = context.backend(masks.device());
  const Tensor bits = backend.empty(shape, DType::kUInt8);
  job.bytes = bits.data<std::uint8_t>();
  if (bits.size() > 0) Queue(context).run(backend.device(), job, {masks});
  return {.bits = bits, .shape = masks.shape(), .bit_order = options.bit_order};
} catch (const Error& error) {
  throw error.within("pack_masks");
}

Tensor segments_to_channels(const Tensor& volume, const SegmentsOptions& options,
                            Context& context) try {
  require(volume.rank() == 2 || volume.rank() == 3,
          "expected a volume of shape (H, W) or (D, H, W), got ", volume.shape());
  if (is_floating(volume.dtype()) || volume.dtype() == DType::kBool)
    detail::fail(ErrorKind::kType, "expected integers, got ", volume.dtype());
  const int bits = 8 * size_of(volume.dtype());
  const int count = options.count.value_or(bits);
  require(count >= 0 && count <= bits, volume.dtype(), " holds 0 to ", bits,
          " segments, got a count of ", count);

  Backend& backend = context.backend(options.device.value_or(volume.device()));
  Tensor output = backend.empty(volume.shape().with(0, count), options.dtype);
  refuse_captured_upload(std::array{MaskStack(volume)}, backend);
  Queue queue(context);
  const Tensor storage = within_reach(volume, backend.device(), queue);
  MaskSource source = source_of(storage.unsqueeze(0));
  source.coding = MaskSource::Coding::kLowBitFirst;
  source.dtype = DType::kUInt8;
  source.extent[0] = count;
  source.strides[0] = 0;
  source.bit_strides[0] = 1;
  const ExpandMaskJob job = job_for(source, storage.device(), output);
  if (output.size() > 0) queue.run(backend.device(), job, {storage});
  return output;
} catch (const Error& error) {
  throw error.within("segments_to_channels");
}

}  // namespace voxaug
