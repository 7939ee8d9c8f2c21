#include "topo/discover/hwloc_tree.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <set>
#include <tuple>
#include <vector>

#include <hwloc.h>

#include "topo/discover/hwloc_devices.hpp"
#include "topo/discover/hwloc_links.hpp"

namespace ft {
namespace {

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t topology, hwloc_obj_type_t type) {
    std::vector<hwloc_obj_t> objects;
    for (hwloc_obj_t object = nullptr;
         (object = hwloc_get_next_obj_by_type(topology, type, object)) != nullptr;) {
        objects.push_back(object);
    }
    return objects;
}

std::string cpu_list(hwloc_const_cpuset_t cpus) {
    std::string list(static_cast<std::size_t>(hwloc_bitmap_list_snprintf(nullptr, 0, cpus)), '\0');
    hwloc_bitmap_list_snprintf(list.data(), list.size() + 1, cpus);
    return list;
}

bool is_host_bridge(hwloc_obj_t object) {
    return object->type == HWLOC_OBJ_BRIDGE &&
           object->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST;
}

/// hwloc does not say which bridges are switches, but PCIe alternates ports and switches. Some
/// hypervisors leave out the root port; a link leads to device 0 alone, so several devices give
/// a switch away.
NodeKind bridge_kind(hwloc_obj_t bridge, NodeKind above) {
    if (above == NodeKind::port) return NodeKind::pci_switch;
    for (hwloc_obj_t child = bridge->io_first_child; child != nullptr;
         child = child->next_sibling) {
        if (child->type == HWLOC_OBJ_BRIDGE && child->attr->pcidev.dev != 0)
            return NodeKind::pci_switch;
    }
    return NodeKind::port;
}

Node pci_node(hwloc_obj_t object, NodeKind kind, NodeId parent, const WideDomains& domains) {
    const auto& pci = object->attr->pcidev;  // a bridge's upstream side has the same layout
    PciIdentity identity{pci.vendor_id, pci.device_id, pci.class_id};
    if (kind == NodeKind::function && pci.subvendor_id != 0) {
        identity.subsystem_vendor = pci.subvendor_id;
        identity.subsystem_device = pci.subdevice_id;
    }
    return {.kind = kind,
            .parent = parent,
            .address = PciAddress{domains.real(pci.domain), pci.bus, pci.dev, pci.func},
            .link = Bandwidth::reported_gbps(static_cast<double>(pci.linkspeed) * 8),
            .identity = identity};
}

class Copier {
public:
    Copier(hwloc_topology_t topology, const WideDomains& domains)
        : topology_(topology), domains_(domains) {}

    Machine copy() && {
        const auto count = [&](hwloc_obj_type_t type) {
            return static_cast<std::size_t>(std::max(hwloc_get_nbobjs_by_type(topology_, type), 0));
        };
        machine_.tree.reserve(1 + count(HWLOC_OBJ_PACKAGE) + count(HWLOC_OBJ_NUMANODE) +
                              count(HWLOC_OBJ_BRIDGE) + count(HWLOC_OBJ_PCI_DEVICE));
        machine_.nics.reserve(static_cast<std::size_t>(std::ranges::count_if(
            objects_of(topology_, HWLOC_OBJ_PCI_DEVICE), [](hwloc_obj_t function) {
                return network_of({.class_code = function->attr->pcidev.class_id}, false)
                    .has_value();
            })));
        for (hwloc_obj_t package : objects_of(topology_, HWLOC_OBJ_PACKAGE)) {
            Node node{.kind = NodeKind::package};
            if (package->os_index != HWLOC_UNKNOWN_INDEX) node.os_index = package->os_index;
            packages_.push_back({package->complete_cpuset, machine_.tree.add(node)});
        }
        copy_numa_nodes();
        copy_latencies();
        copy_io_below(hwloc_get_root_obj(topology_));
        machine_.normalize();
        machine_.interconnect = links_from_hwloc(topology_, machine_, domains_);
        return std::move(machine_);
    }

private:
    struct Place {
        hwloc_const_cpuset_t cpus;
        NodeId node;
    };

    static std::optional<NodeId> place_holding(const std::vector<Place>& places,
                                               hwloc_const_cpuset_t cpus) {
        if (hwloc_bitmap_iszero(cpus) != 0) return std::nullopt;
        for (const Place& place : places) {
            if (hwloc_bitmap_isincluded(cpus, place.cpus) != 0) return place.node;
        }
        return std::nullopt;
    }

    /// lstopo in a job or pod writes only the allowed CPUs into an object's cpuset. The complete
    /// set has the others, but offline CPUs too.
    [[nodiscard]] bool lacks_whole_places() const {
        return std::ranges::any_of(
            std::array{HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE}, [&](auto type) {
                return std::ranges::any_of(objects_of(topology_, type), [](hwloc_obj_t place) {
                    return hwloc_bitmap_iszero(place->cpuset) != 0 &&
                           hwloc_bitmap_iszero(place->complete_cpuset) == 0;
                });
            });
    }

