#pragma once

#include <deque>
#include <vector>

#include "voxaug/backend/context.h"
#include "voxaug/plan/slabs.h"
#include "voxaug/plan/table_arena.h"

namespace voxaug {

/// Jobs that wait to run, in waves. A job joins the first wave in which its input is ready, so
/// samples planned one after another still share their launches, whatever steps each one took.
class Queue {
 public:
  explicit Queue(Context& context);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  Context& context() const { return *context_; }

  /// Adds a job to `wave`, or to the next to run if that one is past. Returns the wave from which
  /// its output can be read.
  template <class Job>
  int push(int wave, Device device, const Job& job);

  /// Memory for a result that may or may not be the last.
  Tensor intermediate(Device device, const Dims& shape, DType dtype);
  /// Says that every last result will be copied, as into a batch, so that others may share memory.
  void share_intermediates() { shares_intermediates_ = true; }

  /// Keeps memory alive until every job pushed so far has run.
  void keep(const Tensor& tensor) { kept_.push_back(tensor.owner()); }
  /// Keeps memory alive for as long as the queue, because plans point into it.
  void hold(const Tensor& tensor) { held_.push_back(tensor.owner()); }

  /// A copy of a small table on `device`, for any job pushed from now on to read or write.
  template <class Table>
  auto* upload(Device device, const Table& table) {
    return static_cast<Table::value_type*>(arena(device).add(std::as_bytes(std::span(table))));
  }

  /// The wave in which the output of every job pushed so far can be read.
  int last_wave() const;

  /// Launches everything, without waiting for a GPU.
  void execute();

  /// Why voxels were touched before the end of a run.
  struct Tally {
    /// Intermediate results written, because a step could not join a plan.
    int flushes = 0;
    /// Times that planning stopped to see values.
    int reads = 0;
  };
  Tally& tally() { return tally_; }

  /// Small arrays on a GPU whose values the host knows, so that it need not wait for them again.
  struct Mirror {
    Tensor on_device;
    Tensor on_host;
  };
  std::vector<Mirror> mirrors;

 private:
  struct Launches;

  Launches& launches(int wave, Device device);
  detail::TableArena& arena(Device device);

  Context* context_;
  int next_wave_ = 0;
  std::deque<std::vector<Launches>> waves_;
  std::vector<detail::TableArena> arenas_;
  std::vector<std::shared_ptr<void>> kept_;
  std::vector<std::shared_ptr<void>> held_;
  detail::Slabs slabs_;
  bool shares_intermediates_ = false;
  Tally tally_;
};

}  // namespace voxaug
