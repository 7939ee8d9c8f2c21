#include "topo/system/link_watch.hpp"

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <utility>

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/fork.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

constexpr timespec watch_period{0, 200'000'000};

int required(int result) {
    const int code = errno;
    if (result < 0) throw Error(code, "cannot watch the ports: {}", error_text(code));
    return result;
}

/// Not open where a sandbox forbids netlink.
Descriptor subscribe_to_interfaces() {
    Descriptor route(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE));
    const sockaddr_nl groups{AF_NETLINK, 0, 0, RTMGRP_LINK};
    if (route.is_open() &&
        bind(route.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0)
        route.close();
    return route;
}

bool is_port_active(const Sysfs& sysfs, const WatchedLink& link) {
    const std::string state = read_attribute(fmt::format(  // "4: ACTIVE"
        "{}/class/infiniband/{}/ports/{}/state", sysfs.root().native(), link.rdma_device,
        link.port));
    return port_state_from_verbs(parse_integer<unsigned>(state.substr(0, state.find(':')))) ==
           PortState::up;
}

/// Nothing if there is no such interface.
std::optional<bool> is_interface_running(const std::string& netdev, const Sysfs& sysfs,
                                         const Descriptor& netlink) {
    // The socket answers for the process's network namespace, while sysfs may show another's.
    if (netlink.is_open()) {
        ifreq request{};
        netdev.copy(request.ifr_name, sizeof request.ifr_name - 1);
        if (ioctl(netlink.get(), SIOCGIFFLAGS, &request) != 0) return std::nullopt;
        return (request.ifr_flags & IFF_RUNNING) != 0;
    }
    const std::string state = read_attribute(sysfs.root() / "class/net" / netdev / "operstate");
    if (state.empty()) return std::nullopt;
    return state == "up" || state == "unknown";
}

void read_link_states(std::span<WatchedLink> links, const Sysfs& sysfs, const Descriptor& netlink) {
    for (WatchedLink& link : links) {
        const auto running =
            link.netdev.empty() ? std::nullopt : is_interface_running(link.netdev, sysfs, netlink);
        if (!link.rdma_device.empty()) {
            // A container may have the device without its interface.
            link.is_up = is_port_active(sysfs, link) && running.value_or(true);
        } else if (!link.netdev.empty()) {
            link.is_up = running.value_or(false);
        }
    }
}

}  // namespace

void read_links_once(std::span<WatchedLink> links, const Sysfs& sysfs) {
    read_link_states(links, sysfs,
                     sysfs.is_redirected() ? Descriptor() : subscribe_to_interfaces());
}

LinkWatch::LinkWatch(std::vector<WatchedLink> links, std::optional<Sysfs> sysfs)
    : links_(std::move(links)), sysfs_(std::move(sysfs)), generation_(fork_generation()) {
    open_sources();
}

LinkWatch::~LinkWatch() { abandon_inherited_devices(); }

/// Closing a device in a child would destroy objects of its parent's, and unmap pages that the
/// child has not inherited.
void LinkWatch::abandon_inherited_devices() noexcept {
    if (generation_ != fork_generation()) static_cast<void>(devices_.release());
}

void LinkWatch::open_sources() {
    Descriptor epoll(required(epoll_create1(EPOLL_CLOEXEC)));
    if (epoll_.is_open()) {
        required(dup3(epoll.get(), epoll_.get(), O_CLOEXEC));
    } else {
        epoll_ = std::move(epoll);
    }
    if (!sysfs_) return;
    abandon_inherited_devices();
    devices_ = std::make_unique<Devices>();
    timer_ = Descriptor(required(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC)));
    if (!listen_to(timer_.get())) throw Error(ENOMEM, "cannot watch the ports: epoll is full");
    // The kernel's events are not about a tree below HWLOC_FSROOT.
    if (!sysfs_->is_redirected()) netlink_ = subscribe_to_interfaces();
    if (!listen_to(netlink_.get())) netlink_.close();
    renew_sources();
    read_link_states(links_, *sysfs_, netlink_);
}

bool LinkWatch::listen_to(int source) const noexcept {
    epoll_event event{EPOLLIN, {}};
    return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, source, &event) == 0;
}

void LinkWatch::discard_events() {
    std::uint64_t ticks = 0;
    [[maybe_unused]] const ssize_t taken = ::read(timer_.get(), &ticks, sizeof ticks);
    // ENOBUFS reports that events were dropped, and more may wait behind it.
    while (recv(netlink_.get(), nullptr, 0, MSG_TRUNC) >= 0 || errno == ENOBUFS) {
    }
    std::erase_if(*devices_, [&](const auto& entry) {
        if (entry.second.discard_events()) return false;
        // Closing it would not be enough while a forked child holds a copy.
        epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, entry.second.events(), nullptr);
        return true;
    });
}

void LinkWatch::renew_sources() {
    bool lacks_events = false;
    for (const WatchedLink& link : links_) {
        if (!link.netdev.empty() && !netlink_.is_open()) lacks_events = true;
        if (link.rdma_device.empty() || devices_->contains(link.rdma_device)) continue;
        auto device = sysfs_->is_redirected() ? std::nullopt : VerbsDevice::open(link.rdma_device);
        if (device && listen_to(device->events())) {
            devices_->emplace(link.rdma_device, std::move(*device));
        } else {
            lacks_events = true;
        }
    }
    const itimerspec once{{}, lacks_events ? watch_period : timespec{}};
    timerfd_settime(timer_.get(), 0, &once, nullptr);
}

std::span<const WatchedLink> LinkWatch::read() {
    if (generation_ != fork_generation()) {
        open_sources();
        generation_ = fork_generation();
    } else if (epoll_event event{}; epoll_wait(epoll_.get(), &event, 1, 0) > 0) {
        discard_events();
        renew_sources();
        read_link_states(links_, *sysfs_, netlink_);
    }
    return links_;
}

}  // namespace ft
