#include "voxaug/plan/queue.h"

#include <tuple>

#include "voxaug/kernels/channels.h"
#include "voxaug/kernels/filter.h"
#include "voxaug/kernels/gather.h"
#include "voxaug/kernels/percentile.h"
#include "voxaug/kernels/reduce.h"
#include "voxaug/kernels/resample.h"
#include "voxaug/kernels/warp.h"

namespace voxaug {
namespace {

/// An image and a label for each of 16 patches. A job is large, and so slow to move as a list
/// grows.
constexpr int kUsualJobs = 32;

}  // namespace

// Not anonymous, or GCC warns of `Launches` when it compiles this file as part of a unit.
// NOLINTBEGIN(misc-use-internal-linkage)
namespace detail {

/// The jobs that wait for one operation of a backend.
template <class Job>
struct Waiting {
  void (Backend::*operation)(std::span<const Job>);
  std::vector<Job> jobs;

  void launch(Backend& backend) const {
    if (!jobs.empty()) (backend.*operation)(jobs);
  }
};

template <class... Jobs>
std::tuple<Waiting<Jobs>...> waiting_for(void (Backend::*... operations)(std::span<const Jobs>)) {
  return {Waiting<Jobs>{.operation = operations}...};
}

inline auto nothing_waiting() {
  return waiting_for(&Backend::gather, &Backend::resample, &Backend::warp, &Backend::filter,
                     &Backend::reduce, &Backend::percentiles, &Backend::across_channels);
}

}  // namespace detail
// NOLINTEND(misc-use-internal-linkage)

struct Queue::Launches {
  Device device;
  decltype(detail::nothing_waiting()) waiting = detail::nothing_waiting();
};

Queue::Queue(Context& context) : context_(&context) {}
Queue::~Queue() = default;

template <class Job>
int Queue::push(int wave, Device device, const Job& job) {
  wave = std::max(wave, next_wave_);
  std::vector<Job>& jobs = std::get<detail::Waiting<Job>>(launches(wave, device).waiting).jobs;
  jobs.reserve(kUsualJobs);
  jobs.push_back(job);
  return wave + 1;
}

template int Queue::push(int, Device, const detail::GatherJob&);
template int Queue::push(int, Device, const detail::ResampleJob&);
template int Queue::push(int, Device, const detail::WarpJob&);
template int Queue::push(int, Device, const detail::FilterJob&);
template int Queue::push(int, Device, const detail::ReduceJob&);
template int Queue::push(int, Device, const detail::PercentileJob&);
template int Queue::push(int, Device, const detail::ChannelJob&);

Tensor Queue::intermediate(Device device, const Dims& shape, DType dtype) {
  Backend& backend = context_->backend(device);
  return shares_intermediates_ && !device.is_host() ? slabs_.empty(backend, shape, dtype)
                                                    : backend.empty(shape, dtype);
}

int Queue::last_wave() const { return next_wave_ + static_cast<int>(waves_.size()); }

void Queue::execute() {
  for (detail::TableArena& arena : arenas_) arena.send();
  for (; !waves_.empty(); waves_.pop_front(), ++next_wave_) {
    for (const Launches& launches : waves_.front()) {
      Backend& backend = context_->backend(launches.device);
      std::apply([&](const auto&... waiting) { (waiting.launch(backend), ...); }, launches.waiting);
    }
  }
  kept_.clear();
}

Queue::Launches& Queue::launches(int wave, Device device) {
  while (last_wave() <= wave) waves_.emplace_back();
  std::vector<Launches>& devices = waves_[wave - next_wave_];
  for (Launches& launches : devices) {
    if (launches.device == device) return launches;
  }
  return devices.emplace_back(Launches{.device = device});
}

detail::TableArena& Queue::arena(Device device) {
  for (detail::TableArena& arena : arenas_) {
    if (arena.device() == device) return arena;
  }
  return arenas_.emplace_back(context_->backend(device));
}

}  // namespace voxaug
