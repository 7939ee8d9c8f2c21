#include "core/export/guest.hpp"

#include <algorithm>
#include <map>

#include "topo/base/error.hpp"

namespace ft {
namespace {

class GuestMaker {
public:
    GuestMaker(const Machine& host, const AddressMap& map) : host_(host), map_(map) {}

    Machine make() && {
        for (const auto& [id, guests_id] : map_.numa_nodes) {
            if (std::ranges::find(host_.numa_nodes, id, &NumaNode::id) == host_.numa_nodes.end())
                throw Error(EINVAL, "the machine has no NUMA node {}", id);
        }
        const auto functions = host_.functions();
        for (const auto& [address, guests_address] : map_.devices) {
            if (!functions.contains(address)) {
                throw Error(EINVAL, "the machine has no device {}; the host's address comes first",
                            address.text());
            }
            add_function(functions.at(address), guests_address);
        }
        for (const auto& [address, guests_address] : map_.devices)
            add_device(functions.at(address), guests_address);
        guest_.normalize();
        return std::move(guest_);
    }

private:
    NodeId copy_of(NodeId node) {
        const Node& place = host_.tree[node];
        if (place.kind < NodeKind::numa) return Tree::root;
        if (place.kind == NodeKind::numa) {
            const auto renamed = map_.numa_nodes.find(place.os_index.value());
            return guest_.ensure_numa_node(renamed != map_.numa_nodes.end() ? renamed->second
                                                                            : *place.os_index);
        }
        if (!copies_.contains(node)) {
            const NodeId parent = copy_of(place.parent);
            copies_[node] =
                guest_.tree.add({.kind = place.kind, .parent = parent, .link = place.link});
        }
        return copies_.at(node);
    }

    void add_function(NodeId node, PciAddress address) {
        const Node& function = host_.tree[node];
        const NodeId parent = copy_of(function.parent);
        copies_[node] = guest_.tree.add({.kind = NodeKind::function,
                                         .parent = parent,
                                         .address = address,
                                         .link = function.link,
                                         .identity = function.identity});
    }

    void add_device(NodeId node, PciAddress address) {
        const Node& function = host_.tree[node];
        if (const auto id = host_.find_accelerator(function.address.value())) {
            const Accelerator& own = host_.accelerators[*id];
            guest_.accelerators.push_back({address, copies_.at(node), own.vendor, own.partitions});
            return;
        }
        Nic nic{.node = copies_.at(node), .pci = address};
        const auto known = std::ranges::find(host_.nics, node, &Nic::node);
        if (known != host_.nics.end()) {
            nic.network = known->network;
            nic.line_rate = known->line_rate;
            if (known->data_direct && copies_.contains(*known->data_direct))
                nic.data_direct = copies_.at(*known->data_direct);
        } else if (const auto network = network_of(function.identity, true)) {
            nic.network = *network;
        } else {
            return;
        }
        assume_provider_entries(nic, {});
        guest_.nics.push_back(std::move(nic));
    }

    const Machine& host_;
    const AddressMap& map_;
    Machine guest_;
    std::map<NodeId, NodeId> copies_;  // by the host's place
};

}  // namespace

void require_real_addresses(const Machine& machine, const char* purpose) {
    if (!machine.made_up_addresses) return;
    throw Error(EINVAL,
                "{} needs real PCI addresses, and those of this input are made up; record the "
                "machine with `fabtopo capture` or `lstopo --whole-io FILE.xml`",
                purpose);
}

Machine guest_machine(const Machine& host, const AddressMap& map) {
    require_real_addresses(host, "an address map");
    return GuestMaker(host, map).make();
}

}  // namespace ft
