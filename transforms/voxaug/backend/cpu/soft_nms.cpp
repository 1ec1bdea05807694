#include "voxaug/kernels/soft_nms.h"

#include <unordered_map>

#include "voxaug/backend/cpu/box_list.h"
#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/backend/cpu/nms_ranking.h"

namespace voxaug::detail {
namespace {

/// The boxes of one class, in the order of their indices.
template <class BoxT>
struct Contest {
  using Real = BoxT::Real;
  static constexpr int kLanes = BoxList<BoxT>::kLanes;

  BoxList<BoxT> boxes;
  /// Padded with `kGone` to the length of the groups of `boxes`.
  std::vector<Real> scores;
  std::vector<int> indices;

  void add(const BoxT& box, Real score, int index) {
    if (boxes.size() % kLanes == 0) scores.resize(boxes.size() + kLanes, Decay<Real>::kGone);
    scores[boxes.size()] = score;
    boxes.push_back(box);
    indices.push_back(index);
  }

  Contest without_gone() const {
    Contest rest;
    for (int i = 0; i < boxes.size(); ++i) {
      if (scores[i] >= 0) rest.add(boxes[i], scores[i], indices[i]);
    }
    return rest;
  }
};

/// Lowers the scores by their overlap with `winner`, and returns how many boxes remain.
template <class BoxT, class Real>
VOXAUG_VECTORISED int lower_scores(Contest<BoxT>& contest, const BoxT winner,
                                   const Decay<Real> decay) {
  int remaining = 0;
  Real* __restrict scores = contest.scores.data();
  for (const auto& group : contest.boxes.groups()) {
    for (int lane = 0; lane < Contest<BoxT>::kLanes; ++lane) {
      const Real lowered = decay.floored(scores[lane] * decay.weight(overlap(winner, group[lane])));
      const Real score = scores[lane] >= 0 ? lowered : Decay<Real>::kGone;
      scores[lane] = score;
      remaining += static_cast<int>(score >= 0);
    }
    scores += Contest<BoxT>::kLanes;
  }
  return remaining;
}

/// The first of the highest scores. A maximum of integers vectorises, unlike one of floats.
template <class Real>
VOXAUG_VECTORISED int find_best(const std::vector<Real>& scores) {
  BitsOf<Real> highest = 0;
  for (const Real score : scores) highest = std::max(highest, std::bit_cast<BitsOf<Real>>(score));
  return static_cast<int>(std::ranges::find(scores, std::bit_cast<Real>(highest)) - scores.begin());
}

template <class BoxT>
void suppress_class(Contest<BoxT> contest, const SoftNmsJob& job, std::vector<RankedBox>& kept) {
  using Real = BoxT::Real;
  const Decay<Real> decay(job);
  int remaining = contest.boxes.size();
  for (int turn = 0; turn < job.selection.capacity && remaining > 0; ++turn) {
    if (remaining < contest.boxes.size() / 4 * 3) contest = contest.without_gone();
    const int best = find_best(contest.scores);
    kept.push_back({.key = key_of(contest.scores[best]), .index = contest.indices[best]});
    contest.scores[best] = Decay<Real>::kGone;
    remaining = lower_scores(contest, contest.boxes[best], decay);
  }
}

template <class BoxT>
std::optional<std::vector<RankedBox>> select(const SoftNmsJob& job, const DetectionRows& image) {
  const auto candidates = admit<BoxT>(image, job.selection.admission);
  if (!candidates) return std::nullopt;
  std::unordered_map<std::uint64_t, Contest<BoxT>> classes;
  for (const auto& [key, index] : *candidates) {
    classes[image.class_key(index)].add(image.boxes.read<BoxT>(index),
                                        static_cast<BoxT::Real>(score_of(key)), index);
  }
  std::vector<RankedBox> kept;
  for (auto& [id, contest] : classes) suppress_class(std::move(contest), job, kept);
  sort_best(kept, job.selection.capacity);
  return kept;
}

}  // namespace

void SoftNmsJob::run(CpuBackend& backend, std::span<const SoftNmsJob> jobs) {
  for (const SoftNmsJob& job : jobs) {
    const Selection& selection = job.selection;
    backend.count_launch();
    parallel_for(std::ssize(selection.images), [&](std::int64_t image) {
      const auto kept = selection.type.visit(
          [&]<class BoxT>(BoxT) { return select<BoxT>(job, selection.images[image]); });
      write_kept(selection, image, kept);
      if (!kept) return;
      std::int64_t slot = image * selection.capacity;
      for (const RankedBox& box : *kept) job.write_score(slot++, box.key);
    });
  }
}

}  // namespace voxaug::detail
