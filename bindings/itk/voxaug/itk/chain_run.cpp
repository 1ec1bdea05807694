#include "voxaug/itk/chain_run.h"

#include <typeinfo>

#include "voxaug/io/save_image.h"
#include "voxaug/itk/loading.h"
#include "voxaug/pipeline/choice.h"

namespace voxaug::detail {
namespace {

/// Takes the place of a step, and hands its samples to a function instead.
class StandIn final : public Transform {
 public:
  StandIn(const Transform& step, std::function<void(const Samples&)> take)
      : Transform(step.name()), keys_(step.inputs()), take_(std::move(take)) {}

  std::vector<std::string> inputs() const override { return keys_; }

 private:
  void apply_to_all(Samples& samples, Run& /*run*/) const override { take_(samples); }

  std::vector<std::string> keys_;
  std::function<void(const Samples&)> take_;
};

/// Draws as `original` does, and leaves its records, but runs other steps.
class SameChoice final : public Choice {
 public:
  SameChoice(const Choice& original, Steps steps)
      : Choice(original.name(), std::move(steps), original.options()), original_(&original) {
    set_id(original.id());
  }

  std::vector<int> draw() const override { return original_->draw(); }

 private:
  const Choice* original_;
};

/// Runs the jobs that the steps before it have queued, and reports which share of the steps is
/// done. It flushes no plan, so the steps around it still fuse.
class Checkpoint final : public Transform {
 public:
  explicit Checkpoint(Progress progress)
      : Transform("Checkpoint"), progress_(std::move(progress)) {}

  /// `step` with `checkpoint` after each of its steps, if it is a plain chain.
  static std::shared_ptr<Transform> insert(const std::shared_ptr<Checkpoint>& checkpoint,
                                           const std::shared_ptr<Transform>& step) {
    const Transform& given = *step;
    if (typeid(given) != typeid(Compose)) return step;
    const auto& chain = static_cast<const Compose&>(given);
    Compose::Steps steps;
    for (const auto& inner : chain.steps()) {
      steps.insert(steps.end(), {insert(checkpoint, inner), checkpoint});
      ++checkpoint->places_;
    }
    return std::make_shared<Compose>(std::move(steps), chain.options());
  }

  std::vector<std::string> inputs() const override { return {}; }
  /// Any other role would separate a crop from a later step that reads around that crop.
  Role role() const override { return Role::kMove; }

  void plan(Samples& /*samples*/, Run& run) const override {
    run.execute();
    progress_(++passed_ / places_);
  }

 private:
  Progress progress_;
  double places_ = 0;
  mutable double passed_ = 0;
};

}  // namespace

std::shared_ptr<Transform> ChainRun::postpone_saves(const std::shared_ptr<Transform>& step) {
  const Transform& given = *step;
  if (typeid(given) == typeid(SaveImage)) {
    return std::make_shared<StandIn>(
        given, [this, step](const Samples& samples) { saves_.emplace_back(step, samples); });
  }
  const auto* choice = dynamic_cast<const Choice*>(&given);
  if (choice == nullptr && typeid(given) != typeid(Compose)) return step;
  const auto& chain = static_cast<const Compose&>(given);
  Compose::Steps steps = chain.steps();
  for (auto& inner : steps) inner = postpone_saves(inner);
  if (steps == chain.steps()) return step;
  if (choice != nullptr) return std::make_shared<SameChoice>(*choice, std::move(steps));
  return std::make_shared<Compose>(std::move(steps), chain.options());
}

Samples ChainRun::plan(const std::shared_ptr<Transform>& chain, Sample inputs, Device device,
                       const Progress& progress) {
  chain_ = chain;
  std::shared_ptr<Transform> steps = postpone_saves(skip_loading(chain, inputs, run_));
  if (progress) steps = Checkpoint::insert(std::make_shared<Checkpoint>(progress), steps);
  for (auto& [key, item] : inputs) {
    auto& image = std::get<Image>(item);
    image.meta.traced = true;
    image.plan.move_to(run_, device);
    // So that no step can take the address of the voxels without running a job.
    if (device == kShapesOnly) image.plan.detach();
  }
  Samples samples{std::move(inputs)};
  steps->plan(samples, run_);
  run_.end_merges(samples);
  return samples;
}

void ChainRun::save() {
  for (auto& [step, samples] : std::exchange(saves_, {})) step->plan(samples, run_);
  report_flags(run_.warnings);
}

}  // namespace voxaug::detail
