#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

void RandomIntensity::apply(Sample& sample, Run& run) const {
  const bool fired = fires();
  Change change;
  for_each_image(sample, run, [&](Image& image, int) {
    if (!fired) return;
    const Dims shape = image.plan.shape();
    detail::require(!shape.empty(), "expected channels first, got a single number");
    if (!change) change = draw(draws()->parameters(), shape, run);
    change(image.plan);
  });
  // MONAI draws the random parameters even if the sample lacks every key, unless they need a shape.
  if (fired && !change && !draws_by_shape()) draw(draws()->parameters(), {1, 1}, run);
}

void RandomOperand::balance_around_zero() {
  require_argument(interval_.first() <= 0 && interval_.last() >= 0,
                   "balanced=True needs ends on both sides of 0, got ", interval_.first(), " and ",
                   interval_.last());
  is_balanced_ = true;
}

std::vector<double> RandomOperand::draw(Sample& sample) const {
  if (!fires()) return {};
  const std::string* key = first_key(sample);
  if (key == nullptr) return {};
  Random& random = draws()->parameters();
  std::vector<double> operands(channel_wise_ ? sample.image(*key).channels() : 1);
  for (double& operand : operands)
    operand = is_balanced_ ? interval_.draw_balanced(random, 0) : interval_.draw(random);
  return operands;
}

std::vector<Term> RandomOperand::terms_for(const Image& image, std::span<const double> drawn,
                                           double scale, double offset) const {
  std::vector<Term> terms(channel_wise_ ? image.channels() : 1);
  detail::require(terms.size() <= drawn.size(), "it has ", terms.size(),
                  " channels, but the first key only ", drawn.size());
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = offset + (scale * drawn[i]);
  return terms;
}

}  // namespace voxaug
