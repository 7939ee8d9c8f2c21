#include "tools/helper/sockets.hpp"

#include <linux/filter.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"

namespace ft::helper {
namespace {

constexpr int initial_hops = 64;

void require_call(const char* call, long status) {
    if (status < 0) throw Error(errno, "{}: {}", call, error_text(errno));
}

void set_option(const Descriptor& socket, int level, int option, int value) {
    require_call("setsockopt", setsockopt(socket.get(), level, option, &value, sizeof value));
}

/// Room for either family. The port lies at the same place in both.
struct SocketAddress {
    SocketAddress(std::span<const std::uint8_t> name, std::uint16_t port) {
        std::memcpy(&value, name.data(), std::min(name.size(), sizeof value));
        value.sin6_port = htons(port);
    }

    sockaddr* get() { return reinterpret_cast<sockaddr*>(&value); }

    sockaddr_in6 value{};
    socklen_t size = sizeof value;
};

Descriptor bound_socket(std::span<const std::uint8_t> name) {
    SocketAddress own(name, 0);
    Descriptor bound(socket(own.value.sin6_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    require_call("socket", bound.get());
    require_call("bind", bind(bound.get(), own.get(), own.size));
    return bound;
}

/// A program of the kernel's classic packet filter, which compares the source address word by word.
std::vector<sock_filter> filter_for(const std::vector<IpAddress>& addresses, bool is_ipv6) {
    const std::size_t words = is_ipv6 ? 4 : 1;
    const std::size_t source_offset = is_ipv6 ? 8 : 12;
    std::vector<sock_filter> program;
    for (const IpAddress& address : addresses) {
        std::array<std::uint32_t, 4> all{};
        std::memcpy(all.data(), address.data(), sizeof all);
        const bool is_mapped = all[0] == 0 && all[1] == 0 && ntohl(all[2]) == 0xffff;
        if (is_mapped == is_ipv6) continue;
        for (std::size_t word = 0; word < words; ++word) {
            const auto to_next_address = static_cast<std::uint8_t>(2 * (words - word) - 1);
            program.push_back({BPF_LD | BPF_W | BPF_ABS, 0, 0,
                               static_cast<std::uint32_t>(SKF_NET_OFF) +
                                   static_cast<std::uint32_t>(source_offset + 4 * word)});
            program.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, to_next_address,
                               ntohl(all[all.size() - words + word])});
        }
        program.push_back({BPF_RET | BPF_K, 0, 0, ~0U});
    }
    program.push_back({BPF_RET | BPF_K, 0, 0, 0});
    return program;
}

template <typename Value>
Value value_in(const cmsghdr* item) {
    Value value{};
    std::memcpy(&value, CMSG_DATA(item), sizeof value);
    return value;
}

}  // namespace

/// libfabric does not show its listening sockets, so all descriptors are looked at.
void admit_only(const std::vector<IpAddress>& addresses) {
    for (const std::string& name : list_folder("/proc/self/fd")) {
        const int descriptor = parse_integer<int>(name).value_or(-1);
        int family = 0;
        socklen_t size = sizeof family;
        if (descriptor <= STDERR_FILENO ||
            getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &family, &size) != 0 ||
            (family != AF_INET && family != AF_INET6))
            continue;
        std::vector<sock_filter> program = filter_for(addresses, family == AF_INET6);
        const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
        require_call("cannot keep other hosts out: SO_ATTACH_FILTER",
                     setsockopt(descriptor, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter));
    }
}

/// Under IPv6 only SO_BINDTODEVICE is more than a hint. It needs root before Linux 5.7, and would
/// also narrow what the socket receives.
DatagramPort::DatagramPort(std::span<const std::uint8_t> name, const std::string& interface)
    : sender_(bound_socket(name)), receiver_(bound_socket(name)) {
    SocketAddress own(name, 0);
    if (own.value.sin6_family == AF_INET) {
        set_option(sender_, IPPROTO_IP, IP_UNICAST_IF,
                   static_cast<int>(htonl(if_nametoindex(interface.c_str()))));
        set_option(sender_, IPPROTO_IP, IP_TTL, initial_hops);
        for (const int option : {IP_PKTINFO, IP_RECVTTL})
            set_option(receiver_, IPPROTO_IP, option, 1);
    } else {
        require_call("SO_BINDTODEVICE",
                     setsockopt(sender_.get(), SOL_SOCKET, SO_BINDTODEVICE, interface.c_str(),
                                static_cast<socklen_t>(interface.size())));
        set_option(sender_, IPPROTO_IPV6, IPV6_UNICAST_HOPS, initial_hops);
        for (const int option : {IPV6_RECVPKTINFO, IPV6_RECVHOPLIMIT})
            set_option(receiver_, IPPROTO_IPV6, option, 1);
    }
    require_call("getsockname", getsockname(receiver_.get(), own.get(), &own.size));
    number_ = ntohs(own.value.sin6_port);
}

void DatagramPort::send(std::span<const std::uint8_t> name, std::uint16_t port,
                        std::uint64_t signature) const {
    SocketAddress peer(name, port);
    const std::uint64_t bytes = htole64(signature);
    sendto(sender_.get(), &bytes, sizeof bytes, 0, peer.get(), peer.size);
}

std::optional<Datagram> DatagramPort::take() const {
    std::uint64_t bytes = 0;
    iovec room{&bytes, sizeof bytes};
    alignas(cmsghdr) std::array<char, 128> control{};
    msghdr message{};
    message.msg_iov = &room;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    if (recvmsg(receiver_.get(), &message, 0) < 0) return std::nullopt;
    unsigned index = 0;
    int hops = initial_hops;
    for (cmsghdr* item = CMSG_FIRSTHDR(&message); item != nullptr;
         item = CMSG_NXTHDR(&message, item)) {
        if (item->cmsg_level == IPPROTO_IP && item->cmsg_type == IP_PKTINFO) {
            index = static_cast<unsigned>(value_in<in_pktinfo>(item).ipi_ifindex);
        } else if (item->cmsg_level == IPPROTO_IPV6 && item->cmsg_type == IPV6_PKTINFO) {
            index = value_in<in6_pktinfo>(item).ipi6_ifindex;
        } else {
            hops = value_in<int>(item);
        }
    }
    std::array<char, IF_NAMESIZE> name{};
    if_indextoname(index, name.data());
    return Datagram{le64toh(bytes), name.data(), hops < initial_hops};
}

}  // namespace ft::helper
