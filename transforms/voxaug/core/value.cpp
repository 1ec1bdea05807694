#include "voxaug/core/value.h"

#include <ostream>

namespace voxaug {
namespace {

struct Printer {
  std::ostream& out;

  void operator()(std::monostate) const { out << "None"; }
  void operator()(bool value) const { out << (value ? "True" : "False"); }
  void operator()(std::int64_t value) const { out << value; }
  void operator()(double value) const { out << value; }
  void operator()(const std::string& value) const { out << '\'' << value << '\''; }
  void operator()(const Tensor& value) const { out << "an array of shape " << value.shape(); }

  void operator()(const Value::List& list) const {
    out << '[';
    for (const Value& item : list) out << (&item == list.data() ? "" : ", ") << item;
    out << ']';
  }

  void operator()(const Value::Dict& dict) const {
    out << '{';
    for (const auto& entry : dict) {
      out << (&entry == dict.data() ? "'" : ", '") << entry.first << "': " << entry.second;
    }
    out << '}';
  }
};

}  // namespace

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

const Value* Value::find(std::string_view key) const {
  if (const auto* dict = get_if<Dict>()) {
    for (const auto& [name, value] : *dict) {
      if (name == key) return &value;
    }
  }
  return nullptr;
}

const Value& Value::at(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr) detail::fail(ErrorKind::kMissingKey, "expected '", key, "' in ", *this);
  return *value;
}

void Value::set(Dict& dict, std::string_view key, Value value) {
  for (auto& entry : dict) {
    if (entry.first == key) {
      entry.second = std::move(value);
      return;
    }
  }
  dict.emplace_back(key, std::move(value));
}

std::ostream& operator<<(std::ostream& out, const Value& value) {
  std::visit(Printer{out}, value.variant());
  return out;
}

}  // namespace voxaug
