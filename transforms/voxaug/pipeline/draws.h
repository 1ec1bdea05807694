#pragma once

#include <optional>
#include <span>
#include <vector>

#include "voxaug/core/random.h"
#include "voxaug/pipeline/last_draws.h"

namespace voxaug {

/// The generators of one random transform, used in the order in which MONAI uses its own.
///
/// An array transform there has one generator. A dictionary transform has one for its gate, and
/// wraps an array transform that has another, with the same seed and a gate that always fires.
/// Some have helpers too, such as a maker of grids, each with one more.
class Draws {
 public:
  explicit Draws(bool dictionary_form, int helpers = 0)
      : generators_((dictionary_form ? 2 : 1) + helpers), dictionary_form_(dictionary_form) {}

  bool is_dictionary_form() const { return dictionary_form_; }
  std::span<Random> generators() { return generators_; }

  void seed(std::uint32_t seed) {
    for (Random& generator : generators_) generator.seed(seed);
  }

  /// As in `Random`.
  void mark() {
    for (Random& generator : generators_) generator.mark();
  }
  void rewind() {
    for (Random& generator : generators_) generator.rewind();
  }

  detail::LastDraws& last() { return last_; }

  /// The generator of the gate, and of transforms that wrap no other.
  Random& own() { return generators_.front(); }

  bool fires(double probability) {
    const bool fired = own().real() < probability;
    last_.set_fired(fired);
    return fired;
  }

  /// The generator of the array transform.
  Random& inner() { return generators_[dictionary_form_ ? 1 : 0]; }
  Random& helper(int number) { return generators_.at((dictionary_form_ ? 2 : 1) + number); }

  /// The generator for the parameters of a transform that has fired.
  Random& parameters() {
    if (dictionary_form_) inner().real();
    return inner();
  }

  /// Draws parameters by `draw(generator)`, and gives them if the gate fires. Here the dictionary
  /// form draws them even if it does not.
  template <class Draw>
  auto gate_with_steady_draw(double probability, Draw draw)
      -> std::optional<decltype(draw(own()))> {
    const bool fired = fires(probability);
    if (!fired && !dictionary_form_) return std::nullopt;
    return kept_if(fired, draw(parameters()));
  }

  /// Draws a parameter by `draw(generator)`, and gives it if the gate fires. Here the dictionary
  /// form draws before the gate, and so every time.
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
