#include "topo/system/address_labels.hpp"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <array>
#include <optional>

#include "topo/base/descriptor.hpp"

namespace ft {
namespace {

/// The interface's index, if this message describes an address with that label.
std::optional<unsigned> index_if_labelled(nlmsghdr* message, std::string_view label) {
    auto* const address = static_cast<ifaddrmsg*>(NLMSG_DATA(message));
    auto left = static_cast<unsigned>(IFA_PAYLOAD(message));
    for (rtattr* item = IFA_RTA(address); RTA_OK(item, left); item = RTA_NEXT(item, left)) {
        if (item->rta_type == IFA_LABEL && static_cast<const char*>(RTA_DATA(item)) == label)
            return address->ifa_index;
    }
    return std::nullopt;
}

std::optional<unsigned> index_with_label(std::string_view label) {
    const Descriptor kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
    struct {
        nlmsghdr header;
        ifaddrmsg body;
    } request{};
    request.header = {sizeof request, RTM_GETADDR, NLM_F_REQUEST | NLM_F_DUMP, 0, 0};
    request.body.ifa_family = AF_INET;
    if (send(kernel.get(), &request, sizeof request, 0) < 0) return std::nullopt;
    alignas(nlmsghdr) std::array<char, 8192> block{};
    // The kernel queues each part of its answer while the one before is read.
    for (ssize_t size = 0;
         (size = recv(kernel.get(), block.data(), block.size(), MSG_DONTWAIT)) > 0;) {
        auto left = static_cast<unsigned>(size);
        for (auto* message = reinterpret_cast<nlmsghdr*>(block.data()); NLMSG_OK(message, left);
             message = NLMSG_NEXT(message, left)) {
            if (message->nlmsg_type != RTM_NEWADDR) return std::nullopt;
            if (const auto index = index_if_labelled(message, label)) return index;
        }
    }
    return std::nullopt;
}

}  // namespace

std::string interface_with_label(std::string_view label) {
    std::array<char, IF_NAMESIZE> name{};
    const auto index = index_with_label(label);
    if (index && if_indextoname(*index, name.data()) != nullptr) return name.data();
    return std::string(stem_of_label(label));
}

}  // namespace ft
