#include "voxaug/pipeline/anchor.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "voxaug/pipeline/tiling.h"
#include "voxaug/pipeline/unbending.h"

namespace voxaug::detail {
namespace {

/// In voxels for a box, and in millimetres for an affine. Rounding to float32 stays below it.
constexpr double kUnchanged = 1e-3;

Image* follower_in(Item& item) {
  auto* array = std::get_if<Image>(&item);
  return array != nullptr && array->anchor != nullptr ? array : nullptr;
}

/// Null while the image is still a file name, and where no step of this run names it.
Image* followed_by(const Image& follower, Sample& sample) {
  return std::get_if<Image>(sample.find(follower.anchor->image_key));
}

int rank_of(const Image& follower) {
  const Dims shape = follower.plan.shape();
  return follower.anchor->kind == Anchor::Kind::kPoints ? rank_of_points(shape)
                                                        : rank_of_boxes(shape);
}

/// None for an image that has no channel axis yet.
std::optional<Anchor::Seen> look_at(const Image& image, int rank) {
  if (image.plan.rank() != rank + 1) return std::nullopt;
  return Anchor::Seen{
      .shape = image.spatial_shape(),
      .affine = image.meta.has_geometry() ? std::optional(image.meta.affine) : std::nullopt};
}

void require_unmoved(const Anchor& anchor, const Image& image) {
  if (!anchor.seen) return;
  const Anchor::Seen& then = *anchor.seen;
  const std::optional<Anchor::Seen> now = look_at(image, then.shape.size());
  if (!now) return;
  const auto fail_with = [&](std::string_view what, const auto& before, const auto& after) {
    fail(ErrorKind::kValue, "its image '", anchor.image_key, "' has changed its ", what, " from ",
         before, " to ", after, " in a step that cannot be followed, such as a foreign one");
  };
  if (now->shape != then.shape) fail_with("spatial shape", then.shape, now->shape);
  // The identity is all that remains of an affine once an array has been stripped of it.
  const Affine affine = now->affine.value_or(Affine{});
  if (then.affine && affine != Affine{} && !affine.is_close(*then.affine, kUnchanged))
    fail_with("affine", *then.affine, affine);
}

bool is_close(const Corners& a, const Corners& b) {
  const auto near = [](double x, double y) { return std::abs(x - y) <= kUnchanged; };
  return std::ranges::equal(a.low, b.low, near) && std::ranges::equal(a.high, b.high, near);
}

bool is_askew(const Affine& frame) {
  for (int row = 0; row < 3; ++row) {
    if (std::ranges::count(std::span(frame.values).subspan(std::size_t{4} * row, 3), 0.0) < 2)
      return true;
  }
  return false;
}

/// The remembered form of each box, unless something has changed the box since.
std::vector<Affine> frames_of(const BoxTable& boxes, const Anchor& anchor, bool ball) {
  std::vector<Affine> frames;
  for (const Corners& box : boxes.rows) {
    const std::size_t row = frames.size();
    const bool is_known = anchor.frames.size() == boxes.rows.size() &&
                          is_close(Corners::around(anchor.frames[row], ball), box);
    frames.push_back(is_known ? anchor.frames[row] : box.frame());
  }
  return frames;
}

/// Moves the followers of one sample, and reads each deformation once.
class Mover {
 public:
  explicit Mover(Run& run) : run_(&run) {}

  /// Says whether the padding of `image` shows an object a second time.
  bool follow(Image& follower, const Image& image) {
    const int rank = rank_of(follower);
    const Anchor& anchor = *follower.anchor;
    const std::optional<Anchor::Seen> seen = look_at(image, rank);
    const bool moved = image.movement &&
                       (image.movement->bend != nullptr || image.movement->to_previous != Affine{});
    const bool looks_the_same =
        seen.has_value() == anchor.seen.has_value() &&
        (!seen || (seen->shape == anchor.seen->shape && seen->affine == anchor.seen->affine));
    if (!moved && looks_the_same) return false;
    require(seen || !moved, "it is ", rank, "D, but its image '", anchor.image_key,
            "' has the shape ", image.plan.shape(), "; are the channels first?");
    Anchor next = anchor;
    next.seen = seen;
    bool repeats = false;
    if (image.movement && follower.plan.shape().product() > 0) {
      const std::optional<Movement::Tiling>& tiling = image.movement->tiling;
      if (moved || (seen && tiling && follower.plan.device().is_host())) {
        repeats = anchor.kind == Anchor::Kind::kPoints
                      ? move_points(follower, image, *image.movement, rank)
                      : move_boxes(follower, image, *image.movement, next);
      } else if (seen && tiling) {
        // After a pad at the far end, only a wait for the GPU could rule it out.
        repeats = seen->shape != tiling->shape;
      }
    }
    follower.anchor = std::make_shared<Anchor>(std::move(next));
    return repeats;
  }

