#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "topo/model/network.hpp"
#include "topo/model/pci_address.hpp"

namespace ft {

/// What a PCI function says it is.
struct PciIdentity {
    std::optional<std::uint16_t> vendor{};
    std::optional<std::uint16_t> device{};
    std::optional<std::uint16_t> class_code{};  ///< Base class and subclass: 0x0302.
};

enum class Vendor { nvidia, amd, intel, aws, habana };
inline constexpr std::array all_vendors{Vendor::nvidia, Vendor::amd, Vendor::intel, Vendor::aws,
                                        Vendor::habana};

/// The values of libfabric's enum fi_hmem_iface.
enum class HmemIface { system, cuda, rocr, ze, neuron, synapseai };

const char* name_of(Vendor vendor) noexcept;    ///< "nvidia"
const char* title_of(Vendor vendor) noexcept;   ///< "NVIDIA"
const char* name_of(HmemIface iface) noexcept;  ///< "FI_HMEM_CUDA"
HmemIface iface_of(Vendor vendor) noexcept;

/// The vendor, if this function is an accelerator.
std::optional<Vendor> accelerator_vendor(const PciIdentity& identity, PciAddress address) noexcept;

/// A short product name, or null. It is for people; nothing is decided by it.
const char* model_of(const PciIdentity& identity) noexcept;

/// The network of a NIC that has its own: EFA, Slingshot, Omni-Path.
std::optional<Network> network_by_id(const PciIdentity& identity) noexcept;

/// The network that a function's ids imply; nothing if it is no NIC.
std::optional<Network> network_of(const PciIdentity& identity, bool has_rdma_device) noexcept;

}  // namespace ft
