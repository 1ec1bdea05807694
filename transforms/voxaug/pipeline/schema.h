#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace voxaug {

/// A transform's documentation and traits. Together with its `Options`, the schema generates the
/// transform's entry in pipeline files, its Python classes and their stubs, its page in the
/// reference, and its property tests.
struct Schema {
  enum Trait : std::uint8_t {
    kRandom = 1U << 0U,
    /// Random, and applied with the probability `prob`.
    kGated = (1U << 1U) | kRandom,
    /// Random, with parameters whose meaning depends on the image's spatial shape.
    kDrawsByShape = (1U << 2U) | kRandom,
    /// Python's dictionary form has `inverse`. As in MONAI, some array forms lack it.
    kInvertibleWithKeys = 1U << 3U,
    kInvertible = (1U << 4U) | kInvertibleWithKeys,
    /// Returns several samples for each input, as a crop with `num_samples` does.
    kSeveralSamples = 1U << 5U,
    /// Python has only the dictionary form.
    kDictionaryOnly = 1U << 6U,
    /// Python has only the array form.
    kArrayOnly = 1U << 7U,
  };

  /// What the transform does, as one paragraph.
  std::string_view summary;

  /// An entry `names (marks) = default: text` for each argument, of which only the names and the
  /// text are needed. A line that is indented further continues the one before. The marks are:
  ///
  ///   key         It names one or more keys of the sample, and so the array form lacks it.
  ///   array       Only the array form has it.
  ///   dictionary  Only the dictionary form has it.
  ///   c++         Python's signatures leave it out.
  ///   python      `Options` lacks it. Its `default` is JSON, and null if left out.
  ///   chain       It is another transform, which `Options::chain()` gives a reference to.
  std::string_view arguments;

  /// More entries in the format of `arguments`, such as those of another schema. An argument takes
  /// its text from the first entry that names it, and its marks from all of them. Default entries
  /// for `keys`, `allow_missing_keys`, `prob`, `lazy`, `dtype` and `device` are always added last.
  std::array<std::string_view, 4> shares;

  unsigned traits = 0;

  /// The arguments that come first in Python's signature. The rest keep the order of `Options`.
  std::string_view array_order;
  std::string_view dictionary_order;
  /// The parameters of `__call__` in Python's array form: the array, and then arguments that apply
  /// to that call alone. The default is "img lazy", or "img randomize lazy" for a random transform.
  std::string_view call;

  /// Example arguments for the dictionary form, as JSON, with which the transform has an effect.
  /// `keys` is "image" by default.
  std::string_view example = "{}";

  constexpr bool has(Trait trait) const { return (traits & trait) == trait; }
};

}  // namespace voxaug
