#include "topo/model/pci_address.hpp"

#include <array>
#include <utility>

#include <fmt/format.h>

#include "topo/base/text.hpp"

namespace ft {
namespace {

constexpr std::uint8_t no_digit = 0xff;

constexpr auto hex_digits = [] {
    std::array<std::uint8_t, 256> values{};
    values.fill(no_digit);
    for (std::uint8_t value = 0; value < 16; ++value) {
        values[static_cast<unsigned char>("0123456789abcdef"[value])] = value;
        values[static_cast<unsigned char>("0123456789ABCDEF"[value])] = value;
    }
    return values;
}();

constexpr std::uint64_t no_field = ~std::uint64_t{0};

/// Reads the digits at `next`. Lookups by address are a hot path, and from_chars is too slow for
/// it.
std::uint64_t take_field(const char*& next, const char* end) noexcept {
    const char* const start = next;
    std::uint64_t value = 0;
    for (; next != end && value >> 32U == 0; ++next) {
        const std::uint8_t digit = hex_digits[static_cast<unsigned char>(*next)];
        if (digit == no_digit) break;
        value = value << 4U | digit;
    }
    return next == start ? no_field : value;
}

/// The field after that separator.
std::uint64_t take_field(char separator, const char*& next, const char* end) noexcept {
    return next != end && *next == separator ? take_field(++next, end) : no_field;
}

}  // namespace

std::optional<PciAddress> PciAddress::parse(std::string_view text) noexcept {
    if (!text.empty() && (text.front() <= ' ' || text.back() <= ' ')) text = trim(text);
    const char* next = text.data();
    const char* const end = next + text.size();
    std::uint64_t domain = 0;
    std::uint64_t bus = take_field(next, end);
    std::uint64_t device = take_field(':', next, end);
    if (next != end && *next == ':')
        domain = std::exchange(bus, std::exchange(device, take_field(':', next, end)));
    const std::uint64_t function = take_field('.', next, end);
    if (next != end || domain > 0xffff'ffff || bus > 0xff || device > 0x1f || function > 7)
        return std::nullopt;
    return PciAddress{static_cast<std::uint32_t>(domain), static_cast<std::uint8_t>(bus),
                      static_cast<std::uint8_t>(device), static_cast<std::uint8_t>(function)};
}

std::string PciAddress::text() const {
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

}  // namespace ft
