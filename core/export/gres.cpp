// Slurm's gres.conf: each GPU's device file, the cores of its socket, and its links.
#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/export/formats.hpp"
#include "core/export/serving.hpp"
#include "core/launch/cpus.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

struct GresVendor {
    Vendor vendor;
    const char* flag;  ///< It names the one visibility variable that Slurm is to set.
};

constexpr auto gres_vendors = std::to_array<GresVendor>({{Vendor::nvidia, "nvidia_gpu_env"},
                                                         {Vendor::amd, "amd_gpu_env"},
                                                         {Vendor::intel, "intel_gpu_env"}});

constexpr std::uint32_t most_gres_links = 1024;

/// What Slurm counts as one GPU.
struct GresDevice {
    AcceleratorId accelerator;
    std::string file;
};

/// Slurm numbers all of a node's GPUs in one list, so only one vendor's ordinals can be right.
const GresVendor& vendor_for_gres(const Topology& topology, std::vector<std::string>& warnings) {
    std::set<Vendor> present;
    for (AcceleratorId id = 0; id < topology.machine.accelerators.size(); ++id) {
        if (!topology.plan.is_giving_way(id))
            present.insert(topology.machine.accelerators[id].vendor);
    }
    for (const GresVendor& row : gres_vendors) {
        if (!present.contains(row.vendor)) continue;
        if (present.size() > 1) {
            warnings.push_back(fmt::format(
                "the machine has accelerators of several vendors, and the lines are for {}'s",
                title_of(row.vendor)));
        }
        return row;
    }
    throw Error(ENODEV, "gres.conf is written for GPUs of NVIDIA, AMD or Intel, and there is none");
}

/// Where no driver has told the device files. udev names a render node after its address.
std::vector<GresDevice> assumed_gres_devices(const Machine& machine, Vendor vendor,
                                             std::vector<std::string>& warnings) {
    std::vector<GresDevice> devices;
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
        const Accelerator& gpu = machine.accelerators[id];
        if (gpu.vendor != vendor) continue;
        if (vendor != Vendor::nvidia && (gpu.partitions > 1 || machine.made_up_addresses))
            throw Error(ENODATA, "this recording does not tell the GPUs' device files");
        devices.push_back(
            {id, vendor == Vendor::nvidia
                     ? fmt::format("/dev/nvidia{}", devices.size())
                     : fmt::format("/dev/dri/by-path/pci-{}-render", gpu.pci.text())});
    }
    if (vendor == Vendor::nvidia && devices.size() > 1) {
        warnings.emplace_back(
            "the driver's numbers are unknown here, so /dev/nvidiaN is assumed to follow PCI "
            "order; "
            "export on the node, with the driver loaded");
    }
    if (vendor == Vendor::amd) warn_of_amd_order(machine, "GPUs' numbers", warnings);
    return devices;
}

/// In the order in which the vendor's runtime numbers them, since Slurm numbers them by line.
std::vector<GresDevice> gres_devices(const Machine& machine, Vendor vendor,
                                     std::vector<std::string>& warnings) {
    for (const Accelerator& gpu : machine.accelerators) {
        if (vendor == Vendor::nvidia && gpu.vendor == vendor &&
            (gpu.has_mig_instance || gpu.partitions > 1)) {
            throw Error(ENOTSUP, "{} has MIG instances, for which Slurm needs AutoDetect=nvml",
                        gpu.pci.text());
        }
    }
    std::vector<GresDevice> devices;
    std::size_t listed = 0;
    for (const DriverDevice& device : machine.driver_devices) {
        const auto id = machine.find_accelerator(device.pci);
        if (!id || machine.accelerators[*id].vendor != vendor) continue;
        ++listed;
        constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzD0123456789/";
        if (device.device_node.find_first_not_of(plain) != std::string::npos)
            throw Error(EINVAL, "'{}' is not a GPU's device file", printable(device.device_node));
        if (!device.device_node.empty()) devices.push_back({*id, device.device_node});
    }
    if (devices.empty()) return assumed_gres_devices(machine, vendor, warnings);
    if (devices.size() < listed) {
        warnings.push_back(fmt::format("{} left out, since the driver gives no device file",
                                       counted(listed - devices.size(), "GPU")));
    }
    return devices;
}

/// The places that Slurm takes for sockets, each with its range of Slurm's core numbers.
struct SocketCores {
    std::map<NodeId, std::string> ranges{};  ///< Empty if Slurm's numbers cannot be told.
    std::string shape{};                     ///< As `slurmd -C` prints it.
};

