// Which slices of a series belong to which volume.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "voxaug/formats/itk/dicom_slices.h"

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
    {Tag::kInversionTime, Tag::kEchoGroup, Tag::kInversionTime, true, "inversion_times"},
    {Tag::kBValue, Tag::kDiffusionGroup, Tag::kBValue, true, "b_values"},
    {Tag::kImageType, Tag::kFrameTypeGroup, Tag::kComplexComponent, false},
});

/// When a slice was acquired.
constexpr auto kMoments = std::to_array<Dimension>({
    {Tag::kReferenceTime, Tag::kContentGroup, Tag::kReferenceTime, true, "frame_times"},
    {Tag::kTriggerTime, Tag::kCardiacGroup, Tag::kTriggerDelay, true, "trigger_times"},
    {Tag::kAcquisitionNumber, Tag::kContentGroup, Tag::kFrameAcquisition},
    {Tag::kAcquisitionDate, Tag::kContentGroup, Tag::kFrameTime, false},
    {Tag::kAcquisitionTime, Tag::kContentGroup, Tag::kAcquisitionTime, false},
});

using Reading = std::pair<double, std::string_view>;

Reading read_dimension(const Slice& slice, const Dimension& dimension) {
  const DataSet& holder = slice.tags().holder(dimension.group, dimension.tag_in_group);
  const Tag tag =
      holder.find(dimension.tag_in_group) != nullptr ? dimension.tag_in_group : dimension.tag;
  return dimension.is_number ? Reading(holder.number(tag).value_or(0), "")
                             : Reading(0, holder.text(tag));
}

/// A slice, and all that could tell it from another at its position.
struct Candidate {
  explicit Candidate(const Slice& one)
      : slice(&one), number(one.file->tags.number(Tag::kInstanceNumber).value_or(0), one.frame) {
    for (const Dimension& dimension : kKinds) kind.push_back(read_dimension(one, dimension));
    for (const Dimension& dimension : kMoments) moment.push_back(read_dimension(one, dimension));
  }

  auto by_kind() const { return std::tie(kind, moment, number); }
  auto by_moment() const { return std::tie(moment, number, kind); }

  const Slice* slice;
  std::vector<Reading> kind;
  std::vector<Reading> moment;
  std::pair<double, std::size_t> number;
};

/// The slices at one position.
using Position = std::vector<Candidate>;

std::vector<std::span<const Slice>> group_by_position(const Slices& slices) {
  const Vector3 normal = normal_of(slices.front().affine);
  const auto gap_before = [&](std::size_t k) {
    return slices[k].height(normal) - slices[k - 1].height(normal);
  };
  double widest = 0;
  for (std::size_t k = 1; k < slices.size(); ++k) widest = std::max(widest, gap_before(k));
  const double same = std::clamp(0.005 * widest, 1e-4, 0.01);  // In millimetres.
  std::vector<std::span<const Slice>> groups;
  for (std::size_t first = 0, end = 1; end <= slices.size(); ++end) {
    if (end < slices.size() && gap_before(end) < same) continue;
    groups.emplace_back(&slices[first], end - first);
    first = end;
  }
  return groups;
}

bool look_the_same(const Slice& a, const Slice& b) {
  return a.slope == b.slope && a.intercept == b.intercept && a.corner == b.corner &&
         a.pixels->decode(a.frame).text() == b.pixels->decode(b.frame).text();
}

/// A copy differs from its original in nothing, or at most in its number.
void drop_copies(std::vector<Position>& positions, bool of_any_number) {
  for (Position& position : positions) {
    std::ranges::stable_sort(position, {}, &Candidate::by_kind);
    const auto copies = std::ranges::unique(position, [&](const Candidate& a, const Candidate& b) {
      return a.kind == b.kind && a.moment == b.moment && (of_any_number || a.number == b.number) &&
             look_the_same(*a.slice, *b.slice);
    });
    position.erase(copies.begin(), copies.end());
  }
}

const Position* find_uneven(const std::vector<Position>& positions) {
  const auto [least, most] = std::ranges::minmax_element(positions, {}, &Position::size);
  return least->size() == most->size() ? nullptr : &*least;
}

[[noreturn]] void fail_as_duplicates(const Position& position, std::size_t k,
                                     const std::string& cause) {
  fail(ErrorKind::kFile, "duplicate slices: ", position[k].slice->name(), " and ",
       position[k + 1].slice->name(), " both lie at ", position[k].slice->where(), ", and ", cause);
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

void check_distinct(const Position& position, std::vector<std::string>& warnings) {
  for (std::size_t k = 0; k + 1 < position.size(); ++k) {
    const Candidate& a = position[k];
    const Candidate& b = position[k + 1];
    if (a.by_kind() == b.by_kind()) fail_as_duplicates(position, k, "differ in their pixels alone");
    const double z = solve(a.slice->affine, b.slice->affine)(2, 3);
    if (b.slice->misplacement(a.slice->affine, z) > kWorstMisplacement)
      fail_as_duplicates(position, k, "are shifted within their plane");
    if (a.kind == b.kind && a.moment == b.moment) {
      warn_once(warnings,
                "slices share their positions, and no time, echo or b-value tells them apart; the "
                "fourth axis follows their numbers");
    }
  }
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

void drop_localizers(Slices& slices, std::vector<std::string>& warnings) {
  // One that does not call itself so lies across the others, and they are many more.
  const auto lies_across = [](const Slice& a, const Slice& b) {
    return std::abs(dot(normal_of(a.affine), normal_of(b.affine))) < 0.9;
  };
  for (const Slice& usual : {slices[slices.size() / 2], slices.back()}) {
    const auto is_odd = [&](const Slice& slice) {
      return lies_across(slice, usual) && slice.pixels->frames() == 1;
    };
    const auto count = std::ranges::count_if(slices, is_odd);
    if (count == 0 || count > 3 || 4 * count > std::ssize(slices)) continue;
    warnings.push_back(std::ranges::find_if(slices, is_odd)->name() +
                       " lies across the other slices, and was skipped as a localizer");
    std::erase_if(slices, is_odd);
  }
}

std::vector<Slices> split_volumes(const Slices& slices, StoredImage& image) {
  const auto groups = group_by_position(slices);
  if (groups.size() == slices.size()) return {slices};
  std::vector<Position> positions;
  for (const std::span<const Slice> group : groups)
    positions.emplace_back(group.begin(), group.end());
  drop_copies(positions, /*of_any_number=*/false);
  if (find_uneven(positions) != nullptr) drop_copies(positions, /*of_any_number=*/true);
  if (const Position* fewest = find_uneven(positions)) {
    const Position& most = *std::ranges::max_element(positions, {}, &Position::size);
    fail_as_duplicates(
        most, 0,
        concat("that position has ", most.size(), " slices where ", fewest->front().slice->where(),
               " has ", fewest->size(), "; a volume is incomplete, or a slice does not belong"));
  }
  if (positions.front().size() > 1) put_in_order(positions);
  std::vector<Slices> volumes(positions.front().size());
  for (const Position& position : positions) {
    check_distinct(position, image.warnings);
    for (std::size_t k = 0; k < volumes.size(); ++k) volumes[k].push_back(*position[k].slice);
  }
  note_dimensions(positions.front(), kKinds, image.header);
  note_dimensions(positions.front(), kMoments, image.header);
  return volumes;
}

}  // namespace voxaug::detail::itk_io::dicom
