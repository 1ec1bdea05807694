#include "voxaug/intensity/formula.h"

#include <algorithm>
#include <utility>

namespace voxaug {

void decode(const Value& value, FormulaDraws& result) {
  const auto* entries = value.get_if<Value::Dict>();
  if (entries == nullptr) detail::wrong_value("a dictionary of names and their ranges", value);
  for (const auto& [name, ends] : *entries) result[name] = detail::decoded<Each<double>>(ends);
}

Value encode(const FormulaDraws& draws) {
  Value::Dict entries;
  for (const auto& [name, ends] : draws) entries.emplace_back(name, detail::encode(ends));
  return entries;
}

FormulaTransform::FormulaTransform(const Options& options)
    : KeyedTransform(kName, options),
      formula_(options.formula),
      channel_wise_(options.channel_wise),
      operand_keys_(formula_.keys()) {
  make_gated(options.prob);
  detail::within([&] { return name() + ": formula"; }, [&] { formula_.check_types(); });
  const FormulaDraws given = options.draws.value_or(FormulaDraws{});
  const std::vector<std::string> names = formula_.names();
  for (const std::string& unknown : names) {
    require_argument(given.contains(unknown), "the formula has the unknown name '", unknown,
                     "'; give its range, as in draws={'", unknown, "': (0, 1)}, or write key('",
                     unknown, "') for the array under that key");
  }
  for (const auto& [draw, ends] : given) {
    require_argument(std::ranges::binary_search(names, draw), "the formula does not use the draw '",
                     draw, "'; use it, or remove it from draws");
    ranges_.emplace_back(draw, Interval::pair(name() + ": draws['" + draw + "']", ends));
  }
  require_argument(!channel_wise_ || !ranges_.empty(),
                   "channel_wise=True needs draws; for a statistic of each channel, write "
                   "x.mean(channel_wise=True)");
  require_argument(is_dictionary_form() || operand_keys_.empty(),
                   "a formula that reads other keys needs a dictionary; use Formulad");
  if (!operand_keys_.empty()) pair_voxels({operand_keys_.begin(), operand_keys_.end()});
}

std::vector<std::string> FormulaTransform::inputs() const {
  return keys_and({operand_keys_.begin(), operand_keys_.end()});
}

void FormulaTransform::apply(Sample& sample, Run& run) const {
  // A step that is not random leaves its generator alone, since threads may share it.
  const bool fired = !is_random() || fires();
  const std::string* first = fired ? first_key(sample) : nullptr;
  if (first == nullptr) {
    for_each_image(sample, run, [](Image&, int) {});
    return;
  }

  const std::size_t count = channel_wise_ ? sample.image(*first).channels() : 1;
  std::vector<double> numbers(ranges_.size() * count);
  std::vector<Binding> bindings;
  bindings.reserve(ranges_.size() + operand_keys_.size());
  for (const auto& [draw, range] : ranges_) {
    const auto drawn = std::span(numbers).subspan(bindings.size() * count, count);
    for (double& number : drawn) number = range.draw(draws()->own());
    channel_wise_ ? run.note_draw(draw, std::vector(drawn.begin(), drawn.end()))
                  : run.note_draw(draw, drawn[0]);
    bindings.push_back({draw, drawn});
  }
  // Copies, so that each of `keys` sees the operands as they were before the step.
  std::vector<Plan> operands;
  operands.reserve(operand_keys_.size());
  for (const std::string& key : operand_keys_) {
    const Plan& plan =
        within_key(sample, key, [&]() -> const Plan& { return as_image(sample.at(key)).plan; });
    bindings.push_back({key, &operands.emplace_back(plan)});
  }
  for_each_image(sample, run, [&](Image& image, int) {
    detail::require(!channel_wise_ || std::cmp_equal(image.channels(), count),
                    "channel_wise=True needs as many channels as key '", *first, "' has: ", count);
    image.plan.apply(run, formula_, bindings);
  });
}

}  // namespace voxaug
