#include "voxaug/plan/queued_source.h"

#include "voxaug/backend/threads.h"
#include "voxaug/plan/queue.h"

namespace voxaug::detail {

/// Reads a region into pinned memory, and sends it to a GPU.
struct QueuedSource::UploadJob {
  const QueuedSource* source = nullptr;
  Region region;
  void* target = nullptr;

  /// Goes in rounds, so that one is on the bus while the next is read.
  static void run(Backend& backend, std::span<const UploadJob> jobs) {
    constexpr std::size_t kRoundBytes = std::size_t{32} << 20U;
    constexpr std::size_t kAlignment = 256;
    while (!jobs.empty()) {
      std::vector<Backend::Piece> pieces;
      for (std::size_t offset = 0; const UploadJob& job : jobs) {
        const std::size_t bytes = Tensor::bytes_for(job.region.shape, job.source->dtype());
        if (offset > 0 && offset + bytes > kRoundBytes) break;
        pieces.push_back({.target = job.target, .offset = offset, .bytes = bytes});
        offset += (bytes + kAlignment - 1) / kAlignment * kAlignment;
      }
      backend.upload_pieces(pieces, [&](void* host) {
        Context context;
        Queue queue(context);
        for (std::size_t i = 0; i < pieces.size(); ++i) {
          const auto& [source, region, target] = jobs[i];
          source->push(region,
                       {static_cast<std::byte*>(host) + pieces[i].offset, source->dtype(),
                        region.shape, Tensor::contiguous_strides(region.shape)},
                       queue);
        }
        queue.execute();
      });
      jobs = jobs.subspan(pieces.size());
    }
  }
};

void QueuedSource::read(const Region& region, const Tensor& target) const {
  Context context;
  Queue queue(context);
  push(region, target, queue);
  queue.execute();
}

Promised QueuedSource::fetch(const Region& region, Device device, Queue& queue) const {
  const Tensor voxels = queue.intermediate(device, region.shape, dtype());
  if (voxels.size() == 0) return {.tensor = voxels};
  return {.tensor = voxels,
          .ready = device.is_host() ? push(region, voxels, queue)
                                    : queue.push(0, device, UploadJob{this, region, voxels.data()},
                                                 {.writes = {voxels}})};
}

struct ParallelSource::ReadJob {
  const ParallelSource* source = nullptr;
  Region region;
  std::byte* target = nullptr;

  static void run(Backend& /*host*/, std::span<const ReadJob> jobs) {
    std::vector<std::int64_t> starts{0};
    for (const ReadJob& job : jobs)
      starts.push_back(starts.back() + job.source->count_parts(job.region));
    parallel_for(starts.back(), [&](std::int64_t task) {
      const auto start = std::ranges::upper_bound(starts, task) - 1;
      const ReadJob& job = jobs[start - starts.begin()];
      job.source->read_part(job.region, job.target, task - *start);
    });
  }
};

int ParallelSource::push(const Region& region, const Tensor& target, Queue& queue) const {
  const ReadJob job{this, region, static_cast<std::byte*>(target.data())};
  return queue.push(0, Device::cpu(), job, {.writes = {target}});
}

}  // namespace voxaug::detail
