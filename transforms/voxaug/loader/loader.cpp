#include "voxaug/loader/loader.h"

#include "voxaug/loader/dataset.h"
#include "voxaug/loader/sample_cases.h"

namespace voxaug {
namespace {

Samples samples_of(const std::filesystem::path& dataset) {
  Samples samples;
  for (const DatasetCase& one : list_dataset(dataset)) samples.push_back(one.sample());
  return samples;
}

detail::Feed::Make batch_maker(std::shared_ptr<detail::SampleCases> cases) {
  return [cases = std::move(cases)](const auto& visits, const auto& prepared) {
    return std::make_shared<Batch>(cases->batch(visits, prepared));
  };
}

std::int64_t counted(std::string_view name, std::int64_t number) {
  detail::require(number >= 0, "Loader: ", name, " must be at least 0, got ", number);
  return number;
}

}  // namespace

Loader::Loader(Samples data, const Compose& chain, Options options)
    : seed_(options.seed), mixes_(chain.spans_batch()) {
  // The current GPU is set per thread, so resolve it here, on the caller's thread.
  options.device = Context().backend(options.device).device();
  cases_ = std::make_shared<detail::SampleCases>(std::move(data), chain, options);
  feed_ = std::make_shared<detail::Feed>(cases_, options, [](auto... /*progress*/) {});
}

Loader::Loader(const std::filesystem::path& dataset, const Compose& chain, Options options)
    : Loader(samples_of(dataset), chain, std::move(options)) {}

std::int64_t Loader::size() const { return feed_->order().size(); }

CachedBytes Loader::cached_bytes() const { return feed_->cached_bytes(); }

Loader::Epoch Loader::epoch(std::int64_t number, std::int64_t first_batch) const {
  Epoch epoch;
  epoch.pass_ = feed_->pass(feed_->order().visits(detail::as_seed(seed_), counted("epoch", number)),
                            counted("first_batch", first_batch), batch_maker(cases_));
  epoch.pass_->prefetch();
  return epoch;
}

Loader::Epoch Loader::epoch(std::int64_t number, std::span<const std::int64_t> indices) const {
  Epoch epoch;
  epoch.pass_ = feed_->pass(feed_->order().sample(detail::as_seed(seed_), counted("epoch", number),
                                                  indices, /*is_shard=*/false),
                            0, batch_maker(cases_));
  epoch.pass_->prefetch();
  return epoch;
}

Batch Loader::replay(std::int64_t case_index, std::int64_t epoch) const {
  detail::require(!mixes_,
                  "Loader: the chain mixes its batch, so one case cannot be made again alone");
  const detail::Visits visits =
      feed_->order().visits_to(case_index, detail::as_seed(seed_), counted("epoch", epoch));
  return std::move(
      *std::static_pointer_cast<Batch>(feed_->replay(visits, batch_maker(cases_), [] {})));
}

Loader::Epoch::Iterator Loader::Epoch::begin() {
  Iterator first;
  first.pass_ = pass_.get();
  return ++first;
}

Loader::Epoch::Iterator& Loader::Epoch::Iterator::operator++() {
  batch_ = nullptr;
  if (!pass_->has_ended()) batch_ = std::static_pointer_cast<Batch>(pass_->next([] {}));
  return *this;
}

}  // namespace voxaug
