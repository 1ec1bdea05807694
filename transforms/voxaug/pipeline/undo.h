/// @file
/// Inversion. Steps are undone in reverse order, and each removes its own records from the history.

#pragma once

#include <limits>

#include "voxaug/pipeline/transform.h"

namespace voxaug {

/// The state of the inversion of one sample.
class Undoing {
 public:
  /// The id of a record that a copy of the chain made in another process. Such a record is matched
  /// to a step by its name and key instead.
  static constexpr std::uint64_t kUnknownStep = std::numeric_limits<std::uint64_t>::max();

  struct Options {
    /// Whether every resampling is inverted with nearest-neighbour interpolation, whatever its
    /// mode.
    bool nearest = false;
    /// Whether intensities are restored as well as the geometry. A prediction has none to restore.
    bool restores_values = true;
    /// Whether a step undoes only its own keys. Otherwise it undoes any image that has its record,
    /// such as a copy or a concatenation.
    bool by_key = false;
    /// Whether to follow MONAI: a missing record is an error, and a step with no inverse is
    /// skipped.
    bool as_monai = false;
  };

  struct Taken {
    std::string_view key;
    Image* image;
    Record record;
  };

  Undoing(Run& run, const Options& options) : run_(&run), options_(options) {}
  virtual ~Undoing() = default;

  Run& run() const { return *run_; }
  const Options& options() const { return options_; }

  /// Plans the undoing of all that `chain` did to `sample`.
  void undo(const Transform& chain, Sample& sample);

  /// Removes and returns the last record of `step` from each image that has one. If `required`,
  /// throws unless each of the step's keys has one.
  std::vector<Taken> take_records(const Transform& step, Sample& sample, bool required);

  /// A record's details, with the interpolation mode replaced if `Options::nearest` is set.
  Value details_of(const Record& record) const;

  /// Brings boxes or points up to date with their image, and detaches them.
  void detach(Image& attached, Sample& sample);

  /// Names an inverse for a message, as in "the inverse of Flipd for key 'image'".
  static std::string describe(const Transform& step, std::string_view key = kArrayKey);
  [[noreturn]] static void fail_missing_record(const Transform& step, std::string_view key);

 protected:
  /// A binding converts details only when they are needed.
  virtual Value read_details(const Record& record) const { return record.details; }

  void watch_attached(Sample& sample);
  void move_attached(Sample& sample);

 private:
  std::optional<Record> take_record(const Transform& step, std::string_view key, Image& image);

  Run* run_;
  Options options_;
  bool has_attached_ = false;
};

namespace detail {

/// Throws unless `image` keeps a history that is empty, or that ends in a step of `chain`.
void require_history_of(const Transform& chain, const Image& image);

}  // namespace detail
}  // namespace voxaug
