#include <algorithm>
#include <typeinfo>

#include "voxaug/pipeline/registry.h"
#include "voxaug/pipeline/transform.h"

namespace voxaug {
namespace {

std::shared_ptr<Draws> twin_of(Draws& draws) {
  const std::span<Random> generators = draws.generators();
  const int helpers = static_cast<int>(generators.size()) - (draws.is_dictionary_form() ? 2 : 1);
  auto twin = std::make_shared<Draws>(draws.is_dictionary_form(), helpers);
  for (std::size_t i = 0; i < generators.size(); ++i) {
    detail::require(!generators[i].is_borrowed(), "a borrowed generator cannot be cloned");
    twin->generators()[i].set_state(generators[i].state());
  }
  return twin;
}

}  // namespace

std::shared_ptr<Transform> Transform::copy() const {
  const Definition* definition = find_definition(*this);
  return definition != nullptr ? definition->rebuild(*this) : nullptr;
}

std::shared_ptr<Transform> Transform::clone() const {
  Twins twins;
  return clone(twins);
}

std::shared_ptr<Transform> Transform::clone(Twins& twins) const {
  std::shared_ptr<Transform> twin = copy();
  const Transform* made = twin.get();
  if (made == nullptr || typeid(*made) != typeid(*this)) {
    detail::fail(ErrorKind::kUnsupported, name_,
                 " cannot be cloned; register it, or override Transform::copy");
  }
  twin->id_ = id_;
  twin->warned_ = warned_;
  if (draws_ != nullptr) {
    auto known = std::ranges::find(twins, draws_.get(), &Twins::value_type::first);
    if (known == twins.end()) known = twins.emplace(known, draws_.get(), twin_of(*draws_));
    twin->draws_ = known->second;
  }
  // A step without generators never changes, so the clone shares it with the original.
  for (std::shared_ptr<Transform>& step : twin->inner_steps()) {
    if (step->draws_ != nullptr) step = step->clone(twins);
  }
  return twin;
}

}  // namespace voxaug
