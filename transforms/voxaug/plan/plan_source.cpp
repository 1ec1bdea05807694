// How a plan reads a Source: as late as it can, and only the region that is still in use.

#include <algorithm>
#include <functional>
#include <utility>

#include "voxaug/plan/plan.h"
#include "voxaug/plan/queue.h"
#include "voxaug/plan/queued_source.h"

namespace voxaug {
namespace {

Tensor read_region(const Source& source, const Source::Region& region, Backend& backend) {
  Tensor voxels = backend.empty(region.shape, source.dtype());
  if (voxels.size() == 0) return voxels;
  backend.upload_filled(voxels.data(), voxels.bytes(), [&](void* host) {
    try {
      source.read(region, {host, voxels.dtype(), voxels.shape(), voxels.strides()});
    } catch (const std::exception& cause) {
      const auto* error = dynamic_cast<const Error*>(&cause);
      detail::fail(error != nullptr ? error->kind() : ErrorKind::kFile, "reading ", region.shape,
                   " voxels from ", region.start, ": ", cause.what());
    }
  });
  return voxels;
}

/// Drops the voxels of a padded axis that a later crop has made unnecessary. Returns the lowest
/// position that `walk` still visits, and renumbers that position as 0.
int trim_axis(detail::Walk& walk, detail::OutputAxis& window, Boundary boundary) {
  if (window.extent == 0) return walk.start = 0;
  const auto [first, end] = detail::footprint_of(
      {.first = -window.lead, .end = window.size - window.lead}, window.extent, boundary);
  window.lead += static_cast<int>(first);
  window.extent = static_cast<int>(end - first);
  const auto lowest = static_cast<int>(walk.step > 0 ? walk.start + first : walk.start - end + 1);
  walk.start = walk.step > 0 ? 0 : window.extent - 1;
  return lowest;
}

}  // namespace

struct Plan::Unread {
  Fetch fetch;
  bool is_external = false;
  detail::Sweep sweep;
};

void Plan::restart(Unread unread, const Dims& shape, DType dtype, Device device) {
  restart({nullptr, dtype, shape, Dims::filled(shape.size(), 0), device}, 0);
  unread_ = std::make_shared<Unread>(std::move(unread));
  pending_ = true;
}

Plan Plan::from_source(std::shared_ptr<const Source> source) {
  detail::require(source != nullptr, "the source is null");
  const Source& array = *source;
  const auto* queued = dynamic_cast<const detail::QueuedSource*>(&array);
  const auto read = [queued, source = std::move(source)](const Source::Region& region,
                                                         Device device, Queue& queue) {
    queue.keep(std::const_pointer_cast<Source>(source));
    if (queued != nullptr) return queued->fetch(region, device, queue);
    return Promised{.tensor = read_region(*source, region, queue.context().backend(device))};
  };
  Plan plan;
  plan.restart({read, dynamic_cast<const detail::MemorySource*>(&array) == nullptr}, array.shape(),
               array.dtype(), Device::cpu());
  return plan;
}

Plan Plan::on_demand(Fetch fetch, const Dims& shape, DType dtype, Device device,
                     const detail::Sweep& sweep) {
  Plan plan;
  plan.restart({.fetch = std::move(fetch), .sweep = sweep}, shape, dtype, device);
  plan.defer_flushes();
  return plan;
}

detail::Sweep Plan::sweep() const {
  auto [traversal, slabs] = is_unread() ? unread_->sweep : detail::Sweep{};
  if (map_ != nullptr && traversal.axis > 0) {
    --traversal.axis;
    traversal = std::visit(
        [on_source = traversal](const auto& map) { return map.follow(on_source); }, *map_);
    ++traversal.axis;
  }
  detail::Sweep sweep{.slabs =
                          std::max(slabs, 1 + (source_.size() / detail::Sweep::kValuesInSlab))};
  for (int axis = 1; axis < rank_; ++axis) {
    const detail::Walk& walk = axes_[axis].walk;
    if (walk.axis == traversal.axis)
      sweep.traversal = {axis, traversal.descends != (walk.step < 0)};
  }
  return sweep;
}

bool Plan::is_external() const { return is_unread() && unread_->is_external; }

void Plan::outlive(const Queue& queue) {
  const auto fetch = [inner = unread_, tables = queue.lasting_memory()](
                         const Source::Region& region, Device target, Queue& later) {
    for (const std::shared_ptr<void>& table : tables) later.keep(table);
    return inner->fetch(region, target, later);
  };
  unread_ = std::make_shared<Unread>(Unread{fetch, is_external()});
  leave_queue();
}

void Plan::move_on_demand(Queue& queue, Device device) {
  if (this->device().is_host() && !is_unread()) {
    if (!is_view()) flush(queue);
    if (ready_ != 0 || source_.owner() == nullptr) launch_source(queue);
    const Plan unread = from_source(std::make_shared<detail::MemorySource>(source_));
    source_ = unread.source_;
    unread_ = unread.unread_;
    pending_ = true;
  }
  move_to(queue, device);
}

void Plan::flush_or_defer(Queue& queue) {
  is_unread() || (defers_ && pending_) ? defer(nullptr) : flush(queue);
}

void Plan::defer(std::function<void(Plan&, Queue&)> step, std::int64_t halo) {
  const bool defers = std::exchange(defers_, false) || step != nullptr;
  auto make_region = [whole = *this, step = std::move(step), halo](Source::Region region,
                                                                   Device target, Queue& later) {
    Plan part = whole;
    const auto crop = [&](int axis, std::int64_t start, std::int64_t length) {
      if (!step || length < part.length(axis)) part.crop(axis, start, length);
    };
    for (int axis = 1; step && axis < part.rank(); ++axis) {
      const std::int64_t first = std::max<std::int64_t>(region.start[axis] - halo, 0);
      const std::int64_t end = region.start[axis] + region.shape[axis] + halo;
      crop(axis, first, std::min(end, part.length(axis)) - first);
      region.start[axis] -= first;
    }
    if (step) step(part, later);
    for (int axis = 0; axis < part.rank(); ++axis)
      crop(axis, region.start[axis], region.shape[axis]);
    if (part.is_tied_to_device()) part.flush(later);
    part.move_to(later, target);
    return part.make_contiguous(later);
  };
  restart({std::move(make_region), is_external(), sweep()}, shape(), dtype_, device());
  defers_ = defers;
}

void Plan::insert_unread_axis() {
  unread_ = std::make_shared<Unread>(Unread{
      [inner = unread_](const Source::Region& region, Device target, Queue& queue) {
        Promised part = inner->fetch(
            {.start = region.start.without(0), .shape = region.shape.without(0)}, target, queue);
        part.tensor = part.tensor.unsqueeze(0).narrow(0, 0, region.shape[0]);
        return part;
      },
      is_external()});
}

void Plan::remove_unread_axis(int axis, int index) {
  unread_ = std::make_shared<Unread>(
      Unread{[=, inner = unread_](const Source::Region& region, Device target, Queue& queue) {
               Promised part = inner->fetch(
                   {.start = region.start.with(axis, index), .shape = region.shape.with(axis, 1)},
                   target, queue);
               part.tensor = part.tensor.select(axis, 0);
               return part;
             },
             is_external()});
}

Source::Region Plan::trim_source() {
  Source::Region region{.start = Dims::filled(rank_, 0), .shape = source_.shape()};
  for (auto& [walk, window, number_stride] : std::span(axes_).first(rank_)) {
    region.start[walk.axis] = trim_axis(walk, window, boundary_);
    region.shape[walk.axis] = window.extent;
  }
  // With a map, `region` so far lies on the map's grid. Only its footprint is read.
  const auto find_footprint = [&](auto map) {
    for (int axis = 1; axis < rank_; ++axis)
      map.crop(axis - 1, region.start[axis], std::max<std::int64_t>(region.shape[axis], 1));
    for (int axis = 1; axis < rank_; ++axis) {
      const auto [first, end] = map.trim_source(axis - 1, source_.shape()[axis]);
      region.start[axis] = first;
      region.shape[axis] = end - first;
    }
    return std::make_shared<detail::Map>(std::move(map));
  };
  if (map_ != nullptr) map_ = std::visit(find_footprint, *map_);
  return region;
}

void Plan::fetch(Queue& queue) {
  Plan read = *this;  // If the source fails, this plan stays as it is.
  const Promised voxels = unread_->fetch(read.trim_source(), device(), queue);
  read.source_ = voxels.tensor;
  read.ready_ = std::max(ready_, voxels.ready);
  read.unread_ = nullptr;
  *this = std::move(read);
}

}  // namespace voxaug
