#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "voxaug/pipeline/draws.h"
#include "voxaug/pipeline/flags.h"
#include "voxaug/pipeline/run.h"

namespace voxaug {

class Undoing;

/// The key under which the array form of a transform sees its array.
inline constexpr std::string_view kArrayKey{};

/// A step of a pipeline. It draws its parameters and adds to the plans of its images; the run
/// touches the voxels later. One transform may be called from several threads.
class Transform {
 public:
  explicit Transform(std::string name);
  virtual ~Transform() = default;

  const std::string& name() const { return name_; }

  /// Transforms one sample. A crop with `num_samples` gives several back. Warnings go to the
  /// warning handler.
  Samples operator()(Sample sample, Context& context) const;
  Samples operator()(Sample sample) const;

  /// The array form, for a transform without keys.
  Image operator()(Image image, Context& context) const;
  Image operator()(Image image) const;

  /// The same as transforming each sample and stacking the results, without the copy.
  Batch batch(Samples samples, Context& context) const;
  Batch batch(Samples samples) const;

  /// Plans this step for `samples`: one input and the patches cut from it so far.
  virtual void plan(Samples& samples, Run& run) const;

  /// Plans each of `inputs` on its own, in order, and returns all that come of them.
  virtual Samples plan_each(Samples inputs, Run& run) const;

  /// Lets the first step of a batch read the files of all its `inputs` at once, before it is
  /// planned for each.
  virtual void read_ahead(std::span<const Samples> /*inputs*/, Run& /*run*/) const {}

  /// Whether it mixes the samples of a batch, which then calls `plan_across` for all its inputs.
  virtual bool spans_batch() const { return false; }
  virtual void plan_across(std::span<Samples> inputs, Run& run) const;

  /// Plans the undoing of this step in `sample`: `invert`, for each image that has its record.
  virtual void undo(Sample& sample, Undoing& undoing) const;

  /// Plans the undoing of what `record` says this transform did to `image`. A step that moves an
  /// image and leaves no record gets one with the step's name alone.
  virtual void invert(Image& image, const Record& record, Run& run) const;

  /// What `invert` restores.
  enum class Inverse : std::uint8_t {
    kGeometry,
    kValues,   ///< A prediction does not go through it.
    kMissing,  ///< The step moves voxels, and cannot be undone.
  };
  virtual Inverse inverse_kind() const { return Inverse::kGeometry; }

  /// Whether the records that it leaves, if any, go on `key`, and whether they have this name.
  virtual bool records_on(std::string_view key) const;
  virtual bool records_as(std::string_view name) const;

  /// The step that marks its records with `id`: this one, one inside it, or null.
  virtual const Transform* find_step(std::uint64_t id) const { return id == id_ ? this : nullptr; }

  /// The keys that it may read, change or remove.
  virtual std::vector<std::string> inputs() const = 0;

  /// The keys that have a row for each box or point, which a batch does not stack.
  virtual std::vector<std::string> row_keys() const { return {}; }

  /// Whether it hands its samples to code that cannot add to a plan, such as a Python function. A
  /// batch writes out all its samples together before the first such step.
  virtual bool is_foreign() const { return false; }

  /// How it takes part in the merging of lazy steps.
  enum class Role : std::uint8_t {
    kValues,  ///< Later lazy steps cannot merge with earlier ones.
    kMove,
    kCrop,
  };
  virtual Role role() const { return Role::kValues; }
  /// This step's `lazy` argument. An enclosing Compose overrides it.
  virtual bool is_lazy() const { return false; }
  /// Whether it merges with the steps back to the last crop, lazy or not.
  virtual bool reads_surroundings() const { return false; }

  /// Whether its result may differ from call to call.
  virtual bool is_random() const { return draws_ != nullptr; }

  /// Null for a transform that takes no seed. As in MONAI, every chain takes one.
  const std::shared_ptr<Draws>& draws() const { return draws_; }
  void set_draws(std::shared_ptr<Draws> draws) { draws_ = std::move(draws); }

  /// Adds its generators, and those of any steps inside it.
  virtual void list_draws(std::vector<Draws*>& all) const;

  /// Gives the draws that MONAI gives after `set_random_state(seed)`.
  virtual void seed(std::uint32_t seed);

  /// A twin with generators of its own, in the same state, as for another thread. Either can undo
  /// what the other did. Throws if a random step is neither registered nor overrides `copy`.
  std::shared_ptr<Transform> clone() const;

  /// Marks this transform's records. Only its copies share it.
  std::uint64_t id() const { return id_; }
  void set_id(std::uint64_t id) { id_ = id; }

  /// What it and its copies have warned of.
  const std::shared_ptr<detail::Warned>& warned() const { return warned_; }

 protected:
  Transform(const Transform&) = default;
  Transform(Transform&&) = default;
  Transform& operator=(const Transform&) = default;
  Transform& operator=(Transform&&) = default;

  /// An object of the same class and arguments, for `clone`.
  virtual std::shared_ptr<Transform> copy() const;
  /// The steps inside it.
  virtual std::span<std::shared_ptr<Transform>> inner_steps() { return {}; }

  /// The step itself. A transform overrides one of these: the first if it makes more samples.
  virtual void apply_to_all(Samples& samples, Run& run) const;
  virtual void apply(Sample& sample, Run& run) const;

  void warn(Run& run, const std::string& message) const {
    run.warnings.push_back(name_ + ": " + message);
  }
  /// The same, unless this step has warned of `topic` before.
  void warn_once(Run& run, const std::string& topic, const std::string& message) const {
    if (warned_->add(topic)) warn(run, message);
  }

  void warn_of_no_inverse(Run& run) const;

  /// In a record's details, says that the step moved voxels in a way that it has not recorded.
  static constexpr std::string_view kMovedEntry = "moved";

 private:
  /// Steps that share generators go on sharing the `twins` of those.
  using Twins = std::vector<std::pair<const Draws*, std::shared_ptr<Draws>>>;
  std::shared_ptr<Transform> clone(Twins& twins) const;

  /// Leaves a record in each image that the step has moved without one.
  void record_moves(Sample& sample) const;

  std::string name_;
  std::shared_ptr<Draws> draws_;
  std::shared_ptr<detail::Warned> warned_ = std::make_shared<detail::Warned>();
  std::uint64_t id_;
};

}  // namespace voxaug
