#include "voxaug/intensity/mixing.h"

#include <algorithm>
#include <cmath>

#include "voxaug/plan/parts.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

using detail::concat;
using detail::fail;
using detail::require;

constexpr std::string_view kAcrossSamples =
    "single samples are mixed only by Compose.batch and the Loader";

std::vector<Plan> arrays_under(const std::string& key, std::span<Sample> batch, Run& run) {
  std::vector<Plan> arrays;
  for (Sample& sample : batch) {
    Image& image = sample.image(key);
    require(!image.movement, "boxes or points are attached to it, and cannot be mixed");
    if (run.is_across_batch) arrays.push_back(image.plan);
    for (std::int64_t row = 0; !run.is_across_batch && row < image.channels(); ++row)
      arrays.emplace_back(channel_of(image.plan, row)).remove_axis(run, 0);
  }
  for (const Plan& array : arrays) {
    require(array.shape() == arrays.front().shape(), "a batch cannot hold the shapes ",
            arrays.front().shape(), " and ", array.shape(), "; crop or pad to one size");
  }
  return arrays;
}

void put_back(std::vector<Plan> arrays, const std::string& key, std::span<Sample> batch, Run& run) {
  if (run.is_across_batch) {
    for (std::size_t i = 0; i < batch.size(); ++i) batch[i].image(key).plan = std::move(arrays[i]);
    return;
  }
  for (Plan& array : arrays) array.insert_first_axis(run);
  batch.front().image(key).plan = Plan::concatenate(run, arrays);
}

void blend(std::vector<Plan>& arrays, const std::vector<float>& weights,
           const std::vector<int>& partners, Run& run) {
  const DType dtype = detail::with_fractions(arrays.front().dtype());
  std::vector<Term> given;
  given.reserve(arrays.size());
  for (Plan& array : arrays) given.push_back(array.as_term(run));
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    arrays[i].apply(run, Plan::Op::kMultiply, weights[i]);
    arrays[i].apply(run, Plan::Op::kAdd, (1 - weights[i]) * given[partners[i]]);
    arrays[i].cast(run, dtype);
  }
}

void require_spatial_shape(const Plan& array, const Dims& shape) {
  require(array.rank() > 0 && array.shape().without(0) == shape, "a sample has the shape ",
          array.shape(), ", but the first key's spatial shape is ", shape);
}

}  // namespace

void Mixer::check_arguments() const {
  require_argument(batch_size_ >= 1, "batch_size must be at least 1, got ", batch_size_);
  require_argument(alpha_ > 0 && std::isfinite(alpha_), "alpha must be above 0, got ", alpha_);
}

std::pair<Dims, Dims> Mixer::Drawn::box(std::size_t sample, std::int64_t channels) const {
  Dims size{channels};
  for (int axis = 0; axis < shape.size(); ++axis) {
    // In float32, as MONAI has it.
    const auto side = static_cast<float>(static_cast<double>(shape[axis]) *
                                         std::sqrt(double{1 - weights[sample]}));
    const auto end = static_cast<std::int64_t>(std::ceil(static_cast<float>(corner[axis]) + side));
    size.push_back(std::min(end, shape[axis]) - corner[axis]);
  }
  return {corner.with(0, 0), size};
}

Mixer::Drawn Mixer::draw(const std::vector<Plan>& arrays, Run& run) const {
  const auto count = std::ssize(arrays);
  require(count == batch_size_ || (run.is_across_batch && count < batch_size_), "batch_size is ",
          batch_size_, ", but the batch has ", count,
          run.is_across_batch ? " samples, patches included"
                              : concat(" on its first axis; ", kAcrossSamples));
  if (is_dictionary_form() && !run.is_across_batch && arrays.front().rank() == 2)
    fail(ErrorKind::kUnsupported, "it has the shape of one 2D sample; ", kAcrossSamples);
  Random& random = draws()->inner();
  random.real();  // MONAI's gate, which always fires.
  Drawn drawn{.weights = std::vector<float>(count)};
  for (float& weight : drawn.weights) weight = static_cast<float>(random.beta(alpha_));
  drawn.partners = random.permutation(count);
  if (!draws_corner_) return drawn;
  require(arrays.front().rank() > 1,
          "expected samples with channels and spatial axes, got the shape ",
          arrays.front().shape());
  drawn.shape = arrays.front().shape().without(0);
  for (const std::int64_t length : drawn.shape) drawn.corner.push_back(random.below(length));
  return drawn;
}

void Mixer::apply_to_batch(std::span<Sample> batch, Run& run) const {
  std::vector<std::string> present;
  for_each_item(batch.front(), [&](Item&, int k) { present.push_back(keys()[k]); });
  if (present.empty()) return;
  for (const std::string& key : label_keys_) {
    if (batch.front().contains(key) && std::ranges::count(present, key) == 0)
      present.push_back(key);
  }
  std::optional<Drawn> drawn;
  for (const std::string& key : present) {
    within_key(batch.front(), key, [&] {
      std::vector<Plan> arrays = arrays_under(key, batch, run);
      if (!drawn) drawn = draw(arrays, run);
      require(arrays.size() == drawn->weights.size(), "it has ", arrays.size(),
              " samples, but the first key ", drawn->weights.size());
      mix(arrays, *drawn, run);
      put_back(std::move(arrays), key, batch, run);
    });
  }
  for (Sample& sample : batch) {
    draws()->last().begin();
    run.log_draws(sample, name(), [&] {
      run.note_draw("weights", drawn->weights);
      run.note_draw("partners", drawn->partners);
      run.note_draw("corner", drawn->corner);
    });
  }
}

void Mixer::apply_to_all(Samples& samples, Run& run) const {
  const std::size_t each = run.is_across_batch ? samples.size() : 1;
  for (std::size_t first = 0; first < samples.size(); first += each)
    apply_to_batch(std::span(samples).subspan(first, each), run);
}

void MixUp::mix(std::vector<Plan>& arrays, const Drawn& drawn, Run& run) const {
  blend(arrays, drawn.weights, drawn.partners, run);
}

void CutMix::mix(std::vector<Plan>& arrays, const Drawn& drawn, Run& run) const {
  if (arrays.front().rank() <= 1) {
    std::vector<float> kept(arrays.size());
    for (std::size_t i = 0; i < kept.size(); ++i)
      kept[i] = 1 - (static_cast<float>(drawn.box(i, 1).second.product()) /
                     static_cast<float>(drawn.shape.product()));
    blend(arrays, kept, drawn.partners, run);
    return;
  }
  require_spatial_shape(arrays.front(), drawn.shape);
  const std::vector<Plan> given = arrays;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    Plan part = given[drawn.partners[i]];
    const auto [start, size] = drawn.box(i, part.length(0));
    for (int axis = 1; axis < size.size(); ++axis) part.crop(axis, start[axis], size[axis]);
    overwrite(arrays[i], {{start, part}}, run);
  }
}

void CutOut::mix(std::vector<Plan>& arrays, const Drawn& drawn, Run& run) const {
  require_spatial_shape(arrays.front(), drawn.shape);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const auto [start, size] = drawn.box(i, arrays[i].length(0));
    overwrite(arrays[i], {{start, Plan::filled(run, arrays[i].device(), size, arrays[i].dtype())}},
              run);
  }
}

}  // namespace voxaug
