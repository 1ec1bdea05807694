#pragma once

#include <cstdint>
#include <initializer_list>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace voxaug {

enum class ErrorKind : std::uint8_t {
  kValue,        ///< An argument or input has a value that makes no sense.
  kType,         ///< An argument or input is the wrong kind of thing.
  kMissingKey,   ///< A sample lacks a key.
  kMissingFile,  ///< A file does not exist.
  kFile,         ///< A file is damaged, or cannot be read or written.
  kUnsupported,  ///< A valid request that this library, or this build of it, cannot honour.
  kMemory,       ///< An allocation failed or would be absurdly large.
  kDevice,       ///< The GPU is absent or reported a fault.
};

/// The one exception that voxaug throws.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

  /// The same error, with the place where it arose put in front.
  Error within(const std::string& place) const { return {kind_, place + ": " + what()}; }

 private:
  ErrorKind kind_;
};

namespace detail {

/// A type-erased reference to anything that a stream can print. One function then formats every
/// message, instead of a template instance at each call.
struct Printable {
  template <class T>
  explicit Printable(const T& part)
      : address(&part),
        print([](std::ostream& out, const void* value) { out << *static_cast<const T*>(value); }) {}
  explicit Printable(const char* text)
      : address(text), print([](std::ostream& out, const void* value) {
          out << static_cast<const char*>(value);
        }) {}

  const void* address;
  void (*print)(std::ostream& out, const void* value);
};

std::string print_all(std::initializer_list<Printable> parts);
[[noreturn]] void throw_error(ErrorKind kind, std::initializer_list<Printable> parts);

template <class... Parts>
std::string concat(const Parts&... parts) {
  return print_all({Printable(parts)...});
}

template <class... Parts>
[[noreturn]] void fail(ErrorKind kind, const Parts&... parts) {
  throw_error(kind, {Printable(parts)...});
}

/// Throws a `kValue` error made of `parts` unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    fail(ErrorKind::kValue, parts...);
  }
}

/// Does `action()`, and puts `place` in front of any error. Text that has to be built comes from a
/// function, which is called only on an error, and which may give "" to add nothing.
template <class Place, class Action>
decltype(auto) within(const Place& place, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    if constexpr (std::is_invocable_v<Place>) {
      const std::string text = place();
      throw text.empty() ? error : error.within(text);
    } else {
      throw error.within(place);
    }
  }
}

/// Such as "key 'image'". Empty for the array form, whose key is empty.
std::string key_place(std::string_view key);

template <class Action>
decltype(auto) within_key(std::string_view key, Action action) {
  return within([key] { return key_place(key); }, std::move(action));
}

}  // namespace detail
}  // namespace voxaug
