#include "topo/system/fabric_domains.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "topo/base/text.hpp"
#include "topo/formats/helper_protocol.hpp"
#include "topo/system/address_labels.hpp"

namespace ft {
namespace {

std::string_view text_of(const char* text) { return text != nullptr ? text : ""; }

/// Empty for an entry that stands for no one device.
std::string device_name(const fi_info& info, Provider provider, std::string_view domain) {
    const DomainNames& names = row_of(provider).domains;
    if (const auto unit = unit_number(provider, domain))
        return names.unit_prefix + std::to_string(*unit);
    if (names.any_device_prefix == nullptr) return std::string(device_of_domain(provider, domain));
    if (domain.starts_with(names.any_device_prefix)) return {};
    const bool named = info.nic != nullptr && info.nic->device_attr != nullptr &&
                       info.nic->device_attr->name != nullptr;
    return std::string(named ? info.nic->device_attr->name : domain);
}

void copy_nic_attributes(const fid_nic& nic, FabricDevice& device) {
    if (nic.bus_attr != nullptr && nic.bus_attr->bus_type == FI_BUS_PCI) {
        const fi_pci_attr& pci = nic.bus_attr->attr.pci;
        device.pci = PciAddress{pci.domain_id, pci.bus_id, pci.device_id, pci.function_id};
    }
    if (const fi_link_attr* const link = nic.link_attr) {
        if (const auto speed = Bandwidth::reported_gbps(static_cast<double>(link->speed) / 1e9))
            device.speed = speed;
        if (link->state == FI_LINK_UP) device.state = PortState::up;
        if (link->state == FI_LINK_DOWN) device.state = PortState::down;
        if (text_of(link->network_type) == "InfiniBand") device.link_layer = Network::infiniband;
        if (text_of(link->network_type) == "Ethernet") device.link_layer = Network::roce;
    }
}

}  // namespace

std::optional<Endpoint> endpoint_of(fi_ep_type type) noexcept {
    switch (type) {
        case FI_EP_MSG:
            return Endpoint::msg;
        case FI_EP_RDM:
            return Endpoint::rdm;
        case FI_EP_DGRAM:
            return Endpoint::dgram;
        default:
            return std::nullopt;
    }
}

std::optional<std::pair<Provider, std::string>> device_of(const fi_info& info) {
    if (info.fabric_attr == nullptr || info.domain_attr == nullptr) return std::nullopt;
    const auto provider = core_of_stack(info.fabric_attr->prov_name);
    if (!provider) return std::nullopt;
    std::string name = device_name(info, *provider, text_of(info.domain_attr->name));
    if (name.empty()) return std::nullopt;
    return std::pair(*provider, std::move(name));
}

bool is_device_of(const Nic& nic, Provider provider, std::string_view device) {
    const ProviderEntry* const entry = nic.entry_of(provider);
    const auto opens = [&](const std::string& domain) {
        return domain.starts_with(device) && device_of_domain(provider, domain) == device;
    };
    if (entry != nullptr && std::ranges::any_of(entry->domains, opens)) return true;
    const std::string_view stem = stem_of_label(device);
    if (stem != device && is_ip_only(provider)) return nic.netdev == stem;
    // A NIC that was down when the machine was read has no entry, and may have come up since.
    return is_ip_only(provider) ? entry == nullptr && nic.netdev == device : nic.name == device;
}

std::vector<FabricDevice> fabric_devices_in(const fi_info* list) {
    std::map<std::pair<Provider, std::string>, FabricDevice> devices;
    for (const fi_info* info = list; info != nullptr; info = info->next) {
        const auto key = device_of(*info);
        if (!key) continue;
        const std::string_view domain = text_of(info->domain_attr->name);
        FabricDevice& device =
            devices.try_emplace(*key, FabricDevice{key->second, {key->first}}).first->second;
        if (info->nic != nullptr) copy_nic_attributes(*info->nic, device);
        if (const auto endpoint =
                endpoint_of(info->ep_attr != nullptr ? info->ep_attr->type : FI_EP_UNSPEC)) {
            // The plain domain is the shortest: mlx5_0 before mlx5_0-xrc, whatever the list's
            // order.
            std::string& kept = device.entry.domain(*endpoint);
            if (kept.empty() ||
                std::pair(domain.size(), domain) < std::pair(kept.size(), std::string_view(kept))) {
                kept = domain;
            }
        }
    }
    std::vector<FabricDevice> result;
    result.reserve(devices.size());
    for (auto& [key, device] : devices) result.push_back(std::move(device));
    return result;
}

std::string pack_fabric_devices(const std::vector<FabricDevice>& devices) {
    const auto number = [](auto value) {
        return std::to_string(static_cast<std::uint64_t>(value));
    };
    helper::Fields packed;
    for (const auto& [name, entry, pci, speed, state, link_layer] : devices) {
        helper::Fields fields{name,
                              number(entry.provider),
                              pci ? pci->text() : "",
                              speed ? number(speed->in_mbps()) : "",
                              number(state),
                              link_layer ? number(*link_layer) : ""};
        fields.insert(fields.end(), entry.domains.begin(), entry.domains.end());
        packed.push_back(helper::pack_fields(fields));
    }
    return helper::pack_fields(packed);
}

std::vector<FabricDevice> unpack_fabric_devices(std::string_view bytes) {
    std::vector<FabricDevice> devices;
    for (const std::string& packed : helper::unpack_fields(bytes)) {
        const helper::Fields fields = helper::unpack_fields(packed);
        const auto number = [&](std::size_t at) {
            return parse_integer<std::uint64_t>(fields.at(at));
        };
        FabricDevice device{fields.at(0),
                            {static_cast<Provider>(number(1).value())},
                            PciAddress::parse(fields.at(2))};
        if (const auto mbps = number(3)) device.speed = Bandwidth::mbps(*mbps);
        device.state = static_cast<PortState>(number(4).value());
        if (const auto network = number(5)) device.link_layer = static_cast<Network>(*network);
        std::size_t next = 6;
        for (std::string& domain : device.entry.domains) domain = fields.at(next++);
        devices.push_back(std::move(device));
    }
    return devices;
}

}  // namespace ft
