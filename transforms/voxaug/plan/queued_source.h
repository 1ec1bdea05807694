#pragma once

#include <functional>

#include "voxaug/backend/backend.h"
#include "voxaug/plan/plan.h"
#include "voxaug/plan/source.h"

namespace voxaug::detail {

/// A source whose reads are jobs on the host, so that all those of a batch share one parallel loop.
class QueuedSource : public Source {
 public:
  using Source::Source;

  void read(const Region& region, const Tensor& target) const final;

  /// Queues the reading of `region` into new memory on `device`. The source must outlive the job.
  virtual Promised fetch(const Region& region, Device device, Queue& queue) const;

 private:
  struct UploadJob;

  /// Queues what `read` does. Returns the wave from which `target` can be read.
  virtual int push(const Region& region, const Tensor& target, Queue& queue) const = 0;
};

/// A `Source` over host memory, with which a plan uploads only the region that it uses to a GPU.
class MemorySource : public QueuedSource {
 public:
  explicit MemorySource(const Tensor& voxels)
      : QueuedSource(voxels.shape(), voxels.dtype()), voxels_(voxels) {}

  Tensor view(const Region& region) const;

 private:
  int push(const Region& region, const Tensor& target, Queue& queue) const final;

  Tensor voxels_;
};

/// A source that divides its reads into tasks, for the threads of the pool.
class ParallelSource : public QueuedSource {
 public:
  using QueuedSource::QueuedSource;

 protected:
  /// One read of a region, which is also the queue's job. `target` is in C order.
  struct Read {
    const ParallelSource* source = nullptr;
    Region region;
    std::byte* target = nullptr;

    static void run(Backend& host, std::span<const Read> reads);
  };
  using Tasks = std::vector<std::function<void()>>;

 private:
  int push(const Region& region, const Tensor& target, Queue& queue) const final;

  /// Appends independent tasks that together carry out `reads`. The reads outlive the tasks.
  virtual void divide(std::span<const Read> reads, Tasks& tasks) const = 0;
};

}  // namespace voxaug::detail
