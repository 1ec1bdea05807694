#pragma once

#include <cstdint>
#include <span>

namespace voxaug {
namespace detail {
class CpuBackend;
class CudaBackend;
}  // namespace detail

using detail::CpuBackend;
using detail::CudaBackend;

}  // namespace voxaug

/// Put this in a struct to make it the job type of an operation. It declares `Job::run` for each
/// backend: a .cpp file defines one and a .cu file the other. The jobs of one call are independent.
/// The CUDA version is a weak symbol, whose address is null in a program that does not link one.
#define VOXAUG_OPERATION(Job)                                              \
  static constexpr const char* kOperation = #Job;                          \
  static void run(voxaug::CpuBackend& backend, std::span<const Job> jobs); \
  __attribute__((weak)) static void run(voxaug::CudaBackend& backend, std::span<const Job> jobs)

namespace voxaug::detail {

/// A job that declares a `kTarget` writes only through its `target` or `output`, so a queue may
/// redirect it to other memory. `kReplaced` means that the job overwrites the target, and
/// `kChanged` that it needs the values already there. `kFixed`, the default, is never redirected.
enum class Target : std::uint8_t { kFixed, kReplaced, kChanged };

}  // namespace voxaug::detail
