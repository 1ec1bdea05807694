#include "voxaug/pipeline/registry.h"

#include <deque>
#include <map>
#include <mutex>

#include "voxaug/pipeline/files/document.h"

namespace voxaug {
namespace {

class Registry {
 public:
  static Registry& instance() {
    // Never destroyed, since a thread may outlive the statics.
    static auto* registry = new Registry;
    return *registry;
  }

  const Definition& add(const detail::Recipe& recipe) {
    Definition definition(recipe);
    const std::scoped_lock lock(mutex_);
    for (const std::string_view ending : detail::kFormEndings) {
      const std::string name = std::string(recipe.name).append(ending);
      const auto taken = by_name_.find(name);
      if (taken != by_name_.end() && taken->second->type() == *recipe.type) return *taken->second;
      detail::require(taken == by_name_.end() && !detail::is_chain(name), "cannot register ",
                      recipe.name, ": another transform has the name '", name, "'");
    }
    const Definition& added = definitions_.emplace_back(std::move(definition));
    for (const std::string_view ending : detail::kFormEndings)
      by_name_.emplace(std::string(recipe.name).append(ending), &added);
    return added;
  }

  const Definition* find(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second : nullptr;
  }

  std::vector<const Definition*> all() {
    const std::scoped_lock lock(mutex_);
    std::vector<const Definition*> all;
    all.reserve(definitions_.size());
    for (const Definition& definition : definitions_) all.push_back(&definition);
    return all;
  }

 private:
  Registry() {
    using namespace detail;
    for (const Recipes family :
         {crop_recipes(), detection_recipes(), intensity_recipes(), io_recipes(), label_recipes(),
          mr_recipes(), post_recipes(), spatial_recipes(), utility_recipes()}) {
      for (const Recipe* recipe : family) add(*recipe);
    }
  }

  std::mutex mutex_;
  std::deque<Definition> definitions_;
  std::map<std::string, const Definition*, std::less<>> by_name_;
};

}  // namespace

const Definition& detail::register_recipe(const Recipe& recipe) {
  return Registry::instance().add(recipe);
}

std::vector<const Definition*> registered_transforms() { return Registry::instance().all(); }

const Definition* find_definition(std::string_view name) { return Registry::instance().find(name); }

const Definition* find_definition(const Transform& step) {
  const Definition* definition = find_definition(step.name());
  return definition != nullptr && definition->type() == typeid(step) ? definition : nullptr;
}

}  // namespace voxaug
