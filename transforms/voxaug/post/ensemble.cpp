#include "voxaug/post/ensemble.h"

#include "voxaug/pipeline/value_checks.h"
#include "voxaug/plan/formula.h"
#include "voxaug/plan/parts.h"
#include "voxaug/primitives/scores.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

/// A formula can take only so many arrays.
constexpr int kMostMembers = 512;

/// Binds the members to names of their own, and gives the sum of `term(name, number)` over them.
class SumOverMembers {
 public:
  SumOverMembers(std::vector<Plan>& members,
                 const std::function<Formula(const Formula&, std::size_t)>& term)
      : names_(members.size()) {
    for (std::size_t k = 0; k < members.size(); ++k) {
      names_[k] = detail::concat("member", k);
      bindings.push_back({names_[k], &members[k]});
      sum = k == 0 ? term(Formula::name(names_[k]), k) : sum + term(Formula::name(names_[k]), k);
    }
  }

  Formula sum;
  std::vector<Binding> bindings;

 private:
  std::vector<std::string> names_;
};

/// `shares` has one for each member, or a row for each with one for each channel.
Plan weighted_sum(std::vector<Plan>& members, const std::vector<std::vector<double>>& shares,
                  Run& run) {
  std::vector<std::string> names(members.size());
  SumOverMembers all(members, [&](const Formula& member, std::size_t k) {
    return member * Formula::name(names[k] = detail::concat("share", k));
  });
  for (std::size_t k = 0; k < members.size(); ++k) {
    if (members[k].dtype() != DType::kFloat64) members[k].cast(run, DType::kFloat32);
    all.bindings.push_back({names[k], shares[k]});
  }
  Plan result = members.front();
  result.apply(run, all.sum, all.bindings);
  return result;
}

}  // namespace

void Ensemble::apply(Sample& sample, Run& run) const {
  std::optional<Image> result;
  std::vector<Plan> members;
  const auto add = [&](Item& item) {
    if (!result) result = as_image(item);
    return as_image(item).plan;
  };
  for_each_item(sample, [&](Item& item, int) {
    if (keys().size() > 1) {
      members.push_back(add(item));
    } else if (auto* list = std::get_if<std::vector<Item>>(&item)) {
      for (Item& member : *list) members.push_back(add(member));
    } else {
      const Plan stack = add(item);
      for (std::int64_t k = 0;
           k < std::min<std::int64_t>(as_image(item).channels(), kMostMembers + 1); ++k)
        members.emplace_back(channel_of(stack, k)).remove_axis(run, 0);
    }
  });
  if (!result) return;
  if (members.empty() || members.size() > kMostMembers)
    detail::fail(ErrorKind::kUnsupported, "expected 1 to ", kMostMembers, " predictions");
  for (const Plan& member : members)
    detail::require(member.shape() == members.front().shape(), "the predictions have the shapes ",
                    members.front().shape(), " and ", member.shape());
  result->plan = combine(members, run);
  result->anchor = nullptr;
  sample.set(target_, *std::move(result));
}

Plan MeanEnsemble::combine(std::vector<Plan>& members, Run& run) const {
  const DType dtype = detail::with_fractions(members.front().dtype());
  const Each<Each<double>> weights = weights_.value_or(Each<double>(1.0));
  const bool is_shared = weights.size() == 1;
  if (!is_shared)
    weights.require_one_each("weights", static_cast<int>(members.size()), "predictions");
  std::vector<double> totals(weights[0].size());
  std::vector<std::vector<double>> shares;
  for (int k = 0; k < std::ssize(members); ++k) {
    detail::require(
        shares.emplace_back(weights[is_shared ? 0 : k].values()).size() == totals.size(),
        "the rows of weights must be equally long");
    std::ranges::transform(totals, shares.back(), totals.begin(), std::plus{});
  }
  for (std::vector<double>& row : shares)
    std::ranges::transform(row, totals, row.begin(), std::divides{});
  Plan mean = weighted_sum(members, shares, run);
  mean.cast(run, dtype);
  return mean;
}

VoteEnsemble::VoteEnsemble(const Options& options)
    : Ensemble(kName, options), classes_(options.num_classes) {
  constexpr int kMostClasses = (1 << 24) / (kMostMembers + 1);
  require_argument(classes_.value_or(1) >= 1 && classes_.value_or(1) <= kMostClasses,
                   "num_classes must be from 1 to ", kMostClasses, ", got ", classes_.value_or(1));
}

// Each member offers its own class with a score that rises with its votes and falls with its
// number.
Plan VoteEnsemble::majority(std::vector<Plan>& members, int classes, Run& run) const {
  const detail::ValueChecks checks(*this, keys().front(), run);
  for (Plan& member : members) {
    checks.expect_classes(member, classes, 0,
                          detail::concat("is none of the ", classes, " classes"));
    member.cast(run, DType::kFloat32);
    member.make_contiguous(run);
  }
  const Formula offered = Formula::name("offered");
  SumOverMembers votes(members, [&](const Formula& member, std::size_t) {
    return (member == offered).astype(DType::kFloat32);
  });
  const Formula contest = maximum(Formula::image(), (votes.sum * classes) - offered);
  Plan best = Plan::filled(run, members.front().device(), members.front().shape(), DType::kFloat32);
  votes.bindings.push_back({"offered", 0.0});
  for (Plan& member : members) {
    votes.bindings.back().value = &member;
    best.apply(run, contest, votes.bindings);
  }
  best.apply(run, (ceil(Formula::image() / classes) * classes) - Formula::image());
  return best;
}

Plan VoteEnsemble::combine(std::vector<Plan>& members, Run& run) const {
  const DType dtype = members.front().dtype();
  Plan result;
  if (classes_ && (members.front().rank() == 0 || members.front().length(0) <= 1)) {
    result = majority(members, *classes_, run);
  } else {
    result = weighted_sum(members, std::vector(members.size(), std::vector{1.0}), run);
    if (classes_) {
      warn_once(run, "one-hot",
                "num_classes is given for one-hot predictions, so the result holds classes");
      detail::decide(result, 0, {}, run);
    } else {
      result.apply(run, Plan::Op::kDivide, static_cast<double>(members.size()));
      result.apply(run, Plan::Op::kRound);
    }
  }
  result.cast(run, dtype);
  return result;
}

}  // namespace voxaug
