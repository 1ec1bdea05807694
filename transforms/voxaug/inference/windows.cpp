#include "voxaug/inference/windows.h"

#include <algorithm>
#include <cmath>

#include "voxaug/kernels/windows.h"
#include "voxaug/plan/queue.h"

namespace voxaug::detail {
namespace {

/// The windows start at equal strides, except that the last is moved to end where the axis ends.
std::vector<std::int64_t> strided_starts(std::int64_t last, std::int64_t window, double overlap) {
  require(overlap >= 0 && overlap < 1, "overlap must be from 0 to below 1, got ", overlap);
  const auto stride = static_cast<std::int64_t>(static_cast<double>(window) * (1 - overlap));
  std::vector<std::int64_t> starts{0};
  while (starts.back() < last)
    starts.push_back(std::min(starts.back() + std::max<std::int64_t>(stride, 1), last));
  return starts;
}

bool cover(const std::vector<std::int64_t>& starts, std::int64_t last, std::int64_t window) {
  const auto is_gap = [&](std::int64_t a, std::int64_t b) { return b < a || b > a + window; };
  return !starts.empty() && starts.front() == 0 && starts.back() == last &&
         std::ranges::adjacent_find(starts, is_gap) == starts.end();
}

}  // namespace

Windows::Windows(const Dims& image, const WindowOptions& options)
    : options_(options), slice_axis_(options.slice_axis.value_or(kMaxRank)) {
  require(image.product() > 0, "cannot slide a window over the spatial shape ", image);
  require(!options.slice_axis || (image.size() == 3 && slice_axis_ >= 0 && slice_axis_ < 3),
          "slice_axis must be 0, 1 or 2 of a volume, got ", slice_axis_, " of the shape ", image);
  require(options.batch_size > 0, "a batch needs at least one window, got ", options.batch_size);
  require(is_score_type(options.sum_type), "sums are float32, float16 or bfloat16, got ",
          options.sum_type);
  require(options.fill == 0 || options.boundary == Boundary::kConstant,
          "only a constant pad has a value, got ", options.fill);
  const Dims seen = options.slice_axis ? image.without(slice_axis_) : image;
  const int rank = seen.size();
  shape_ = resolve_sizes("roi_size", options.roi_size, seen);
  Tensor::bytes_for(shape_, DType::kFloat32);
  options.overlap.require_one_each("overlap", rank, "spatial axes");
  options.sigma_scale.require_one_each("sigma_scale", rank, "spatial axes");
  for (const int axis : options.mirror_axes) {
    require(axis >= 0 && axis < rank && std::ranges::count(options.mirror_axes, axis) == 1,
            "mirror_axes needs different axes from 0 to ", rank - 1, ", got ",
            encode(options.mirror_axes));
  }
  require(options.starts.empty() || std::ssize(options.starts) == rank,
          "starts needs a list for each of ", rank, " axes");
  require(!options.weights || options.weights->shape() == shape_,
          "the weights need the shape of a window, ", shape_);

  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t window = shape_[axis];
    const std::int64_t last = std::max<std::int64_t>(seen[axis] - window, 0);
    auto& starts = starts_.emplace_back(options.starts.empty()
                                            ? strided_starts(last, window, options.overlap[axis])
                                            : options.starts[axis]);
    require(cover(starts, last, window), "windows of ", window, " voxels from ", encode(starts),
            " do not cover an axis of ", seen[axis]);
    for (std::int64_t& start : starts) start -= std::max<std::int64_t>(window - seen[axis], 0) / 2;
  }
  if (options.slice_axis) {
    shape_ = shape_.with(slice_axis_, 1);
    starts_.insert(starts_.begin() + slice_axis_, strided_starts(image[slice_axis_] - 1, 1, 0));
  }
  for (int axis = 0; axis < image.size(); ++axis) {
    counts_.push_back(std::ssize(starts_[axis]));
    if (image[axis] * shape_[sweep_axis_] > image[sweep_axis_] * shape_[axis]) sweep_axis_ = axis;
  }
  sweep_axis_ = axis_of(image, options.sweep_axis.value_or(sweep_axis_));
}

Dims Windows::start(std::int64_t number) const {
  const Dims others = counts_.without(sweep_axis_);
  Dims start =
      unravel(number % others.product(), others).with(sweep_axis_, number / others.product());
  for (int axis = 0; axis < start.size(); ++axis) start[axis] = starts_[axis].at(start[axis]);
  return start;
}

Plan Windows::cut(Plan image, std::int64_t number, Queue& queue) const {
  const Dims first = start(number);
  Dims before;
  Dims after;
  for (int axis = 0; axis < first.size(); ++axis) {
    const std::int64_t inside = std::min(shape_[axis], image.length(axis + 1));
    image.crop(axis + 1, std::max<std::int64_t>(first[axis], 0), inside);
    before.push_back(std::max<std::int64_t>(-first[axis], 0));
    after.push_back(shape_[axis] - inside - before[axis]);
  }
  image.pad(queue, before, after, options_.boundary, options_.fill);
  return image;
}

Tensor Windows::gaussian() const {
  // The product of one Gaussian for each axis, in float32 as in MONAI.
  std::vector<float> weights{1};
  for (int axis = 0; axis < shape_.size() - (options_.slice_axis ? 1 : 0); ++axis) {
    const double scale = options_.sigma_scale[axis];
    require(scale > 0, "sigma_scale must be above 0, got ", scale);
    const auto length = static_cast<double>(shape_[image_axis(axis)]);
    const auto spread = static_cast<float>(-2 * (length * scale) * (length * scale));
    std::vector<float> bell(static_cast<std::size_t>(length));
    for (auto x = static_cast<float>((1 - length) / 2); float& height : bell) {
      height = std::exp(x * x / spread);
      x += 1;
    }
    std::vector<float> wider(weights.size() * bell.size());
    for (auto next = wider.begin(); const float weight : weights)
      next = std::ranges::transform(bell, next, [=](float height) { return weight * height; }).out;
    weights = std::move(wider);
  }
  return Tensor::copy_of<float>(weights, shape_);
}

Tensor Windows::weights(Device device, Queue& queue) const {
  constexpr double kLeast = 1e-3;
  Plan weights = Plan::filled(queue, device, shape_, DType::kFloat32, 1);
  if (options_.weights) {
    weights =
        Plan(options_.slice_axis ? options_.weights->unsqueeze(slice_axis_) : *options_.weights);
  } else if (options_.weighting == Weighting::kGaussian) {
    weights = Plan(gaussian());
    weights.apply(queue, Op::kAtLeast, kLeast);
  }
  weights.move_to(queue, device);
  weights.cast(queue, options_.sum_type);
  weights.cast(queue, DType::kFloat32);
  return weights.resolve(queue);
}

}  // namespace voxaug::detail
