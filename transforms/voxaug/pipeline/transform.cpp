#include "voxaug/pipeline/transform.h"

#include <algorithm>
#include <atomic>
#include <iterator>

#include "voxaug/pipeline/call.h"
#include "voxaug/pipeline/undo.h"
#include "voxaug/sample/attachment.h"

namespace voxaug {
namespace {

constexpr std::string_view kRepeatedObject =
    "padding that reflects or wraps shows an object a second time, where nothing marks it; pad "
    "with a constant, as mode='constant' and padding_mode='zeros' do";

std::uint64_t new_id() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

void refuse_graph_capture(const Samples& samples, Run& run) {
  for (const Sample& sample : samples) {
    for (const auto& [key, item] : sample) {
      const auto* image = std::get_if<Image>(&item);
      if (image != nullptr && run.is_capturing(image->plan.device())) {
        detail::fail(
            ErrorKind::kUnsupported,
            "a CUDA graph cannot capture a random transform: every replay would repeat one draw");
      }
    }
  }
}

/// Prepares the images for `record_moves`, before a step. Returns whether any keeps a history.
bool watch_moves(Samples& samples) {
  bool any = false;
  for (Sample& sample : samples) {
    for (auto& [key, item] : sample) {
      auto* image = std::get_if<Image>(&item);
      if (image == nullptr || !image->meta.keeps_history()) continue;
      image->has_moved = false;
      image->earlier_records = image->meta.history.size();
      any = true;
    }
  }
  return any;
}

Value keys_of(const Sample& sample, const Run& run) {
  Value::List keys;
  for (const auto& [key, item] : sample) keys.emplace_back(key);
  if (run.unseen_keys) std::ranges::copy(run.unseen_keys(), std::back_inserter(keys));
  return keys;
}

std::string explain_step(const Queue::Tally& before, const Queue::Tally& after) {
  const int flushes = after.flushes - before.flushes;
  const std::string flushed =
      detail::concat("flushes ", flushes, flushes == 1 ? " array" : " arrays");
  if (after.reads == before.reads) return flushes > 0 ? flushed : "fused";
  return flushes > 0 ? flushed + " and reads values" : "reads values";
}

}  // namespace

Transform::Transform(std::string name) : name_(std::move(name)), id_(new_id()) {}

Samples Transform::operator()(Sample sample, Context& context) const {
  Samples samples;
  samples.push_back(std::move(sample));
  detail::run_call(samples, context, [&](Run& run) { plan(samples, run); });
  return samples;
}

Samples Transform::operator()(Sample sample) const {
  Context context;
  return (*this)(std::move(sample), context);
}

Image Transform::operator()(Image image, Context& context) const {
  Sample sample;
  sample.set(kArrayKey, std::move(image));
  Samples samples = (*this)(std::move(sample), context);
  detail::require(samples.size() == 1, name_, " gives ", samples.size(),
                  " images; call it with a Sample");
  return std::move(samples.front().image(kArrayKey));
}

Image Transform::operator()(Image image) const {
  Context context;
  return (*this)(std::move(image), context);
}

Batch Transform::batch(Samples samples, Context& context) const {
  return detail::run_batch_call(samples, context, row_keys(),
                                [&](Run& run) { return plan_each(std::move(samples), run); });
}

Batch Transform::batch(Samples samples) const {
  Context context;
  return batch(std::move(samples), context);
}

Samples Transform::plan_each(Samples inputs, Run& run) const {
  if (spans_batch()) {
    plan_across({&inputs, 1}, run);
    return inputs;
  }
  Samples outputs;
  for (Sample& input : inputs) {
    run.place = {.index = &input - inputs.data(), .batch_size = std::ssize(inputs)};
    Samples samples;
    samples.push_back(std::move(input));
    plan(samples, run);
    std::ranges::move(samples, std::back_inserter(outputs));
  }
  return outputs;
}

void Transform::plan_across(std::span<Samples> inputs, Run& run) const {
  Samples all = detail::join(inputs);
  const std::size_t count = all.size();
  run.place = {};
  run.sibling_patches = 1;
  run.is_across_batch = true;
  plan(all, run);
  run.is_across_batch = false;
  detail::require(all.size() == count, name_, ": a choice cannot both mix a batch and cut patches");
  for (auto next = all.begin(); Samples& samples : inputs) {
    for (Sample& sample : samples) sample = std::move(*next++);
  }
}

void Transform::plan(Samples& samples, Run& run) const {
  const Queue::Tally before = run.tally();
  run.merges =
      role() != Role::kValues && (reads_surroundings() || run.laziness.lazy.value_or(is_lazy()));
  if (!run.merges) run.end_merges(samples);
  detail::within(name_, [&] {
    if (draws_ != nullptr) refuse_graph_capture(samples, run);
    const bool has_attached = detail::watch_attached(samples, run);
    const bool has_histories = watch_moves(samples);
    run.last_draws = draws_ != nullptr ? &draws_->last() : nullptr;
    if (draws_ != nullptr) draws_->last().begin();
    try {
      apply_to_all(samples, run);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kMissingKey || samples.empty()) throw;
      detail::fail(error.kind(), error.what(), "; the sample has ", keys_of(samples.front(), run));
    }
    run.last_draws = nullptr;
    if (has_histories) {
      for (Sample& sample : samples) record_moves(sample);
    }
    if (has_attached) {
      for (Sample& sample : samples) {
        for (const std::string& key : detail::move_attached(sample, run))
          warn_once(run, "repeats " + key, detail::concat("key '", key, "': ", kRepeatedObject));
      }
    }
  });
  if (run.options().explain)
    run.explanation.push_back(name_ + ": " + explain_step(before, run.tally()));
  if (run.options().flush_every_step) run.flush(samples);
}

