#include "topo/discover/subnets.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include <fmt/format.h>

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

}  // namespace

Subnets::Subnets() {
    ifaddrs* raw = nullptr;
    if (getifaddrs(&raw) != 0) return;  // a sandbox without netlink: subnets stay unknown
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(raw, freeifaddrs);
    for (const int family : {AF_INET, AF_INET6}) {
        for (const ifaddrs* item = raw; item != nullptr; item = item->ifa_next) {
            if (item->ifa_addr == nullptr || item->ifa_netmask == nullptr ||
                item->ifa_addr->sa_family != family)
                continue;
            const IpAddress address = bytes_of(item->ifa_addr, family);
            if (address[0] == 0xfe && (address[1] & 0xc0U) == 0x80) continue;
            entries_.push_back({item->ifa_name, address,
                                subnet_text(address, bytes_of(item->ifa_netmask, family), family)});
        }
    }
}

std::string Subnets::of_interface(std::string_view name) const {
    const auto found = std::ranges::find(entries_, name, &Entry::interface);
    return found == entries_.end() ? std::string() : found->subnet;
}

std::string Subnets::summary() const {
    std::string text;
    for (const auto& [interface, address, subnet] : entries_)
        text += fmt::format("{} {:02x} {};", interface, fmt::join(address, ""), subnet);
    return text;
}

std::string Subnets::of_addresses(std::span<const IpAddress> addresses) const {
    for (const Entry& entry : entries_) {
        if (std::ranges::find(addresses, entry.address) != addresses.end()) return entry.subnet;
    }
    return {};
}

}  // namespace ft
