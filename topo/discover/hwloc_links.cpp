#include "topo/discover/hwloc_links.hpp"

#include <functional>
#include <memory>

#include <hwloc.h>

namespace ft {
namespace {

using Matrix = std::unique_ptr<hwloc_distances_s, std::function<void(hwloc_distances_s*)>>;

/// Null if there is none.
Matrix matrix_named(hwloc_topology_t topology, const char* name) {
    unsigned count = 1;
    hwloc_distances_s* raw = nullptr;
    if (hwloc_distances_get_by_name(topology, name, &count, &raw, 0) != 0 || count == 0) return {};
    return {raw,
            [topology](hwloc_distances_s* matrix) { hwloc_distances_release(topology, matrix); }};
}

/// An OS device stands for its PCI function. Nothing for a CPU.
std::optional<PciAddress> function_of(hwloc_obj_t object, const WideDomains& domains) {
    while (object != nullptr && object->type != HWLOC_OBJ_PCI_DEVICE) object = object->parent;
    if (object == nullptr) return std::nullopt;
    const auto& pci = object->attr->pcidev;
    return PciAddress{domains.real(pci.domain), pci.bus, pci.dev, pci.func};
}

bool is_several_hops(const Matrix& hops, hwloc_obj_t from, hwloc_obj_t to) {
    hwloc_uint64_t there = 0;
    hwloc_uint64_t back = 0;
    return hops && hwloc_distances_obj_pair_values(hops.get(), from, to, &there, &back) == 0 &&
           there > 1;
}

/// The values are MB/s. A PCI function in the matrix that is no accelerator is a switch.
void add_matrix(const Matrix& matrix, const Matrix& hops, LinkKind kind, const Machine& machine,
                const WideDomains& domains, Interconnect& interconnect) {
    for (unsigned row = 0; matrix && row < matrix->nbobjs; ++row) {
        const auto from = function_of(matrix->objs[row], domains);
        if (!from || !machine.find_accelerator(*from)) continue;
        Bandwidth switched;
        for (unsigned column = 0; column < matrix->nbobjs; ++column) {
            const auto to = function_of(matrix->objs[column], domains);
            const auto rate = Bandwidth::reported_megabytes(
                matrix->values[std::size_t{row} * matrix->nbobjs + column]);
            if (!to || !rate || to == from ||
                is_several_hops(hops, matrix->objs[row], matrix->objs[column]))
                continue;
            if (machine.find_accelerator(*to)) {
                interconnect.links.push_back({*from, to, kind, std::nullopt, rate});
            } else {
                switched += *rate;
            }
        }
        if (const auto total = Bandwidth::reported_gbps(switched.in_gbps()))
            interconnect.links.push_back({*from, std::nullopt, kind, std::nullopt, total});
    }
}

}  // namespace

Interconnect links_from_hwloc(hwloc_topology* topology, const Machine& machine,
                              const WideDomains& domains) {
    Interconnect interconnect;
    add_matrix(matrix_named(topology, "NVLinkBandwidth"), {}, LinkKind::nvlink, machine, domains,
               interconnect);
    add_matrix(matrix_named(topology, "XGMIBandwidth"), matrix_named(topology, "XGMIHops"),
               LinkKind::xgmi, machine, domains, interconnect);
    interconnect.normalize();
    return interconnect;
}

}  // namespace ft
