#include "voxaug/primitives/voxel_masks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "voxaug/plan/queue.h"

namespace voxaug::detail {
namespace {

void make_readable(const std::vector<MaskRequest>& requests, Queue& queue) {
  for (const MaskRequest& request : requests) {
    const Dims first = requests.front().image->spatial_shape();
    require(request.image->spatial_shape() == first, "the label has the spatial shape ", first,
            " and the image ", request.image->spatial_shape());
    request.image->plan.make_contiguous(queue);
  }
  ++queue.tally().reads;
}

/// A job that has nowhere to write yet.
PackJob job_for(const MaskRequest& request, Queue& queue) {
  const std::int64_t voxels = request.image->spatial_shape().product();
  const Tensor source =
      request.image->plan.resolve(queue).narrow(0, request.first_channel, request.channels);
  return {.source = source.data(),
          .dtype = source.dtype(),
          .channels = static_cast<int>(request.channels),
          .channel_stride = voxels,
          .voxels = voxels,
          .test = request.test};
}

/// Fills the entries of `masks` whose images are on `device`.
void pack_on(Device device, const std::vector<MaskRequest>& requests, Queue& queue,
             std::vector<BitMask>& masks) {
  const std::int64_t voxels = requests.front().image->spatial_shape().product();
  const auto is_here = [device](const MaskRequest& request) {
    return request.image->plan.device() == device;
  };
  Backend& backend = queue.context().backend(device);
  const Tensor words = backend.empty(
      {std::ranges::count_if(requests, is_here), BitMask::words_for(voxels)}, DType::kUInt64);
  std::vector<PackJob> jobs;
  for (const MaskRequest& request : requests) {
    if (!is_here(request)) continue;
    PackJob job = job_for(request, queue);
    job.words = words.select(0, std::ssize(jobs)).data<std::uint64_t>();
    jobs.push_back(job);
  }
  backend.pack(jobs);
  const Tensor on_host = queue.context().transfer(words, Device::cpu());
  std::int64_t row = 0;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (is_here(requests[i])) masks[i] = BitMask(on_host.select(0, row++), voxels);
  }
}

/// Gives the mask's words, and behind them the counts of its blocks.
Tensor pack_and_count(const MaskRequest& request, const Tensor* excluded, Queue& queue) {
  PackJob job = job_for(request, queue);
  Backend& backend = queue.context().backend(request.image->plan.device());
  const std::int64_t words = BitMask::words_for(job.voxels);
  const auto count_bytes = static_cast<std::int64_t>(job.blocks() * sizeof(*job.counts));
  Tensor packed = backend.empty({(words * 8) + count_bytes}, DType::kUInt8);
  job.words = static_cast<std::uint64_t*>(packed.data());
  job.counts = reinterpret_cast<std::uint16_t*>(job.words + words);
  const Tensor near =
      excluded != nullptr ? queue.context().transfer(*excluded, backend.device()) : Tensor();
  job.excluded = static_cast<const std::uint64_t*>(near.data());
  backend.pack({&job, 1});
  return packed;
}

RankedBits unpack(const Tensor& packed, std::int64_t voxels) {
  static_assert(PackJob::kBlockVoxels == RankedBits::kBlockBits);
  const Dims words{BitMask::words_for(voxels)};
  const auto* counts = static_cast<const std::uint16_t*>(packed.data());
  return {
      BitMask({packed.data(), DType::kUInt64, words, {1}, packed.device(), packed.owner()}, voxels),
      {counts + (4 * words[0]), counts + (packed.size() / 2)}};
}

}  // namespace

std::vector<BitMask> pack_masks(const std::vector<MaskRequest>& requests, Queue& queue) {
  make_readable(requests, queue);
  std::vector<Device> devices;
  for (const MaskRequest& request : requests) {
    if (std::ranges::count(devices, request.image->plan.device()) == 0)
      devices.push_back(request.image->plan.device());
  }
  std::vector<BitMask> masks(requests.size());
  for (const Device device : devices) pack_on(device, requests, queue, masks);
  return masks;
}

std::pair<RankedBits, RankedBits> split_voxels(const MaskRequest& first, const MaskRequest& second,
                                               Lifetime lifetime, Queue& queue) {
  make_readable({first, second}, queue);
  const Tensor passed = pack_and_count(first, nullptr, queue);
  std::vector<Tensor> both{passed, pack_and_count(second, &passed, queue)};
  if (lifetime == Lifetime::kBrief && both[0].device() == both[1].device()) {
    both = queue.context().backend(passed.device()).peek(both);
  } else {
    for (Tensor& packed : both) packed = queue.context().transfer(packed, Device::cpu());
  }
  const std::int64_t voxels = first.image->spatial_shape().product();
  return {unpack(both[0], voxels), unpack(both[1], voxels)};
}

MaskRequest above(Image& image, double threshold) {
  require(!std::isnan(threshold), "image_threshold must be a number, got nan");
  return {.image = &image,
          .channels = image.channels(),
          .test = {.kind = VoxelTest::Kind::kAbove, .operand = threshold}};
}

BitMask voxels_above(Image& image, double threshold, Queue& queue,
                     const std::optional<std::vector<int>>& channels) {
  if (!channels) return pack_masks({above(image, threshold)}, queue).front();
  require(!channels->empty(), "channel_indices is empty");
  std::vector<MaskRequest> requests;
  for (const int channel : *channels) {
    const std::int64_t count = image.channels();
    require(channel >= -count && channel < count, "channel_indices names channel ", channel, " of ",
            count);
    MaskRequest& request = requests.emplace_back(above(image, threshold));
    request.first_channel = channel < 0 ? channel + count : channel;
    request.channels = 1;
  }
  const std::vector<BitMask> masks = pack_masks(requests, queue);
  return std::accumulate(masks.begin() + 1, masks.end(), masks.front(), std::bit_or{});
}

}  // namespace voxaug::detail
