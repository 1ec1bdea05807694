// The driver, its contexts and its errors.

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "voxaug/backend/backend.h"
#include "voxaug/cuda/driver.cuh"

namespace voxaug {
namespace detail {
namespace {

/// The driver is loaded at run time and not linked, so a program also runs without one.
void* driver_symbol(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

/// Calls a function of the driver. The runtime shares its error codes.
#define VOXAUG_DRIVER(function, ...)                                                           \
  [&] {                                                                                        \
    static const auto found = reinterpret_cast<decltype(&function)>(driver_symbol(#function)); \
    return found != nullptr ? static_cast<cudaError_t>(found(__VA_ARGS__))                     \
                            : cudaErrorInsufficientDriver;                                     \
  }()

/// The newest CUDA that the driver supports, such as 12040 for 12.4. Zero if there is no driver.
int driver_version() {
  int version = 0;
  return VOXAUG_DRIVER(cuDriverGetVersion, &version) == cudaSuccess ? version : 0;
}

[[noreturn]] void fail_with_old_driver(int needed) {
  const auto dotted = [](int version) { return concat(version / 1000, '.', version % 1000 / 10); };
  fail(ErrorKind::kDevice, "the GPU's driver is too old: it supports CUDA ",
       dotted(driver_version()), ", and this build of voxaug needs ", dotted(needed),
       ". Update the driver, or build voxaug with an older CUDA toolkit");
}

[[noreturn]] void fail_in_forked_process() {
  fail(ErrorKind::kDevice,
       "CUDA cannot be used in a process forked from one that has used it. Start workers with "
       "spawn (multiprocessing_context=\"spawn\"), or use threads (num_workers=0, "
       "ThreadDataLoader)");
}

CUcontext current_context() {
  CUcontext context = nullptr;
  check(VOXAUG_DRIVER(cuCtxGetCurrent, &context), "finding the current GPU");
  return context;
}

CUdevice device_at(int index) {
  CUdevice device = 0;
  check(VOXAUG_DRIVER(cuDeviceGet, &device, index), "selecting a GPU");
  return device;
}

/// The GPU's primary context, which this creates if necessary.
CUcontext primary_context(CUdevice device) {
  static std::mutex mutex;
  static auto* const primaries = new std::map<CUdevice, CUcontext>;  // Outlives static arrays.
  const std::scoped_lock lock(mutex);
  CUcontext& primary = (*primaries)[device];
  if (primary == nullptr)
    check(VOXAUG_DRIVER(cuDevicePrimaryCtxRetain, &primary, device), "selecting a GPU");
  return primary;
}

bool has_primary_context(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  check(VOXAUG_DRIVER(cuDevicePrimaryCtxGetState, device, &flags, &active), "selecting a GPU");
  return active != 0;
}

/// The context's id, or UINT64_MAX if the context is null or has been destroyed.
std::uint64_t id_of(CUcontext context) {
  unsigned long long id = 0;
  const bool exists = context != nullptr && VOXAUG_DRIVER(cuCtxGetId, context, &id) == cudaSuccess;
  return exists ? id : UINT64_MAX;
}

/// Unlike cudaSetDevice, this can be undone on a thread that had no context.
cudaError_t make_current(CUcontext context) { return VOXAUG_DRIVER(cuCtxSetCurrent, context); }

int exchange_capture_mode(int wanted) {
  auto mode = static_cast<CUstreamCaptureMode>(wanted);
  VOXAUG_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
  return mode;
}

/// Releases that wait for their context to be current. Thread-safe.
class PostponedReleases {
 public:
  /// Never destroyed, because arrays may be freed during or after static destruction.
  static PostponedReleases& instance() {
    static auto* const releases = new PostponedReleases;
    return *releases;
  }

  void add(std::uint64_t context, std::function<void()> release) {
    const std::scoped_lock lock(mutex_);
    releases_.emplace(context, std::move(release));
    has_had_any_ = true;
  }

  void run_those_of_current_context() {
    if (!has_had_any_) return;
    while (const auto node = take(current_context_id())) node.mapped()();
  }

 private:
  using Releases = std::multimap<std::uint64_t, std::function<void()>>;

  Releases::node_type take(std::uint64_t context) {
    const std::scoped_lock lock(mutex_);
    return releases_.extract(context);
  }

  std::mutex mutex_;
  Releases releases_;
  std::atomic<bool> has_had_any_ = false;
};

}  // namespace

void require_cuda_driver() {
  // A driver runs the builds of its major version. Large kernel parameters came with 12.1.
  constexpr int kNeeded = std::max(CUDART_VERSION / 1000 * 1000, 12010);
  const int version = driver_version();
  if (version == 0) fail(ErrorKind::kDevice, "no GPU can be used: no NVIDIA driver is installed");
  if (version < kNeeded) fail_with_old_driver(kNeeded);
}

// The process id is compared, because the runtime caches some answers and so would miss a fork.
void refuse_forked_process() {
  static const pid_t first_user = getpid();
  if (getpid() != first_user) fail_in_forked_process();
}

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  require_cuda_driver();
  cudaGetLastError();  // Clears the error, unless it has broken the context for good.
  if (status == cudaErrorInitializationError) fail_in_forked_process();
  if (status == cudaErrorUnsupportedPtxVersion || status == cudaErrorCallRequiresNewerDriver)
    fail_with_old_driver(CUDART_VERSION);
  if (status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver) {
    fail(ErrorKind::kDevice, "no GPU can be used: ", cudaGetErrorString(status));
  }
  fail(status == cudaErrorMemoryAllocation ? ErrorKind::kMemory : ErrorKind::kDevice,
       "CUDA failed in ", action, ": ", cudaGetErrorString(status));
}

int current_cuda_device() {
  int device = 0;
  check(cudaGetDevice(&device), "finding the current GPU");
  refuse_forked_process();
  return device;
}

DeviceGuard::DeviceGuard(int device) : previous_context_(current_context()) {
  const CUdevice wanted = device_at(device);
  CUdevice current = 0;
  if (previous_context_ == nullptr || VOXAUG_DRIVER(cuCtxGetDevice, &current) != cudaSuccess ||
      current != wanted)
    check(make_current(primary_context(wanted)), "selecting a GPU");
  previous_capture_mode_ = exchange_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
  PostponedReleases::instance().run_those_of_current_context();
}

DeviceGuard::~DeviceGuard() {
  exchange_capture_mode(previous_capture_mode_);
  make_current(static_cast<CUcontext>(previous_context_));
}

std::uint64_t current_context_id() { return id_of(current_context()); }

void release_in(int device, std::uint64_t context, std::function<void()> release) noexcept try {
  CUcontext home = current_context();
  if (id_of(home) != context && has_primary_context(device_at(device)))
    home = primary_context(device_at(device));
  if (id_of(home) != context) {
    PostponedReleases::instance().add(context, std::move(release));
    return;
  }
  const DeviceGuard guard(device);
  make_current(home);
  release();
  cudaGetLastError();  // Or a failure would be blamed on the next launch.
} catch (const Error&) {
}

}  // namespace detail

int cuda_device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) {
    cudaGetLastError();
    return 0;
  }
  detail::refuse_forked_process();
  return count;
}

bool built_with_cuda() { return true; }

}  // namespace voxaug
