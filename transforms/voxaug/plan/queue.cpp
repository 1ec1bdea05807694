#include "voxaug/plan/queue.h"

#include <algorithm>
#include <ranges>

namespace voxaug {

using detail::JobList;

Queue::Queue(Context& context) : context_(&context) {}
Queue::~Queue() = default;

JobList& Queue::list_for(int wave, Device device, JobList::Launcher launcher) {
  wave = std::max(wave, next_wave_);
  last_wave_ = std::max(last_wave_, wave + 1);
  auto list = std::ranges::lower_bound(lists_, wave, {}, &JobList::wave);
  for (; list != lists_.end() && list->wave == wave; ++list) {
    if (list->launcher == launcher && list->device == device) return *list;
  }
  return *lists_.insert(list, {.wave = wave, .device = device, .launcher = launcher});
}

bool Queue::redirect(const Tensor& result, const Tensor& target) {
  const std::shared_ptr<void>& owner = result.owner();
  if (owner == nullptr || !result.is_contiguous() || !target.is_contiguous()) return false;
  const JobList::Use whole = JobList::Use::of({result.data(), result.bytes()}, true);
  std::vector<std::pair<JobList*, JobList::Use*>> writers;
  for (JobList& list : lists_) {
    for (JobList::Use& use : list.uses) {
      if (use.owner.owner_before(owner) || owner.owner_before(use.owner)) continue;
      const bool fits = writers.empty() ? list.target == detail::Target::kReplaced &&
                                              use.begin == whole.begin && use.end == whole.end
                                        : list.target == detail::Target::kChanged;
      if (!fits || !use.writes) return false;
      writers.emplace_back(&list, &use);
    }
  }
  // Each writer holds the result, and so does the caller.
  if (writers.empty() || owner.use_count() != std::ssize(writers) + 1) return false;
  for (const auto& [list, use] : writers) list->redirect(*use, result, target);
  return true;
}

Tensor Queue::intermediate(Device device, const Dims& shape, DType dtype) {
  Backend& backend = context_->backend(device);
  return shares_intermediates_ && !device.is_host() ? slabs_.empty(backend, shape, dtype)
                                                    : backend.empty(shape, dtype);
}

std::vector<std::shared_ptr<void>> Queue::lasting_memory() const {
  std::vector<std::shared_ptr<void>> owners = held_;
  for (const detail::TableArena& arena : arenas_) {
    for (const Tensor& block : arena.blocks()) owners.push_back(block.owner());
  }
  return owners;
}

void Queue::launch(std::span<const JobList> lists) {
  for (detail::TableArena& arena : arenas_) arena.send();
  for (const JobList& list : lists)
    list.launcher(context_->backend(list.device), list.jobs.data(), list.size);
}

void Queue::execute() {
  launch(lists_);
  next_wave_ = last_wave_;
  lists_.clear();
  kept_.clear();
}

// Going back from the last wave, a job is due if it conflicts with a read of the tensors or with a
// later job that is due. So only jobs that do not conflict are reordered.
void Queue::launch_for(std::span<const Tensor> tensors) {
  std::vector<JobList::Use> needed;
  if (!lists_.empty()) {
    for (const Tensor& tensor : tensors) needed.push_back(JobList::Use::of(tensor, false));
  }
  std::vector<JobList> due;
  for (JobList& list : std::views::reverse(lists_)) {
    JobList part = list.take_conflicting(needed);
    needed.insert(needed.end(), part.uses.begin(), part.uses.end());
    if (part.size > 0) due.insert(due.begin(), std::move(part));
  }
  std::erase_if(lists_, [](const JobList& list) { return list.size == 0; });
  try {
    launch(due);
  } catch (...) {  // A caller that goes on must not read memory that was never written.
    for (JobList& list : due) list_for(list.wave, list.device, nullptr) = std::move(list);
    throw;
  }
}

Tensor Queue::read(const Tensor& tensor) {
  ++tally_.reads;
  launch_for({&tensor, 1});
  if (tensor.device().is_host()) return tensor;
  if (tensor.size() == 0) return Tensor::empty(tensor.shape(), tensor.dtype());
  const std::span<const std::byte> bytes = tensor.footprint();
  const std::shared_ptr<void> copy = detail::allocate_host(bytes.size());
  context_->backend(tensor.device()).download(copy.get(), bytes.data(), bytes.size());
  void* first =
      static_cast<std::byte*>(copy.get()) + (static_cast<std::byte*>(tensor.data()) - bytes.data());
  return {first, tensor.dtype(), tensor.shape(), tensor.strides(), Device::cpu(), copy};
}

detail::TableArena& Queue::arena(Device device) {
  for (detail::TableArena& arena : arenas_) {
    if (arena.device() == device) return arena;
  }
  return arenas_.emplace_back(context_->backend(device));
}

}  // namespace voxaug
