// Follows whether links are up, without a thread.
//
// One epoll descriptor gathers three sources: routing netlink for interfaces, each RDMA device's
// own events for its ports, and a timer that runs only while one of those cannot be had. An event
// is only a reason to read all states again, so one that is lost or out of order does no harm.
//
// A forked child shares all these descriptors with its parent, and an event that one reads is gone
// for the other. So the child's first read opens sources of its own.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "topo/base/descriptor.hpp"
#include "topo/system/sysfs.hpp"
#include "topo/system/verbs_device.hpp"

namespace ft {

/// What must be up for a NIC to carry traffic. With neither name, `is_up` stays as it is.
struct WatchedLink {
    std::string rdma_device{};
    std::uint32_t port = 1;
    std::string netdev{};
    bool is_up = false;
};

/// Sets `is_up` once, as a watch would, and opens no device.
void read_links_once(std::span<WatchedLink> links, const Sysfs& sysfs);

class LinkWatch {
public:
    /// Without `sysfs`, as for a recording, nothing ever changes. Throws an Error if the process is
    /// out of descriptors.
    LinkWatch(std::vector<WatchedLink> links, std::optional<Sysfs> sysfs);
    LinkWatch(const LinkWatch&) = delete;
    LinkWatch& operator=(const LinkWatch&) = delete;
    ~LinkWatch();

    [[nodiscard]] int descriptor() const noexcept { return epoll_.get(); }

    /// The links as they are now. The descriptor is then readable only after a further event.
    std::span<const WatchedLink> read();

private:
    using Devices = std::map<std::string, VerbsDevice>;

    /// The descriptor keeps its number, if it has one.
    void open_sources();
    void abandon_inherited_devices() noexcept;
    [[nodiscard]] bool listen_to(int source) const noexcept;
    void discard_events();
    /// Opens the devices that are not open, and runs the timer if a link is left without events.
    void renew_sources();

    std::vector<WatchedLink> links_;
    std::optional<Sysfs> sysfs_;
    Descriptor epoll_;
    Descriptor timer_;
    Descriptor netlink_;
    std::unique_ptr<Devices> devices_;
    unsigned generation_;  ///< The fork_generation() of the process that opened the sources.
};

}  // namespace ft
