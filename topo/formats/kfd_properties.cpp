#include "topo/formats/kfd_properties.hpp"

#include <algorithm>
#include <limits>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {

KfdProperties::KfdProperties(std::string_view text) {
    constexpr std::size_t max_bytes = 65536;
    if (text.size() > max_bytes) throw Error(EINVAL, "longer than {} bytes", max_bytes);
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    for (const std::string& line : split(text, '\n')) {
        const std::size_t gap = std::min(line.find_first_of(" \t"), line.size());
        const std::string_view number = trim(std::string_view(line).substr(gap));
        // The kernel prints drm_render_minor with a sign.
        const auto value = number.starts_with('-') && parse_integer<int>(number)
                               ? std::optional<std::uint64_t>(0)
                               : parse_integer<std::uint64_t>(number);
        if (!value) throw Error(EINVAL, "'{:.60}' is not a name and a decimal number", line);
        values_[lower(line.substr(0, gap))] = *value;
    }
}

std::uint64_t KfdProperties::operator[](std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? 0 : found->second;
}

std::uint32_t KfdProperties::need(std::string_view name) const {
    if (!values_.contains(name)) throw Error(EINVAL, "it has no {}", name);
    const std::uint64_t value = (*this)[name];
    if (value > std::numeric_limits<std::uint32_t>::max())
        throw Error(EINVAL, "{} {} is out of range", name, value);
    return static_cast<std::uint32_t>(value);
}

}  // namespace ft
