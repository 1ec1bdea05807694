#include "voxaug/inference/window_scores.h"

#include <algorithm>

#include "voxaug/inference/window_sums.h"
#include "voxaug/kernels/windows.h"
#include "voxaug/sample/image.h"

namespace voxaug::detail {
namespace {

/// The sets of spatial axes to mirror: none, then each alone, then each pair, and so on.
std::vector<Dims> mirrors_of(const Windows& windows, const std::vector<int>& axes) {
  std::vector<std::vector<int>> chosen{{}};
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    for (int next = chosen[k].empty() ? 0 : chosen[k].back() + 1; next < std::ssize(axes); ++next) {
      chosen.push_back(chosen[k]);
      chosen.back().push_back(next);
    }
  }
  std::vector<Dims> mirrors(chosen.size());
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    for (const int place : chosen[k]) mirrors[k].push_back(windows.image_axis(axes[place]));
  }
  return mirrors;
}

/// Runs the windows of one image in their order, as far as they are needed.
class Sweeper {
 public:
  /// Runs the first batch, which shows how many channels the scores have.
  Sweeper(Plan image, std::vector<Network> networks, const WindowOptions& options, Queue& queue)
      : image_(std::move(image)),
        networks_(std::move(networks)),
        options_(options),
        windows_(image_.shape().without(0), options),
        mirrors_(mirrors_of(windows_, options.mirror_axes)),
        sums_({.shape = image_.shape().without(0).with(0, 0),
               .dtype = options.sum_type,
               .device =
                   queue.context().backend(options.sum_device.value_or(image_.device())).device(),
               .axis = windows_.sweep_axis(),
               .thickness = std::max<std::int64_t>(windows_.shape()[windows_.sweep_axis()] / 8, 4),
               .members = static_cast<int>(networks_.size())}),
        weights_(windows_.weights(layout().device, queue)) {
    run_batch(queue);
  }

  const WindowSums::Layout& layout() const { return sums_.layout(); }

  Tensor read(const Source::Region& region, Queue& queue) {
    const int axis = windows_.sweep_axis();
    const std::int64_t first = region.start[axis + 1];
    if (first < released_) start_over();
    sums_.release(released_ = first);
    while (done_ < windows_.count() && windows_.start(done_)[axis] < first + region.shape[axis + 1])
      run_batch(queue);
    const Dims shape = region.shape.without(0).with(0, layout().shape[0]);
    const Tensor mean = queue.context().backend(layout().device).empty(shape, layout().dtype);
    sums_.write_mean(region.start.without(0), mean, queue);
    require(sums_.is_finite(queue),
            "the network's scores hold NaN or infinity, or their sums are too large for ",
            layout().dtype);
    return mean.narrow(0, region.start[0], region.shape[0]);
  }

 private:
  /// Needed only if a slab is read after its release, by an inverse that folds the image on itself.
  void start_over() {
    sums_ = WindowSums(layout());
    done_ = 0;
  }

  void run_batch(Queue& queue) {
    const auto count = std::min<std::int64_t>(options_.batch_size, windows_.count() - done_);
    for (int member = 0; member < layout().members; ++member) {
      std::vector<WindowSums::Mirrors> sums(count);
      for (const Dims& mirror : mirrors_) {
        Tensor scores = predict(networks_[member], cut(count, mirror, queue), queue);
        for (const std::int64_t axis : mirror) scores = scores.flip(static_cast<int>(axis) + 2);
        for (std::int64_t k = 0; k < count; ++k)
          sums[k].add(scores.select(0, k), &mirror == &mirrors_.back(), queue);
      }
      for (std::int64_t k = 0; k < count; ++k)
        sums_.add(sums[k], windows_.start(done_ + k), weights_, weights_, member, queue);
    }
    done_ += count;
    if (options_.progress) options_.progress(done_, windows_.count());
  }

  /// Each call of a network gets new memory, which it may change.
  Tensor cut(std::int64_t count, const Dims& mirror, Queue& queue) const {
    const Dims shape = windows_.shape().with(0, image_.length(0)).with(0, count);
    Tensor batch = queue.context().backend(image_.device()).empty(shape, image_.dtype());
    for (std::int64_t k = 0; k < count; ++k) {
      Plan window = windows_.cut(image_, done_ + k, queue);
      for (const std::int64_t axis : mirror) window.flip(static_cast<int>(axis) + 1);
      window.flush_into(queue, batch.select(0, k));
    }
    queue.execute();
    return batch;
  }

  Tensor predict(const Network& network, Tensor batch, Queue& queue) {
    const std::optional<int> slice_axis = options_.slice_axis;
    if (slice_axis) batch = batch.reshape(batch.shape().without(*slice_axis + 2));
    Tensor scores = network(batch);
    require(scores.rank() == batch.rank() && scores.size() > 0 &&
                scores.shape().without(1) == batch.shape().without(1),
            "the network gave the shape ", scores.shape(), " for windows of the shape ",
            batch.shape(), "; only the channels may differ");
    if (layout().shape[0] == 0) {
      WindowSums::Layout known = layout();
      known.shape[0] = scores.shape()[1];
      sums_ = WindowSums(known);
    }
    require(scores.shape()[1] == layout().shape[0], "the network gave ", scores.shape()[1],
            " channels, after ", layout().shape[0], " before");
    if (!is_score_type(scores.dtype()) || scores.device() != layout().device) {
      Plan converted(scores);
      if (!is_score_type(scores.dtype())) converted.cast(queue, DType::kFloat32);
      converted.move_to(queue, layout().device);
      scores = converted.resolve(queue);
    }
    return slice_axis ? scores.unsqueeze(*slice_axis + 2) : scores;
  }

  Plan image_;
  std::vector<Network> networks_;
  WindowOptions options_;
  Windows windows_;
  std::vector<Dims> mirrors_;
  WindowSums sums_;
  Tensor weights_;
  std::int64_t done_ = 0;
  /// The sums before this position on the sweep's axis may have been released.
  std::int64_t released_ = 0;
};

}  // namespace

Plan window_scores(Plan image, std::vector<Network> networks, const WindowOptions& options,
                   Queue& queue) {
  spatial_rank(image);
  require(!networks.empty(), "an ensemble needs at least one network");
  // Windows overlap, so pending steps run once, unless the image may be too large for that.
  if (!image.is_external()) image.flush(queue);
  auto sweeper = std::make_shared<Sweeper>(std::move(image), std::move(networks), options, queue);
  const auto [shape, dtype, device, axis, thickness, members] = sweeper->layout();
  const auto fetch = [sweeper](const Source::Region& region, Device target, Queue& later) {
    Plan mean(sweeper->read(region, later));
    mean.move_to(later, target);
    return mean.make_contiguous(later);
  };
  const Sweep sweep{.traversal = {.axis = axis + 1},
                    .slabs = (shape[axis + 1] + thickness - 1) / thickness};
  return Plan::on_demand(fetch, shape, dtype, device, sweep);
}

}  // namespace voxaug::detail
