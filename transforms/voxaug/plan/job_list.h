#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "voxaug/backend/backend.h"
#include "voxaug/kernels/operation.h"

namespace voxaug {

/// A range of memory that a job uses, for `Queue::push`. Like a `string_view`, it must not outlive
/// what it was made from.
struct Memory {
  Memory() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a tensor is memory.
  Memory(const Tensor& tensor) : bytes(tensor.footprint()), owner(&tensor.owner()) {}
  /// Memory that lives as long as the queue, such as one of its tables.
  Memory(const void* data, std::size_t size) : bytes(static_cast<const std::byte*>(data), size) {}

  std::span<const std::byte> bytes;
  const std::shared_ptr<void>* owner = nullptr;
};

/// All the memory that a job touches, except tables that no job writes.
struct Uses {
  struct List : std::span<const Memory> {
    using span::span;
    List(std::initializer_list<Memory> list) : span(list.begin(), list.size()) {}
  };

  List reads;
  /// A job may also read the memory that it writes.
  List writes;
};

namespace detail {

/// The jobs of one operation that wait in one wave for one device, and the memory that they use.
struct JobList {
  struct Use {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    bool writes = false;
    /// The job's index in its list.
    int job = 0;
    std::shared_ptr<void> owner;

    static Use of(const Memory& memory, bool writes, int job = 0);
    /// Whether the two uses must stay in order: they overlap, and at least one writes.
    bool conflicts_with(const Use& other) const {
      return (writes || other.writes) && begin < other.end && other.begin < end;
    }
  };

  using Launcher = void (*)(Backend& backend, const void* jobs, int count);

  void add(std::span<const std::byte> job, const Uses& memory);
  /// Moves the jobs that conflict with any of `others` to a list of their own.
  JobList take_conflicting(std::span<const Use> others);
  /// Makes the job of `use` write into `to`, at the offset at which it would have written `from`.
  void redirect(Use& use, const Tensor& from, const Tensor& to);

  int wave = 0;
  Device device;
  /// Launches the jobs. Each job type has its own launcher, so this also identifies the operation.
  Launcher launcher = nullptr;
  /// For redirecting: the jobs' `kTarget`, and the byte offset of the target pointer in a job.
  Target target = Target::kFixed;
  std::size_t target_offset = 0;
  int size = 0;
  std::vector<std::byte> jobs;
  std::vector<Use> uses;
};

}  // namespace detail
}  // namespace voxaug
