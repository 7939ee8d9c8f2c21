#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "topo/model/health.hpp"
#include "topo/model/identity.hpp"
#include "topo/model/nic.hpp"

namespace ft {

/// The hardware behind an interface or RDMA device.
struct Hardware {
    std::filesystem::path device{};    ///< Empty where there is none.
    std::filesystem::path physical{};  ///< The same, or a virtual function's physical function.
    std::optional<PciAddress> pci{};
    Backing backing = Backing::software;
};

struct Netdev {
    std::string name;
    Hardware hardware;
    std::uint32_t port = 1;
    PortState state = PortState::unknown;
    std::optional<Bandwidth> speed{};
    std::string master{};              ///< The bond or bridge that it is part of.
    std::vector<std::string> lower{};  ///< The interfaces that it is stacked on.
    bool is_bond = false;
    bool spreads_traffic = false;  ///< A bond whose members' rates add up.
    bool stands_by = false;        ///< A bond's member that carries nothing now.
    std::string uplink_of{};       ///< For a card's outward port: the id of its embedded switch.
    bool unread = false;           ///< Its folder could not be read, so only its name is known.
};

/// The interfaces that an entry of /sys/class/net is stacked on.
std::vector<std::string> lower_interfaces(const std::filesystem::path& entry);

/// Machine::missing_devices where Sysfs::hides_devices().
inline constexpr const char* hidden_sysfs_text =
    "/sys does not show this process the machine's devices, so accelerators and NICs may be "
    "missing";

/// Reads /sys, below HWLOC_FSROOT if that is set. Anything may vanish meanwhile, so a missing
/// attribute is an unknown value and no error.
class Sysfs {
public:
    /// Throws an Error if the root has no sysfs, where hwloc would silently read the live machine.
    static Sysfs from_environment();

    [[nodiscard]] const std::filesystem::path& root() const noexcept { return sys_; }
    [[nodiscard]] bool is_redirected() const noexcept { return redirected_; }

    /// Whether a sandbox hides all of it, or its list of the PCI functions that the machine has.
    [[nodiscard]] bool hides_devices() const;

    [[nodiscard]] std::vector<Netdev> netdevs() const;

    /// For an entry of /sys/class: its own device, else that of the interface it runs on.
    [[nodiscard]] Hardware hardware_of(const std::filesystem::path& entry) const;

    /// Nothing if it is absent, a virtual function, or handed to a virtual machine.
    [[nodiscard]] std::optional<Hardware> own_function(PciAddress address) const;

    /// The ids in a PCI function's folder.
    static PciIdentity identity_of(const std::filesystem::path& function);

    /// Whether this process may read and write a node, such as "infiniband/uverbs0", in /dev.
    [[nodiscard]] NodeAccess access_to(const std::filesystem::path& node) const;

private:
    Sysfs(std::filesystem::path sys, bool redirected)
        : sys_(std::move(sys)), redirected_(redirected) {}

    [[nodiscard]] Hardware hardware_of(const std::filesystem::path& entry, int layers_left) const;
    [[nodiscard]] Netdev netdev(const std::string& name) const;

    std::filesystem::path sys_;
    bool redirected_;
};

}  // namespace ft
