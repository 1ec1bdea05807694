#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>

#include "voxaug/pipeline/compose.h"

namespace voxaug {

/// How many random chains a test tries. VOXAUG_TEST_CHAINS lowers it, for slow tools.
inline std::uint32_t chain_count(std::uint32_t usual) {
  const char* most = std::getenv("VOXAUG_TEST_CHAINS");  // NOLINT(*-mt-unsafe): nothing sets it.
  return most != nullptr ? std::min<std::uint32_t>(usual, std::stoul(most)) : usual;
}

/// Makes random chains over the key "image", and inputs for them.
class Generator {
 public:
  explicit Generator(std::uint32_t seed) : random_(seed), rank_(pick(2, 3)) {}

  Tensor volume();
  /// Reorders and reverses the spatial axes, to vary the strides.
  Tensor scrambled(const Tensor& tensor);
  /// A sample with that image, and with what some steps need beside it.
  Sample sample(const Tensor& image) const;
  Compose chain();

 private:
  using Step = std::shared_ptr<Transform>;

  int pick(int low, int high) { return static_cast<int>(random_.between(low, high)); }
  bool coin() { return pick(0, 1) == 1; }
  Value dtype();
  Value one_of(const Value::List& choices);
  Value per_axis(int low, int high);
  Value reals(int count, double low, double high);
  Value::Dict sampling();

  static Step make(const std::string& name, Value::Dict arguments, const Value::Dict& more = {});
  Step step();
  Step crop_or_pad();
  Step patches();
  Step move();
  Step resampling();
  Step pointwise();
  Step decision();
  /// Several steps, by way of other channels or another key.
  Step detour();
  Step statistic();
  Step degradation();
  Step by_channel();
  Step relabelling();
  /// One of the six families that follow, most of whose steps flush.
  Step specialist();
  Step k_space();
  Step field();
  Step remapping();
  Step convolution();
  /// On the classes that the channels give.
  Step on_classes();
  /// On three channels that are made of one.
  Step colouring();
  Step choice();

  Random random_;
  int rank_;
};

}  // namespace voxaug
