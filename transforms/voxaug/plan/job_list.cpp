#include "voxaug/plan/job_list.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace voxaug::detail {

JobList::Use JobList::Use::of(const Memory& memory, bool writes, int job) {
  const auto begin = reinterpret_cast<std::uintptr_t>(memory.bytes.data());
  return {begin, begin + memory.bytes.size(), writes, job,
          memory.owner != nullptr ? *memory.owner : nullptr};
}

void JobList::add(std::span<const std::byte> job, const Uses& memory) {
  // Room for the images and labels of 16 patches. Jobs are large, so growing the list is slow.
  constexpr std::size_t kUsualJobs = 32;
  jobs.reserve(kUsualJobs * job.size());
  uses.reserve(kUsualJobs * 2);
  jobs.insert(jobs.end(), job.begin(), job.end());
  for (const Memory& read : memory.reads) uses.push_back(Use::of(read, false, size));
  for (const Memory& written : memory.writes) uses.push_back(Use::of(written, true, size));
  ++size;
}

JobList JobList::take_conflicting(std::span<const Use> others) {
  const auto conflicts = [&](const Use& use) {
    return std::ranges::any_of(others, [&](const Use& other) { return use.conflicts_with(other); });
  };
  JobList taken{.wave = wave,
                .device = device,
                .launcher = launcher,
                .target = target,
                .target_offset = target_offset};
  if (std::ranges::none_of(uses, conflicts)) return taken;
  JobList all = std::exchange(*this, taken);
  const std::size_t job_bytes = all.jobs.size() / all.size;
  for (int job = 0; job < all.size; ++job) {
    const auto own = std::ranges::equal_range(all.uses, job, {}, &Use::job);
    JobList& list = std::ranges::any_of(own, conflicts) ? taken : *this;
    for (Use& use : own) list.uses.emplace_back(std::move(use)).job = list.size;
    list.add(std::span(all.jobs).subspan(job * job_bytes, job_bytes), {});
  }
  return taken;
}

void JobList::redirect(Use& use, const Tensor& from, const Tensor& to) {
  const std::uintptr_t shift =
      reinterpret_cast<std::uintptr_t>(to.data()) - reinterpret_cast<std::uintptr_t>(from.data());
  std::byte* member = &jobs[(use.job * (jobs.size() / size)) + target_offset];
  std::uintptr_t pointer = 0;
  std::memcpy(&pointer, member, sizeof(pointer));
  pointer += shift;
  std::memcpy(member, &pointer, sizeof(pointer));
  use = {use.begin + shift, use.end + shift, true, use.job, to.owner()};
}

}  // namespace voxaug::detail
