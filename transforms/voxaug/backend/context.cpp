#include "voxaug/backend/context.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug {
namespace {

class ShapesOnlyBackend final : public Backend {
 public:
  Device device() const override { return detail::kShapesOnly; }
  Tensor empty(const Dims& shape, DType dtype) override {
    Tensor::bytes_for(shape, dtype);
    return {nullptr, dtype, shape, Tensor::contiguous_strides(shape), device()};
  }
  void upload(void*, const void*, std::size_t) override {}
  void upload_filled(void*, std::size_t, const Filler&) override {}
  void write(std::uint64_t*, std::span<const std::uint64_t>) override {}
  void download(void*, const void*, std::size_t) override { refuse(); }
  std::vector<Tensor> peek(std::span<const Tensor>) override { refuse(); }
  bool is_capturing() const override { return false; }

 private:
  Concrete concrete() override { refuse(); }
  [[noreturn]] static void refuse() {
    detail::fail(ErrorKind::kUnsupported, "only the shapes are known");
  }
};

}  // namespace

void Backend::upload_pieces(std::span<const Piece> pieces, const Filler& fill) {
  const std::shared_ptr<void> host =
      detail::allocate_host(pieces.back().offset + pieces.back().bytes);
  fill(host.get());
  for (const Piece& piece : pieces)
    upload(piece.target, static_cast<std::byte*>(host.get()) + piece.offset, piece.bytes);
}

Backend& Context::backend(Device device) {
  if (device == Device::cuda()) device.index = detail::current_cuda_device();
  for (const auto& backend : backends_) {
    if (backend->device() == device) return *backend;
  }
  if (device.is_host()) return *backends_.emplace_back(std::make_unique<CpuBackend>());
  if (device == detail::kShapesOnly)
    return *backends_.emplace_back(std::make_unique<ShapesOnlyBackend>());
  const int count = cuda_device_count();
  if (device.index >= count) {
    detail::current_cuda_device();  // Names the cause if there is no GPU at all.
    detail::fail(ErrorKind::kDevice, "there is no ", device, " among this machine's ", count,
                 " GPUs");
  }
  return *backends_.emplace_back(
      detail::make_cuda_backend(device.index, lender_ ? lender_(device) : DeviceResources{}));
}

Tensor Context::transfer(const Tensor& tensor, Device device) {
  Backend& target = backend(device);
  if (target.device() == tensor.device()) return tensor;
  if (!device.is_host() && !tensor.device().is_host())
    return transfer(transfer(tensor, Device::cpu()), device);

  detail::require(tensor.is_dense(), "cannot transfer the shape ", tensor.shape(),
                  " with the gaps of strides ", tensor.strides());
  const Tensor memory = target.empty(tensor.shape(), tensor.dtype());
  if (device.is_host()) {
    backend(tensor.device()).download(memory.data(), tensor.data(), tensor.bytes());
  } else {
    target.upload(memory.data(), tensor.data(), tensor.bytes());
  }
  return {memory.data(),    tensor.dtype(),  tensor.shape(),
          tensor.strides(), memory.device(), memory.owner()};
}

Counters Context::counters() const {
  Counters total;
  for (const auto& backend : backends_) {
    total.launches += backend->counters().launches;
    total.waits += backend->counters().waits;
  }
  return total;
}

}  // namespace voxaug
