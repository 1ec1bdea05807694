#include "voxaug/mr/fourier.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "voxaug/kernels/fourier_lines.h"
#include "voxaug/plan/queue.h"
#include "voxaug/plan/statistics.h"
#include "voxaug/sample/image.h"

namespace voxaug::detail {
namespace {

using Kind = LinesJob::Kind;
constexpr unsigned kBase = LineTransform::kBase;

Complex<> clockwise(std::int64_t part, std::int64_t whole) {
  const double angle =
      2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole);
  return {static_cast<float>(std::cos(angle)), static_cast<float>(-std::sin(angle))};
}

/// As `LineTransform` has them. None if a prime factor is above 7.
std::optional<std::uint64_t> small_factors(int length) {
  std::uint64_t factors = 0;
  for (const int factor : LineTransform::kFactors) {
    for (; length % factor == 0; length /= factor) factors = (factors * kBase) + factor;
  }
  return length == 1 ? std::optional(factors) : std::nullopt;
}

/// Gives `line` the tables of Bluestein's algorithm.
void add_chirp(LineTransform& line, Device device, Queue& queue) {
  std::vector<Complex<>> chirp(line.length);
  std::vector<float> re(line.padded);
  std::vector<float> im(line.padded);
  const Tile<HostTeam<1>> tile{re.data(), im.data(), {}};
  const std::int64_t period = std::int64_t{2} * line.length;
  for (int k = 0; k < line.length; ++k) {
    chirp[k] = clockwise(std::int64_t{k} * k % period, period);
    for (const int at : {k, (line.padded - k) % line.padded})
      tile.set(at, 0, (1 / static_cast<float>(line.padded)) * chirp[k].conjugate());
  }
  LineTransform on_host = line;
  std::vector<Complex<>> values(line.padded);
  for (int k = 0; k < line.padded; ++k) values[k] = clockwise(k, line.padded);
  on_host.roots = values.data();
  tile.forward_scrambled(on_host);
  for (int k = 0; k < line.padded; ++k) values[k] = tile.get(k, 0);
  line.chirp = queue.upload(device, chirp);
  line.chirp_spectrum = queue.upload(device, values);
}

LineTransform transform_for(std::int64_t length, Device device, Queue& queue) {
  constexpr int kLongest = 1 << 24;
  require(length <= kLongest, "a Fourier transform takes at most ", kLongest,
          " voxels on an axis, got ", length);
  return queue.once(device, length, [&] {
    LineTransform line{.length = static_cast<int>(length)};
    const bool is_direct = small_factors(line.length).has_value();
    for (line.padded = is_direct ? line.length : (2 * line.length) - 1;
         !small_factors(line.padded);)
      ++line.padded;
    line.factors = small_factors(line.padded).value_or(0);
    line.roots = roots_of_unity(line.padded, device, queue);
    // The place of a frequency has its digits in the opposite order.
    std::vector<int> places(length);
    for (int k = 0; k < line.length; ++k) {
      int rest = k;
      for (std::uint64_t factors = is_direct ? line.factors : 0; factors != 0; factors /= kBase) {
        const auto factor = static_cast<int>(factors % kBase);
        places[k] = (places[k] * factor) + (std::exchange(rest, rest / factor) % factor);
      }
      places[k] += rest;
    }
    line.places = queue.upload(device, places);
    if (!is_direct) add_chirp(line, device, queue);
    return line;
  });
}

/// The jobs for one channel, each of which takes what the last has written.
class Passes {
 public:
  Passes(const Promised& values, std::int64_t channel, Queue& queue)
      : values_(values.tensor.select(0, channel)),
        shape_(values_.shape()),
        ready_(values.ready),
        queue_(&queue) {}

  int ready() const { return ready_; }

  /// `axis` is a spatial one. Without a `target` it works in place.
  void run(LinesJob job, int axis, const std::optional<Tensor>& target = {},
           const Tensor& addend = {}) {
    const Tensor written = target.value_or(values_);
    const Dims& shape = (job.kind == Kind::kFromHalfSpectra ? written : values_).shape();
    const int own_axis = axis + shape.size() - shape_.size();
    job.line = transform_for(shape_[axis], values_.device(), *queue_);
    job.lines = shape.product() / shape_[axis];
    job.inner = Tensor::contiguous_strides(shape)[own_axis];
    job.frequencies = frequencies_;
    job.source = values_.data<float>();
    job.target = written.data<float>();
    job.addend = addend.data<float>();
    if (shape_.size() > 1)
      std::copy_backward(shape_.begin() + 1, shape_.end(), job.ball.lengths.end());
    ready_ = queue_->push(ready_, values_.device(), job,
                          {.reads = {values_, addend}, .writes = {written}});
    values_ = written;
  }

