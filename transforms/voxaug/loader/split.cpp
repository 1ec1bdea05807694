#include "voxaug/loader/split.h"

#include <algorithm>
#include <typeinfo>

#include "voxaug/config.h"
#include "voxaug/loader/store/value_codec.h"
#include "voxaug/pipeline/registry.h"

namespace voxaug::detail {
namespace {

using Steps = Compose::Steps;

bool is_plain_chain(const Transform& step) { return typeid(step) == typeid(Compose); }

/// Flattens the nested chains whose own options have no effect.
void add_leaves(const Steps& steps, bool sets_laziness, Steps& leaves) {
  for (const std::shared_ptr<Transform>& step : steps) {
    const auto* chain = is_plain_chain(*step) ? dynamic_cast<const Compose*>(step.get()) : nullptr;
    if (chain != nullptr && chain->options().overrides.empty() &&
        (sets_laziness || !chain->options().lazy)) {
      add_leaves(chain->steps(), sets_laziness, leaves);
    } else {
      leaves.push_back(step->draws() != nullptr ? step->clone() : step);
    }
  }
}

Value::Dict arguments_of(const Transform& step) {
  return find_definition(step)->arguments_of(step).first;
}

bool is_cached(const std::shared_ptr<Transform>& step) {
  if (step->is_random() || dynamic_cast<const Compose*>(step.get()) != nullptr) return false;
  // A cache entry holds one sample, so a step that returns several is not cached.
  const Definition* definition = find_definition(*step);
  if (definition != nullptr && (definition->schema().traits & Schema::kSeveralSamples) != 0)
    return false;
  return step->name() != "SplitDimd" || !held<bool>(Value(arguments_of(*step)).at("list_output"));
}

/// If `crop` would search its label on every call, returns a step that indexes the label once.
std::shared_ptr<Transform> take_indexing(std::shared_ptr<Transform>& crop) {
  const bool by_class = crop->name() == "RandCropByLabelClassesd";
  if ((!by_class && crop->name() != "RandCropByPosNegLabeld") || find_definition(*crop) == nullptr)
    return nullptr;
  Value::Dict arguments = arguments_of(*crop);
  const Value given = arguments;
  Value::Dict indexing{{"keys", given.at("label_key")}};
  for (const char* name :
       {"image_key", "image_threshold", "num_classes", "max_samples_per_class"}) {
    if (const Value* value = given.find(name)) indexing.emplace_back(name, *value);
  }
  using Names = std::array<const char*, 3>;
  const auto results = by_class
                           ? std::vector{Names{"indices_key", "indices_postfix", "_cached_classes"}}
                           : std::vector{Names{"fg_indices_key", "fg_postfix", "_cached_fg"},
                                         Names{"bg_indices_key", "bg_postfix", "_cached_bg"}};
  for (const auto& [key, parameter, postfix] : results) {
    if (!given.at(key).is_null()) return nullptr;
    Value::set(arguments, key, held<std::string>(given.at("label_key")) + postfix);
    indexing.emplace_back(parameter, postfix);
  }
  const std::uint64_t id = crop->id();
  crop = find_definition(*crop)->build(arguments);
  crop->set_id(id);
  return find_definition(by_class ? "ClassesToIndices" : "FgBgToIndices")->build(indexing);
}

}  // namespace

Split::Split(const Compose& chain) {
  const Compose::Options options = is_plain_chain(chain) ? chain.options() : Compose::Options();
  Steps steps;
  add_leaves(is_plain_chain(chain) ? chain.steps() : Steps{chain.clone()}, options.lazy.has_value(),
             steps);
  Steps cached(steps.begin(), std::ranges::find_if_not(steps, is_cached));
  steps.erase(steps.begin(), steps.begin() + std::ssize(cached));
  if (!steps.empty()) {
    const auto moves = [](const Transform& step) {
      return step.role() != Transform::Role::kValues;
    };
    const auto merges = [&](const Transform& step) {
      return moves(step) && options.lazy.value_or(step.is_lazy());
    };
    separates_lazy_steps =
        !cached.empty() && ((merges(*cached.back()) && merges(*steps.front())) ||
                            (moves(*cached.back()) && Compose(steps).reads_surroundings()));
    if (auto indexing = take_indexing(steps.front())) cached.push_back(std::move(indexing));
  }
  prefix = std::make_shared<Compose>(std::move(cached), options);
  rest = std::make_shared<Compose>(std::move(steps), options);
}

std::string Split::fingerprint(const std::string& cache_key) const {
  std::string identity = to_config(Compose({}, prefix->options())) + cache_key;
  for (const std::shared_ptr<Transform>& step : prefix->steps()) {
    try {
      identity += to_config(Compose({step}));
    } catch (const Error& error) {
      require(!cache_key.empty(), "Loader: cache_dir cannot tell when ", step->name(), " changes (",
              error.what(), "); give a cache_key, and change it whenever that step does");
      identity += concat(step->name(), Value(encode(step->inputs())));
    }
  }
  return identity;
}

}  // namespace voxaug::detail
