#include "voxaug/spatial/rotate90.h"

namespace voxaug {
namespace {

int within_one_turn(int quarters) { return ((quarters % 4) + 4) % 4; }

void turn(Image& image, const std::vector<int>& axes, int quarters, Run& run) {
  const int from = image.spatial_axis(axes.at(0));
  const int towards = image.spatial_axis(axes.at(1));
  detail::require(from != towards, "spatial_axes needs two different axes, got ",
                  detail::encode(axes));
  quarters = within_one_turn(quarters);
  if (quarters == 1 || quarters == 2) image.flip(towards);
  if (quarters == 2 || quarters == 3) image.flip(from);
  image.permute(run,
                Dims::swapping(image.spatial_rank(), from, quarters % 2 == 1 ? towards : from));
}

}  // namespace

void Rotate90::rotate(Image& image, int quarters, Run& run) const {
  const Dims original = image.spatial_shape();
  turn(image, axes_, quarters, run);
  record(image, kName, original, [&] {
    return Value::Dict{{"axes", Dims{image.spatial_axis(axes_[0]), image.spatial_axis(axes_[1])}},
                       {"k", within_one_turn(quarters)}};
  });
}

void Rotate90::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) { rotate(image, quarters_, run); });
}

void Rotate90::invert(Image& image, const Record& record, Run& run) const {
  using detail::decoded;
  turn(image, decoded<std::vector<int>>(record.details.at("axes")),
       -decoded<int>(record.details.at("k")), run);
}

RandRotate90::RandRotate90(const Options& options) : Rotate90(kName, options, options.max_k) {
  make_gated(options.prob);
  require_argument(options.max_k >= 1, "max_k must be at least 1, got ", options.max_k);
}

void RandRotate90::apply(Sample& sample, Run& run) const {
  const std::optional<int> drawn = draws()->gate_with_early_draw(
      probability(),
      [&](Random& random) { return 1 + static_cast<int>(random.below(quarters())); });
  if (drawn) run.note_draw("k", drawn);
  for_each_image(sample, run, [&](Image& image, int) {
    if (drawn) rotate(image, *drawn, run);
    record_random(image, name(), drawn.has_value());
  });
}

}  // namespace voxaug
