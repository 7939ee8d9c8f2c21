#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ft {

/// An IPv6 or IPv4-mapped address, which is also the form of a RoCE GID.
using IpAddress = std::array<std::uint8_t, 16>;

struct InterfaceAddress {
    std::string interface;
    std::string label;  ///< libfabric's name for it: the interface's, or one such as "eth0:1".
    bool running;
    IpAddress address;
    std::string subnet;
};

/// Those of this process's network namespace, IPv4 first. If they cannot be listed, as in a sandbox
/// without netlink, there are none, and `*error` receives the errno value.
std::vector<InterfaceAddress> list_addresses(int* error = nullptr);

/// The address in a struct sockaddr of that size. Nothing for null, and for other families.
std::optional<IpAddress> ip_address_of(const void* socket_address, std::size_t size);

/// Whether it is in fe80::/10 or 169.254.0.0/16.
bool is_link_local(const IpAddress& address) noexcept;

/// The IP subnets of this process's interfaces, as "192.0.2.0/24". IPv4 is preferred, and its
/// link-local subnet comes last. That of IPv6, which every link has, does not count. The answer is
/// empty where there is none.
class Subnets {
public:
    Subnets();

    /// The errno value if the addresses could not be listed, else 0.
    [[nodiscard]] int error() const noexcept { return error_; }

    [[nodiscard]] std::string of_interface(std::string_view name) const;
    /// The label of the address that gives the interface its subnet. Empty if there is none.
    [[nodiscard]] std::string label_of_interface(std::string_view name) const;
    /// The interface that has an address with this label. Any other name is returned as it is.
    [[nodiscard]] std::string interface_of_label(const std::string& label) const;
    [[nodiscard]] std::string of_addresses(std::span<const IpAddress> addresses) const;
    /// Whether the interface has addresses, and all of them are link-local.
    [[nodiscard]] bool is_link_local_only(std::string_view name) const;

private:
    int error_ = 0;
    std::vector<InterfaceAddress> entries_;
    std::vector<std::string> with_ipv6_link_local_;
};

}  // namespace ft
