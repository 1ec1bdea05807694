// Order between streams, and between a stream and the host.

#include "voxaug/cuda/cuda_backend.cuh"

namespace voxaug::detail {

bool is_captured(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(stream, &status), "asking about graph capture");
  return status != cudaStreamCaptureStatusNone;
}

void refuse_captured_stream(void* stream) {
  if (is_captured(static_cast<cudaStream_t>(stream))) {
    fail(ErrorKind::kUnsupported,
         "a CUDA graph cannot capture an array that comes from another framework's stream, or "
         "from a Loader's; copy it into an array of the graph before each replay");
  }
}

Event::Event(int device, void* stream) : device_(device) {
  const DeviceGuard guard(device_);
  refuse_captured_stream(stream);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
  handle_.reset(event, [device, context = current_context_id()](cudaEvent_t used) {
    release_in(device, context, [used] { cudaEventDestroy(used); });
  });
  check(cudaEventRecord(event, static_cast<cudaStream_t>(stream)), "recording an event");
}

Event::Event(const Backend& gpu)
    : Event(gpu.device().index, static_cast<const CudaBackend&>(gpu).stream()) {}

void Event::precede(void* stream) const {
  const DeviceGuard guard(device_);
  refuse_captured_stream(stream);
  check(cudaStreamWaitEvent(static_cast<cudaStream_t>(stream),
                            static_cast<cudaEvent_t>(handle_.get())),
        "ordering two streams");
}

void Event::wait() const {
  const DeviceGuard guard(device_);
  check(cudaEventSynchronize(static_cast<cudaEvent_t>(handle_.get())), "waiting for the GPU");
}

void synchronize(int device) {
  const DeviceGuard guard(device);
  check(cudaDeviceSynchronize(), "waiting for the GPU");
}

}  // namespace voxaug::detail
