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

/// Loads, caches and augments a dataset in batches. For the same options, it gives the same batches
/// as Python's `voxaug.Loader`.
///
/// The steps before the first random one run once for each case, and their results are cached. A
/// case's random parameters depend only on the seed, the epoch and the case's index. Each sample of
/// a batch has that index under the key "case_index". All GPU work goes to the stream of
/// `Options::lender`, so work that you queue on that stream later can safely read a batch.
class Loader {
 public:
  using Options = LoaderOptions;

  /// The batches of one epoch, as a range that can be iterated once. Batches are prefetched for as
  /// long as this object exists.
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

  /// Creates a loader over `data` and fills its cache, unless `Options::fill` defers that. The
  /// loader does not change the random generators of `chain`.
  Loader(Samples data, const Compose& chain, Options options = {});
  /// Creates a loader over the training cases of a Decathlon or nnU-Net folder.
  Loader(const std::filesystem::path& dataset, const Compose& chain, Options options = {});

  /// The number of batches in an epoch, which is the same on every rank.
  std::int64_t size() const;
  CachedBytes cached_bytes() const;

  /// Starts epoch `number`. To resume within an epoch, pass the number of batches already delivered
  /// as `first_batch`.
  Epoch epoch(std::int64_t number, std::int64_t first_batch = 0) const;
  /// Starts an epoch over the cases in `indices`, in that order, as chosen for this rank by your
  /// own sampler.
  Epoch epoch(std::int64_t number, std::span<const std::int64_t> indices) const;

  /// Reproduces the patches that one case gives in `epoch`.
  Batch replay(std::int64_t case_index, std::int64_t epoch) const;

 private:
  std::uint64_t seed_;
  bool mixes_;
  std::shared_ptr<detail::SampleCases> cases_;
  std::shared_ptr<detail::Feed> feed_;
};

}  // namespace voxaug
