#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <pugixml.hpp>

#include "topo/model/bandwidth.hpp"
#include "topo/model/identity.hpp"
#include "topo/model/pci_address.hpp"

/// The attributes of NCCL's topology XML, which is read both as a machine and as an overlay.
/// Each function throws an Error that quotes the element if a value cannot be read.
namespace ft::nccl {

inline constexpr const char* root_element = "system";
/// A <net> in all but name, directly inside its <pci> or <cpu>. NCCL skips it.
inline constexpr const char* own_net_element = "fabtopo_net";
/// Of that element: the address of the NIC's data-direct function.
inline constexpr const char* own_data_direct_attribute = "data_direct";
/// Of that element: 1 if the port was down when the file was written.
inline constexpr const char* own_down_attribute = "down";

/// Whether the <cpu> elements have more than one host_hash.
bool has_several_hosts(pugi::xml_node system);

/// The <cpu> elements of the host that has this host_hash, or this place in the file. `host` may be
/// empty if the file has only one.
std::vector<pugi::xml_node> cpus_of_host(pugi::xml_node system, std::string_view host);

/// Throws unless the element's children are all of the kinds that NCCL allows there.
void require_known_children(pugi::xml_node element);

/// Of a <cpu>. NCCL writes -1 where the kernel knows no node.
std::optional<std::uint32_t> numa_id(pugi::xml_node cpu);

PciAddress address(pugi::xml_node pci);
PciIdentity identity(pugi::xml_node pci);
std::optional<Bandwidth> link(pugi::xml_node pci);

/// Of a <net>. Port 0 is NCCL's socket transport.
std::optional<std::uint32_t> port(pugi::xml_node net);
std::optional<Bandwidth> line_rate(pugi::xml_node net);

/// Of an <nvlink> or <xgmi>. NCCL writes a target that is no address where it cannot see one.
std::uint32_t link_count(pugi::xml_node link);
std::optional<PciAddress> target(pugi::xml_node link);
bool leads_to_switch(pugi::xml_node link);

}  // namespace ft::nccl
