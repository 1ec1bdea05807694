#include "voxaug/primitives/label_indices.h"

#include <bit>
#include <cmath>

namespace voxaug::detail {
namespace {

constexpr int kMostClasses = 1 << 20;

/// Reads each voxel's code from the bit planes, and appends the runs of code c + 1 to class `first
/// + c`. Only the positions where the code changes are visited, however many classes there are. The
/// planes start at the flat position `offset`.
void split_into_runs(std::span<const BitMask> planes, std::int64_t first, std::int64_t offset,
                     std::map<std::int64_t, RunList>& classes) {
  const std::int64_t voxels = planes.front().size();
  std::int64_t run_start = 0;
  unsigned code = 0;
  const auto end_run = [&](std::int64_t end) {
    if (code > 0) classes[first + code - 1].append(offset + run_start, end - run_start);
    run_start = end;
  };
  for (std::int64_t word = 0; word < BitMask::words_for(voxels); ++word) {
    std::uint64_t changes = 0;
    for (std::size_t bit = 0; bit < planes.size(); ++bit) {
      const std::uint64_t bits = planes[bit].words()[word];
      changes |= bits ^ ((bits << 1U) | ((code >> bit) & 1U));
    }
    for (; changes != 0; changes &= changes - 1) {
      const std::int64_t voxel = (word * BitMask::kWordBits) + std::countr_zero(changes);
      end_run(voxel);
      code = 0;
      for (std::size_t bit = 0; bit < planes.size(); ++bit)
        code |= static_cast<unsigned>(planes[bit][voxel]) << bit;
    }
  }
  end_run(voxels);
}

/// Warns about voxels that belong to no class in `planes`, unless they are negative. This takes
/// another pass over the label, but only if some voxel has no class.
void check_classless(std::span<const BitMask> planes, Plan label, int count,
                     const ValueChecks& checks, Queue& queue) {
  std::int64_t coded = 0;
  for (std::size_t word = 0; word < planes.front().words().size(); ++word) {
    std::uint64_t bits = 0;
    for (const BitMask& plane : planes) bits |= plane.words()[word];
    coded += ~bits == 0 ? BitMask::kWordBits : std::popcount(bits);
  }
  if (coded == planes.front().size()) return;
  label.apply(queue, Op::kAtLeast, 0.0);
  checks.expect_classes(
      label, count, 0,
      concat("is none of the classes below num_classes, or has a fraction, so no ",
             "patch is centred on it; raise num_classes, or ", kFractionAdvice));
  label.cast(queue, DType::kBool);
  label.flush(queue);
}

bool is_external(const Image& label, const Image* image) {
  return label.plan.is_external() || (image != nullptr && image->plan.is_external());
}

/// Calls `visit(label, image, offset)` for each slab along the first spatial axis, where `offset`
/// is the slab's flat position. A `Source` is thus never loaded whole. An array in memory is one
/// slab.
template <class Visitor>
void for_each_slab(Image& label, Image* image, Queue& queue, Visitor visit) {
  constexpr std::int64_t kSlabBytes = 64 << 20;
  const Dims shape = label.spatial_shape();
  if (!is_external(label, image) || shape.product() == 0 ||
      (image != nullptr && image->spatial_shape() != shape)) {
    visit(label, image, 0);
    return;
  }
  const auto bytes_of = [](const Image* array) {
    return array != nullptr ? array->channels() * size_of(array->plan.dtype()) : 0;
  };
  const std::int64_t plane = shape.product() / shape[0];
  const std::int64_t plane_bytes = plane * (bytes_of(&label) + bytes_of(image));
  const auto thickness =
      std::max<std::int64_t>(1, kSlabBytes / std::max<std::int64_t>(plane_bytes, 1));
  for (std::int64_t first = 0; first < shape[0]; first += thickness) {
    std::array slabs{label, image != nullptr ? *image : label};
    for (Image& slab : slabs) slab.plan.crop(1, first, std::min(thickness, shape[0] - first));
    visit(slabs[0], image != nullptr ? &slabs[1] : nullptr, first * plane);
    if (thickness < shape[0]) queue.execute();  // Queued jobs would keep every slab alive.
  }
}

std::pair<RankedBits, RankedBits> split_foreground(Image& label, Image* image, double threshold,
                                                   Lifetime lifetime, Queue& queue) {
  const std::int64_t skipped = label.channels() > 1 ? 1 : 0;
  return split_voxels(
      {.image = &label, .first_channel = skipped, .channels = label.channels() - skipped},
      image != nullptr ? above(*image, threshold)
                       : MaskRequest{.image = &label, .test = {.kind = VoxelTest::Kind::kAny}},
      lifetime, queue);
}

/// A mask for each channel of a one-hot label, or else for each bit of the class's number plus 1.
std::vector<BitMask> class_planes(Image& label, Image* image, std::int64_t count,
                                  const ClassRule& rule, Queue& queue) {
  const bool one_hot = label.channels() != 1;
  std::vector<MaskRequest> requests;
  if (one_hot) {
    for (std::int64_t channel = 0; channel < count; ++channel)
      requests.push_back({.image = &label, .first_channel = channel});
  } else {
    for (unsigned bit = 0; (count >> bit) > 0; ++bit) {
      requests.push_back({.image = &label,
                          .test = {.kind = VoxelTest::Kind::kClassBit,
                                   .operand = static_cast<double>(count),
                                   .bit = bit}});
    }
  }
  if (image != nullptr) requests.push_back(above(*image, rule.image_threshold));
  std::vector<BitMask> planes = pack_masks(requests, queue);
  if (!one_hot && rule.checks) {
    check_classless(std::span(planes).first(std::bit_width(static_cast<std::uint64_t>(count))),
                    label.plan, static_cast<int>(count), *rule.checks, queue);
  }
  if (image != nullptr) {
    const BitMask allowed = planes.back();
    planes.pop_back();
    for (BitMask& plane : planes) plane = plane & allowed;
  }
  return planes;
}

/// The voxels at `round(linspace(0, size - 1, count))`.
VoxelIndex thin_out(const VoxelIndex& index, std::int64_t count) {
  const double step =
      count > 1 ? static_cast<double>(index.size() - 1) / static_cast<double>(count - 1) : 0;
  RunList kept;
  for (std::int64_t i = 0; i < count; ++i)
    kept.append(index[std::llrint(static_cast<double>(i) * step)], 1);
  return {index.grid(), std::move(kept)};
}

}  // namespace

std::pair<VoxelIndex, VoxelIndex> index_foreground(Image& label, Image* image,
                                                   double image_threshold, Lifetime lifetime,
                                                   Queue& queue) {
  if (!is_external(label, image)) {
    auto [foreground, background] =
        split_foreground(label, image, image_threshold, lifetime, queue);
    return {VoxelIndex(label.grid(), std::move(foreground)),
            VoxelIndex(label.grid(), std::move(background))};
  }
  std::map<std::int64_t, RunList> runs;
  for_each_slab(label, image, queue, [&](Image& slab, Image* its_image, std::int64_t offset) {
    const auto [foreground, background] =
        split_foreground(slab, its_image, image_threshold, Lifetime::kBrief, queue);
    split_into_runs({&foreground.mask(), 1}, 0, offset, runs);
    split_into_runs({&background.mask(), 1}, 1, offset, runs);
  });
  return {VoxelIndex(label.grid(), std::move(runs[0])),
          VoxelIndex(label.grid(), std::move(runs[1]))};
}

ByClass<VoxelIndex> index_classes(Image& label, Image* image, const ClassRule& rule, Queue& queue) {
  const bool one_hot = label.channels() != 1;
  require(one_hot || rule.num_classes.has_value(), "a label of one channel needs num_classes");
  const std::int64_t count = one_hot ? label.channels() : rule.num_classes.value_or(0);
  require(count >= 1 && count <= kMostClasses, "expected 1 to ", kMostClasses, " classes, got ",
          count);
  const std::int64_t most = rule.max_samples.value_or(0);
  require(most >= 0, "max_samples_per_class cannot be negative, got ", most);

  std::map<std::int64_t, RunList> runs;
  for_each_slab(label, image, queue, [&](Image& slab, Image* its_image, std::int64_t offset) {
    const std::vector<BitMask> planes = class_planes(slab, its_image, count, rule, queue);
    if (!one_hot) split_into_runs(planes, 0, offset, runs);
    for (std::int64_t channel = 0; one_hot && channel < count; ++channel)
      split_into_runs({&planes[channel], 1}, channel, offset, runs);
  });
  ByClass<VoxelIndex> indices{.count = count};
  for (auto& [number, list] : runs) {
    const VoxelIndex index(label.grid(), std::move(list));
    indices.present.emplace(number,
                            most > 0 && index.size() > most ? thin_out(index, most) : index);
  }
  return indices;
}

}  // namespace voxaug::detail