/// Slurm counts cores socket by socket, in the order of their first CPUs, and takes all sockets to
/// be alike. With `kind` numa, each NUMA node is a socket.
SocketCores socket_cores(const Topology& topology, NodeKind kind) {
    const Machine& machine = topology.machine;
    std::map<NodeId, IndexSet> cpus;
    for (const NumaNode& numa : machine.numa_nodes) {
        const NodeId socket = machine.tree.enclosing(numa.node, kind).value_or(numa.node);
        const IndexSet own = IndexSet::parse(numa.cpus).value_or(IndexSet());
        if (!own.empty()) cpus[socket] = cpus[socket] | own;
    }
    std::map<std::vector<int>, NodeId> in_order;
    for (const auto& [socket, own] : cpus) in_order.emplace(numbers_in(own), socket);
    std::size_t packages = 0;
    for (NodeId place = 0; place < machine.tree.size(); ++place)
        packages += machine.tree[place].kind == NodeKind::package ? 1U : 0U;
    if (in_order.size() < packages) return {};  // a NUMA node spans several
    // A gap means that a socket, or CPUs that come before others, are missing from the source.
    std::size_t total = 0;
    int highest = -1;
    for (const auto& [own, socket] : in_order) {
        total += own.size();
        highest = std::max(highest, own.back());
    }
    if (in_order.empty() || total != static_cast<std::size_t>(highest) + 1) return {};

    SocketCores sockets;
    const std::vector<int>& first = in_order.begin()->first;
    const std::size_t cores = cores_among(topology, first).size();
    // A recording's CPUs that seem to be a core each may as well be threads in another numbering.
    if (!topology.live && cores == first.size()) return {};
    for (const auto& [own, socket] : in_order) {
        if (own.size() != first.size() || cores_among(topology, own).size() != cores) return {};
        const std::size_t start = sockets.ranges.size() * cores;
        sockets.ranges[socket] = fmt::format("{}-{}", start, start + cores - 1);
    }
    sockets.shape = fmt::format("SocketsPerBoard={} CoresPerSocket={} ThreadsPerCore={}",
                                in_order.size(), cores, first.size() / cores);
    return sockets;
}

/// The direct links to each device, and -1 for itself.
std::string links_for_gres(const Topology& topology, const std::vector<GresDevice>& devices,
                           std::size_t own) {
    const auto address = [&](std::size_t at) {
        return topology.machine.accelerators[devices[at].accelerator].pci;
    };
    std::map<PciAddress, std::int64_t> by_peer;
    for (const Link& link : topology.interconnect().links) {
        if (link.from == address(own) && link.to)
            by_peer[*link.to] = std::min(link.count.value_or(1), most_gres_links);
    }
    std::vector<std::int64_t> counts;
    for (std::size_t at = 0; at < devices.size(); ++at)
        counts.push_back(at == own ? -1 : by_peer[address(at)]);
    return fmt::format("{}", fmt::join(counts, ","));
}

std::string gres_lines(const Topology& topology, const GresVendor& vendor,
                       const std::vector<GresDevice>& devices, const SocketCores& sockets,
                       const char* lead) {
    std::string text;
    for (std::size_t at = 0; at < devices.size(); ++at) {
        std::string cores;
        topology.machine.tree.walk_up(topology.machine.accelerators[devices[at].accelerator].node,
                                      [&](NodeId place) {
                                          if (sockets.ranges.contains(place))
                                              cores = " Cores=" + sockets.ranges.at(place);
                                      });
        text += fmt::format("{}Name=gpu File={}{} Links={} Flags={}\n", lead, devices[at].file,
                            cores, links_for_gres(topology, devices, at), vendor.flag);
    }
    return text;
}

}  // namespace

Export export_gres(const Topology& topology, const ExportRequest& /*request*/) {
    Export made;
    const GresVendor& vendor = vendor_for_gres(topology, made.warnings);
    const std::vector<GresDevice> devices =
        gres_devices(topology.machine, vendor.vendor, made.warnings);
    const SocketCores sockets = socket_cores(topology, NodeKind::package);
    if (sockets.ranges.empty()) {
        made.warnings.emplace_back(
            topology.live
                ? "Cores is left out: the sockets are unequal, or some CPUs are offline"
                : "Cores is left out: this recording does not tell the cores; export on the node");
    } else if (!topology.live) {
        made.warnings.push_back(
            fmt::format("a recording does not tell which CPUs share a core; Cores is right if "
                        "`slurmd -C` on the node prints {}",
                        sockets.shape));
    }
    made.text = fmt::format("# For a node that has these in slurm.conf: Gres=gpu:{}{}\n",
                            devices.size(), sockets.shape.empty() ? "" : " " + sockets.shape);
    made.text += gres_lines(topology, vendor, devices, sockets, "");

    const SocketCores nodes = socket_cores(topology, NodeKind::numa);
    if (!sockets.ranges.empty() && nodes.ranges.size() > sockets.ranges.size()) {
        made.text += fmt::format(
            "\n# Use these instead with SlurmdParameters=numa_node_as_socket: {}\n", nodes.shape);
        made.text += gres_lines(topology, vendor, devices, nodes, "#");
    }
    return made;
}

}  // namespace ft