    /// HBM, CXL and GPU memory are NUMA nodes too, and hwloc gives them the CPUs nearby. Devices
    /// belong to the node that really has those CPUs: the smallest, then the lowest in number.
    void copy_numa_nodes() {
        std::vector<hwloc_obj_t> nodes = objects_of(topology_, HWLOC_OBJ_NUMANODE);
        std::ranges::sort(nodes, {}, [](hwloc_obj_t node) {
            return std::tuple(hwloc_bitmap_weight(node->complete_cpuset), node->os_index);
        });
        const bool from_a_job = lacks_whole_places();
        for (hwloc_obj_t numa : nodes) {
            const hwloc_const_cpuset_t cpus = numa->complete_cpuset;
            const NodeId package = place_holding(packages_, cpus).value_or(Tree::root);
            const NodeId node = machine_.ensure_numa_node(numa->os_index, package);
            const auto overlaps = [&](const Place& other) {
                return hwloc_bitmap_intersects(cpus, other.cpus) != 0;
            };
            if (hwloc_bitmap_iszero(cpus) != 0 || std::ranges::any_of(cpu_nodes_, overlaps)) {
                memory_only_.insert(numa->os_index);
                continue;
            }
            cpu_nodes_.push_back({cpus, node});
            machine_.numa_nodes.back().cpus = cpu_list(from_a_job ? cpus : numa->cpuset);
        }
    }

    void copy_latencies() {
        unsigned count = 1;
        hwloc_distances_s* raw = nullptr;
        if (hwloc_distances_get_by_type(topology_, HWLOC_OBJ_NUMANODE, &count, &raw,
                                        HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) != 0 ||
            count == 0) {
            return;
        }
        const auto release = [this](hwloc_distances_s* matrix) {
            hwloc_distances_release(topology_, matrix);
        };
        const std::unique_ptr<hwloc_distances_s, decltype(release)> matrix(raw, release);
        for (unsigned from = 0; from < matrix->nbobjs; ++from) {
            for (unsigned to = 0; to < matrix->nbobjs; ++to) {
                machine_.numa_latency[{matrix->objs[from]->os_index, matrix->objs[to]->os_index}] =
                    matrix->values[from * matrix->nbobjs + to];
            }
        }
    }

    /// The one NUMA node with CPUs that an object's complete nodeset names. A pod's file may lack
    /// the node itself, if the pod may not use its memory.
    [[nodiscard]] std::optional<unsigned> sole_numa_node(hwloc_obj_t object) const {
        if (hwloc_bitmap_weight(object->complete_nodeset) < 0) return std::nullopt;  // infinite
        std::optional<unsigned> sole;
        for (int id = -1; (id = hwloc_bitmap_next(object->complete_nodeset, id)) >= 0;) {
            if (memory_only_.contains(static_cast<unsigned>(id))) continue;
            if (sole) return std::nullopt;
            sole = static_cast<unsigned>(id);
        }
        // `lstopo --restrict` leaves a place and its nodes with no CPUs at all. The first of those
        // nodes had them.
        const int first = hwloc_bitmap_first(object->complete_nodeset);
        if (!sole && first >= 0 && hwloc_bitmap_iszero(object->complete_cpuset) != 0)
            sole = static_cast<unsigned>(first);
        return sole;
    }

    NodeId place_of(hwloc_obj_t object) {
        if (const auto numa = place_holding(cpu_nodes_, object->complete_cpuset)) return *numa;
        const NodeId package =
            place_holding(packages_, object->complete_cpuset).value_or(Tree::root);
        const auto id = sole_numa_node(object);
        if (!id) return package;
        const NodeId node = machine_.ensure_numa_node(*id, package);
        NumaNode& numa = *std::ranges::find(machine_.numa_nodes, *id, &NumaNode::id);
        if (numa.cpus.empty()) numa.cpus = cpu_list(object->complete_cpuset);
        return node;
    }

    /// I/O hangs on any object that has CPUs; caches and groups are no places of ours.
    void copy_io_below(hwloc_obj_t object) {
        if (object->io_first_child != nullptr) copy_pci_below(object, place_of(object));
        for (hwloc_obj_t child = object->first_child; child != nullptr; child = child->next_sibling)
            copy_io_below(child);
    }

    void copy_pci_below(hwloc_obj_t object, NodeId place) {
        Tree& tree = machine_.tree;
        for (hwloc_obj_t child = object->io_first_child; child != nullptr;
             child = child->next_sibling) {
            if (is_host_bridge(child)) {
                copy_pci_below(child, tree.add({.kind = NodeKind::host_bridge, .parent = place}));
            } else if (child->type == HWLOC_OBJ_BRIDGE) {
                copy_pci_below(child, tree.add(pci_node(child, bridge_kind(child, tree[place].kind),
                                                        place, domains_)));
            } else if (child->type == HWLOC_OBJ_PCI_DEVICE) {
                add_hwloc_devices(machine_,
                                  tree.add(pci_node(child, NodeKind::function, place, domains_)),
                                  child);
                copy_pci_below(child, place);  // what is behind a VMD controller
            }
        }
    }

    hwloc_topology_t topology_;
    const WideDomains& domains_;
    Machine machine_;
    std::vector<Place> packages_;
    std::vector<Place> cpu_nodes_;
    std::set<unsigned> memory_only_;  // NUMA nodes without CPUs of their own
};

}  // namespace

Machine machine_from_hwloc(hwloc_topology* topology, const WideDomains& domains) {
    return Copier(topology, domains).copy();
}

}  // namespace ft
