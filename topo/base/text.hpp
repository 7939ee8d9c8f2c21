#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ft {

std::string_view trim(std::string_view text) noexcept;

/// ASCII only, so that the caller's locale changes nothing.
std::string lower(std::string_view text);

/// The trimmed, non-empty items of a list.
std::vector<std::string> split(std::string_view list, char separator);

std::string join(const std::vector<std::string>& items, std::string_view separator);

/// "a", "a and b", "a, b and c".
std::string in_words(const std::vector<std::string>& items);

/// The same, but past six items: "a, b, c and 4 more".
std::string in_few_words(std::vector<std::string> items);

/// "1 NIC", "2 NICs".
std::string counted(std::size_t count, std::string_view noun);

/// Spells out control and non-ASCII bytes as \xNN: a name from a file must not drive a terminal.
std::string printable(std::string_view text);

/// The whole of `text` as an integer, or nothing.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) noexcept {
    Integer value{};
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value, base);
    return error == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

/// The finite number that `text` starts with, as in "16.0 GT/s". `rest` receives what follows it.
std::optional<double> leading_number(std::string_view text,
                                     std::string_view* rest = nullptr) noexcept;

}  // namespace ft
