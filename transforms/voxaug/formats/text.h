// Reads and writes the text of headers, whatever the locale.

#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace voxaug::detail {

/// Without blanks or null characters at either end.
std::string_view trimmed(std::string_view text);

/// Removes the first line from `text`, and returns it without its line ending.
std::string_view take_line(std::string_view& text);

/// Removes the first word from `text` and returns it. Leading `separators` are skipped.
std::string_view take_word(std::string_view& text, std::string_view separators = " \t\r\n");

/// Parses the whole of `word` as a number. Empty if it is not one, or `T` cannot hold it.
template <class T>
std::optional<T> parse_number(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

/// The finite numbers of a list, or none if it holds anything else.
std::vector<double> parse_numbers(std::string_view text, std::string_view separators = " \t");

/// The shortest text that reads back as `number`.
std::string exact(double number);

}  // namespace voxaug::detail
