#include <algorithm>
#include <typeinfo>

#include "voxaug/pipeline/registry.h"
#include "voxaug/pipeline/transform.h"

namespace voxaug {
namespace {

std::shared_ptr<Draws> clone_of(Draws& draws) {
  const std::span<Random> generators = draws.generators();
  const int helpers = static_cast<int>(generators.size()) - (draws.is_dictionary_form() ? 2 : 1);
  auto result = std::make_shared<Draws>(draws.is_dictionary_form(), helpers);
  for (std::size_t i = 0; i < generators.size(); ++i) {
    detail::require(!generators[i].is_borrowed(), "a borrowed generator cannot be cloned");
    result->generators()[i].set_state(generators[i].state());
  }
  return result;
}

}  // namespace

std::shared_ptr<Transform> Transform::copy() const {
  const Definition* definition = find_definition(*this);
  return definition != nullptr ? definition->rebuild(*this) : nullptr;
}

std::shared_ptr<Transform> Transform::clone() const {
  ClonedDraws cloned;
  return clone(cloned);
}

std::shared_ptr<Transform> Transform::clone(ClonedDraws& cloned) const {
  std::shared_ptr<Transform> result = copy();
  const Transform* made = result.get();
  if (made == nullptr || typeid(*made) != typeid(*this)) {
    detail::fail(ErrorKind::kUnsupported, name_,
                 " cannot be cloned; register it, or override Transform::copy");
  }
  result->id_ = id_;
  result->warned_ = warned_;
  if (draws_ != nullptr) {
    auto known = std::ranges::find(cloned, draws_.get(), &ClonedDraws::value_type::first);
    if (known == cloned.end()) known = cloned.emplace(known, draws_.get(), clone_of(*draws_));
    result->draws_ = known->second;
  }
  // A step without generators never changes, so the clone shares it with the original.
  for (std::shared_ptr<Transform>& step : result->inner_steps()) {
    if (step->draws_ != nullptr) step = step->clone(cloned);
  }
  return result;
}

}  // namespace voxaug
