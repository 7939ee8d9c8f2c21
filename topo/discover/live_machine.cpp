#include "topo/discover/live_machine.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "topo/base/descriptor.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/discover/fabric_devices.hpp"
#include "topo/discover/hwloc_load.hpp"
#include "topo/discover/libfabric_conf.hpp"
#include "topo/discover/live_nics.hpp"
#include "topo/discover/load_failure.hpp"
#include "topo/discover/sysfs_devices.hpp"
#include "topo/system/file_stamp.hpp"
#include "topo/system/subnets.hpp"

namespace ft {
namespace {

/// Without descriptors, hwloc and libfabric leave out what they cannot read, and report no failure.
bool has_spare_descriptors() {
    std::array<Descriptor, 16> spare;
    for (Descriptor& next : spare) {
        next = Descriptor(open("/", O_PATH | O_CLOEXEC));
        if (!next.is_open() && (errno == EMFILE || errno == ENFILE)) return false;
    }
    return true;
}

/// A function that could not be read has no vendor, or hwloc's 0.
bool has_unread_function(const Machine& machine) {
    for (NodeId node = 0; node < machine.tree.size(); ++node) {
        if (machine.tree[node].kind == NodeKind::function &&
            machine.tree[node].identity.vendor.value_or(0) == 0)
            return true;
    }
    return false;
}

Machine live_tree(const Sysfs& sysfs) {
    Machine machine = read_hwloc_live();
    add_devices_from_sysfs(machine, sysfs);
    return machine;
}

std::vector<FabricDevice> ask_libfabric(Machine& machine) {
    std::vector<FabricDevice> offered = find_fabric_devices();
    machine.libfabric_version = fi_version();
    if (const auto filter = environment("FI_PROVIDER"); filter && offered.empty())
        machine.warnings.push_back(fmt::format("FI_PROVIDER={} matches no NIC", *filter));
    return offered;
}

/// Whether libfabric leaves out a NIC that works and that this provider could drive.
bool lacks_an_offer(const Machine& machine, Provider provider) {
    if (!is_ip_only(provider)) {
        return std::ranges::any_of(machine.nics, [&](const Nic& nic) {
            return std::ranges::count(providers_of(nic.network), provider) > 0 &&
                   nic.entry_of(provider) == nullptr && nic.state <= PortState::up &&
                   !nic.inaccessible && !nic.is_for_management();
        });
    }
    // A software interface that is not offered is no NIC of the machine.
    return std::ranges::any_of(list_addresses(), [&](const InterfaceAddress& address) {
        return address.running && address.interface != "lo" &&
               std::ranges::none_of(machine.nics, [&](const Nic& nic) {
                   return nic.netdev == address.interface && nic.entry_of(provider) != nullptr;
               });
    });
}

/// `fabtopo run` and `export env` set these variables, and a later discovery in that shell sees
/// only their NICs.
void warn_of_nic_selectors(Machine& machine) {
    const auto warn_of = [&](const char* variable, Provider provider) {
        if (const auto value = environment(variable); value && lacks_an_offer(machine, provider))
            machine.warnings.push_back(fmt::format(
                "{}={} hides NICs from libfabric, and so from the plan", variable, *value));
    };
    for (const Provider provider : all_providers)
        warn_of(row_of(provider).selector.variable, provider);
    warn_of("FI_VERBS_IFACE", Provider::verbs);
}

}  // namespace

Discovery discover_tree_and_nics(LiveSources sources) {
    if (!has_spare_descriptors())
        throw Error(EMFILE,
                    "too few file descriptors are free to discover the machine; see ulimit -n");
    const Sysfs sysfs = Sysfs::from_environment();
    Machine machine = sources.tree ? std::move(*sources.tree) : live_tree(sysfs);
    const bool is_hidden = sysfs.hides_devices();
    if (is_hidden) machine.missing_devices = hidden_sysfs_text;
    if (machine.interconnect && machine.interconnect->links.empty()) machine.interconnect.reset();
    const bool asks_libfabric = !sources.offered && sources.libfabric_failure.empty();
    std::string conf_stamp;
    if (asks_libfabric) {
        if (const auto conf = libfabric_conf_path()) conf_stamp = stamp_file(*conf);
        sources.offered = ask_libfabric(machine);
    } else if (!sources.offered) {
        sources.offered = assume_fabric_devices(machine, sysfs);
        machine.warnings.push_back(
            fmt::format("there is no libfabric ({}), so the NICs are those of rdma-core and sysfs, "
                        "with the providers and domains that libfabric usually has for them",
                        sources.libfabric_failure));
    }
    const bool has_all_nics = set_live_nics(machine, *sources.offered, &sysfs);
    if (asks_libfabric) warn_of_nic_selectors(machine);
    const bool libfabric_is_known = sources.libfabric_failure.empty() ||
                                    says_not_installed(sources.libfabric_failure, "libfabric.so.1");
    const bool complete = !is_hidden && has_all_nics && libfabric_is_known &&
                          !has_unread_function(machine) && has_spare_descriptors();
    return {std::move(machine), complete, std::move(conf_stamp)};
}

}  // namespace ft
