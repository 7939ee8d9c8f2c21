#include "topo/formats/pasted_text.hpp"

#include <algorithm>
#include <array>

namespace ft {
namespace {

constexpr std::size_t longest_line = 1U << 16U;
constexpr std::string_view letters_and_digits =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/// The length of the first of `marks` that `text` starts with, or 0.
std::size_t length_of_mark(std::string_view text, std::span<const std::string_view> marks) {
    const auto found =
        std::ranges::find_if(marks, [&](std::string_view mark) { return text.starts_with(mark); });
    return found == marks.end() ? 0 : found->size();
}

bool is_letter_or_digit(char letter) noexcept {
    return letters_and_digits.find(letter) != std::string_view::npos;
}

/// The length of the colour code, tag or entity that `text` starts with, or 0.
std::size_t markup_length(std::string_view text) {
    const auto up_to = [](std::string_view start, std::size_t end, char last) {
        return end != std::string_view::npos && start[end] == last ? end + 1 : 0;
    };
    const std::string_view start = text.substr(0, text.starts_with('<') ? 200 : 16);
    if (start.size() < 3) return 0;
    if (start[0] == '[') return up_to(start, start.find_first_not_of("0123456789;", 1), 'm');
    if (start[0] == '&') return up_to(start, start.find_first_not_of(letters_and_digits, 2), ';');
    if (start[0] == '<' && (start[1] == '/' || is_letter_or_digit(start[1])))
        return up_to(start, start.find_first_of("<>", 1), '>');
    return 0;
}

/// The length of what counts as a blank at the start of `text`, or 0.
std::size_t blank_length(std::string_view text) {
    if (is_letter_or_digit(text.front())) return 0;
    if (std::string_view(" \t|`*>\"'\x1b").find(text.front()) != std::string_view::npos) return 1;
    constexpr auto marks = std::to_array<std::string_view>({
        // Pasting drops the escape byte, or puts one of these in its place.
        "\\x1b",
        "\\033",
        "\\u001b",
        "\\e[4m",
        "\\e[0m",
        "^[",
        "\xef\xbf\xbd",
        "\xe2\x90\x9b",
        // A tab in a quoted string and in syslog, wide and no-break spaces, and invisible marks.
        "\\t",
        "#011",
        "\xc2\xa0",
        "\xe2\x80\x82",
        "\xe2\x80\x83",
        "\xe3\x80\x80",
        "\xe2\x80\x8b",
        "\xef\xbb\xbf",
        // Curly quotes.
        "\xe2\x80\x98",
        "\xe2\x80\x99",
        "\xe2\x80\x9c",
        "\xe2\x80\x9d",
        // mpirun's tag has no blank after it.
        "<stdout>:",
    });
    const std::size_t length = length_of_mark(text, marks);
    return length > 0 ? length : markup_length(text);
}

}  // namespace

std::optional<std::string_view> PastedLines::next() {
    constexpr auto ends = std::to_array<std::string_view>(
        {"\r\n", "\r", "\n", "\\r\\n", "\\n", "<br>", "<br/>", "<br />"});
    while (!rest_.empty()) {
        if (at_new_line_) ++number_;
        std::size_t length = 0;
        std::size_t end_length = 0;
        for (; length < rest_.size(); ++length) {
            const char letter = rest_[length];
            if (letter != '\n' && letter != '\r' && letter != '\\' && letter != '<') continue;
            end_length = length_of_mark(rest_.substr(length), ends);
            at_new_line_ = letter == '\n' || letter == '\r';
            if (end_length > 0) break;
        }
        const std::string_view line = rest_.substr(0, length);
        rest_.remove_prefix(length + end_length);
        if (line.size() <= longest_line) return line;
    }
    return std::nullopt;
}

std::vector<std::string> pasted_words(std::string_view line) {
    std::vector<std::string> words(1);
    while (!line.empty()) {
        const std::size_t blank = blank_length(line);
        if (blank == 0 && line.front() != '\\') words.back() += line.front();
        if (blank > 0 && !words.back().empty()) words.emplace_back();
        line.remove_prefix(std::max<std::size_t>(blank, 1));
    }
    if (words.back().empty()) words.pop_back();
    return words;
}

bool is_device_name(std::string_view word) noexcept {
    constexpr std::size_t longest_name = 63;  // the kernel's limit for an RDMA device
    return !word.empty() && word.size() <= longest_name && is_letter_or_digit(word.front()) &&
           is_letter_or_digit(word.back()) && std::ranges::all_of(word, [](char letter) {
               return is_letter_or_digit(letter) || letter == '_' || letter == '-' || letter == '.';
           });
}

}  // namespace ft
