#include "voxaug/sample/attachment.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "voxaug/sample/coordinates.h"
#include "voxaug/sample/inverse_displacement.h"

namespace voxaug::detail {
namespace {

/// The tolerance within which a box (in voxels) or an affine (in millimetres) counts as unchanged.
/// Rounding to float32 stays below it.
constexpr double kUnchanged = 1e-3;

Image* attached_in(Item& item) {
  auto* array = std::get_if<Image>(&item);
  return array != nullptr && array->anchor != nullptr ? array : nullptr;
}

int rank_of(const Image& attached) {
  const Dims shape = attached.plan.shape();
  return attached.anchor->kind == Attachment::Kind::kPoints ? rank_of_points(shape)
                                                            : rank_of_boxes(shape);
}

/// The image's spatial shape and affine. None for an image that has no channel axis yet.
std::optional<Attachment::Seen> grid_of_image(const Image& image, int rank) {
  if (image.plan.rank() != rank + 1) return std::nullopt;
  return Attachment::Seen{
      .shape = image.spatial_shape(),
      .affine = image.meta.has_geometry() ? std::optional(image.meta.affine) : std::nullopt};
}

void require_unmoved(const Attachment& attachment, const Image& image) {
  if (!attachment.seen) return;
  const Attachment::Seen& then = *attachment.seen;
  const std::optional<Attachment::Seen> now = grid_of_image(image, then.shape.size());
  if (!now) return;
  const auto fail_with = [&](std::string_view what, const auto& before, const auto& after) {
    fail(ErrorKind::kValue, "its image '", attachment.image_key, "' has changed its ", what,
         " from ", before, " to ", after,
         " in a step that cannot be followed, such as a foreign one");
  };
  if (now->shape != then.shape) fail_with("spatial shape", then.shape, now->shape);
  // An identity affine may only mean that the array lost its metadata, so it is not compared.
  const Affine affine = now->affine.value_or(Affine{});
  if (then.affine && affine != Affine{} && !affine.is_close(*then.affine, kUnchanged))
    fail_with("affine", *then.affine, affine);
}

bool is_close(const Corners& a, const Corners& b) {
  const auto near = [](double x, double y) { return std::abs(x - y) <= kUnchanged; };
  return std::ranges::equal(a.low, b.low, near) && std::ranges::equal(a.high, b.high, near);
}

bool is_oblique(const Affine& frame) {
  for (int row = 0; row < 3; ++row) {
    if (std::ranges::count(std::span(frame.values).subspan(std::size_t{4} * row, 3), 0.0) < 2)
      return true;
  }
  return false;
}

/// The oriented box that each axis-aligned box encloses, as remembered from earlier steps. A box
/// that has been changed since then gives its own frame.
std::vector<Affine> frames_of(const BoxTable& boxes, const Attachment& attachment, bool ball) {
  std::vector<Affine> frames;
  for (const Corners& box : boxes.rows) {
    const std::size_t row = frames.size();
    const bool is_known = attachment.frames.size() == boxes.rows.size() &&
                          is_close(Corners::around(attachment.frames[row], ball), box);
    frames.push_back(is_known ? attachment.frames[row] : box.frame());
  }
  return frames;
}

/// Moves the attached arrays of one sample, and reads each deformation once.
class Mover {
 public:
  explicit Mover(Queue& queue) : queue_(&queue) {}

  /// Moves `attached` as `image` has moved. Returns whether the image's padding repeats an object.
  bool move(Image& attached, const Image& image) {
    const int rank = rank_of(attached);
    const Attachment& attachment = *attached.anchor;
    const std::optional<Attachment::Seen> seen = grid_of_image(image, rank);
    const bool moved = image.movement &&
                       (image.movement->bend != nullptr || image.movement->to_previous != Affine{});
    if (!moved && seen == attachment.seen) return false;
    require(seen || !moved, "it is ", rank, "D, but its image '", attachment.image_key,
            "' has the shape ", image.plan.shape(), "; are the channels first?");
    Attachment next = attachment;
    next.seen = seen;
    bool repeats = false;
    if (image.movement && attached.plan.shape().product() > 0) {
      const std::optional<Movement::Tiling>& tiling = image.movement->tiling;
      if (moved || (seen && tiling && attached.plan.device().is_host())) {
        repeats = attachment.kind == Attachment::Kind::kPoints
                      ? move_points(attached, image, *image.movement, rank)
                      : move_boxes(attached, image, *image.movement, next);
      } else if (seen && tiling) {
        // Padding at the far end may repeat an object. Checking would wait for the GPU, so assume
        // it does.
        repeats = seen->shape != tiling->shape;
      }
    }
    attached.anchor = std::make_shared<Attachment>(std::move(next));
    return repeats;
  }

