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

/// The base class of all transforms. A transform in a pipeline is also called a step. One transform
/// may be called from several threads.
///
/// A step does not compute voxels itself. It draws its random parameters and adds operations to the
/// `Plan` of each image, which is called planning. The `Run` executes the plans later, so that
/// several steps can share one pass over the voxels.
class Transform {
 public:
  explicit Transform(std::string name);
  virtual ~Transform() = default;

  const std::string& name() const { return name_; }

  /// Transforms one sample. A crop with `num_samples` gives several back. Warnings go to the
  /// warning handler.
  Samples operator()(Sample sample, Context& context) const;
  Samples operator()(Sample sample) const;

  /// Transforms one image. This is the array form, for a transform that was made without keys.
  Image operator()(Image image, Context& context) const;
  Image operator()(Image image) const;

  /// Transforms each sample and stacks the results. They are written straight into the batch,
  /// without a copy.
  Batch batch(Samples samples, Context& context) const;
  Batch batch(Samples samples) const;

  /// Plans this step for `samples`, which are one input or the patches that earlier steps cut from
  /// it.
  virtual void plan(Samples& samples, Run& run) const;

  /// Plans this step for each of `inputs` in turn, and returns all the resulting samples.
  virtual Samples plan_each(Samples inputs, Run& run) const;

  /// Lets the first step of a chain read the files of a whole batch at once, before the step is
  /// planned for each of the `inputs`.
  virtual void read_ahead(std::span<const Samples> /*inputs*/, Run& /*run*/) const {}

  /// Whether this step mixes the samples of a batch, as MixUp does. A batch then calls
  /// `plan_across`.
  virtual bool spans_batch() const { return false; }
  /// Plans this step for all the inputs of a batch together.
  virtual void plan_across(std::span<Samples> inputs, Run& run) const;

  /// Plans the inverse of this step, by calling `invert` for each image in `sample` whose history
  /// has a record of it.
  virtual void undo(Sample& sample, Undoing& undoing) const;

  /// Plans the inverse of what this step did to `image`, as `record` describes it. If a step moves
  /// an image without adding a record, it gets one automatically that holds only its name.
  virtual void invert(Image& image, const Record& record, Run& run) const;

  /// What `invert` restores.
  enum class Inverse : std::uint8_t {
    kGeometry,
    kValues,   ///< Intensities. Inverting a prediction skips this step.
    kMissing,  ///< The step moves voxels, and cannot be undone.
  };
  virtual Inverse inverse_kind() const { return Inverse::kGeometry; }

  /// Whether this step adds its records, if it makes any, to the image under `key`.
  virtual bool records_on(std::string_view key) const;
  /// Whether this step's records can have this `name`.
  virtual bool records_as(std::string_view name) const;

  /// Finds the step with this `id`, which may be this one or one inside it. Null if there is none.
  virtual const Transform* find_step(std::uint64_t id) const { return id == id_ ? this : nullptr; }

  /// The keys that this step may read, change or remove.
  virtual std::vector<std::string> inputs() const = 0;

  /// The keys that have a row for each box or point, which a batch does not stack.
  virtual std::vector<std::string> row_keys() const { return {}; }

  /// Whether this step passes its samples to code that needs computed voxels, such as a Python
  /// function. A batch computes all its samples together before the first such foreign step.
  virtual bool is_foreign() const { return false; }

  /// How a step takes part in the merging of lazy steps, which lets them share one interpolation.
  enum class Role : std::uint8_t {
    kValues,  ///< Later lazy steps cannot merge with earlier ones.
    kMove,
    kCrop,
  };
  virtual Role role() const { return Role::kValues; }
  /// This step's `lazy` argument. An enclosing Compose overrides it.
  virtual bool is_lazy() const { return false; }
  /// Whether this step reads the voxels around an earlier crop, as with `surroundings = true`. It
  /// then merges with all the steps back to that crop, even if they are not lazy.
  virtual bool reads_surroundings() const { return false; }

  /// Whether its result may differ from call to call.
  virtual bool is_random() const { return draws_ != nullptr; }

  /// The random generators, or null for a transform that takes no seed. As in MONAI, every chain
  /// takes one.
  const std::shared_ptr<Draws>& draws() const { return draws_; }
  void set_draws(std::shared_ptr<Draws> draws) { draws_ = std::move(draws); }

  /// Appends to `all` the generators of this step and of any steps inside it.
  virtual void list_draws(std::vector<Draws*>& all) const;

  /// Seeds the transform. It then draws the random parameters that MONAI's version draws after
  /// `set_random_state(seed)`.
  virtual void seed(std::uint32_t seed);

  /// Returns a copy with its own random generators in the same state, for example for another
  /// thread. Either transform can invert the results of the other. Throws if a random step is not
  /// registered and does not override `copy`.
  std::shared_ptr<Transform> clone() const;

  /// Identifies this transform's records in an image's history. Only its copies have the same id.
  std::uint64_t id() const { return id_; }
  void set_id(std::uint64_t id) { id_ = id; }

  /// The topics that this transform and its copies have already warned about.
  const std::shared_ptr<detail::Warned>& warned() const { return warned_; }

 protected:
  Transform(const Transform&) = default;
  Transform(Transform&&) = default;
  Transform& operator=(const Transform&) = default;
  Transform& operator=(Transform&&) = default;

  /// Returns a new transform of the same class with the same arguments, for `clone`.
  virtual std::shared_ptr<Transform> copy() const;
  /// The steps nested in this one, for `clone`.
  virtual std::span<std::shared_ptr<Transform>> inner_steps() { return {}; }

  /// Override this instead of `apply` if the transform changes the number of samples.
  virtual void apply_to_all(Samples& samples, Run& run) const;
  /// Override this to implement the transform for one sample.
  virtual void apply(Sample& sample, Run& run) const;

  void warn(Run& run, const std::string& message) const {
    run.warnings.push_back(name_ + ": " + message);
  }
  /// Like `warn`, but does nothing if this step has already warned about `topic`.
  void warn_once(Run& run, const std::string& topic, const std::string& message) const {
    if (warned_->add(topic)) warn(run, message);
  }

  void warn_of_no_inverse(Run& run) const;

  /// The entry in `Record::details` that marks a step that moved voxels without recording how.
  static constexpr std::string_view kMovedEntry = "moved";

 private:
  /// Pairs each original `Draws` with its clone, so that steps that shared generators still do.
  using ClonedDraws = std::vector<std::pair<const Draws*, std::shared_ptr<Draws>>>;
  std::shared_ptr<Transform> clone(ClonedDraws& cloned) const;

  /// Leaves a record in each image that the step has moved without one.
  void record_moves(Sample& sample) const;

  std::string name_;
  std::shared_ptr<Draws> draws_;
  std::shared_ptr<detail::Warned> warned_ = std::make_shared<detail::Warned>();
  std::uint64_t id_;
};

}  // namespace voxaug
