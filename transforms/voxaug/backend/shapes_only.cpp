#include "voxaug/backend/shapes_only.h"

#include "voxaug/kernels/channels.h"
#include "voxaug/kernels/filter.h"
#include "voxaug/kernels/gather.h"
#include "voxaug/kernels/masks.h"
#include "voxaug/kernels/pack.h"
#include "voxaug/kernels/percentile.h"
#include "voxaug/kernels/reduce.h"
#include "voxaug/kernels/resample.h"
#include "voxaug/kernels/warp.h"

namespace voxaug::detail {
namespace {

[[noreturn]] void refuse() { fail(ErrorKind::kUnsupported, "only the shapes are known"); }

class ShapesOnlyBackend final : public Backend {
 public:
  Device device() const override { return kShapesOnly; }
  Tensor empty(const Dims& shape, DType dtype) override {
    Tensor::bytes_for(shape, dtype);
    return {nullptr, dtype, shape, Tensor::contiguous_strides(shape), kShapesOnly};
  }
  void upload(void*, const void*, std::size_t) override {}
  void upload_filled(void*, std::size_t, const Filler&) override {}
  void write(std::uint64_t*, std::span<const std::uint64_t>) override {}
  void download(void*, const void*, std::size_t) override { refuse(); }
  std::vector<Tensor> peek(std::span<const Tensor>) override { refuse(); }
  bool is_capturing() const override { return false; }

  void gather(std::span<const GatherJob>) override { refuse(); }
  void resample(std::span<const ResampleJob>) override { refuse(); }
  void warp(std::span<const WarpJob>) override { refuse(); }
  void filter(std::span<const FilterJob>) override { refuse(); }
  void reduce(std::span<const ReduceJob>) override { refuse(); }
  void percentiles(std::span<const PercentileJob>) override { refuse(); }
  void across_channels(std::span<const ChannelJob>) override { refuse(); }
  void keep_components(const ComponentsJob&) override { refuse(); }
  void pack(std::span<const PackJob>) override { refuse(); }
  void pack_rows(const PackRowsJob&) override { refuse(); }
  void expand_masks(std::span<const ExpandMaskJob>) override { refuse(); }
  void box_iou(const BoxIouJob&) override { refuse(); }
  void nms(const NmsJob&) override { refuse(); }
  void soft_nms(const SoftNmsJob&) override { refuse(); }
  void take_rows(const TakeRowsJob&) override { refuse(); }
  void roi_forward(const RoiJob&) override { refuse(); }
  void roi_backward(const RoiJob&) override { refuse(); }
};

}  // namespace

std::unique_ptr<Backend> make_shapes_only_backend() {
  return std::make_unique<ShapesOnlyBackend>();
}

}  // namespace voxaug::detail
