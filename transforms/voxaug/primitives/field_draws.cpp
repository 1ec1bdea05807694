#include "voxaug/primitives/field_draws.h"

namespace voxaug::detail {

void FieldDraws::check(const std::string& transform) const {
  constexpr std::int64_t kMostOnAxis = 1 << 10;
  constexpr std::int64_t kLongest = 1 << 24;
  const auto are_within = [](const Dims& sizes, std::int64_t most) {
    return std::ranges::all_of(sizes, [=](std::int64_t size) { return size >= 1 && size <= most; });
  };
  require(rank() >= 1 && rank() <= 3 && are_within(drawn_, kMostOnAxis) && pad_ >= 0 &&
              are_within(padded(), kMostOnAxis),
          transform, ": rand_size needs one to three sizes from 1 to ", kMostOnAxis,
          ", their pad included, got ", drawn_, " and the pad ", pad_);
  require(size().size() == rank() && are_within(size(), kLongest), transform,
          ": spatial_size needs a size from 1 to ", kLongest, " for each of rand_size, got ",
          size());
  require(range_.first() < range_.last(), transform,
          ": the range of the field is empty: it has only ", range_.first());
}

Dims FieldDraws::padded() const {
  Dims shape = drawn_;
  for (std::int64_t& size : shape) size += std::int64_t{2} * pad_;
  return shape;
}

std::vector<float> FieldDraws::draw(int channels, float neutral, Random& random) const {
  std::vector<float> drawn(drawn_.with(0, channels).product());
  random.fill_uniform(drawn, range_.first(), range_.last());
  if (pad_ == 0) return drawn;
  const Dims shape = padded().with(0, channels);
  std::vector<float> values(shape.product(), neutral);
  const auto is_drawn = [&](auto at, auto size) { return at >= pad_ && at < size + pad_; };
  for (std::int64_t i = 0, next = 0; i < std::ssize(values); ++i) {
    if (std::ranges::equal(unravel(i, shape).without(0), drawn_, is_drawn))
      values[i] = drawn[next++];
  }
  return values;
}

SmoothField FieldDraws::enlarge(const std::vector<float>& values, Interpolation mode,
                                Queue& queue) const {
  const Dims shape = padded();
  // The key is an address inside this object, so no other object can have the same key.
  const auto key = reinterpret_cast<std::intptr_t>(this) + static_cast<int>(mode);
  return {values, shape.with(0, std::ssize(values) / shape.product()),
          queue.once(Device::cpu(), key, [&] {
            return std::make_shared<const SmoothField::Enlargement>(
                shape, size(), Sampler{.interpolation = mode, .align_corners = align_corners_});
          })};
}

}  // namespace voxaug::detail
