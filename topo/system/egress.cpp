#include "topo/system/egress.hpp"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "topo/base/descriptor.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

template <std::size_t Size>
struct RouteQuestion {
    struct Address {
        rtattr header;
        std::array<std::uint8_t, Size> bytes;
    };

    nlmsghdr header;
    rtmsg route;
    Address from;
    Address to;
};

/// `Size` is that of the family's addresses, which are the last bytes of an IpAddress.
template <std::size_t Size>
bool ask_for_route(int kernel, const IpAddress& from, const IpAddress& to) {
    RouteQuestion<Size> question{};
    question.header = {sizeof question, RTM_GETROUTE, NLM_F_REQUEST, 0, 0};
    question.route.rtm_family = Size == 4 ? AF_INET : AF_INET6;
    question.route.rtm_src_len = question.route.rtm_dst_len = 8 * Size;
    question.from.header = {sizeof question.from, RTA_SRC};
    question.to.header = {sizeof question.to, RTA_DST};
    std::copy(from.end() - Size, from.end(), question.from.bytes.begin());
    std::copy(to.end() - Size, to.end(), question.to.bytes.begin());
    return send(kernel, &question, sizeof question, 0) >= 0;
}

/// The index of the answer's interface. Nothing for an error, a broadcast or one of our addresses.
std::optional<unsigned> read_route_interface(int kernel) {
    alignas(nlmsghdr) std::array<char, 4096> block{};
    // The kernel has answered by the time that send() returns.
    const ssize_t size = recv(kernel, block.data(), block.size(), MSG_DONTWAIT);
    auto* const message = reinterpret_cast<nlmsghdr*>(block.data());
    if (size <= 0 || !NLMSG_OK(message, static_cast<unsigned>(size)) ||
        message->nlmsg_type != RTM_NEWROUTE)
        return std::nullopt;
    auto* const route = static_cast<rtmsg*>(NLMSG_DATA(message));
    if (route->rtm_type != RTN_UNICAST) return std::nullopt;
    auto left = static_cast<unsigned>(RTM_PAYLOAD(message));
    for (rtattr* item = RTM_RTA(route); RTA_OK(item, left); item = RTA_NEXT(item, left)) {
        if (item->rta_type != RTA_OIF) continue;
        unsigned index = 0;
        std::memcpy(&index, RTA_DATA(item), sizeof index);
        return index;
    }
    return std::nullopt;
}

}  // namespace

std::optional<bool> leaves_by_own_interface(const InterfaceAddress& own) {
    const Descriptor kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
    const bool is_ipv6 = own.subnet.find(':') != std::string::npos;
    const unsigned host_bits =
        (is_ipv6 ? 128 : 32) -
        parse_integer<unsigned>(own.subnet.substr(own.subnet.find('/') + 1)).value_or(0);
    // Any address of the subnet will do that is not this host's.
    for (unsigned flipped = 1; flipped < 1U << std::min(host_bits, 8U); ++flipped) {
        IpAddress other = own.address;
        other.back() ^= static_cast<std::uint8_t>(flipped);
        if (!(is_ipv6 ? ask_for_route<16> : ask_for_route<4>)(kernel.get(), own.address, other))
            break;
        if (const auto index = read_route_interface(kernel.get()))
            return *index == if_nametoindex(own.interface.c_str());
    }
    return std::nullopt;
}

}  // namespace ft
