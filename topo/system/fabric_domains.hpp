// Reads which devices a list of fi_info entries opens. Nothing here calls libfabric.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <rdma/fabric.h>

#include "topo/model/nic.hpp"

namespace ft {

/// What all the fi_info entries of one core provider say about one device or interface.
struct FabricDevice {
    std::string name;
    ProviderEntry entry;
    std::optional<PciAddress> pci{};  ///< libfabric keeps only 16 bits of the domain.
    std::optional<Bandwidth> speed{};
    PortState state = PortState::unknown;
    std::optional<Network> link_layer{};
};

std::optional<Endpoint> endpoint_of(fi_ep_type type) noexcept;

/// The core provider of an entry, and the device or interface behind its domain.
std::optional<std::pair<Provider, std::string>> device_of(const fi_info& info);

/// Whether `device`, as device_of() gives it, is that NIC.
bool is_device_of(const Nic& nic, Provider provider, std::string_view device);

/// Entries of providers that drive no NIC of ours (shm, udp) are left out. Any pointer in an
/// entry may be null.
std::vector<FabricDevice> fabric_devices_in(const fi_info* list);

/// The devices of a caller's list as bytes, for the helper process and for the cache's key.
std::string pack_fabric_devices(const std::vector<FabricDevice>& devices);
std::vector<FabricDevice> unpack_fabric_devices(std::string_view bytes);

}  // namespace ft
