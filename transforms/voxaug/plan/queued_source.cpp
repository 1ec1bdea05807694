#include "voxaug/plan/queued_source.h"

#include "voxaug/backend/threads.h"
#include "voxaug/plan/queue.h"

namespace voxaug::detail {

/// Reads a region into pinned memory, and sends it to a GPU.
struct QueuedSource::UploadJob {
  const QueuedSource* source = nullptr;
  Region region;
  void* target = nullptr;
  /// The allocation that holds the target. A single copy cannot span two allocations.
  const void* owner = nullptr;

  std::size_t bytes() const { return Tensor::bytes_for(region.shape, source->dtype()); }
  bool follows(const UploadJob& other, std::size_t distance) const {
    return owner == other.owner && target == static_cast<std::byte*>(other.target) + distance;
  }

  /// Works in rounds that each fit a pinned buffer. One round is uploaded while the next is read.
  static void run(Backend& backend, std::span<const UploadJob> jobs) {
    constexpr std::size_t kRoundBytes = 128 << 20;
    constexpr std::size_t kAlignment = 256;
    while (!jobs.empty()) {
      std::vector<std::size_t> offsets;
      std::vector<Backend::Piece> pieces;
      std::size_t offset = 0;
      for (const UploadJob* last = nullptr; const UploadJob& job : jobs) {
        if (offset > 0 && offset + job.bytes() > kRoundBytes) break;
        if (last == nullptr || !job.follows(*last, offset - offsets.back()))
          pieces.push_back({.target = job.target, .offset = offset});
        pieces.back().bytes = offset + job.bytes() - pieces.back().offset;
        offsets.push_back(offset);
        offset += (job.bytes() + kAlignment - 1) / kAlignment * kAlignment;
        last = &job;
      }
      backend.upload_pieces(pieces, [&](void* host) {
        Context context;
        Queue queue(context);
        for (std::size_t i = 0; i < offsets.size(); ++i) {
          const auto& [source, region, target, owner] = jobs[i];
          source->push(region,
                       {static_cast<std::byte*>(host) + offsets[i], source->dtype(), region.shape,
                        Tensor::contiguous_strides(region.shape)},
                       queue);
        }
        queue.execute();
      });
      jobs = jobs.subspan(offsets.size());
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
          .ready = device.is_host()
                       ? push(region, voxels, queue)
                       : queue.push(0, device,
                                    UploadJob{this, region, voxels.data(), voxels.owner().get()},
                                    {.writes = {voxels}})};
}

Tensor MemorySource::view(const Region& region) const {
  Tensor part = voxels_;
  for (int axis = 0; axis < part.rank(); ++axis)
    part = part.narrow(axis, region.start[axis], region.shape[axis]);
  return part;
}

int MemorySource::push(const Region& region, const Tensor& target, Queue& queue) const {
  return Plan(view(region)).flush_into(queue, target);
}

void ParallelSource::Read::run(Backend& /*host*/, std::span<const Read> reads) {
  Tasks tasks;
  // The reads of one source are consecutive, so each source divides its own in one call.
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
