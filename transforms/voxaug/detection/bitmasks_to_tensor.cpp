#include "voxaug/detection/bitmasks_to_tensor.h"

namespace voxaug {
namespace {

using List = std::vector<Item>;

/// The bits, shape and bit order of packed masks. Null for any other item.
List* packed_parts(Item& item) {
  auto* parts = std::get_if<List>(&item);
  const bool is_packed = parts != nullptr && parts->size() == 3 &&
                         std::holds_alternative<Image>((*parts)[1]) &&
                         std::holds_alternative<Value>((*parts)[2]);
  return is_packed ? parts : nullptr;
}

/// The array that holds the masks of a stack, or their bits.
Image& storage_in(Item& stack) {
  List* parts = packed_parts(stack);
  auto* image = std::get_if<Image>(parts != nullptr ? parts->data() : &stack);
  if (image == nullptr)
    detail::fail(ErrorKind::kType, "expected a stack of masks, got ", stack.describe());
  return *image;
}

/// Raises `wave` to that from which the masks can be read.
MaskStack stack_of(Item& stack, int& wave, Run& run) {
  const auto [storage, ready] = storage_in(stack).plan.make_contiguous(run);
  wave = std::max(wave, ready);
  List* parts = packed_parts(stack);
  if (parts == nullptr) return storage;
  const Tensor shape = std::get<Image>((*parts)[1]).plan.read(run);
  return PackedMasks{.bits = storage,
                     .shape = Dims(std::span(shape.data<std::int64_t>(), shape.size())),
                     .bit_order = detail::decoded<BitOrder>(std::get<Value>((*parts)[2]))};
}

/// The least size that holds the masks of every stack.
Dims enclosing_size(std::span<const MaskStack> stacks) {
  detail::require(!stacks.empty(), "a list of no stacks has no size; set size");
  Dims size = Dims::filled(shape_of(stacks.front()).size() > 3 ? 3 : 2, 0);
  for (const MaskStack& stack : stacks) {
    const Dims& shape = shape_of(stack);
    for (int axis = 0; axis < std::min(size.size(), shape.size() - 1); ++axis)
      size[axis] = std::max(size[axis], shape[axis + 1]);
  }
  return size;
}

bool is_empty_list(const Item& item) {
  const auto* value = std::get_if<Value>(&item);
  const auto* list = value != nullptr ? value->get_if<Value::List>() : nullptr;
  return list != nullptr && list->empty();
}

}  // namespace

BitmasksToTensor::BitmasksToTensor(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_argument(is_dictionary_form(), "needs at least one key");
}

void BitmasksToTensor::apply(Sample& sample, Run& run) const {
  ++run.tally().flushes;
  for_each_item(sample, [&](Item& item, int) {
    if (is_empty_list(item)) item = List{};
    List* stacks = packed_parts(item) == nullptr ? std::get_if<List>(&item) : nullptr;
    item = stacks != nullptr ? convert_list(*stacks, run) : convert_stack(item, run);
  });
}

Image BitmasksToTensor::convert_stack(Item& item, Run& run) const {
  int wave = 0;
  const std::array stacks{stack_of(item, wave, run)};
  const Image& given = storage_in(item);
  const Dims size = options_.size.value_or(enclosing_size(stacks));
  const Tensor masks =
      run.context()
          .backend(options_.device.value_or(given.plan.device()))
          .empty(size.with(0, shape_of(stacks[0])[0]), options_.dtype.value_or(given.plan.dtype()));
  detail::queue_bitmasks(stacks, {.size = size, .out = masks.unsqueeze(1)}, wave, run);

  Image result;
  result.plan = Plan(masks, wave);
  result.meta = given.meta;  // Only the far ends move, so the affine stays.
  detail::ObjectModel::own_memory(result);
  return result;
}

Image BitmasksToTensor::convert_list(List& items, Run& run) const {
  int wave = 0;
  std::vector<MaskStack> stacks;
  stacks.reserve(items.size());
  for (Item& item : items) stacks.push_back(stack_of(item, wave, run));
  const BitmasksOptions rule{.size = options_.size ? *options_.size : enclosing_size(stacks),
                             .dtype = options_.dtype,
                             .device = options_.device,
                             .pad_stacks = options_.pad_stacks};

  const Tensor masks = detail::queue_bitmasks(stacks, rule, wave, run);
  Image result = detail::ObjectModel::bare_array(
      {}, items.empty() ? Metadata() : storage_in(items.front()).meta);
  result.plan = Plan(masks, wave);
  return result;
}

}  // namespace voxaug