void Transform::apply_to_all(Samples& samples, Run& run) const {
  for (Sample& sample : samples) {
    if (draws_ != nullptr) draws_->last().begin();
    run.log_draws(sample, name_, [&] { apply(sample, run); });
  }
}

void Transform::apply(Sample& /*sample*/, Run& /*run*/) const {
  detail::fail(ErrorKind::kUnsupported, "a transform must override apply or apply_to_all");
}

void Transform::record_moves(Sample& sample) const {
  for (auto& [key, item] : sample) {
    auto* image = std::get_if<Image>(&item);
    if (image == nullptr || !image->has_moved || !image->meta.keeps_history()) continue;
    std::vector<Record>& history = image->meta.history;
    if (history.size() > image->earlier_records || inverse_kind() == Inverse::kMissing) continue;
    history.push_back(
        {.name = name_, .id = id_, .details = Value::Dict{{std::string(kMovedEntry), true}}});
  }
}

void Transform::undo(Sample& sample, Undoing& undoing) const {
  const Undoing::Options& options = undoing.options();
  if (inverse_kind() == Inverse::kMissing) {
    if (std::ranges::any_of(sample, [&](const auto& entry) { return records_on(entry.first); }))
      warn_of_no_inverse(undoing.run());
    if (options.as_monai) return;
  }
  for (auto& [key, image, record] : undoing.take_records(*this, sample, options.as_monai)) {
    if (!record.fired || (inverse_kind() == Inverse::kValues && !options.restores_values)) continue;
    try {
      undoing.detach(*image, sample);
      record.details = undoing.details_of(record);
      invert(*image, record, undoing.run());
    } catch (const Error& error) {
      throw error.within(Undoing::describe(*this, key));
    }
  }
}

void Transform::invert(Image& /*image*/, const Record& record, Run& run) const {
  if (record.details.find(kMovedEntry) == nullptr)
    detail::fail(ErrorKind::kUnsupported, name_, " cannot be inverted");
  warn_of_no_inverse(run);
}

void Transform::warn_of_no_inverse(Run& run) const {
  warn_once(run, "no inverse",
            "it has no inverse, so any voxels that it moved stay where it put them");
}

bool Transform::records_on(std::string_view key) const {
  return std::ranges::count(inputs(), key) > 0;
}

bool Transform::records_as(std::string_view name) const {
  // As in MONAI, some dictionary forms leave the records of their array form.
  return name_ == name || name_ == detail::concat(name, 'd');
}

void Transform::list_draws(std::vector<Draws*>& all) const {
  if (draws_ != nullptr) all.push_back(draws_.get());
}

void Transform::seed(std::uint32_t seed) {
  if (draws_ != nullptr) draws_->seed(seed);
}

}  // namespace voxaug
