#pragma once

#include "voxaug/pipeline/recipe.h"

namespace voxaug {

/// One argument of a transform, from its member of `Options` and its entry in the schema.
struct Parameter {
  enum class Role : std::uint8_t { kValue, kKey, kDType, kDevice, kChain };

  std::string name;
  std::string doc;
  /// The Python type annotation, such as "Each[Optional[Float]]".
  std::string type = "Any";
  Value default_value;
  Role role = Role::kValue;
  bool is_required = false;
  bool is_python_only = false;
  /// Whether the argument is in the Python signature of the array form, and of the dictionary form.
  bool in_array_form = true;
  bool in_dictionary_form = true;
};

/// A transform's entry in the registry: its name, its arguments, and ways to build it from them.
/// Python and pipeline files create transforms through it.
class Definition {
 public:
  using Chain = detail::Recipe::Chain;

  /// Throws if the schema leaves an argument out, or names one that does not exist.
  explicit Definition(const detail::Recipe& recipe);

  /// The name of the array form, such as "Flip".
  std::string_view name() const { return recipe_->name; }
  const Schema& schema() const { return *recipe_->schema; }
  const std::type_info& type() const { return *recipe_->type; }

  /// The arguments: first those of `VOXAUG_ARGUMENTS` in order, then those that only the schema
  /// has.
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const Parameter* find(std::string_view parameter) const;
  /// The argument names, in Python's order, of the dictionary form (`with_keys`) or the array form.
  std::vector<std::string> signature(bool with_keys) const;

  /// The schema's example arguments, with `keys` filled in and `prob` set to 1.
  Value::Dict example() const;

  /// Builds the transform from named arguments. `chain` is for a transform that takes another
  /// transform as an argument, as `Invert` does.
  std::shared_ptr<Transform> build(const Value::Dict& arguments, Chain chain = nullptr) const;

  /// A new transform with the options that `step` was made with, and generators of its own.
  std::shared_ptr<Transform> rebuild(const Transform& step) const;

  /// Whether `step` was made with this transform's `Options`.
  bool has_options_of(const Transform& step) const;
  /// The inverse of `build`: returns the `VOXAUG_ARGUMENTS` that `step` was made with, and its
  /// chain.
  std::pair<Value::Dict, Chain> arguments_of(const Transform& step) const;

 private:
  const std::any& options_of(const Transform& step) const;
  void read_entries(std::string_view entries, bool are_own);

  const detail::Recipe* recipe_;
  std::any default_options_;
  std::vector<Parameter> parameters_;
  std::size_t field_count_ = 0;
};

}  // namespace voxaug
