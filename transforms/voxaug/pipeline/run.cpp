#include "voxaug/pipeline/run.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "voxaug/core/warnings.h"
#include "voxaug/pipeline/call.h"
#include "voxaug/pipeline/flags.h"
#include "voxaug/sample/attachment.h"

namespace voxaug {
namespace {

/// Flushes the plan under `key` into `target`. Its `Source` may be read only now, outside any step,
/// so this adds the key to an error from that read.
void write_result(Plan& plan, std::string_view key, Queue& queue, const Tensor& target, int wave) {
  const auto place = [&] { return plan.is_unread() ? detail::key_place(key) : ""; };
  detail::within(place, [&] { plan.flush_into(queue, target, wave); });
}

void write_into_batch(Plan& plan, std::string_view key, Queue& queue, const Tensor& target,
                      int wave) {
  if (!plan.redirect(queue, target)) write_result(plan, key, queue, target, wave);
}

/// Whether all inputs have the same number of samples, and every sample has an array of the same
/// shape and type on the same GPU under `key`.
bool are_alike(std::span<Samples> inputs, const std::string& key) {
  const Plan& first = inputs.front().front().image(key).plan;
  const auto is_alike = [&](const Sample& sample) {
    const auto* image = std::get_if<Image>(sample.find(key));
    return image != nullptr && image->anchor == nullptr && !image->plan.is_unread() &&
           image->plan.shape() == first.shape() && image->plan.dtype() == first.dtype() &&
           image->plan.device() == first.device();
  };
  return !first.device().is_host() && first.rank() < kMaxRank &&
         std::ranges::all_of(
             inputs,
             [&](const Samples& samples) {
               return samples.size() == inputs.front().size() &&
                      std::ranges::all_of(samples, is_alike);
             });
}

}  // namespace

Tensor Run::stack(Samples& samples, const std::string& key, int wave) {
  const Plan& first = samples.front().image(key).plan;
  const Dims shape = first.shape();
  const Device device = first.device();
  DType dtype = first.dtype();
  for (const Sample& sample : samples) {
    const Plan& plan = sample.image(key).plan;
    detail::require(plan.shape() == shape && plan.device() == device,
                    "a batch cannot hold the shape ", shape, " on ", device, " and the shape ",
                    plan.shape(), " on ", plan.device(), key.empty() ? "" : " under '", key,
                    key.empty() ? "" : "'", "; crop or pad to one size");
    dtype = promote(dtype, plan.dtype());
  }
  const Dims whole = shape.with(0, std::ssize(samples));
  const auto begun = begun_.extract(key);
  const bool is_begun = begun && begun.mapped().shape() == whole && begun.mapped().dtype() == dtype;
  Tensor stacked = is_begun ? begun.mapped() : allocate_batch(whole, dtype, device);
  for (std::int64_t i = 0; i < std::ssize(samples); ++i) {
    Plan& plan = samples[i].image(key).plan;
    plan.cast(*this, dtype);
    write_into_batch(plan, key, *this, stacked.select(0, i), wave);
  }
  return stacked;
}

// This assumes that each input gives as many samples as the first. If not, `stack` copies them.
void Run::launch_part(std::span<Samples> planned, std::size_t count) {
  constexpr std::size_t kLongChain = 6;
  const bool is_half = planned.size() == count / 2;
  // Each part repeats every launch of the chain, so a chain with several goes in halves.
  const bool is_quarter =
      waiting_launches() == 0 && (planned.size() == count / 4 || planned.size() == 3 * count / 4);
  if (!launches_in_parts || !(is_half || is_quarter) || planned.front().empty()) return;

  const std::span part = planned.subspan(launched_inputs_);
  const auto samples = static_cast<std::int64_t>(planned.front().size());
  std::vector<std::string> keys;
  std::int64_t voxels = 0;
  bool is_light = waiting_launches() < kLongChain;
  for (const auto& [key, item] : planned.front().front()) {
    if (!std::holds_alternative<Image>(item) || !are_alike(planned, key)) continue;
    keys.push_back(key);
    const Plan& last = part.back().back().image(key).plan;
    voxels += last.shape().product() * samples * std::ssize(part);
    is_light &= !last.resamples();
  }
  // With fewer voxels, the GPU would finish the part faster than the host can launch it.
  const bool is_worthwhile = is_light ? is_half && voxels >= 1 << 23 : voxels >= 1 << 21;
  if (!is_worthwhile) return;

  const int wave = last_wave();
  for (const std::string& key : keys) {
    const Plan& first = planned.front().front().image(key).plan;
    Tensor& stacked = begun_[key];
    if (launched_inputs_ == 0) {
      stacked = allocate_batch(first.shape().with(0, samples * static_cast<std::int64_t>(count)),
                               first.dtype(), first.device());
    }
    for (auto i = samples * static_cast<std::int64_t>(launched_inputs_);
         Sample& sample : part | std::views::join)
      write_into_batch(sample.image(key).plan, key, *this, stacked.select(0, i++), wave);
  }
  launched_inputs_ = planned.size();
  execute();
}

void Run::print_warnings() const {
  for (const std::string& warning : warnings) detail::emit_warning(warning);
}

void Run::log_noted(Sample& sample, const std::string& name) {
  const Value::Dict noted = std::exchange(drawn_, std::nullopt).value_or(Value::Dict{});
  if (noted.empty()) return;
  Value::Dict entry{{"step", name}};
  // What was drawn several times, as for each channel, becomes a list.
  for (const auto& [parameter, value] : noted) {
    Value::List all;
    for (const auto& other : noted) {
      if (other.first == parameter) all.push_back(other.second);
    }
    Value::set(entry, parameter, all.size() == 1 ? value : Value(std::move(all)));
  }
  Item& log = sample.at(kDrawsKey);
  if (!std::holds_alternative<std::vector<Item>>(log)) log = std::vector<Item>{};
  std::get<std::vector<Item>>(log).emplace_back(Value(std::move(entry)));
}

bool Run::is_capturing(Device device) {
  if (device.is_host() || device == not_capturing_) return false;
  if (context().backend(device).is_capturing()) return true;
  not_capturing_ = device;  // Asking again at every step would cost more than planning it.
  return false;
}

void Run::end_merges(Samples& samples) const {
  if (has_merged_) detail::visit_images(samples, [](Image& image) { image.merge.reset(); });
}

void Run::offer_merge(Image& image) {
  if (!merges || image.merge) return;
  image.merge = {.source = std::make_shared<Plan>(image.plan)};
  has_merged_ = true;
}

// The final writes all join one wave, even those that are ready sooner, which saves launches.

void Run::finish(Samples& samples) {
  is_ending_ = true;
  flush(samples);
  end_merges(samples);
  detail::report_flags(warnings);
}

void Run::flush(Samples& samples) { Run::write_out({&samples, 1}); }

void Run::write_out(std::span<Samples> inputs) {
  const int wave = last_wave();
  for (Samples& samples : inputs) {
    for (Sample& sample : samples) {
      for (Sample::Entry& entry : sample) {
        detail::visit_images(entry.second, [&](Image& image) {
          Plan& plan = image.plan;
          if (is_ending_ && options_.leaves_unread && plan.is_external()) {
            plan.outlive(*this);
            return;
          }
          // A deferred step's result is already in new memory, and needs no copy.
          if (plan.is_deferred()) plan.flush(*this);
          if (!plan.is_pending()) return;
          const Tensor result = context().backend(plan.device()).empty(plan.shape(), plan.dtype());
          write_result(plan, entry.first, *this, result, wave);
        });
      }
    }
  }
  execute();
  for (Samples& samples : inputs)
    detail::visit_images(samples, [](Image& image) { image.plan.leave_queue(); });
}

Batch Run::collate(Samples samples, std::vector<std::string> listed) {
  detail::require(!samples.empty(), "a batch needs at least one sample");
  std::ranges::move(detail::attached_keys(samples.front()), std::back_inserter(listed));
  Batch batch{.samples = std::move(samples), .listed = std::move(listed)};
  const int wave = last_wave();
  for (const auto& [key, item] : batch.samples.front()) {
    if (!std::holds_alternative<Image>(item)) continue;
    if (std::ranges::find(batch.listed, key) == batch.listed.end()) {
      batch.tensors.emplace_back(key, stack(batch.samples, key, wave));
    } else {
      for (Sample& sample : batch.samples) sample.image(key).plan.detach();
    }
  }
  finish(batch.samples);
  return batch;
}

}  // namespace voxaug
