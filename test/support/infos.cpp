#include "test/support/infos.hpp"

#include <utility>

#include "topo/model/pci_address.hpp"

namespace ft::test {

Infos& Infos::add(Entry entry) {
    Stored* const previous = stored_.empty() ? nullptr : &stored_.back();
    Stored& next = stored_.emplace_back(Stored{std::move(entry)});
    if (previous != nullptr) previous->info.next = &next.info;
    next.fabric.prov_name = next.entry.provider.data();
    next.domain.name = next.entry.domain.data();
    next.endpoint.type = next.entry.type;
    next.info.fabric_attr = &next.fabric;
    next.info.domain_attr = &next.domain;
    next.info.ep_attr = &next.endpoint;
    if (const auto address = PciAddress::parse(next.entry.pci)) {
        next.bus.bus_type = FI_BUS_PCI;
        next.bus.attr.pci = {static_cast<std::uint16_t>(address->domain), address->bus,
                             address->device, address->function};
        next.link.speed = next.entry.gbps * 1'000'000'000;
        next.link.state = next.entry.state;
        next.nic.bus_attr = &next.bus;
        next.nic.link_attr = &next.link;
        next.info.nic = &next.nic;
    }
    if (!next.entry.device_name.empty()) {
        next.device.name = next.entry.device_name.data();
        next.nic.device_attr = &next.device;
        next.info.nic = &next.nic;
    }
    return *this;
}

}  // namespace ft::test
