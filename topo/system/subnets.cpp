#include "topo/system/subnets.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <memory>
#include <tuple>

#include <fmt/format.h>

#include "topo/system/address_labels.hpp"

namespace ft {
namespace {

constexpr std::size_t ipv4_offset = 12;

IpAddress bytes_of(const sockaddr* address, int family) {
    IpAddress bytes{};
    if (family == AF_INET) {
        bytes[10] = bytes[11] = 0xff;
        std::memcpy(&bytes[ipv4_offset], &reinterpret_cast<const sockaddr_in*>(address)->sin_addr,
                    4);
    } else {
        std::memcpy(bytes.data(), &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr,
                    bytes.size());
    }
    return bytes;
}

std::string subnet_text(IpAddress address, const IpAddress& mask, int family) {
    const std::size_t first = family == AF_INET ? ipv4_offset : 0;
    int bits = 0;
    for (std::size_t at = first; at < address.size(); ++at) {
        address[at] &= mask[at];
        bits += std::popcount(mask[at]);
    }
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(family, &address[first], text.data(), text.size());
    return fmt::format("{}/{}", text.data(), bits);
}

bool is_ipv6_link_local(const IpAddress& address) noexcept {
    return address[0] == 0xfe && (address[1] & 0xc0U) == 0x80;
}

/// The list starts with an entry for each interface, which has a link-layer address or none.
bool is_interface_in(const ifaddrs* list, std::string_view name) noexcept {
    for (const ifaddrs* item = list; item != nullptr; item = item->ifa_next) {
        const bool is_link = item->ifa_addr == nullptr || item->ifa_addr->sa_family == AF_PACKET;
        if (is_link && item->ifa_name == name) return true;
    }
    return false;
}

}  // namespace

std::vector<InterfaceAddress> list_addresses(int* error) {
    ifaddrs* raw = nullptr;
    if (getifaddrs(&raw) != 0) {
        if (error != nullptr) *error = errno;
        return {};
    }
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(raw, freeifaddrs);
    std::vector<InterfaceAddress> found;
    for (const int family : {AF_INET, AF_INET6}) {
        for (const ifaddrs* item = raw; item != nullptr; item = item->ifa_next) {
            if (item->ifa_addr == nullptr || item->ifa_netmask == nullptr ||
                item->ifa_addr->sa_family != family)
                continue;
            const IpAddress address = bytes_of(item->ifa_addr, family);
            const char* const label = item->ifa_name;
            found.push_back({family == AF_INET6 || is_interface_in(raw, label)
                                 ? label
                                 : interface_with_label(label),
                             label, (item->ifa_flags & IFF_RUNNING) != 0, address,
                             subnet_text(address, bytes_of(item->ifa_netmask, family), family)});
        }
    }
    return found;
}

std::optional<IpAddress> ip_address_of(const void* socket_address, std::size_t size) {
    const auto* const address = static_cast<const sockaddr*>(socket_address);
    if (address == nullptr || size < sizeof(sockaddr_in)) return std::nullopt;
    if (address->sa_family == AF_INET ||
        (address->sa_family == AF_INET6 && size >= sizeof(sockaddr_in6)))
        return bytes_of(address, address->sa_family);
    return std::nullopt;
}

bool is_link_local(const IpAddress& address) noexcept {
    constexpr std::array<std::uint8_t, 14> ipv4{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 169, 254};
    return is_ipv6_link_local(address) || std::equal(ipv4.begin(), ipv4.end(), address.begin());
}

Subnets::Subnets() {
    for (InterfaceAddress& entry : list_addresses(&error_)) {
        if (is_ipv6_link_local(entry.address)) {
            with_ipv6_link_local_.push_back(std::move(entry.interface));
        } else {
            entries_.push_back(std::move(entry));
        }
    }
    // A label mostly marks a second address, such as one that moves between hosts.
    std::ranges::stable_sort(entries_, {}, [](const InterfaceAddress& entry) {
        const bool is_ipv6 = entry.subnet.find(':') != std::string::npos;
        return std::tuple(is_link_local(entry.address), is_ipv6, entry.label != entry.interface);
    });
}

bool Subnets::is_link_local_only(std::string_view name) const {
    const auto best = std::ranges::find(entries_, name, &InterfaceAddress::interface);
    return best != entries_.end() ? is_link_local(best->address)
                                  : std::ranges::count(with_ipv6_link_local_, name) > 0;
}

std::string Subnets::of_interface(std::string_view name) const {
    const auto found = std::ranges::find(entries_, name, &InterfaceAddress::interface);
    return found == entries_.end() ? std::string() : found->subnet;
}

std::string Subnets::label_of_interface(std::string_view name) const {
    const auto found = std::ranges::find(entries_, name, &InterfaceAddress::interface);
    return found == entries_.end() ? std::string() : found->label;
}

std::string Subnets::interface_of_label(const std::string& label) const {
    const auto found = std::ranges::find(entries_, label, &InterfaceAddress::label);
    return found == entries_.end() ? label : found->interface;
}

std::string Subnets::of_addresses(std::span<const IpAddress> addresses) const {
    for (const InterfaceAddress& entry : entries_) {
        if (std::ranges::find(addresses, entry.address) != addresses.end()) return entry.subnet;
    }
    return {};
}

}  // namespace ft