 private:
  const Unbending& unbending(const Movement& movement) {
    return unbendings_.try_emplace(&movement, movement, *run_).first->second;
  }

  bool move_points(Image& points, const Image& image, const Movement& movement, int rank) {
    const Unbending* unbend = movement.bend != nullptr ? &unbending(movement) : nullptr;
    const Affine map =
        unbend != nullptr ? Affine{} : solve(movement.to_previous.restricted(rank), {});
    bool repeats = false;
    const auto move = [&](const Location& point) {
      const Corners voxel{.low = point, .high = {point[0] + 1, point[1] + 1, point[2] + 1}};
      repeats = repeats || is_shown_again(voxel, image);
      return unbend != nullptr ? (*unbend)(point) : map * point;
    };
    detail::move_points(points, move, points.plan.dtype(), *run_);
    return repeats;
  }

  bool move_boxes(Image& array, const Image& image, const Movement& movement, Anchor& anchor) {
    const bool ball = anchor.kind == Anchor::Kind::kEllipsoids;
    BoxTable boxes = BoxTable::read(array, *run_);
    boxes.require_ordered();
    const bool repeats = std::ranges::any_of(
        boxes.rows, [&](const Corners& box) { return is_shown_again(box, image); });
    anchor.frames = frames_of(boxes, anchor, ball);
    if (movement.bend != nullptr) {
      std::ranges::transform(anchor.frames, boxes.rows.begin(), [&](const Affine& frame) {
        return unbending(movement).around(frame, ball);
      });
      anchor.frames.clear();
    } else {
      const Affine map = for_corners(solve(movement.to_previous.restricted(boxes.rank), {}));
      std::ranges::transform(anchor.frames, boxes.rows.begin(), [&](Affine& frame) {
        return Corners::around(frame = map * frame, ball);
      });
      if (std::ranges::none_of(anchor.frames, is_askew)) anchor.frames.clear();
    }
    boxes.write(array, array.plan.dtype(), *run_);
    return repeats;
  }

  Run* run_;
  std::map<const Movement*, Unbending> unbendings_;
};

template <class Visitor>
void for_each_follower(Sample& sample, Visitor visit) {
  for (auto& [key, item] : sample) {
    Image* follower = follower_in(item);
    Image* image = follower != nullptr ? followed_by(*follower, sample) : nullptr;
    if (image == nullptr) continue;
    try {
      visit(key, *follower, *image);
    } catch (const Error& error) {
      throw error.within(concat("key '", key, "'"));
    }
  }
}

}  // namespace

bool watch_followed(std::span<Sample> samples, Run& run) {
  bool any = false;
  for (Sample& sample : samples) {
    for (auto& [key, item] : sample) any |= follower_in(item) != nullptr;
    if (!any) continue;
    for_each_follower(sample, [&](const std::string& /*key*/, Image& follower, Image& image) {
      require_unmoved(*follower.anchor, image);
      if (!is_floating(follower.plan.dtype()))
        write_numbers(follower, read_numbers(follower, run), follower.plan.shape(), DType::kFloat32,
                      run);
      image.movement.emplace();
    });
  }
  return any;
}

std::vector<std::string> move_followers(Sample& sample, Run& run) {
  Mover mover(run);
  std::vector<std::string> repeated;
  for_each_follower(sample, [&](const std::string& key, Image& follower, Image& image) {
    if (mover.follow(follower, image)) repeated.push_back(key);
  });
  for (auto& [key, item] : sample) {
    if (auto* image = std::get_if<Image>(&item)) image->movement.reset();
  }
  return repeated;
}

std::vector<std::string> follower_keys(const Sample& sample) {
  std::vector<std::string> keys;
  for (const auto& [key, item] : sample) {
    const auto* array = std::get_if<Image>(&item);
    if (array == nullptr || array->anchor == nullptr) continue;
    keys.push_back(key);
    keys.insert(keys.end(), array->anchor->label_keys.begin(), array->anchor->label_keys.end());
  }
  return keys;
}

}  // namespace voxaug::detail
