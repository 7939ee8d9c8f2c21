#include "topo/discover/vpd.hpp"

#include <cstdint>

namespace ft {
namespace {

// A large resource starts with a tag and two bytes of length, and a field with two letters and one.
constexpr std::size_t vpd_header_bytes = 3;

std::size_t byte_at(std::string_view bytes, std::size_t at) {
    return static_cast<std::uint8_t>(bytes[at]);
}

std::string_view read_only_part(std::string_view vpd) {
    constexpr std::size_t large_resource = 0x80;
    constexpr std::size_t read_only = 0x90;
    while (vpd.size() >= vpd_header_bytes && byte_at(vpd, 0) >= large_resource) {
        const std::string_view data =
            vpd.substr(vpd_header_bytes, byte_at(vpd, 1) + 256 * byte_at(vpd, 2));
        if (byte_at(vpd, 0) == read_only) return data;
        vpd.remove_prefix(vpd_header_bytes + data.size());
    }
    return {};
}

}  // namespace

std::string vpd_field(std::string_view vpd, std::string_view keyword) {
    for (std::string_view fields = read_only_part(vpd); fields.size() >= vpd_header_bytes;) {
        const std::size_t length = byte_at(fields, 2);
        if (length > fields.size() - vpd_header_bytes) break;
        if (fields.starts_with(keyword))
            return std::string(fields.substr(vpd_header_bytes, length));
        fields.remove_prefix(vpd_header_bytes + length);
    }
    return {};
}

}  // namespace ft
