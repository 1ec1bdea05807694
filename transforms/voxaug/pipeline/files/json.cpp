#include "voxaug/pipeline/files/json.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "voxaug/kernels/convert.h"

namespace voxaug::detail {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kNumberTag = "_number_";
/// Far more than any transform has arguments, and few enough to search one by one.
constexpr std::size_t kMostNames = 4096;

Value tagged_number(const Value& tag) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::string name = concat(tag);
  if (name == "'nan'") return std::numeric_limits<double>::quiet_NaN();
  require(name == "'inf'" || name == "'-inf'", kNumberTag, " must be 'inf', '-inf' or 'nan', got ",
          name);
  return name == "'inf'" ? kInfinity : -kInfinity;
}

/// Builds a Value from the parser's events, which keeps the order of names and shows repeated ones.
class Builder final : public Json::json_sax_t {
 public:
  Value result;

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override {
    return add(std::in_range<std::int64_t>(value) ? Value(value) : static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }

  bool start_object(std::size_t /*size*/) override { return open(Value::Dict{}); }
  bool start_array(std::size_t /*size*/) override { return open(Value::List{}); }
  bool end_array() override { return add(close<Value::List>()); }

  bool key(std::string& name) override {
    auto& dict = std::get<Value::Dict>(open_.back());
    require(dict.size() < kMostNames, "an object has more than ", kMostNames, " names");
    require(std::ranges::find(dict, name, &Value::Dict::value_type::first) == dict.end(),
            "an object has the name '", name, "' twice");
    dict.emplace_back(std::move(name), Value());
    return true;
  }

  bool end_object() override {
    auto dict = close<Value::Dict>();
    const bool is_number = dict.size() == 1 && dict.front().first == kNumberTag;
    return add(is_number ? tagged_number(dict.front().second) : std::move(dict));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view message = error.what();
    fail(ErrorKind::kValue, "not valid JSON: ", message.substr(message.find("] ") + 2));
  }

 private:
  using Container = std::variant<Value::List, Value::Dict>;

  bool open(Container container) {
    require(std::ssize(open_) < kDeepestJson, "the JSON is nested more than ", kDeepestJson,
            " deep");
    open_.push_back(std::move(container));
    return true;
  }

  template <class Kind>
  Kind close() {
    Kind container = std::get<Kind>(std::move(open_.back()));
    open_.pop_back();
    return container;
  }

  bool add(Value value) {
    if (open_.empty()) {
      result = std::move(value);
    } else if (auto* list = std::get_if<Value::List>(&open_.back())) {
      list->push_back(std::move(value));
    } else {
      std::get<Value::Dict>(open_.back()).back().second = std::move(value);
    }
    return true;
  }

  std::vector<Container> open_;
};

struct Writer {
  std::string indent;

  std::string operator()(const Value& value) const { return std::visit(*this, value.variant()); }
  std::string operator()(std::monostate /*none*/) const { return "null"; }
  std::string operator()(bool value) const { return Json(value).dump(); }
  std::string operator()(std::int64_t value) const { return Json(value).dump(); }

  std::string operator()(double value) const {
    if (std::isfinite(value)) return Json(value).dump();
    const char* infinity = value > 0 ? "inf" : "-inf";
    return (*this)(Value::Dict{{std::string(kNumberTag), std::isnan(value) ? "nan" : infinity}});
  }

  std::string operator()(const std::string& value) const {
    try {
      return Json(value).dump();
    } catch (const Json::type_error&) {
      fail(ErrorKind::kValue, "JSON holds only UTF-8, got '", value, "'");
    }
  }

  std::string operator()(const Tensor& value) const {
    require(value.device().is_host(), "JSON cannot hold an array on ", value.device());
    if (value.rank() == 0) {
      return visit_dtype(value.dtype(),
                         [&]<class T>(T) { return (*this)(convert<double>(*value.data<T>())); });
    }
    Value::List rows;
    for (std::int64_t i = 0; i < value.shape()[0]; ++i) rows.emplace_back(value.select(0, i));
    return (*this)(rows);
  }

  std::string operator()(const Value::List& list) const {
    const bool by_lines = !list.empty() && list.front().get_if<Value::Dict>() != nullptr;
    const Writer inner{by_lines ? indent + "  " : indent};
    std::string text;
    for (const Value& element : list) {
      if (!text.empty()) text += by_lines ? "," : ", ";
      text += (by_lines ? "\n" + inner.indent : "") + inner(element);
    }
    return concat('[', text, by_lines ? "\n" + indent : "", ']');
  }

  std::string operator()(const Value::Dict& dict) const {
    std::string text;
    for (const auto& [name, value] : dict)
      text += concat(text.empty() ? "" : ", ", (*this)(name), ": ", (*this)(value));
    return concat('{', text, '}');
  }
};

}  // namespace

Value parse_json(std::string_view text) {
  require(!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF"),
          "the text is UTF-16; save it as UTF-8");
  // The parser would take it for the end, and skip the rest in silence.
  require(text.find('\0') == std::string_view::npos, "not valid JSON: it holds a zero byte");
  Builder builder;
  Json::sax_parse(text, &builder);
  return std::move(builder.result);
}

std::string write_json(const Value& value) { return Writer{}(value) + '\n'; }

}  // namespace voxaug::detail
