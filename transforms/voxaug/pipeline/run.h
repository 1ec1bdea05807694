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
  /// Writes out every image after every step, so that nothing fuses. The results are the same.
  bool flush_every_step = false;
  /// Fills `Run::explanation`.
  bool explain = false;
  /// Set by the Python binding where MONAI is installed: how its transforms wrap a tensor.
  std::optional<Carrier::Wrapper> tensor_wrapper;
  /// Whether a list in a result may hold the markers of repeats.h.
  bool marks_repeats = false;
  /// Whether a result that has not had to read its `Source` is left unread, as a Loader wants it.
  bool leaves_unread = false;
};

/// If a sample has a list under this key, each random step that fires adds what it drew to it.
inline constexpr std::string_view kDrawsKey = "_draws";

/// One call of a pipeline: transforms plan into it, and `finish` or `collate` runs the plans.
class Run : public Queue {
 public:
  explicit Run(Context& context, const RunOptions& options = {})
      : Queue(context), options_(options) {}
  virtual ~Run() = default;

  const RunOptions& options() const { return options_; }
  detail::ObjectModel object_model() { return {options_.tensor_wrapper, *this}; }

  /// Gives each planned image its own memory, and launches.
  void flush(Samples& samples);
  /// The same for all the inputs of a batch at once, before a foreign step.
  virtual void write_out(std::span<Samples> inputs);
  /// `flush` at the end of the run, after which the images no longer depend on it.
  void finish(Samples& samples);
  /// Writes the images of each key straight into one tensor, and launches. Boxes, points and the
  /// `listed` keys have any number of rows, and so stay apart.
  Batch collate(Samples samples, std::vector<std::string> listed = {});

  /// Says that `collate` will follow, and so that `launch_part` may write into the batch.
  bool launches_in_parts = false;
  /// Lets a GPU start on the `planned` first inputs of a batch of `count` while the host plans the
  /// rest, if that is worth the launches.
  void launch_part(std::span<Samples> planned, std::size_t count);

  /// Lets a binding that holds a sample outside C++ run the steps that a choice has `drawn`, as a
  /// chain of their own, and leave its `record`. Says whether it has.
  virtual bool run_drawn(const std::vector<int>& /*drawn*/, const Record& /*record*/) {
    return false;
  }

  /// Whether a CUDA graph is capturing the work on `device`.
  bool is_capturing(Device device);

  /// Ends the merging of lazy steps, so that later ones start from the images as they are.
  void end_merges(Samples& samples) const;
  /// Lets the step that is being planned merge with later ones, if it is lazy.
  void offer_merge(Image& image);

  /// Does `step()` for `sample`, and logs the draws that it notes there, if the sample asks.
  template <class Step>
  void log_draws(Sample& sample, const std::string& name, Step step) {
    if (sample.contains(kDrawsKey)) drawn_.emplace();
    step();
    if (drawn_) log_noted(sample, name);
  }
  template <class T>
  void note_draw(std::string_view parameter, const T& value) {
    if (last_draws != nullptr) last_draws->note(parameter, value);
    if (drawn_) drawn_->emplace_back(parameter, detail::encode(value));
  }
  /// Those of the step that is being planned, if it is random.
  detail::LastDraws* last_draws = nullptr;

  void print_warnings() const;

  /// What the chains around the step that is being planned say about it.
  struct Laziness {
    /// None leaves it to the step.
    std::optional<bool> lazy;
    std::span<const SamplerOverride> overrides;
  };
  Laziness laziness;
  /// Whether that step merges with its neighbours.
  bool merges = false;

  /// Where in a batch the sample that is being planned will be. The size is 0 outside a batch.
  struct Place {
    std::int64_t index = 0;
    std::int64_t batch_size = 0;
  };
  Place place;
  /// If not empty, the place in its batch that each input counts as having, though it has a seed.
  std::vector<Place> seats;
  Place seat() const { return seats.empty() ? place : seats.at(place.index); }
  /// Whether a batch lets a step such as MixUp see all its samples at once, and whether the step
  /// that is being planned does.
  bool mixes_samples = true;
  bool is_across_batch = false;
  /// How many neighbouring samples are patches of one input.
  std::size_t sibling_patches = 1;

  /// For an error: the keys of the sample that a binding has not brought into C++.
  std::function<std::vector<std::string>()> unseen_keys;

  /// What `Transform::read_ahead` has read, by the step's id and the file's name.
  std::multimap<std::pair<std::uint64_t, std::string>, std::vector<StoredImage>> files_read;

  std::vector<std::string> warnings;
  /// A line for each step.
  std::vector<std::string> explanation;

 protected:
  /// The memory into which `collate` stacks one key.
  virtual Tensor allocate_batch(const Dims& shape, DType dtype, Device device) {
    return context().backend(device).empty(shape, dtype);
  }

  /// Whether `write_out` gives the results of the whole call.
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
