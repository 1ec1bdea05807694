#pragma once

#include "voxaug/plan/plan.h"
#include "voxaug/plan/source.h"

namespace voxaug::detail {

/// A source whose reads are jobs on the host, so that all those of a batch share one parallel loop.
class QueuedSource : public Source {
 public:
  using Source::Source;

  void read(const Region& region, const Tensor& target) const final;

  /// Queues the reading of `region` into new memory on `device`. It must outlive the job.
  Promised fetch(const Region& region, Device device, Queue& queue) const;

 private:
  struct UploadJob;

  /// Queues what `read` does. Returns the wave from which `target` can be read.
  virtual int push(const Region& region, const Tensor& target, Queue& queue) const = 0;
};

/// A source that reads a region in independent parts, on the threads of the pool.
class ParallelSource : public QueuedSource {
 public:
  using QueuedSource::QueuedSource;

 private:
  struct ReadJob;

  int push(const Region& region, const Tensor& target, Queue& queue) const final;

  virtual std::int64_t count_parts(const Region& region) const = 0;
  /// `target` is that of the whole region.
  virtual void read_part(const Region& region, std::byte* target, std::int64_t part) const = 0;
};

}  // namespace voxaug::detail
