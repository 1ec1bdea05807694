#include "voxaug/plan/statistics.h"

#include "voxaug/kernels/percentile.h"
#include "voxaug/kernels/reduce.h"
#include "voxaug/plan/queue.h"

namespace voxaug {
namespace {

using When = detail::Operand::When;

Term statistic_term(Statistic statistic) {
  Term term = Term::in_memory(Term::Kind::kStatistic, nullptr, 0);
  term.operand.statistic = statistic;
  return term;
}

Term only(When when, Term term) {
  term.operand.when = when;
  return term;
}

}  // namespace

template <class MakeJob>
Statistics Statistics::launch(const Promised& values, Queue& queue, bool channel_wise,
                              MakeJob make_job) {
  const Tensor& tensor = values.tensor;
  detail::require(tensor.size() > 0 && (tensor.rank() > 0 || !channel_wise),
                  "an array of the shape ", tensor.shape(), " has no statistics");
  const std::size_t count = channel_wise ? tensor.shape()[0] : 1;
  Statistics result;
  result.device_ = tensor.device();
  result.summaries_ = {queue.upload(tensor.device(), std::vector<detail::Summary>(count)), count};
  for (int part = 0; std::cmp_less(part, count); ++part) {
    const Tensor source = channel_wise ? tensor.select(0, part) : tensor;
    detail::Summary* summary = &result.summaries_[part];
    result.ready_ = queue.push(values.ready, tensor.device(), make_job(source, summary),
                               {.reads = {source}, .writes = {{summary, sizeof *summary}}});
  }
  return result;
}

Statistics Statistics::of(Plan& plan, Queue& queue, const Scope& scope) {
  if (plan.dtype() != DType::kFloat64) plan.cast(queue, DType::kFloat32);
  return launch(plan.make_contiguous(queue), queue, scope.channel_wise,
                [&](const Tensor& part, detail::Summary* summary) {
                  return detail::ReduceJob{.source = part.data(),
                                           .dtype = part.dtype(),
                                           .skips_zeros = scope.skips_zeros,
                                           .count = part.size(),
                                           .summary = summary};
                });
}

Statistics Statistics::percentiles(Plan& plan, Queue& queue, bool channel_wise, double lower,
                                   double upper) {
  if (plan.dtype() != DType::kFloat64) plan.cast(queue, DType::kFloat32);
  plan.make_contiguous(queue);
  Plan singles = plan;
  singles.cast(queue, DType::kFloat32);
  return launch(singles.make_contiguous(queue), queue, channel_wise,
                [&](const Tensor& part, detail::Summary* summary) {
                  const auto last = static_cast<double>(part.size() - 1);
                  return detail::PercentileJob{.source = part.data<float>(),
                                               .count = part.size(),
                                               .places = {lower / 100 * last, upper / 100 * last},
                                               .summary = summary};
                });
}

Statistics::Terms Statistics::terms(const Term& model) const {
  Terms result(summaries_.size(), model);
  for (std::size_t i = 0; i < result.size(); ++i) {
    result[i].operand.data = &summaries_[i];
    result[i].ready = ready_;
    result[i].device = device_;
  }
  return result;
}

Statistics::Terms Statistics::operator()(Statistic statistic, double scale, double offset) const {
  return terms((scale * statistic_term(statistic)) + offset);
}

Statistics::Terms Statistics::if_varying(Statistic statistic) const {
  return terms(only(When::kIfVarying, statistic_term(statistic)));
}

Statistics::Terms Statistics::if_varying(double number) const {
  return terms(only(When::kIfVarying, number));
}

Statistics::Terms Statistics::if_constant(double number) const {
  return terms(only(When::kIfConstant, number));
}

Promised Statistics::copy(Queue& queue) const {
  const Dims shape{std::ssize(summaries_), sizeof(detail::Summary) / sizeof(double)};
  Plan plan(Tensor::wrap(reinterpret_cast<double*>(summaries_.data()), shape, device_), ready_);
  const Tensor own = queue.context().backend(device_).empty(shape, DType::kFloat64);
  return {.tensor = own, .ready = plan.flush_into(queue, own)};
}

}  // namespace voxaug
