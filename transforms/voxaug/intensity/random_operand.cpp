#include "voxaug/intensity/random_operand.h"

namespace voxaug {

std::vector<double> RandomOperand::draw(Sample& sample) const {
  if (!fires()) return {};
  const std::string* key = first_key(sample);
  if (key == nullptr) return {};
  Random& random = draws()->parameters();
  std::vector<double> operands(channel_wise_ ? sample.image(*key).channels() : 1);
  for (double& operand : operands) operand = interval_.draw(random);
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
