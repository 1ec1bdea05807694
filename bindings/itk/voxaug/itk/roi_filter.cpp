#include "voxaug/itk/roi_filter.h"

#include <cmath>

#include "voxaug/detection/roi_transforms.h"

namespace voxaug::detail {
namespace {

class RoiPatches final : public Transform {
 public:
  explicit RoiPatches(RoiPatchOptions options)
      : Transform("RoI"),
        options_(std::move(options)),
        rank_(static_cast<int>(options_.output_size.size())),
        boxes_(Tensor::copy_of<double>(options_.corners,
                                       {std::ssize(options_.corners) / (2 * rank_), 2 * rank_})) {
    require(!options_.takes_maximum || options_.sampling_ratio <= 0,
            "SamplingRatio is for RoI align, but UseMaximum is on");
    for (std::int64_t box = 0; box < boxes_.shape()[0]; ++box) {
      for (int axis = 0; axis < rank_; ++axis) {
        auto& low = boxes_.at<double>({box, axis});
        auto& high = boxes_.at<double>({box, rank_ + axis});
        require(low < high && std::isfinite(high - low), "box ", box,
                " must be finite, with its low corner below its high corner on axis ", axis);
        if (!options_.takes_maximum) continue;
        low = std::floor(low);
        high = std::ceil(high);
      }
    }
  }

  std::vector<std::string> inputs() const override { return {std::string(kArrayKey)}; }

 private:
  void apply_to_all(Samples& samples, Run& run) const override {
    const Image image = samples.front().image(kArrayKey);
    const Plan bins = plan_bins(image, run);
    samples.clear();
    for (std::int64_t box = 0; box < bins.length(0); ++box) {
      Image patch(Tensor(), image.meta.affine * bins_to_voxels(box));
      patch.plan = bins;
      patch.plan.crop(0, box, 1);
      patch.plan.remove_axis(run, 0);
      samples.push_back({{std::string(kArrayKey), std::move(patch)}});
    }
  }

  /// Of the shape (boxes, channels, *output_size).
  Plan plan_bins(const Image& image, Run& run) const {
    Samples samples{
        {{"image", image}, {"boxes", run.context().transfer(boxes_, image.plan.device())}}};
    if (options_.takes_maximum) {
      RoIPool({.keys = "image", .output_size = options_.output_size}).plan(samples, run);
    } else {
      RoIAlign({.keys = "image",
                .output_size = options_.output_size,
                .sampling_ratio = options_.sampling_ratio})
          .plan(samples, run);
    }
    return samples.front().image("image_rois").plan;
  }

  Affine bins_to_voxels(std::int64_t box) const {
    Affine map;
    for (int axis = 0; axis < rank_; ++axis) {
      const double low = boxes_.at<double>({box, axis});
      const double width = (boxes_.at<double>({box, rank_ + axis}) - low) /
                           static_cast<double>(options_.output_size[axis]);
      map(axis, axis) = width;
      map(axis, 3) = low + ((width - 1) / 2);  // An affine maps centres, and `low` is an edge.
    }
    return map;
  }

  RoiPatchOptions options_;
  int rank_;
  Tensor boxes_;
};

}  // namespace

std::shared_ptr<Transform> make_roi_patches(RoiPatchOptions options) {
  return std::make_shared<RoiPatches>(std::move(options));
}

}  // namespace voxaug::detail
