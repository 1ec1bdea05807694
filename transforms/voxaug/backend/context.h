#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "voxaug/backend/backend.h"

namespace voxaug {

/// Owns one caller's backends, and creates each when its device is first used. Only one thread may
/// use a context at a time.
class Context {
 public:
  using Lender = std::function<DeviceResources(Device)>;

  /// Works on each GPU's default stream.
  Context() = default;
  /// Calls `lender` once for each GPU that is used, to get its stream and allocator.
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

/// A pseudo-device whose tensors have a shape but no memory. Steps are planned on it as on a GPU,
/// and anything that needs the values throws.
inline constexpr Device kShapesOnly = Device::cuda(Device::kCurrent - 1);

using Reads = std::vector<std::shared_ptr<void>>;

/// Protects the inputs of a call that returns before the GPU has read them. Keep the result until
/// the work is queued. An input that voxaug allocated on another stream is then freed only after
/// that work.
[[nodiscard]] Reads track_reads(const std::vector<Tensor>& inputs, Context& context);

}  // namespace detail
}  // namespace voxaug
