#include "topo/formats/nccl.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "topo/formats/nccl_attributes.hpp"
#include "topo/formats/nccl_links.hpp"
#include "topo/formats/nccl_nets.hpp"
#include "topo/formats/xml.hpp"

namespace ft {
namespace {

constexpr std::uint16_t class_bridge = 0x0604;

/// Hand-written files leave the vendor out.
std::optional<Vendor> guess_vendor(pugi::xml_node pci, const PciIdentity& identity) {
    const pugi::xml_node gpu = pci.child("gpu");
    if (!gpu.attribute("gcn").empty() || identity.class_code == 0x0380 ||
        identity.class_code == 0x1200) {
        return Vendor::amd;
    }
    if (!gpu.empty() || identity.class_code.value_or(0) >> 8U == 0x03) return Vendor::nvidia;
    return std::nullopt;
}

/// NCCL writes one <gpu> for each rank, and ranks may share a partition.
std::uint32_t count_partitions(pugi::xml_node pci) {
    std::set<std::string> partitions;
    for (const pugi::xml_node gpu : pci.children("gpu")) {
        const pugi::xml_attribute mlopart = gpu.attribute("mlopart");
        partitions.emplace(mlopart.as_int(-1) >= 0 ? mlopart.value()
                                                   : gpu.attribute("dev").value());
    }
    return std::max(static_cast<std::uint32_t>(partitions.size()), 1U);
}

class Reader {
public:
    Machine read(pugi::xml_node system, std::string_view host) && {
        nccl::require_known_children(system);
        if (system.child("cpu").empty())
            throw Error(EINVAL, "<system> has no <cpu>, so it is not NCCL topology XML");
        for (const pugi::xml_node cpu : nccl::cpus_of_host(system, host)) {
            const auto numa = nccl::numa_id(cpu);
            const NodeId place = numa ? machine_.ensure_numa_node(*numa) : Tree::root;
            read_children(cpu, place);
            read_nets(cpu, place);
        }
        nccl::add_nics(machine_, nets_);
        machine_.normalize();
        fold_partition_aliases();
        machine_.interconnect = nccl::read_links(gpus_, machine_);
        // A dump has a <gpu> for each GPU, with its links. A file that only places GPUs has none.
        machine_.interconnect->complete = !gpus_.empty();
        if (bare_ > 0) {
            machine_.warnings.push_back(
                fmt::format("{} <pci> entries have no class and are left out; a file that only "
                            "places devices is an overlay",
                            bare_));
        }
        return std::move(machine_);
    }

private:
    void read_children(pugi::xml_node element, NodeId place) {
        nccl::require_known_children(element);
        for (const pugi::xml_node pci : element.children("pci")) read_pci(pci, place);
    }

    void read_pci(pugi::xml_node pci, NodeId parent) {
        const PciAddress address = nccl::address(pci);
        const PciIdentity identity = nccl::identity(pci);
        // The format has no ports: one element stands for a whole switch.
        const bool bridge = !pci.child("pci").empty() || identity.class_code == class_bridge;
        const NodeId node =
            machine_.tree.add({.kind = bridge ? NodeKind::pci_switch : NodeKind::function,
                               .parent = parent,
                               .address = address,
                               .link = nccl::link(pci),
                               .identity = identity});
        read_children(pci, node);
        for (const pugi::xml_node gpu : pci.children("gpu")) gpus_.push_back(gpu);
        const bool has_nets = read_nets(pci, node);
        if (const auto vendor = identity.vendor ? accelerator_vendor(identity, address)
                                                : guess_vendor(pci, identity)) {
            machine_.accelerators.push_back({address, node, *vendor, count_partitions(pci)});
        } else if (const auto network = network_of(identity, false); network && !has_nets) {
            machine_.nics.push_back({.node = node, .pci = address, .network = *network});
            assume_provider_entries(machine_.nics.back(), {});
        } else if (!bridge && !has_nets && !identity.class_code) {
            ++bare_;
        }
    }

    /// Returns whether the element has any.
    bool read_nets(pugi::xml_node element, NodeId node) {
        const std::size_t before = nets_.size();
        for (const pugi::xml_node nic : element.children("nic")) {
            nccl::require_known_children(nic);
            for (const pugi::xml_node net : nic.children("net")) nets_.push_back({net, node});
        }
        for (const pugi::xml_node net : element.children(nccl::own_net_element))
            nets_.push_back({net, node});
        return nets_.size() > before;
    }

    /// amdgpu puts a partition's index into the function bits, and RCCL writes each such address
    /// as a device of its own.
    void fold_partition_aliases() {
        std::vector<Accelerator> physical;
        for (const Accelerator& next : machine_.accelerators) {
            if (!physical.empty() && physical.back().vendor == Vendor::amd &&
                next.vendor == Vendor::amd && physical.back().pci.slot() == next.pci.slot()) {
                physical.back().partitions += next.partitions;
            } else {
                physical.push_back(next);
            }
        }
        machine_.accelerators = std::move(physical);
    }

    Machine machine_;
    std::vector<pugi::xml_node> gpus_;
    std::vector<nccl::PlacedNet> nets_;
    std::size_t bare_ = 0;
};

}  // namespace

Machine read_nccl(pugi::xml_node system, std::string_view host) {
    return Reader().read(system, host);
}

}  // namespace ft
