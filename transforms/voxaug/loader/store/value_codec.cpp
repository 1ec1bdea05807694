#include "voxaug/loader/store/value_codec.h"

#include <bit>
#include <cstring>

#include "voxaug/plan/plan.h"
#include "voxaug/plan/queue.h"

namespace voxaug::detail {
namespace {

/// The alternatives of `Value::Variant`, in its order.
enum class Tag : std::uint8_t { kNull, kBool, kWhole, kReal, kText, kList, kDict, kArray };

struct ValueWriter {
  std::string bytes;

  void operator()(const Value& value) {
    bytes.push_back(static_cast<char>(value.variant().index()));
    std::visit(*this, value.variant());
  }
  void operator()(std::monostate /*none*/) {}
  void operator()(bool value) { (*this)(std::int64_t{value ? 1 : 0}); }
  void operator()(double value) { (*this)(std::bit_cast<std::int64_t>(value)); }
  void operator()(std::int64_t value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void operator()(const std::string& text) {
    (*this)(std::ssize(text));
    bytes += text;
  }
  void operator()(const Value::List& list) {
    (*this)(std::ssize(list));
    for (const Value& element : list) (*this)(element);
  }
  void operator()(const Value::Dict& dict) {
    (*this)(std::ssize(dict));
    for (const auto& [name, element] : dict) {
      (*this)(name);
      (*this)(element);
    }
  }
  void operator()(const Tensor& array) {
    (*this)(std::string(name_of(array.dtype())));
    (*this)(std::int64_t{array.rank()});
    for (const std::int64_t length : array.shape()) (*this)(length);
    Context context;
    Queue queue(context);
    const Tensor dense = Plan(array).read(queue);
    if (dense.size() > 0) bytes.append(static_cast<const char*>(dense.data()), dense.bytes());
  }
};

struct ValueReader {
  std::string_view rest;

  std::string_view take(std::size_t count) {
    require(count <= rest.size(), "a stored value is cut short");
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  std::int64_t whole() {
    std::int64_t number = 0;
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  }

  std::string text() { return std::string(take(whole())); }

  Tensor array() {
    const DType dtype = parse_dtype(text());
    Dims shape;
    for (std::int64_t rank = whole(); rank > 0; --rank) shape.push_back(whole());
    const std::string_view elements = take(Tensor::bytes_for(shape, dtype));
    Tensor result = Tensor::empty(shape, dtype);
    std::ranges::copy(elements, static_cast<char*>(result.data()));
    return result;
  }

  Value value(int depth) {
    constexpr int kDeepest = 64;
    require(depth < kDeepest, "a stored value is nested more than ", kDeepest, " deep");
    Value::List list;
    Value::Dict dict;
    switch (static_cast<Tag>(take(1).front())) {
      case Tag::kNull: return {};
      case Tag::kBool: return whole() != 0;
      case Tag::kWhole: return whole();
      case Tag::kReal: return std::bit_cast<double>(whole());
      case Tag::kText: return text();
      case Tag::kArray: return array();
      case Tag::kList:
        for (std::int64_t left = whole(); left > 0; --left) list.push_back(value(depth + 1));
        return list;
      case Tag::kDict:
        for (std::int64_t left = whole(); left > 0; --left)
          dict.push_back({text(), value(depth + 1)});  // NOLINT(*-use-emplace): braces keep order.
        return dict;
    }
    fail(ErrorKind::kValue, "a stored value is of no known kind");
  }
};

}  // namespace

std::string encode_value(const Value& value) {
  ValueWriter writer;
  writer(value);
  return std::move(writer.bytes);
}

Value decode_value(std::string_view bytes) { return ValueReader{bytes}.value(0); }

}  // namespace voxaug::detail
