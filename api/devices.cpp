#include <fabtopo/fabtopo.h>

#include "api/handle.hpp"
#include "api/status.hpp"
#include "topo/model/names.hpp"
#include "topo/system/fabric_domains.hpp"

namespace {

template <typename Item>
size_t length_of(const fabtopo* topology, std::vector<Item> fabtopo::*list) {
    return topology != nullptr ? (topology->*list).size() : 0;
}

template <typename Item>
const Item* item_of(const fabtopo* topology, std::vector<Item> fabtopo::*list, size_t index) {
    return index < length_of(topology, list) ? &(topology->*list)[index] : nullptr;
}

bool is_vendor(fabtopo_vendor vendor) {
    return static_cast<size_t>(vendor) < ft::all_vendors.size();
}

}  // namespace

size_t fabtopo_accelerator_count(const fabtopo* topology) {
    return length_of(topology, &fabtopo::accelerators);
}

size_t fabtopo_vendor_count(const fabtopo* topology, fabtopo_vendor vendor) {
    return topology != nullptr
               ? topology->topology.machine.count_accelerators(static_cast<ft::Vendor>(vendor))
               : 0;
}

const fabtopo_accelerator* fabtopo_accelerator_at(const fabtopo* topology, size_t index) {
    return item_of(topology, &fabtopo::accelerators, index);
}

int fabtopo_accelerator_by_pci(const fabtopo* topology, const char* pci,
                               const fabtopo_accelerator** accelerator) {
    if (const int status = ft::begin_call(__func__, accelerator, topology, pci)) return status;
    size_t index = 0;
    if (const int status = topology->find_accelerator(pci, index)) return status;
    *accelerator = &topology->accelerators[index];
    return 0;
}

int fabtopo_accelerator_by_name(const fabtopo* topology, const char* name,
                                const fabtopo_accelerator** accelerator) {
    if (const int status = ft::begin_call(__func__, accelerator, topology, name)) return status;
    return ft::guarded([&] {
        const ft::Slice device = ft::require_device(topology->topology.machine, name);
        *accelerator = &topology->accelerators[device.accelerator];
    });
}

const char* fabtopo_vendor_name(fabtopo_vendor vendor) {
    return is_vendor(vendor) ? ft::name_of(static_cast<ft::Vendor>(vendor)) : nullptr;
}

size_t fabtopo_nic_count(const fabtopo* topology) { return length_of(topology, &fabtopo::nics); }

const fabtopo_nic* fabtopo_nic_at(const fabtopo* topology, size_t id) {
    return item_of(topology, &fabtopo::nics, id);
}

int fabtopo_nic_by_name(const fabtopo* topology, const char* name, const fabtopo_nic** nic) {
    if (const int status = ft::begin_call(__func__, nic, topology, name)) return status;
    const auto id = ft::find_nic(topology->topology.machine, topology->topology.plan, name);
    if (!id) return ft::fail(FI_ENODEV, "no NIC is called '{}'", name);
    *nic = &topology->nics[*id];
    return 0;
}

int fabtopo_nic_domain(const fabtopo* topology, const fabtopo_nic* nic, fi_ep_type type,
                       const char** domain) {
    if (const int status = ft::begin_call(__func__, domain, topology, nic)) return status;
    if (const int status = topology->check_own(nic)) return status;
    const auto endpoint = ft::endpoint_of(type);
    if (!endpoint)
        return ft::fail(FI_EINVAL, "the endpoint type must be FI_EP_MSG, FI_EP_RDM or FI_EP_DGRAM");
    *domain = topology->topology.domain(static_cast<ft::NicId>(nic->id), *endpoint);
    if (*domain != nullptr) return 0;
    return ft::fail(FI_ENODATA, "no {} domain of provider {} is known for NIC {}",
                    ft::name_of(*endpoint), nic->provider, nic->id);
}

size_t fabtopo_numa_node_count(const fabtopo* topology) {
    return length_of(topology, &fabtopo::numa_nodes);
}

const fabtopo_numa_node* fabtopo_numa_node_at(const fabtopo* topology, size_t index) {
    return item_of(topology, &fabtopo::numa_nodes, index);
}
