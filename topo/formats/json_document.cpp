#include "topo/formats/json_document.hpp"

#include <algorithm>
#include <sstream>
#include <string>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

constexpr std::size_t max_json_depth = 64;
constexpr std::size_t max_json_values = 5'000'000;  // the latencies of 1024 NUMA nodes fit

/// The parser has no limits of its own, and takes some fifty bytes of memory for each "[".
void check_json_size(std::string_view bytes) {
    std::size_t depth = 0;
    std::size_t values = 0;
    bool in_string = false;
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        const char byte = bytes[at];
        if (byte == '"') {
            in_string = !in_string;
        } else if (in_string) {
            if (byte == '\\') ++at;
        } else if (byte == ']' || byte == '}') {
            if (depth > 0) --depth;
        } else if (byte == '[' || byte == '{' || byte == ',') {
            if (byte != ',' && ++depth > max_json_depth)
                throw Error(EINVAL, "the JSON is nested more than {} deep", max_json_depth);
            if (++values > max_json_values)
                throw Error(EINVAL, "the JSON has more than {} values", max_json_values);
        }
    }
}

}  // namespace

bool is_utf16_json(std::string_view bytes) noexcept {
    return bytes.starts_with("\xff\xfe{") || bytes.starts_with({"\xfe\xff\0{", 4});
}

// json::parse() would keep what it has built so far to itself.
void JsonDocument::parse(std::string_view bytes, bool names_line) {
    const auto at_line = [&](std::size_t offset) {
        const auto line = std::ranges::count(bytes.substr(0, offset), '\n') + 1;
        return names_line ? fmt::format(" at line {}", line) : "";
    };
    check_json_size(bytes);
    try {
        std::istringstream stream{std::string(bytes)};
        stream >> json;
        const auto end =
            static_cast<std::size_t>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
        if (!trim(bytes.substr(end)).empty())
            throw Error(EINVAL, "the JSON goes on after its end{}{}", names_line ? "," : "",
                        at_line(end));
    } catch (const nlohmann::json::parse_error& error) {
        throw Error(EINVAL, "the JSON is cut short or damaged{}", at_line(error.byte));
    } catch (const nlohmann::json::out_of_range&) {
        throw Error(EINVAL, "the JSON has a number that is out of range");
    }
}

}  // namespace ft
