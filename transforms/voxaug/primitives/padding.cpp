#include "voxaug/primitives/padding.h"

#include <algorithm>

#include "voxaug/plan/queue.h"

namespace voxaug::detail {

std::optional<Boundary> boundary_of(PadMode mode) {
  switch (mode) {
    case PadMode::kConstant: return Boundary::kConstant;
    case PadMode::kEdge: return Boundary::kEdge;
    case PadMode::kReflect: return Boundary::kReflect;
    case PadMode::kSymmetric: return Boundary::kSymmetric;
    case PadMode::kWrap: return Boundary::kWrap;
    default: return std::nullopt;
  }
}

namespace {}  // namespace

Region fitted_to(const Dims& shape, const Dims& size, PadMethod method) {
  Dims start = middle_of(shape, size).start;
  for (int axis = 0; axis < shape.size() && method == PadMethod::kSymmetric; ++axis)
    start[axis] -= std::max<std::int64_t>(size[axis] - shape[axis], 0) / 2;
  return Region::of(start, size);
}

Padder::Padder(const std::string& transform, Each<PadMode> modes, std::optional<double> value,
               std::optional<double> constant_values, std::optional<double> end_values,
               std::optional<int> stat_length)
    : modes_(std::move(modes)),
      fill_(value.value_or(constant_values.value_or(0))),
      ramp_end_(end_values.value_or(0)),
      stat_length_(stat_length) {
  const auto used_by = [&](PadMode first, PadMode last) {
    return std::ranges::any_of(modes_, [=](PadMode mode) { return mode >= first && mode <= last; });
  };
  require(!value || !constant_values, transform, ": give value or constant_values, not both");
  require(!(value || constant_values) || used_by(PadMode::kConstant, PadMode::kConstant), transform,
          ": a fill needs the mode 'constant', got ", encode(modes_));
  require(!end_values || used_by(PadMode::kLinearRamp, PadMode::kLinearRamp), transform,
          ": end_values needs the mode 'linear_ramp', got ", encode(modes_));
  require(!stat_length || (*stat_length > 0 && used_by(PadMode::kMinimum, PadMode::kMedian)),
          transform, ": stat_length must be positive and needs a mode that is a statistic, got ",
          encode(stat_length), " and ", encode(modes_));
}

Value Padder::pad(Image& image, const Margins& margins, int k, Queue& queue) const {
  const auto& [before, after] = margins;
  const PadMode mode = modes_[k];
  const Dims none = Dims::filled(before.size(), 0);
  if (const auto boundary = boundary_of(mode)) {
    image.pad(queue, before, after, *boundary, fill_);
  } else if (before != none || after != none) {
    const Device device = image.plan.device();
    require(image.spatial_shape().product() > 0,
            "an empty axis can only be padded with a constant");
    image.pad(queue, before, after);
    const Tensor padded = image.plan.read(queue);
    fill_pad_from_lines(padded, margins,
                        {.mode = mode, .ramp_end = ramp_end_, .stat_length = stat_length_});
    image.plan = Plan(padded);
    image.plan.move_to(queue, device);
    image.restart_merge();
  }
  if (!image.meta.keeps_history()) return {};
  Value::List widths{Dims{0, 0}};
  for (int axis = 0; axis < before.size(); ++axis)
    widths.emplace_back(Dims{before[axis], after[axis]});
  return Value::Dict{{"padded", std::move(widths)}, {"mode", encode(mode)}};
}

void Padder::unpad(Image& image, const Value& details) {
  const auto widths = decoded<std::vector<Dims>>(details.at("padded"));
  Dims size = image.spatial_shape();
  Dims start;
  require(std::ssize(widths) == size.size() + 1, "the recorded pad does not fit the spatial shape ",
          size);
  for (int axis = 0; axis < size.size(); ++axis) {
    start.push_back(widths[axis + 1][0]);
    size[axis] -= widths[axis + 1][0] + widths[axis + 1][1];
  }
  image.crop(start, size);
}

Value Padder::cut_out(Image& image, const Region& region, int k, Queue& queue) const {
  const Margins overhang = overhang_of(region, image.spatial_shape());
  Value::Dict details = crop_to(image, region);
  Value padded = pad(image, overhang, k, queue);
  if (!image.meta.keeps_history()) return {};
  details.emplace_back("pad_info",
                       Value::Dict{{"class", "Pad"}, {"extra_info", std::move(padded)}});
  return details;
}

void Padder::put_back(Image& image, const Value& details, Queue& queue) {
  unpad(image, details.at("pad_info").at("extra_info"));
  uncrop(image, details, queue);
}

}  // namespace voxaug::detail
