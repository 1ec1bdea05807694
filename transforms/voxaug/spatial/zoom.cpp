#include "voxaug/spatial/zoom.h"

#include <cmath>

namespace voxaug {

Zoom::Zoom(const Options& options) : Zoom(kName, options) {
  check_factors("zoom", options.zoom);
  factors_ = options.zoom;
}

void Zoom::check_factors(std::string_view argument, const Each<double>& factors) const {
  const auto is_factor = [](double factor) { return factor > 0 && std::isfinite(factor); };
  require_argument(!factors.empty() && std::ranges::all_of(factors, is_factor), argument,
                   " needs positive numbers, got ", detail::encode(factors));
}

void Zoom::zoom(Image& image, const Each<double>& factors, int k, Run& run) const {
  const Dims original = image.spatial_shape();
  factors.require_one_each("zoom", original.size(), "spatial axes");
  Dims zoomed;
  for (int axis = 0; axis < original.size(); ++axis) {
    const double length = std::floor(static_cast<double>(original[axis]) * factors[axis]);
    detail::require(length >= 1 && length <= kMaxAxisLength, "a zoom of ", factors[axis], " makes ",
                    length, " voxels of ", original[axis]);
    zoomed.push_back(static_cast<std::int64_t>(length));
  }
  Value::Dict details = resize(image, zoomed, k, run);
  const detail::Region kept = detail::fitted_to(zoomed, original, PadMethod::kSymmetric);
  Value fitted = keeps_size_ ? padder_.cut_out(image, kept, k, run) : Value();
  record(image, kName, original, [&] {
    details.emplace_back("padcrop", std::move(fitted));
    return std::move(details);
  });
}

void Zoom::apply(Sample& sample, Run& run) const {
  for_each_source(sample, run, [&](Image& image, int k) { zoom(image, factors_, k, run); });
}

void Zoom::invert(Image& image, const Record& record, Run& run) const {
  if (const Value& fitted = record.details.at("padcrop"); !fitted.is_null())
    detail::Padder::put_back(image, fitted, run);
  resize_back(image, record.original_size, record.details, run);
}

void RandZoom::check_ranges() const {
  check_factors("min_zoom", lowest_);
  check_factors("max_zoom", highest_);
  require_argument(lowest_.size() == highest_.size(), "min_zoom has ", lowest_.size(),
                   " values, but max_zoom ", highest_.size());
}

std::optional<Each<double>> RandZoom::draw_factors(int rank) const {
  draws()->last().note("rank", rank);
  return draws()->gate_with_steady_draw(probability(), [&](Random& random) -> Each<double> {
    std::vector<double> factors(lowest_.size());
    for (int i = 0; i < lowest_.size(); ++i) factors[i] = random.uniform(lowest_[i], highest_[i]);
    if (factors.size() == 1) return factors.front();
    if (factors.size() == 2 && rank == 3) return {factors[0], factors[0], factors[1]};
    return factors;
  });
}

void RandZoom::apply(Sample& sample, Run& run) const {
  const std::optional<Dims> shape = first_shape(sample);
  if (!shape) return;
  const auto factors = draw_factors(shape->size());
  if (factors) run.note_draw("zoom", factors);
  for_each_source(sample, run, [&](Image& image, int k) {
    factors ? zoom(image, *factors, k, run)
            : detail::skip_resampling(image.plan, sampler(k, run), run);
    record_random(image, name(), factors.has_value());
  });
}

}  // namespace voxaug
