#include "voxaug/formats/itk/dicom_order.h"

#include <algorithm>
#include <map>
#include <set>

namespace voxaug::detail::itk_io::dicom {
namespace {

/// An element that tells volumes apart, in a single image and in a frame's functional group.
struct Dimension {
  Tag tag;
  Tag group;
  Tag tag_in_group;
  /// Whether it is compared as a number, or as text.
  bool is_number = true;
  /// The entry of the header that lists its values, if they differ.
  const char* entry = nullptr;
};

/// What a volume is. All its slices agree in these.
constexpr auto kKinds = std::to_array<Dimension>({
    {Tag::kTimePoint, Tag::kContentGroup, Tag::kTimeIndex},
    {Tag::kEchoTime, Tag::kEchoGroup, Tag::kEffectiveEchoTime, true, "echo_times"},
    {Tag::kEchoNumber, Tag::kEchoGroup, Tag::kEchoNumber},
    {Tag::kBValue, Tag::kDiffusionGroup, Tag::kBValue, true, "b_values"},
    {Tag::kImageType, Tag::kFrameTypeGroup, Tag::kComplexComponent, false},
});

/// When a slice was acquired. The last two jitter with the heartbeat in a gated scan.
constexpr auto kMoments = std::to_array<Dimension>({
    {Tag::kAcquisitionNumber, Tag::kContentGroup, Tag::kFrameAcquisition},
    {Tag::kReferenceTime, Tag::kContentGroup, Tag::kReferenceTime, true, "frame_times"},
    {Tag::kAcquisitionDateTime, Tag::kContentGroup, Tag::kFrameTime, false},
    {Tag::kAcquisitionDate, Tag::kContentGroup, Tag::kAcquisitionDate, false},
    {Tag::kAcquisitionTime, Tag::kContentGroup, Tag::kAcquisitionTime, false},
    {Tag::kInversionTime, Tag::kEchoGroup, Tag::kInversionTime, true, "inversion_times"},
    {Tag::kTriggerTime, Tag::kCardiacGroup, Tag::kTriggerDelay, true, "trigger_times"},
});

/// Text is never refused, whatever the element holds.
Reading read_dimension(const Slice& slice, const Dimension& dimension, bool as_text = false) {
  const DataSet& holder = slice.tags().holder(dimension.group, dimension.tag_in_group);
  const Tag tag =
      holder.find(dimension.tag_in_group) != nullptr ? dimension.tag_in_group : dimension.tag;
  return dimension.is_number && !as_text ? Reading(holder.number(tag).value_or(0), "")
                                         : Reading(0, holder.text(tag));
}

/// Gives precedence to the moments that have the same values at every position.
void prefer_steady_moments(std::vector<Position>& positions) {
  std::vector<std::size_t> steady;
  for (std::size_t k = 0; k < kMoments.size(); ++k) {
    const auto values_at = [k](const Position& position) {
      std::multiset<Reading> values;
      for (const Candidate& one : position) values.insert(one.moment[k]);
      return values;
    };
    if (std::ranges::adjacent_find(positions, std::not_equal_to(), values_at) == positions.end())
      steady.push_back(k);
  }
  for (Position& position : positions) {
    for (Candidate& one : position) {
      std::vector<Reading> moment(steady.size());
      std::ranges::transform(steady, moment.begin(), [&](std::size_t k) { return one.moment[k]; });
      one.moment.insert(one.moment.begin(), moment.begin(), moment.end());
    }
    std::ranges::stable_sort(position, {}, &Candidate::by_kind);
  }
}

/// Each of several volumes may lack another slice. Then one acquisition ends up in two of them.
void check_acquisitions(const std::vector<Position>& positions) {
  std::map<Reading, std::size_t> volumes;
  for (const Position& position : positions) {
    std::map<Reading, std::size_t> own;
    for (const Candidate& one : position)
      own.emplace(read_dimension(*one.slice, kMoments.front()), own.size());
    if (own.size() < position.size()) return;
    for (const auto& [acquisition, volume] : own) {
      if (volumes.emplace(acquisition, volume).first->second == volume) continue;
      fail(ErrorKind::kFile, "a volume is incomplete: the acquisition ", acquisition.first,
           " takes the place of another at ", position.front().slice->where());
    }
  }
}

/// By kind, or as they were acquired where a kind comes twice: a table of diffusion gradients
/// follows that order.
void put_in_order(std::vector<Position>& positions) {
  const auto find_odd = [&] {
    return std::ranges::find_if(positions, [&](const Position& position) {
      return !std::ranges::equal(position, positions.front(), {}, &Candidate::kind,
                                 &Candidate::kind);
    });
  };
  if (const auto odd = find_odd(); odd != positions.end()) {
    fail(ErrorKind::kFile, "the slices at ", odd->front().slice->where(), " and at ",
         positions.front().front().slice->where(),
         " differ in their times, echoes, b-values or types, so they form no volumes");
  }
  if (std::ranges::adjacent_find(positions.front(), {}, &Candidate::kind) ==
      positions.front().end())
    return;
  const std::vector<Position> by_kind = positions;
  for (Position& position : positions)
    std::ranges::stable_sort(position, {}, &Candidate::by_moment);
  if (find_odd() != positions.end()) positions = by_kind;
}

void note_dimensions(const Position& position, std::span<const Dimension> dimensions,
                     Value::Dict& header) {
  for (const Dimension& dimension : dimensions) {
    std::vector<double> values;
    for (const Candidate& one : position)
      values.push_back(read_dimension(*one.slice, dimension).first);
    if (dimension.entry != nullptr &&
        std::ranges::count(values, values.front()) < std::ssize(values))
      header.emplace_back(dimension.entry, Tensor::copy_of<double>(values, {std::ssize(values)}));
  }
}

}  // namespace

Candidate::Candidate(const Slice& one)
    : slice(&one), number(one.file->tags.number(Tag::kInstanceNumber).value_or(0), one.frame) {
  const std::vector<double> slots = one.file->tags.numbers(Tag::kTimeSlots);
  kind.emplace_back(one.frame < slots.size() ? slots[one.frame] : 0, "");
  for (const Dimension& dimension : kKinds) kind.push_back(read_dimension(one, dimension));
  for (const Dimension& dimension : kMoments) moment.push_back(read_dimension(one, dimension));
}

bool differ_in_contrast(const Slice& a, const Slice& b) {
  return std::ranges::any_of(kKinds, [&](const Dimension& dimension) {
    return dimension.is_number &&
           read_dimension(a, dimension, true) != read_dimension(b, dimension, true);
  });
}

void order_volumes(std::vector<Position>& positions, Value::Dict& header) {
  prefer_steady_moments(positions);
  put_in_order(positions);
  check_acquisitions(positions);
  note_dimensions(positions.front(), kKinds, header);
  note_dimensions(positions.front(), kMoments, header);
}

}  // namespace voxaug::detail::itk_io::dicom
