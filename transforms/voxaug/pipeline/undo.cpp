#include "voxaug/pipeline/undo.h"

#include <algorithm>
#include <ranges>

#include "voxaug/sample/attachment.h"

namespace voxaug {

void Undoing::undo(const Transform& chain, Sample& sample) {
  watch_attached(sample);
  chain.undo(sample, *this);
  move_attached(sample);
  if (options_.as_monai) return;
  for (const auto& [key, item] : sample) {
    const auto* image = std::get_if<Image>(&item);
    if (image == nullptr || image->meta.history.empty()) continue;
    const Record& left = image->meta.history.back();
    detail::require(left.id != kUnknownStep, "the saved record names a ", left.name, " that this ",
                    chain.name(), " does not apply to the key '", key, "'");
  }
}

void Undoing::watch_attached(Sample& sample) {
  has_attached_ = detail::watch_attached({&sample, 1}, *run_);
}

void Undoing::move_attached(Sample& sample) {
  if (has_attached_) detail::move_attached(sample, *run_);
}

void Undoing::detach(Image& attached, Sample& sample) {
  if (attached.anchor == nullptr) return;
  move_attached(sample);
  attached.anchor = nullptr;
  watch_attached(sample);
}

std::vector<Undoing::Taken> Undoing::take_records(const Transform& step, Sample& sample,
                                                  bool required) {
  std::vector<Taken> taken;
  for (auto& [key, item] : sample) {
    const bool is_named = step.records_on(key);
    if (options_.by_key && !is_named) continue;
    auto* image = std::get_if<Image>(&item);
    // Attached boxes and points are inverted together with their image.
    if (image != nullptr && image->anchor != nullptr && step.records_on(image->anchor->image_key))
      continue;
    std::optional<Record> record = image != nullptr ? take_record(step, key, *image) : std::nullopt;
    if (!record && required && is_named) fail_missing_record(step, key);
    if (record) taken.push_back({.key = key, .image = image, .record = *std::move(record)});
  }
  return taken;
}

std::optional<Record> Undoing::take_record(const Transform& step, std::string_view key,
                                           Image& image) {
  std::vector<Record>& history = image.meta.history;
  const auto last_first = std::views::reverse(history);
  auto own = std::ranges::find_if(last_first,
                                  [&](const Record& record) { return record.id == step.id(); });
  if (own == last_first.end()) {
    own = std::ranges::find_if(last_first, [&](const Record& record) {
      return record.id == kUnknownStep && step.records_as(record.name) && step.records_on(key);
    });
  }
  if (own == last_first.end()) return std::nullopt;
  if (own != last_first.begin() && step.warned()->add("out of order")) {
    run_->warnings.push_back(detail::concat(
        describe(step, key), ": ", history.back().name,
        " came later and has not been undone, so the result may not lie on the original grid"));
  }
  Record record = std::move(*own);
  history.erase(std::next(own).base());
  return record;
}

Value Undoing::details_of(const Record& record) const {
  Value details = read_details(record);
  if (!options_.nearest || details.find("mode") == nullptr) return details;
  Value::Dict changed = *details.get_if<Value::Dict>();
  Value::set(changed, "mode", "nearest");
  Value::set(changed, "align_corners", Value());
  return changed;
}

std::string Undoing::describe(const Transform& step, std::string_view key) {
  return detail::concat("the inverse of ", step.name(),
                        key == kArrayKey ? "" : detail::concat(" for key '", key, "'"));
}

void Undoing::fail_missing_record(const Transform& step, std::string_view key) {
  detail::fail(ErrorKind::kValue, describe(step, key),
               " needs a MetaTensor that has its record, or such an Image. A later step that gives "
               "a plain array drops the records, and so does MONAI's own ToTensor");
}

void detail::require_history_of(const Transform& chain, const Image& image) {
  require(image.meta.keeps_history(),
          "an inverse needs the image's history; load the image, or set its meta.traced");
  const std::vector<Record>& history = image.meta.history;
  const auto is_own = [&](const Record& record) { return chain.find_step(record.id) != nullptr; };
  if (history.empty() || is_own(history.back()) || history.back().id == Undoing::kUnknownStep)
    return;
  require(std::ranges::any_of(history, is_own), "the image has not been through this ",
          chain.name(), "; an inverse needs the very transform that ran, or a copy of it");
  fail(ErrorKind::kValue, history.back().name, " came after the steps of this ", chain.name(),
       ", and has to be undone first");
}

}  // namespace voxaug
