#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "voxaug/formats/stored_image.h"
#include "voxaug/pipeline/last_draws.h"
#include "voxaug/plan/queue.h"
#include "voxaug/sample/object_model.h"
#include "voxaug/sample/sample.h"
#include "voxaug/sample/sampler.h"

namespace voxaug {

struct RunOptions {
  /// Computes every image after every step, so that no steps are fused. The results are the same.
  bool flush_every_step = false;
  /// Fills `Run::explanation`.
  bool explain = false;
  /// What MONAI's transforms wrap a tensor in. The Python binding sets it if MONAI is installed.
  std::optional<Carrier::Wrapper> tensor_wrapper;
  /// Whether a list in a result may be shortened with the markers of sample/repeats.h.
  bool marks_repeats = false;
  /// Whether a result stays unread if no step has needed the voxels of its `Source`. A Loader sets
  /// this, so that later crops read only their own regions.
  bool leaves_unread = false;
};

/// If a sample has a list under this key, each random step that is applied appends its random
/// parameters to that list.
inline constexpr std::string_view kDrawsKey = "_draws";

/// The state of one call of a pipeline. Transforms add operations to the plans of their images, and
/// `finish` or `collate` then executes those plans.
class Run : public Queue {
 public:
  explicit Run(Context& context, const RunOptions& options = {})
      : Queue(context), options_(options) {}
  virtual ~Run() = default;

  const RunOptions& options() const { return options_; }
  detail::ObjectModel object_model() { return {options_.tensor_wrapper, *this}; }

  /// Executes the pending operations of every image, each into new memory.
  void flush(Samples& samples);
  /// Like `flush`, for all the inputs of a batch at once. It is called before a foreign step (see
  /// `Transform::is_foreign`).
  virtual void write_out(std::span<Samples> inputs);
  /// Does the final `flush`, after which the images no longer depend on this run.
  void finish(Samples& samples);
  /// Like `finish`, but writes the images of each key straight into one stacked tensor. Boxes,
  /// points and the `listed` keys vary in their number of rows, and so are not stacked.
  Batch collate(Samples samples, std::vector<std::string> listed = {});

  /// Set this if `collate` will follow, so that `launch_part` may write into the batch early.
  bool launches_in_parts = false;
  /// Starts the GPU on the inputs that are already `planned`, of a batch of `count`, while the host
  /// plans the rest. Does nothing unless the work is worth the extra kernel launches.
  void launch_part(std::span<Samples> planned, std::size_t count);

  /// A hook for a binding that keeps the sample outside C++. An override runs the steps that a
  /// `Choice` has `drawn` as a chain of their own, adds the choice's `record`, and returns true. If
  /// it returns false, the choice plans those steps itself.
  virtual bool run_drawn(const std::vector<int>& /*drawn*/, const Record& /*record*/) {
    return false;
  }

  /// Whether a CUDA graph is capturing the work on `device`.
  bool is_capturing(Device device);

  /// Ends the merging of lazy steps, so that later ones start from the images as they are.
  void end_merges(Samples& samples) const;
  /// Lets the step that is being planned merge with later ones, if it is lazy.
  void offer_merge(Image& image);

  /// Calls `step()`. If `sample` has `kDrawsKey`, logs there what the step passed to `note_draw`.
  template <class Step>
  void log_draws(Sample& sample, const std::string& name, Step step) {
    if (sample.contains(kDrawsKey)) drawn_.emplace();
    step();
    if (drawn_) log_noted(sample, name);
  }
  /// Reports a random parameter of the current step, for `kDrawsKey` and `last_draws`.
  template <class T>
  void note_draw(std::string_view parameter, const T& value) {
    if (last_draws != nullptr) last_draws->note(parameter, value);
    if (drawn_) drawn_->emplace_back(parameter, detail::encode(value));
  }
  /// Where the step that is being planned keeps its latest random parameters. Null unless it is
  /// random.
  detail::LastDraws* last_draws = nullptr;

  void print_warnings() const;

  /// The `lazy` and `overrides` options that the enclosing chains set for the current step.
  struct Laziness {
    /// If unset, the step's own `lazy` argument decides.
    std::optional<bool> lazy;
    std::span<const SamplerOverride> overrides;
  };
  Laziness laziness;
  /// Whether the current step merges with the lazy steps next to it.
  bool merges = false;

  /// The position in its batch of the sample that is being planned. Outside a batch, `batch_size`
  /// is 0.
  struct Place {
    std::int64_t index = 0;
    std::int64_t batch_size = 0;
  };
  Place place;
  /// If not empty, overrides `place` for each input. An input with its own seed otherwise counts as
  /// outside a batch, so a Loader sets this for steps that depend on the position, such as
  /// RandCropOversampled.
  std::vector<Place> batch_places;
  /// The position in the batch that the current step should use.
  Place batch_place() const { return batch_places.empty() ? place : batch_places.at(place.index); }
  /// Whether a step such as MixUp may see all the samples of a batch at once.
  bool mixes_samples = true;
  /// Whether the step that is being planned sees all the samples of a batch at once.
  bool is_across_batch = false;
  /// How many neighbouring samples are patches of one input.
  std::size_t sibling_patches = 1;

  /// Lists the keys of the sample that a binding has not passed to C++, for error messages.
  std::function<std::vector<std::string>()> unseen_keys;

  /// What `Transform::read_ahead` has read, by the step's id and the file's name.
  std::multimap<std::pair<std::uint64_t, std::string>, std::vector<StoredImage>> files_read;

  std::vector<std::string> warnings;
  /// A line for each step, if `RunOptions::explain` is set.
  std::vector<std::string> explanation;

 protected:
  /// The memory into which `collate` stacks one key.
  virtual Tensor allocate_batch(const Dims& shape, DType dtype, Device device) {
    return context().backend(device).empty(shape, dtype);
  }

  /// Whether `write_out` is computing the final results of the call.
  bool is_ending_ = false;

 private:
  Tensor stack(Samples& samples, const std::string& key, int wave);
  void log_noted(Sample& sample, const std::string& name);

  RunOptions options_;
  /// The tensors that `launch_part` expects the batch to have.
  std::map<std::string, Tensor> begun_;
  std::size_t launched_inputs_ = 0;
  std::optional<Value::Dict> drawn_;
  Device not_capturing_;
  bool has_merged_ = false;
};

}  // namespace voxaug