  /// Transforms all axes but the first, of which there must be one or two. Of the last it keeps
  /// at most so many frequencies.
  void forward(std::int64_t most = kMaxAxisLength) {
    const int last = shape_.size() - 1;
    Dims half = half_of(shape_, last);
    half[last] = frequencies_ = static_cast<int>(std::min(half[last], most));
    run({.kind = Kind::kToHalfSpectra}, last,
        queue_->intermediate(values_.device(), half.with(0, 2), DType::kFloat32));
    if (last == 2) run({.kind = Kind::kForward}, 1);
  }

  void back(const Tensor& target) {
    if (shape_.size() == 3) run({.kind = Kind::kInverse}, 1);
    run({.kind = Kind::kFromHalfSpectra}, shape_.size() - 1, target);
  }

  static Dims half_of(Dims shape, int axis) {
    shape[axis] = (shape[axis] / 2) + 1;
    return shape;
  }

 private:
  Tensor values_;
  Dims shape_;
  int frequencies_ = 1;
  int ready_;
  Queue* queue_;
};

/// Calls `work(passes, that channel of the result, channel)` for each channel, and gives the
/// result.
template <class Work>
Plan by_channel(Plan& plan, const Dims& result_shape, int earliest, Queue& queue, Work work) {
  spatial_rank(plan);
  plan.cast(queue, DType::kFloat32);
  if (plan.shape().product() == 0) return plan;
  Promised values = plan.make_contiguous(queue);
  values.ready = std::max(values.ready, earliest);
  const Tensor result = queue.intermediate(plan.device(), result_shape, DType::kFloat32);
  int ready = 0;
  for (std::int64_t channel = 0; channel < result_shape[0]; ++channel) {
    Passes passes(values, channel, queue);
    work(passes, result.select(0, channel), channel);
    ready = passes.ready();
  }
  ++queue.tally().flushes;
  return Plan(result, ready);
}

}  // namespace

const Complex<>* roots_of_unity(int length, Device device, Queue& queue) {
  return queue.once(device, length, [&] {
    std::vector<Complex<>> roots(length);
    for (int k = 0; k < length; ++k) roots[k] = clockwise(k, length);
    return queue.upload(device, roots);
  });
}

void filter_frequencies(Plan& plan, int axis, const std::vector<double>& gains, Queue& queue,
                        Plan* addend) {
  // Keeping the real part is the same as giving k and -k the mean of their gains.
  const std::size_t length = gains.size();
  std::vector<float> shared(length);
  for (std::size_t k = 0; k < length; ++k)
    shared[k] = static_cast<float>((gains[k] + gains[(length - k) % length]) /
                                   (2 * static_cast<double>(length)));
  const LinesJob job{.kind = Kind::kFilter, .gains = queue.upload(plan.device(), shared)};
  const Promised added = addend != nullptr ? addend->make_contiguous(queue) : Promised{};
  plan = by_channel(plan, plan.shape(), added.ready, queue,
                    [&](Passes& passes, const Tensor& target, std::int64_t channel) {
                      passes.run(job, axis, target,
                                 addend != nullptr ? added.tensor.select(0, channel) : Tensor());
                    });
}

void keep_low_frequencies(Plan& plan, double radius, Queue& queue) {
  // The largest whole number whose root, rounded as MONAI rounds it, is within twice the radius.
  auto limit = static_cast<std::int64_t>(4 * radius * radius) + 1;
  while (std::sqrt(static_cast<double>(limit) / 4) > radius) --limit;
  plan = by_channel(plan, plan.shape(), 0, queue,
                    [&](Passes& passes, const Tensor& target, std::int64_t) {
                      const LinesJob job{.kind = Kind::kFilter,
                                         .ball = {.limit = limit},
                                         .scale = 1 / static_cast<float>(target.size())};
                      if (target.rank() == 1) {
                        passes.run(job, 0, target);
                        return;
                      }
                      // The higher ones lie outside the ball.
                      passes.forward(static_cast<std::int64_t>(radius) + 2);
                      passes.run(job, 0);
                      passes.back(target);
                    });
}

std::vector<Term> mean_log_magnitudes(Plan& plan, Queue& queue) {
  const Dims half = Passes::half_of(plan.shape(), plan.rank() - 1);
  Plan logarithms =
      by_channel(plan, half, 0, queue, [](Passes& passes, const Tensor& target, std::int64_t) {
        passes.forward();
        passes.run({.kind = Kind::kLogMagnitudes}, 0, target);
      });
  return Statistics::of(logarithms, queue, {.channel_wise = true})(
      Statistic::kMean,
      static_cast<double>(half.product()) / static_cast<double>(plan.shape().product()));
}

}  // namespace voxaug::detail
