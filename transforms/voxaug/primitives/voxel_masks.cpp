#include "voxaug/primitives/voxel_masks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "voxaug/plan/queue.h"

namespace voxaug::detail {
namespace {

/// The channels that the requests test, and the first wave in which all of them are ready.
struct Tested {
  Tested(const std::vector<MaskRequest>& requests, Queue& queue) {
    for (const auto& [image, first_channel, count, test] : requests) {
      const Dims first = requests.front().image->spatial_shape();
      require(image->spatial_shape() == first, "the label has the spatial shape ", first,
              " and the image ", image->spatial_shape());
      const Promised all = image->plan.make_contiguous(queue);
      channels.push_back(all.tensor.narrow(0, first_channel, count));
      ready = std::max(ready, all.ready);
      voxels = first.product();
    }
  }

  /// A job whose output pointers are not set yet.
  PackJob job_for(std::size_t request, VoxelTest test) const {
    const Tensor& source = channels[request];
    return {.source = source.data(),
            .dtype = source.dtype(),
            .channels = static_cast<int>(source.shape()[0]),
            .channel_stride = voxels,
            .voxels = voxels,
            .test = test};
  }

  std::vector<Tensor> channels;
  int ready = 0;
  std::int64_t voxels = 0;
};

/// Returns the mask's words, followed by the count of set bits in each block.
Tensor pack_and_count(PackJob job, const Tensor& source, const Tensor* excluded, Queue& queue) {
  const std::int64_t words = BitMask::words_for(job.voxels);
  const auto count_bytes = static_cast<std::int64_t>(job.blocks() * sizeof(*job.counts));
  Tensor packed =
      queue.context().backend(source.device()).empty({(words * 8) + count_bytes}, DType::kUInt8);
  job.words = static_cast<std::uint64_t*>(packed.data());
  job.counts = reinterpret_cast<std::uint16_t*>(job.words + words);
  const Tensor near =
      excluded != nullptr ? queue.context().transfer(*excluded, source.device()) : Tensor();
  job.excluded = static_cast<const std::uint64_t*>(near.data());
  queue.run(source.device(), job, {source});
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
  const Tested tested(requests, queue);
  std::vector<BitMask> masks(requests.size());
  for (auto first = tested.channels.begin(); first != tested.channels.end(); ++first) {
    const Device device = first->device();
    if (std::ranges::find(tested.channels, device, &Tensor::device) != first) continue;
    std::vector<std::size_t> here;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      if (tested.channels[i].device() == device) here.push_back(i);
    }
    const Tensor words = queue.context().backend(device).empty(
        {std::ssize(here), BitMask::words_for(tested.voxels)}, DType::kUInt64);
    for (std::int64_t row = 0; const std::size_t i : here) {
      PackJob job = tested.job_for(i, requests[i].test);
      job.words = words.select(0, row++).data<std::uint64_t>();
      queue.push(tested.ready, device, job, {.reads = {tested.channels[i]}, .writes = {words}});
    }
    const Tensor on_host = queue.read(words);
    for (std::int64_t row = 0; const std::size_t i : here)
      masks[i] = BitMask(on_host.select(0, row++), tested.voxels);
  }
  return masks;
}

std::pair<RankedBits, RankedBits> split_voxels(const MaskRequest& first, const MaskRequest& second,
                                               Lifetime lifetime, Queue& queue) {
  const Tested tested({first, second}, queue);
  ++queue.tally().reads;
  queue.launch_for(tested.channels);
  const Tensor passed =
      pack_and_count(tested.job_for(0, first.test), tested.channels[0], nullptr, queue);
  std::vector<Tensor> both{
      passed, pack_and_count(tested.job_for(1, second.test), tested.channels[1], &passed, queue)};
  if (lifetime == Lifetime::kBrief && both[0].device() == both[1].device()) {
    both = queue.context().backend(passed.device()).peek(both);
  } else {
    for (Tensor& packed : both) packed = queue.context().transfer(packed, Device::cpu());
  }
  return {unpack(both[0], tested.voxels), unpack(both[1], tested.voxels)};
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
