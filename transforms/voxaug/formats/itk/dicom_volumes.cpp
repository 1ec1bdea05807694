// Which slices of a series belong to which volume.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "voxaug/formats/itk/dicom_order.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

using Groups = std::vector<std::span<const Slice>>;

/// The distance from each of the sorted slices to the next.
std::vector<double> gaps_between(std::span<const Slice> slices) {
  const Vector3 normal = normal_of(slices.front().affine);
  std::vector<double> gaps(slices.size() - 1);
  for (std::size_t k = 0; k < gaps.size(); ++k)
    gaps[k] = slices[k + 1].height(normal) - slices[k].height(normal);
  return gaps;
}

/// Volumes may be shifted a little against each other, but then at every position.
Groups group_by_position(const Slices& slices) {
  const std::vector<double> gaps = gaps_between(slices);
  const auto group = [&](double same) {
    Groups groups;
    for (std::size_t first = 0, end = 1; end <= slices.size(); ++end) {
      if (end < slices.size() && gaps[end - 1] < same) continue;
      groups.emplace_back(&slices[first], end - first);
      first = end;
    }
    return groups;
  };
  const double shift = std::min(kWorstMisplacement * (gaps.empty() ? 0 : std::ranges::max(gaps)),
                                0.25);  // In millimetres.
  Groups loose = group(shift);
  const auto is_position = [&](std::span<const Slice> part) {
    const std::vector<double> inner = gaps_between(part);
    return part.size() > 1 && part.size() == loose.front().size() &&
           std::reduce(inner.begin(), inner.end()) < shift;
  };
  return std::ranges::all_of(loose, is_position) ? loose
                                                 : group(std::clamp(shift / 25, 1e-4, 0.01));
}

/// For slices that share no position. Volumes that are shifted further would be shuffled together.
void check_one_volume(const Slices& slices, std::vector<std::string>& warnings) {
  const Slice& first = slices.front();
  const auto other = std::ranges::find_if(slices, [&](const Slice& slice) {
    return (slice.shape != slice.pixels->shape() && slice.file != first.file) ||
           differ_in_contrast(slice, first);
  });
  if (other == slices.end()) return;
  const std::string doubt =
      concat(first.name(), " and ", other->name(),
             " are of different times, echoes or b-values, but share no position");
  const auto [least, most] = std::ranges::minmax(gaps_between(slices));
  if (most > 1.5 * least) fail(ErrorKind::kFile, doubt, ", so they form no volumes");
  warnings.push_back(doubt + ", so they are slices of one volume");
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
  if (groups.size() == slices.size()) {
    check_one_volume(slices, image.warnings);
    return {slices};
  }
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
  if (positions.front().size() > 1) order_volumes(positions, image.header);
  std::vector<Slices> volumes(positions.front().size());
  for (const Position& position : positions) {
    check_distinct(position, image.warnings);
    for (std::size_t k = 0; k < volumes.size(); ++k) volumes[k].push_back(*position[k].slice);
  }
  return volumes;
}

}  // namespace voxaug::detail::itk_io::dicom
