// Linked in place of the CUDA backend when the build has none.

#include "voxaug/backend/context.h"
#include "voxaug/backend/cuda_driver.h"

namespace voxaug {
namespace {

[[noreturn]] void no_cuda() {
  detail::fail(
      ErrorKind::kDevice,
      "this build of voxaug has no CUDA backend; build it again with nvcc 12.1 or later on PATH");
}

}  // namespace

int cuda_device_count() { return 0; }
bool built_with_cuda() { return false; }
int detail::current_cuda_device() { no_cuda(); }
void detail::require_cuda_driver() { no_cuda(); }
void detail::refuse_forked_process() { no_cuda(); }
void detail::refuse_captured_stream(void* /*stream*/) { no_cuda(); }
void detail::synchronize(int /*device*/) { no_cuda(); }
std::size_t detail::free_memory(int /*device*/) { no_cuda(); }

detail::Reads detail::track_reads(const std::vector<Tensor>& /*inputs*/, Context& /*context*/) {
  return {};
}

detail::DeviceGuard::DeviceGuard(int /*device*/) { no_cuda(); }
detail::DeviceGuard::~DeviceGuard() = default;

// NOLINTBEGIN(readability-convert-member-functions-to-static): not in the real backend.
detail::Event::Event(int device, void* /*stream*/) : device_(device) { no_cuda(); }
detail::Event::Event(const Backend& gpu) : Event(gpu.device().index, nullptr) {}
void detail::Event::precede(void* /*stream*/) const { no_cuda(); }
void detail::Event::wait() const { no_cuda(); }
// NOLINTEND(readability-convert-member-functions-to-static)
void* detail::map_into_gpu(int /*device*/, void* /*pages*/, std::size_t /*bytes*/) { no_cuda(); }
std::shared_ptr<void> detail::allocate_pinned(int /*device*/, std::size_t /*bytes*/) { no_cuda(); }
void detail::upload_crop(const Backend& /*gpu*/, void* /*target*/, const Tensor& /*crop*/) {
  no_cuda();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real backend keeps the resources.
std::unique_ptr<Backend> detail::make_cuda_backend(int /*device*/, DeviceResources /*resources*/) {
  no_cuda();
}

}  // namespace voxaug
