#pragma once

#include <filesystem>
#include <iterator>
#include <memory>
#include <span>

#include "voxaug/loader/options.h"
#include "voxaug/pipeline/compose.h"

namespace voxaug {
namespace detail {
class Feed;
class Pass;
class SampleCases;
}  // namespace detail

/// Batches of augmented patches: those that Python's `voxaug.Loader` gives for the same options.
///
/// The steps before the first random one run once for each case, and their results are cached. A
/// case's draws depend on the seed, the epoch and its index alone. Each sample of a batch has that
/// index under "case_index". All work on a GPU goes to the stream of `Options::lender`, so work
/// that is queued there later can read a batch.
class Loader {
 public:
  using Options = LoaderOptions;

  /// The batches of one epoch, for one loop. They are made ahead for as long as it exists.
  class Epoch {
   public:
    class Iterator {
     public:
      using value_type = Batch;
      using difference_type = std::ptrdiff_t;

      Batch& operator*() const { return *batch_; }
      Iterator& operator++();
      void operator++(int) { ++*this; }
      bool operator==(std::default_sentinel_t /*end*/) const { return batch_ == nullptr; }

     private:
      friend Epoch;
      detail::Pass* pass_ = nullptr;
      std::shared_ptr<Batch> batch_;
    };

    Iterator begin();
    static std::default_sentinel_t end() { return {}; }

   private:
    friend Loader;
    std::shared_ptr<detail::Pass> pass_;
  };

  /// Fills the cache, unless the options say otherwise. The generators of `chain` stay as they are.
  Loader(Samples data, const Compose& chain, Options options = {});
  /// The same for the training cases of a Decathlon or nnU-Net folder.
  Loader(const std::filesystem::path& dataset, const Compose& chain, Options options = {});

  /// The number of batches in an epoch, which is the same on every rank.
  std::int64_t size() const;
  CachedBytes cached_bytes() const;

  /// To resume within an epoch, give the number of batches that it has already delivered.
  Epoch epoch(std::int64_t number, std::int64_t first_batch = 0) const;
  /// An epoch of the cases that a sampler of your own has chosen for this rank, in its order.
  Epoch epoch(std::int64_t number, std::span<const std::int64_t> indices) const;

  /// The patches that one case gives in an epoch.
  Batch replay(std::int64_t case_index, std::int64_t epoch) const;

 private:
  std::uint64_t seed_;
  bool mixes_;
  std::shared_ptr<detail::SampleCases> cases_;
  std::shared_ptr<detail::Feed> feed_;
};

}  // namespace voxaug
