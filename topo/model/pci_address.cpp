#include "topo/model/pci_address.hpp"

#include <fmt/core.h>

#include "topo/base/text.hpp"

namespace ft {
namespace {

/// Removes the last field, with the separator before it, and returns its value.
std::optional<std::uint32_t> take_last(std::string_view& text, char separator,
                                       std::uint32_t most) noexcept {
    const std::size_t at = text.rfind(separator);
    if (at == std::string_view::npos) return std::nullopt;
    const auto value = parse_integer<std::uint32_t>(text.substr(at + 1), 16);
    text = text.substr(0, at);
    return value <= most ? value : std::nullopt;
}

}  // namespace

std::optional<PciAddress> PciAddress::parse(std::string_view text) noexcept {
    text = trim(text);
    const auto function = take_last(text, '.', 0x7);
    const auto device = take_last(text, ':', 0x1f);
    const bool has_domain = text.find(':') != std::string_view::npos;
    const auto bus =
        has_domain ? take_last(text, ':', 0xff) : parse_integer<std::uint32_t>(text, 16);
    const auto domain = has_domain ? parse_integer<std::uint32_t>(text, 16) : 0U;
    if (!function || !device || !bus || *bus > 0xff || !domain) return std::nullopt;
    return PciAddress{*domain, static_cast<std::uint8_t>(*bus), static_cast<std::uint8_t>(*device),
                      static_cast<std::uint8_t>(*function)};
}

std::string PciAddress::text() const {
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

}  // namespace ft
