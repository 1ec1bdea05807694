#include "voxaug/primitives/candidates.h"

#include <utility>

#include "voxaug/core/arguments.h"

namespace voxaug::detail {
namespace {

void require_built_on(const Grid& built, const Grid& grid) {
  constexpr std::string_view kAdvice = "; build indices after the last step that moves voxels";
  require(built.shape == grid.shape, "the index was built on the spatial shape ", built.shape,
          ", but the label's is ", grid.shape, kAdvice);
  // An array that has lost its metadata has the identity affine, so that is accepted too.
  require(grid.affine == Affine{} || grid.affine.is_close(built.affine, 1e-4),
          "the index was built under the affine ", built.affine, ", but the label's is ",
          grid.affine, kAdvice);
}

}  // namespace

Candidates::Candidates(Item item, const Grid& grid) : item_(std::move(item)), shape_(grid.shape) {
  const auto* index = std::get_if<VoxelIndex>(&item_);
  const auto* array = std::get_if<Image>(&item_);
  const auto* value = std::get_if<Value>(&item_);
  if (index != nullptr) {
    require_built_on(index->grid(), grid);
    size_ = index->size();
  } else if (array != nullptr && array->plan.rank() == 1) {
    size_ = array->plan.shape()[0];
    const DType dtype = array->plan.dtype();
    // EnsureType can turn a list of indices into floats, which are accepted as long as they are
    // exact.
    const bool exact =
        dtype == DType::kFloat64 || (dtype == DType::kFloat32 && shape_.product() <= 1 << 24);
    require(size_ == 0 || exact || (!is_floating(dtype) && dtype != DType::kBool), dtype,
            " cannot hold the positions of the spatial shape ", shape_);
  } else if (value != nullptr && value->get_if<Value::List>() != nullptr) {
    size_ = std::ssize(*value->get_if<Value::List>());
  } else {
    fail(ErrorKind::kType, "expected an index or a list of flat positions, got ", item_.describe());
  }
}

std::int64_t Candidates::position(std::int64_t k, Queue& queue) const {
  if (const auto* index = std::get_if<VoxelIndex>(&item_)) return (*index)[k];
  if (const auto* value = std::get_if<Value>(&item_))
    return decoded<std::int64_t>(value->get_if<Value::List>()->at(k));
  Plan element = std::get<Image>(item_).plan;
  element.crop(0, k, 1);
  element.cast(queue, DType::kInt64);
  return element.read(queue).at<std::int64_t>({0});
}

std::int64_t Candidates::checked(std::int64_t position) const {
  require(position >= 0 && position < shape_.product(), "the position ", position,
          " lies outside the spatial shape ", shape_);
  return position;
}

Dims Candidates::at(std::int64_t k, Queue& queue) const {
  return unravel(checked(position(k, queue)), shape_);
}

BitMask Candidates::mask(Queue& queue) const {
  if (const auto* index = std::get_if<VoxelIndex>(&item_)) return index->mask();
  const Tensor words = Tensor::empty({BitMask::words_for(shape_.product())}, DType::kUInt64);
  const std::span bits(words.data<std::uint64_t>(), words.size());
  std::ranges::fill(bits, 0);
  const auto set = [&](std::uint64_t bit) {
    bits[bit / BitMask::kWordBits] |= std::uint64_t{1} << (bit % BitMask::kWordBits);
  };
  if (const auto* array = std::get_if<Image>(&item_)) {
    Plan list = array->plan;
    list.cast(queue, DType::kInt64);
    const Tensor positions = list.read(queue);
    for (const std::int64_t flat : std::span(positions.data<std::int64_t>(), size_))
      set(checked(flat));
  } else {
    for (std::int64_t k = 0; k < size_; ++k) set(checked(position(k, queue)));
  }
  return {words, shape_.product()};
}

}  // namespace voxaug::detail
