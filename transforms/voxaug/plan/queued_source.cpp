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
    const std::size_t kRoundBytes = std::size_t(getenv("RB") ? atoi(getenv("RB")) : 32) << 20U;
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

void ParallelSource::Read::run(Backend& /*host*/, std::span<const Read> reads) {
  Tasks tasks;
  // The patches of one array are neighbours.
  for (auto first = reads.begin(); first != reads.end();) {
    const auto end = std::find_if(first, reads.end(),
                                  [&](const Read& read) { return read.source != first->source; });
    first->source->divide({first, end}, tasks);
    first = end;
  }
  parallel_for(std::ssize(tasks), [&](std::int64_t task) { tasks[task](); });
}

int ParallelSource::push(const Region& region, const Tensor& target, Queue& queue) const {
  const Read job{this, region, static_cast<std::byte*>(target.data())};
  return queue.push(0, Device::cpu(), job, {.writes = {target}});
}

}  // namespace voxaug::detail
