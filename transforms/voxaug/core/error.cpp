#include "voxaug/core/error.h"

namespace voxaug::detail {

std::string print_all(std::initializer_list<Printable> parts) {
  std::ostringstream text;
  for (const Printable& part : parts) part.print(text, part.address);
  return text.str();
}

void throw_error(ErrorKind kind, std::initializer_list<Printable> parts) {
  throw Error(kind, print_all(parts));
}

std::string key_place(std::string_view key) { return key.empty() ? "" : concat("key '", key, "'"); }

}  // namespace voxaug::detail
