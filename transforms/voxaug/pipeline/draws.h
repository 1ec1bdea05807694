#pragma once

#include <optional>
#include <span>
#include <vector>

#include "voxaug/core/random.h"
#include "voxaug/pipeline/last_draws.h"

namespace voxaug {

/// The random generators of one transform. They are used in the same order as MONAI uses its own,
/// so that a seed gives the same random parameters.
///
/// In MONAI an array transform has one generator. A dictionary transform has one for its gate, the
/// draw against `prob` that decides whether it is applied (whether it fires). It also wraps an
/// array transform, which has a second generator with the same seed and a gate that always fires.
/// Some transforms have helper objects too, such as a grid maker, each with one more generator.
class Draws {
 public:
  explicit Draws(bool dictionary_form, int helpers = 0)
      : generators_((dictionary_form ? 2 : 1) + helpers), dictionary_form_(dictionary_form) {}

  bool is_dictionary_form() const { return dictionary_form_; }
  std::span<Random> generators() { return generators_; }

  void seed(std::uint32_t seed) {
    for (Random& generator : generators_) generator.seed(seed);
  }

  /// Calls `Random::mark` on every generator.
  void mark() {
    for (Random& generator : generators_) generator.mark();
  }
  void rewind() {
    for (Random& generator : generators_) generator.rewind();
  }

  detail::LastDraws& last() { return last_; }

  /// The transform's own generator. It draws the gate, and also the parameters if MONAI's version
  /// wraps no array transform.
  Random& own() { return generators_.front(); }

  /// Draws whether the transform is applied this time.
  bool fires(double probability) {
    const bool fired = own().real() < probability;
    last_.set_fired(fired);
    return fired;
  }

  /// The generator of the wrapped array transform. In the array form it is `own()`.
  Random& inner() { return generators_[dictionary_form_ ? 1 : 0]; }
  Random& helper(int number) { return generators_.at((dictionary_form_ ? 2 : 1) + number); }

  /// Returns the generator for the parameters, once the transform has fired. In the dictionary form
  /// each call first consumes the draw of the wrapped transform's gate.
  Random& parameters() {
    if (dictionary_form_) inner().real();
    return inner();
  }

  /// Draws the gate, then the parameters by `draw(generator)`, and returns them if the gate fired.
  /// The dictionary form draws the parameters even if it did not.
  template <class Draw>
  auto gate_with_steady_draw(double probability, Draw draw)
      -> std::optional<decltype(draw(own()))> {
    const bool fired = fires(probability);
    if (!fired && !dictionary_form_) return std::nullopt;
    return kept_if(fired, draw(parameters()));
  }

  /// Like `gate_with_steady_draw`, but the dictionary form draws the parameter before the gate, and
  /// from the gate's generator.
  template <class Draw>
  auto gate_with_early_draw(double probability, Draw draw) -> std::optional<decltype(draw(own()))> {
    if (!is_dictionary_form())
      return fires(probability) ? std::optional(draw(own())) : std::nullopt;
    const auto parameter = draw(own());
    return kept_if(fires(probability), parameter);
  }

 private:
  template <class T>
  std::optional<T> kept_if(bool fired, T drawn) {
    if (fired) return drawn;
    last_.note(detail::LastDraws::kUnused, drawn);
    return std::nullopt;
  }

  std::vector<Random> generators_;
  bool dictionary_form_;
  detail::LastDraws last_;
};

}  // namespace voxaug
