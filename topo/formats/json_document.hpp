// Parses JSON from a file that may be damaged or huge.
#pragma once

#include <string_view>

#include <nlohmann/json.hpp>

namespace ft {

/// Holds a document, whole or in part. A json's own destructor allocates a list of its children,
/// and so aborts the program if memory has run out. This one frees the leaves first.
// NOLINTBEGIN(bugprone-exception-escape): json throws only for iterators that are misused
struct JsonDocument {
    nlohmann::json json;

    JsonDocument() = default;
    JsonDocument(const JsonDocument&) = delete;
    JsonDocument& operator=(const JsonDocument&) = delete;
    ~JsonDocument() { empty_out(json); }

    /// Throws an Error, which with `names_line` says where the fault is.
    void parse(std::string_view bytes, bool names_line = true);

private:
    static void empty_out(nlohmann::json& value) noexcept {
        if (!value.is_structured()) return;
        for (nlohmann::json& child : value) empty_out(child);
        value.clear();
    }
};
// NOLINTEND(bugprone-exception-escape)

/// Whether the bytes start as a JSON object in UTF-16 does.
bool is_utf16_json(std::string_view bytes) noexcept;

}  // namespace ft
