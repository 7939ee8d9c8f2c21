#include "topo/system/link_mark.hpp"

#include <sys/stat.h>

#include <cstdint>

#include <fmt/format.h>

#include "topo/base/file.hpp"
#include "topo/base/hash.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

/// Empty for a NIC without an RDMA device.
std::string rdma_folder(const Sysfs& sysfs, const Nic& nic) {
    if (!row_of(nic.network).has_verbs_devices || nic.name.empty()) return {};
    return fmt::format("{}/class/infiniband/{}/", sysfs.root().native(), nic.name);
}

std::string interface_folder(const Sysfs& sysfs, const std::string& name) {
    return name.empty() ? "" : fmt::format("{}/class/net/{}/", sysfs.root().native(), name);
}

std::string attribute_in(const std::string& folder, const std::string& name) {
    return folder.empty() ? "" : read_attribute(folder + name);
}

}  // namespace

std::string hardware_address(const Sysfs& sysfs, const Nic& nic) {
    const auto unless_zero = [](const std::string& address) {
        return address.find_first_not_of("0:") == std::string::npos ? "" : lower(address);
    };
    const std::string guid = unless_zero(attribute_in(rdma_folder(sysfs, nic), "node_guid"));
    return !guid.empty()
               ? guid
               : unless_zero(attribute_in(interface_folder(sysfs, nic.netdev), "address"));
}

std::string link_mark(const Sysfs& sysfs, std::string_view boot_id, const Nic& nic) {
    const std::string interface = interface_folder(sysfs, nic.netdev);
    const std::string rdma = rdma_folder(sysfs, nic);
    const std::string& device = rdma.empty() ? interface : rdma;
    // A device that comes back has a new inode, while its counters start again.
    struct stat status {};
    if (boot_id.empty() || stat(device.c_str(), &status) != 0) return {};
    std::string state = fmt::format("{} {} {} {}", boot_id, status.st_ino,
                                    attribute_in(device, "device/current_link_speed"),
                                    attribute_in(device, "device/current_link_width"));
    if (row_of(nic.network).subnets == SubnetKind::gid_prefix) {
        // Not link_error_recovery: a bad cable raises that by itself, and stays bad.
        for (const char* const name : {"counters/link_downed", "rate"})
            state += " " + attribute_in(rdma, fmt::format("ports/{}/{}", nic.port, name));
    } else {
        state += " " + attribute_in(interface, "carrier_changes");
        // A bond keeps its carrier while one of its members trains.
        for (const NicMember& member : nic.members)
            state += " " + attribute_in(interface_folder(sysfs, member.name), "carrier_changes");
    }
    return fmt::format("{:016x}", fnv_hash(state));
}

}  // namespace ft
