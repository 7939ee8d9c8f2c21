#include "topo/base/text.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ft {

std::string_view trim(std::string_view text) noexcept {
    constexpr std::string_view blanks = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& letter : result) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return result;
}

std::vector<std::string> split(std::string_view list, char separator) {
    std::vector<std::string> items;
    while (!list.empty()) {
        const std::size_t length = std::min(list.find(separator), list.size());
        if (const auto item = trim(list.substr(0, length)); !item.empty()) items.emplace_back(item);
        list.remove_prefix(std::min(length + 1, list.size()));
    }
    return items;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
    return fmt::format("{}", fmt::join(items, separator));
}

std::string in_words(const std::vector<std::string>& items) {
    if (items.size() < 2) return join(items, "");
    return join({items.begin(), items.end() - 1}, ", ") + " and " + items.back();
}

std::string in_few_words(std::vector<std::string> items) {
    if (constexpr std::size_t most = 6; items.size() > most) {
        const std::size_t more = items.size() - most / 2;
        items.resize(most / 2);
        items.push_back(std::to_string(more) + " more");
    }
    return in_words(items);
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
    std::string result;
    for (const char letter : text) {
        if (letter >= ' ' && letter <= '~') {
            result += letter;
        } else {
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
        }
    }
    return result;
}

std::optional<double> leading_number(std::string_view text, std::string_view* rest) noexcept {
    double value = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || !std::isfinite(value)) return std::nullopt;
    if (rest != nullptr) *rest = text.substr(static_cast<std::size_t>(stop - text.data()));
    return value;
}

}  // namespace ft
