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

/// Makes the struct in which it stands the job of an operation. It declares `Job::run` for each
/// backend: a .cpp file defines one and a .cu file the other. The jobs of one call are independent.
/// The CUDA version is a weak symbol, whose address is null in a program that does not link one.
#define VOXAUG_OPERATION(Job)                                              \
  static constexpr const char* kOperation = #Job;                          \
  static void run(voxaug::CpuBackend& backend, std::span<const Job> jobs); \
  __attribute__((weak)) static void run(voxaug::CudaBackend& backend, std::span<const Job> jobs)

namespace voxaug::detail {

/// A job that has one of these as its `kTarget` writes only through its `target`, or its `output`.
/// A queue may point that elsewhere. It says whether the job needs the values that are there.
enum class Target : std::uint8_t { kFixed, kReplaced, kChanged };

}  // namespace voxaug::detail
