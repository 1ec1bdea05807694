#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "voxaug/backend/backend.h"

namespace voxaug {

/// The backends of one caller, made as their devices come up. For one thread at a time.
class Context {
 public:
  using Lender = std::function<DeviceResources(Device)>;

  /// Works on each GPU's default stream.
  Context() = default;
  /// Asks `lender` once for each GPU that is used.
  explicit Context(Lender lender) : lender_(std::move(lender)) {}

  Backend& backend(Device device);

  /// `tensor` on `device`, with the same strides. It must be dense.
  Tensor transfer(const Tensor& tensor, Device device);

  /// Summed over the backends.
  Counters counters() const;

 private:
  Lender lender_;
  std::vector<std::unique_ptr<Backend>> backends_;
};

namespace detail {

/// Where tensors have a shape and no memory. Steps plan on them as on a GPU's, and whatever needs
/// their values throws.
inline constexpr Device kShapesOnly = Device::cuda(Device::kCurrent - 1);

using Reads = std::vector<std::shared_ptr<void>>;

/// For the inputs of a call that returns before the GPU has read them. Keep the result until the
/// work is queued: memory that we allocated on another stream is then freed only behind that work.
[[nodiscard]] Reads track_reads(const std::vector<Tensor>& inputs, Context& context);

}  // namespace detail
}  // namespace voxaug
