#pragma once

#include <any>
#include <cstddef>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "voxaug/backend/context.h"
#include "voxaug/plan/arenas.h"
#include "voxaug/plan/job_list.h"

namespace voxaug {

/// Holds jobs until they are launched. Jobs are grouped in waves, which run in order, and the jobs
/// of one operation in a wave share a launch. A job joins the first wave in which its input is
/// ready, so samples planned one after another share launches, whatever steps each one took. Each
/// job declares the memory that it uses. The queue keeps that memory alive, and derives the
/// dependencies between jobs from it.
class Queue {
 public:
  explicit Queue(Context& context);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  Context& context() const { return *context_; }

  /// Adds a job to `wave`, or to the next wave if `wave` has already run. Returns the wave from
  /// which its output can be read.
  template <class Job>
  int push(int wave, Device device, const Job& job, const Uses& uses) {
    static_assert(std::is_trivially_copyable_v<Job> && alignof(Job) <= alignof(std::max_align_t));
    detail::JobList& list = list_for(wave, device, launch_as<Job>);
    if constexpr (requires { Job::kTarget; }) {
      list.target = Job::kTarget;
      if constexpr (requires { job.output; }) {
        list.target_offset = offsetof(Job, output) + offsetof(decltype(job.output), data);
      } else {
        list.target_offset = offsetof(Job, target);
      }
    }
    list.add(std::as_bytes(std::span(&job, 1)), uses);
    return list.wave + 1;
  }
  /// This job is assumed to write all memory, so any read of a value launches it.
  template <class Job>
  [[deprecated("say what the job reads and writes")]] int push(int wave, Device device,
                                                               const Job& job) {
    return push(wave, device, job, {.writes = {{nullptr, PTRDIFF_MAX}}});
  }

  /// Launches a job at once, after the jobs that its `inputs` depend on. Use it for a direct call,
  /// or for a result that the host needs next. The job must write to newly allocated memory.
  template <class Job>
  void run(Device device, const Job& job, const std::vector<Tensor>& inputs) {
    launch_for(inputs);
    const detail::Reads reads = detail::track_reads(inputs, *context_);
    context_->backend(device).run(std::span(&job, 1));
  }

  /// Makes the waiting jobs that produce `result` write to `target` instead, which saves a copy.
  /// Returns false unless the first of them writes all of `result`, and only those jobs and the
  /// caller hold it.
  bool redirect(const Tensor& result, const Tensor& target);

  /// Allocates a job's output, which may be an intermediate array or turn out to be a final result.
  Tensor intermediate(Device device, const Dims& shape, DType dtype);
  /// Promises that every final result will be copied, for example into a batch. Intermediate arrays
  /// may then share large allocations.
  void share_intermediates() { shares_intermediates_ = true; }

  /// Keeps memory alive until every job pushed so far has run. `push` does so for a job's tensors.
  void keep(std::shared_ptr<void> owner) { kept_.push_back(std::move(owner)); }
  void keep(const Tensor& tensor) { keep(tensor.owner()); }
  /// Keeps memory alive for as long as the queue, because plans point into it.
  void hold(const Tensor& tensor) { held_.push_back(tensor.owner()); }
  /// Releases what `hold` keeps. Call it only when all jobs have run and no plan is left.
  void release_held() { held_.clear(); }

  /// The owners of the memory that lives as long as the queue: held tensors, and tables.
  std::vector<std::shared_ptr<void>> lasting_memory() const;

  /// A copy of a small table on `device`, for any job pushed from now on to read or write.
  template <class Table>
  auto* upload(Device device, const Table& table) {
    return static_cast<Table::value_type*>(arena(device).add(std::as_bytes(std::span(table))));
  }

  /// Like `upload`, for a table that no job writes. The patches of a batch often share one copy.
  template <class Table>
  const auto* upload_constant(Device device, const Table& table) {
    return static_cast<const Table::value_type*>(
        arena(device).add_constant(std::as_bytes(std::span(table))));
  }

  /// Caches the result of `make()`, for tables that all the patches of a batch can share. Each
  /// lambda is called once for each device and key.
  template <class Make>
  auto once(Device device, std::int64_t key, Make make) {
    for (const Made& made : made_) {
      if (*made.maker == typeid(Make) && made.device == device && made.key == key)
        return std::any_cast<decltype(make())>(made.result);
    }
    auto result = make();
    made_.push_back({&typeid(Make), device, key, result});
    return result;
  }

  /// The wave in which the output of every job pushed so far can be read.
  int last_wave() const { return last_wave_; }

  /// About how many launches the jobs that wait will take.
  std::size_t waiting_launches() const { return lists_.size(); }

  /// Launches everything, without waiting for a GPU.
  void execute();
  /// Uploads the tables, and launches only the jobs that the values of `tensors` depend on.
  void launch_for(std::span<const Tensor> tensors);
  /// The values of `tensor` on the host, with the same strides, whatever they are. Waits for a GPU.
  Tensor read(const Tensor& tensor);

  /// Counts the work that could not wait for the end of the call, for `Compose::explain`.
  struct Tally {
    /// Intermediate results written, because a step could not join a plan.
    int flushes = 0;
    /// How often planning stopped to read values on the host.
    int reads = 0;
  };
  Tally& tally() { return tally_; }

  /// A small array on a GPU and its copy on the host, which saves waiting for another download.
  struct Mirror {
    Tensor on_device;
    Tensor on_host;
  };
  std::vector<Mirror> mirrors;

 private:
  struct Made {
    const std::type_info* maker;
    Device device;
    std::int64_t key;
    std::any result;
  };

  template <class Job>
  static void launch_as(Backend& backend, const void* jobs, int count) {
    backend.run(std::span(static_cast<const Job*>(jobs), count));
  }

  detail::JobList& list_for(int wave, Device device, detail::JobList::Launcher launcher);
  void launch(std::span<const detail::JobList> lists);
  detail::TableArena& arena(Device device);

  Context* context_;
  int next_wave_ = 0;
  int last_wave_ = 0;
  /// In the order of their waves.
  std::vector<detail::JobList> lists_;
  std::vector<detail::TableArena> arenas_;
  std::vector<std::shared_ptr<void>> kept_;
  std::vector<std::shared_ptr<void>> held_;
  std::vector<Made> made_;
  detail::Slabs slabs_;
  bool shares_intermediates_ = false;
  Tally tally_;
};

}  // namespace voxaug
