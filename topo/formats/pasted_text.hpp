// A command's output as it reaches us through terminals, logs, web pages and Markdown.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ft {

using Words = std::span<const std::string>;

/// Takes a text apart line by line. A line may also end in `<br>`, or in the `\n` of a quoted
/// string. Lines too long to be a command's are passed over.
class PastedLines {
public:
    explicit PastedLines(std::string_view text) : rest_(text) {}

    std::optional<std::string_view> next();
    /// Of the last line, from 1, as an editor counts.
    [[nodiscard]] std::size_t number() const noexcept { return number_; }

private:
    std::string_view rest_;
    std::size_t number_ = 0;
    bool at_new_line_ = true;
};

/// Escape codes, HTML's tags and entities, quote marks and Markdown's marks count as blanks, and
/// Markdown's backslashes are dropped.
std::vector<std::string> pasted_words(std::string_view line);

/// Whether the word could name an RDMA device or an interface.
bool is_device_name(std::string_view word) noexcept;

}  // namespace ft
