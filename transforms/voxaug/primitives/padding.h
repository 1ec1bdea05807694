#pragma once

#include "voxaug/core/arguments.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug {

/// What a pad is filled with. The names are NumPy's; torch's are accepted too.
enum class PadMode : std::uint8_t {
  kConstant,
  kEdge,
  kReflect,
  kSymmetric,
  kWrap,
  // These are worked out from the values along each line, on the host.
  kMinimum,
  kMaximum,
  kMean,
  kMedian,
  kLinearRamp,
};

constexpr auto spellings(PadMode /*tag*/) {
  using enum PadMode;
  return std::to_array<Spelling<PadMode>>({{"constant", kConstant},
                                           {"edge", kEdge},
                                           {"reflect", kReflect},
                                           {"symmetric", kSymmetric},
                                           {"wrap", kWrap},
                                           {"minimum", kMinimum},
                                           {"maximum", kMaximum},
                                           {"mean", kMean},
                                           {"median", kMedian},
                                           {"linear_ramp", kLinearRamp},
                                           {"replicate", kEdge},
                                           {"circular", kWrap},
                                           {"empty", kConstant}});
}

/// Where a pad goes: half at each end of an axis, or all at the far one.
enum class PadMethod : std::uint8_t { kSymmetric, kEnd };

constexpr auto spellings(PadMethod /*tag*/) {
  return std::to_array<Spelling<PadMethod>>(
      {{"symmetric", PadMethod::kSymmetric}, {"end", PadMethod::kEnd}});
}

namespace detail {

inline constexpr std::string_view kPadArguments = R"(
  method: "symmetric" pads both ends of an axis, and "end" only the far one.
  mode: how to pad, for all keys or for each: any mode of NumPy's `pad` or of torch's.
  value, constant_values: the intensity of a "constant" pad, by torch's name or NumPy's.
  end_values: the intensity at which a "linear_ramp" ends.
  stat_length: the voxels at each end of a line that a mode such as "mean" covers. None is all.)";

/// The `Boundary` for `mode`. None for a mode that is computed from the values, such as the mean.
std::optional<Boundary> boundary_of(PadMode mode);

/// The middle `size` voxels of `shape`. On an axis that is too short, the region extends outside,
/// at the ends that `method` says.
Region fitted_to(const Dims& shape, const Dims& size, PadMethod method);

/// Pads images as a transform's arguments say. Several transforms share those arguments.
class Padder {
 public:
  template <class Options>
  Padder(const std::string& transform, const Options& options, const Each<PadMode>& modes)
      : Padder(transform, modes, options.value, options.constant_values, options.end_values,
               options.stat_length) {}

  /// Pads the image of the k-th key, and returns the details for its record.
  Value pad(Image& image, const Margins& margins, int k, Queue& queue) const;

  /// Takes off the pad that `details` describes.
  static void unpad(Image& image, const Value& details);

  /// Crops to `region`, pads where it lies outside the image, and returns the details for the
  /// record. `put_back` undoes this.
  Value cut_out(Image& image, const Region& region, int k, Queue& queue) const;
  static void put_back(Image& image, const Value& details, Queue& queue);

 private:
  Padder(const std::string& transform, Each<PadMode> modes, std::optional<double> value,
         std::optional<double> constant_values, std::optional<double> end_values,
         std::optional<int> stat_length);

  Each<PadMode> modes_;
  double fill_;
  double ramp_end_;
  std::optional<int> stat_length_;
};

struct LinePad {
  PadMode mode;
  double ramp_end;
  /// How many voxels at each end of a line its statistic covers. None means all.
  std::optional<int> stat_length;
};

/// Overwrites the margins of a contiguous host tensor with a statistic or a ramp of each line, one
/// axis after another, as `numpy.pad` does.
void fill_pad_from_lines(const Tensor& padded, const Margins& margins, const LinePad& how);

}  // namespace detail
}  // namespace voxaug