 private:
  const InverseDisplacement& inverse(const Movement& movement) {
    return inverses_.try_emplace(&movement, movement, *queue_).first->second;
  }

  bool move_points(Image& points, const Image& image, const Movement& movement, int rank) {
    const InverseDisplacement* inverse_field =
        movement.bend != nullptr ? &inverse(movement) : nullptr;
    const Affine map =
        inverse_field != nullptr ? Affine{} : solve(movement.to_previous.restricted(rank), {});
    bool repeats = false;
    const auto move = [&](const Location& point) {
      const Corners voxel{.low = point, .high = {point[0] + 1, point[1] + 1, point[2] + 1}};
      repeats = repeats || is_shown_again(voxel, image);
      return inverse_field != nullptr ? (*inverse_field)(point) : map * point;
    };
    detail::move_points(points, move, points.plan.dtype(), *queue_);
    return repeats;
  }

  bool move_boxes(Image& array, const Image& image, const Movement& movement,
                  Attachment& attachment) {
    const bool ball = attachment.kind == Attachment::Kind::kEllipsoids;
    BoxTable boxes = BoxTable::read(array, *queue_);
    boxes.require_ordered();
    const bool repeats = std::ranges::any_of(
        boxes.rows, [&](const Corners& box) { return is_shown_again(box, image); });
    attachment.frames = frames_of(boxes, attachment, ball);
    if (movement.bend != nullptr) {
      std::ranges::transform(attachment.frames, boxes.rows.begin(), [&](const Affine& frame) {
        return inverse(movement).around(frame, ball);
      });
      attachment.frames.clear();
    } else {
      const Affine map = for_corners(solve(movement.to_previous.restricted(boxes.rank), {}));
      std::ranges::transform(attachment.frames, boxes.rows.begin(), [&](Affine& frame) {
        return Corners::around(frame = map * frame, ball);
      });
      if (std::ranges::none_of(attachment.frames, is_oblique)) attachment.frames.clear();
    }
    boxes.write(array, array.plan.dtype(), *queue_);
    return repeats;
  }

  Queue* queue_;
  std::map<const Movement*, InverseDisplacement> inverses_;
};

template <class Visitor>
void for_each_attached(Sample& sample, Visitor visit) {
  for (auto& [key, item] : sample) {
    Image* attached = attached_in(item);
    if (attached == nullptr) continue;
    // Null while the image is still a file name, and where no step of this run names it.
    auto* image = std::get_if<Image>(sample.find(attached->anchor->image_key));
    if (image == nullptr) continue;
    within_key(key, [&] { visit(key, *attached, *image); });
  }
}

}  // namespace

bool watch_attached(std::span<Sample> samples, Queue& queue) {
  bool any = false;
  for (Sample& sample : samples) {
    for (auto& [key, item] : sample) any |= attached_in(item) != nullptr;
    if (!any) continue;
    for_each_attached(sample, [&](const std::string& /*key*/, Image& attached, Image& image) {
      require_unmoved(*attached.anchor, image);
      if (!is_floating(attached.plan.dtype()))
        write_numbers(attached, read_numbers(attached, queue), attached.plan.shape(),
                      DType::kFloat32, queue);
      image.movement.emplace();
    });
  }
  return any;
}

std::vector<std::string> move_attached(Sample& sample, Queue& queue) {
  Mover mover(queue);
  std::vector<std::string> repeated;
  for_each_attached(sample, [&](const std::string& key, Image& attached, Image& image) {
    if (mover.move(attached, image)) repeated.push_back(key);
  });
  for (auto& [key, item] : sample) {
    if (auto* image = std::get_if<Image>(&item)) image->movement.reset();
  }
  return repeated;
}

std::vector<std::string> attached_keys(const Sample& sample) {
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
