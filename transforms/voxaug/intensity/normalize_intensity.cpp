#include "voxaug/intensity/normalize_intensity.h"

#include <algorithm>
#include <cmath>

#include "voxaug/plan/statistics.h"

namespace voxaug {
namespace {

using enum Plan::Op;

void flatten(const Value& value, const Dims& shape, std::vector<float>& values) {
  if (shape.empty()) {
    values.push_back(static_cast<float>(detail::decoded<double>(value)));
    return;
  }
  const auto* list = value.get_if<Value::List>();
  if (list == nullptr || std::ssize(*list) != shape[0])
    detail::wrong_value("rows of one length", value);
  for (const Value& element : *list) flatten(element, shape.without(0), values);
}

/// A graph cannot capture a copy from the host, so there the values travel as a table.
Tensor placed_on(const Tensor& values, Device device, Run& run) {
  if (!run.is_capturing(device)) return run.context().transfer(values, device);
  return Tensor::wrap(run.upload(device, std::span(values.data<float>(), values.size())),
                      values.shape(), device);
}

/// A row for each channel. `apply` records an array, whose job may still wait in the queue, and a
/// record that has been through Python has lists.
std::vector<std::vector<double>> statistics_in(const Record& record, Run& run) {
  const Value& recorded = record.details.at("statistics");
  const auto* array = recorded.get_if<Tensor>();
  if (array == nullptr) return detail::decoded<std::vector<std::vector<double>>>(recorded);
  const Tensor table = run.read(*array);
  const std::int64_t width = table.shape()[1];
  std::vector<std::vector<double>> rows;
  for (std::int64_t first = 0; first < table.size(); first += width)
    rows.emplace_back(table.data<double>() + first, table.data<double>() + first + width);
  return rows;
}

}  // namespace

Numbers::Numbers(double number) : values(Tensor::empty({}, DType::kFloat32)) {
  *values.data<float>() = static_cast<float>(number);
}

Numbers::Numbers(std::initializer_list<float> list)
    : values(Tensor::copy_of<float>(list, {std::ssize(list)})) {}

Numbers::Numbers(const Tensor& array) {
  Context context;
  Queue queue(context);
  Plan plan(array);
  plan.cast(queue, DType::kFloat32);
  plan.detach();
  values = plan.read(queue);
}

void decode(const Value& value, Numbers& result) {
  if (const auto* array = value.get_if<Tensor>()) {
    result = *array;
    return;
  }
  Dims shape;
  for (const auto* list = value.get_if<Value::List>(); list != nullptr;
       list = list->empty() ? nullptr : list->front().get_if<Value::List>())
    shape.push_back(std::ssize(*list));
  std::vector<float> values;
  flatten(value, shape, values);
  result.values = Tensor::copy_of<float>(values, shape);
}

Value encode(const Numbers& numbers) { return numbers.values; }

NormalizeIntensity::NormalizeIntensity(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  for (const auto& given : {options_.subtrahend, options_.divisor}) {
    if (!given) continue;
    const auto is_finite = [](float value) { return std::isfinite(value); };
    require_argument(std::ranges::all_of(
                         std::span(given->values.data<float>(), given->values.size()), is_finite),
                     "subtrahend and divisor need finite numbers, with no None among them");
  }
  if (!options_.divisor) return;
  const Tensor& own = options_.divisor.emplace(Tensor(options_.divisor->values)).values;
  std::ranges::replace(std::span(own.data<float>(), own.size()), 0.0F, 1.0F);
}

std::vector<Term> NormalizeIntensity::terms_of(const Numbers& numbers, double scale,
                                               const Plan& plan, Run& run) const {
  Tensor values = numbers.values;
  if (values.rank() == 0) return {scale * *values.data<float>()};
  if (options_.channel_wise) {
    detail::require(plan.rank() > 0 && values.shape()[0] == plan.shape()[0],
                    "subtrahend and divisor need an entry for each channel of the shape ",
                    plan.shape(), ", got ", values.shape()[0]);
    if (values.rank() == 1) {
      std::vector<Term> terms;
      for (const float value : std::span(values.data<float>(), values.size()))
        terms.emplace_back(scale * value);
      return terms;
    }
    while (values.rank() < plan.rank()) values = values.unsqueeze(1);
  }
  Plan field(placed_on(values, plan.device(), run));
  field.broadcast(run, plan.shape());
  return {scale * field.as_term(run)};
}

void NormalizeIntensity::apply(Sample& sample, Run& run) const {
  const auto& subtrahend = options_.subtrahend;
  const auto& divisor = options_.divisor;
  for_each_image(sample, run, [&](Image& image, int) {
    Plan& plan = image.plan;
    const DType dtype = options_.dtype.value_or(plan.dtype());
    plan.cast(run, DType::kFloat32);
    const bool measures = !subtrahend || !divisor;
    const Statistics values = measures ? Statistics::of(plan, run,
                                                        {.channel_wise = options_.channel_wise,
                                                         .skips_zeros = options_.nonzero})
                                       : Statistics();
    if (options_.nonzero) plan.apply(run, kAdd, 0.0);  // Makes -0 a plain zero.
    plan.apply(run, options_.nonzero ? kAddToNonZero : kAdd,
               subtrahend ? terms_of(*subtrahend, -1, plan, run) : values(Statistic::kMean, -1));
    plan.apply(run, kDivide,
               divisor ? terms_of(*divisor, 1, plan, run) : values.if_varying(Statistic::kStd));
    plan.cast(run, dtype);
    if (plan.rank() == 0) return;
    record(image, kName, plan.shape().without(0), [&] {
      return Value::Dict{{"statistics", measures ? Value(values.copy(run).tensor) : Value()}};
    });
  });
}

void NormalizeIntensity::invert(Image& image, const Record& record, Run& run) const {
  const auto recorded = [&](Statistic statistic, double instead_of_zero) {
    std::vector<Term> terms;
    for (const auto& figures : statistics_in(record, run)) {
      const double figure = figures.at(static_cast<int>(statistic));
      terms.emplace_back(figure == 0 ? instead_of_zero : figure);
    }
    return terms;
  };
  Plan& plan = image.plan;
  plan.apply(
      run, kMultiply,
      options_.divisor ? terms_of(*options_.divisor, 1, plan, run) : recorded(Statistic::kStd, 1));
  plan.apply(run, options_.nonzero ? kAddToNonZero : kAdd,
             options_.subtrahend ? terms_of(*options_.subtrahend, 1, plan, run)
                                 : recorded(Statistic::kMean, 0));
}

}  // namespace voxaug
