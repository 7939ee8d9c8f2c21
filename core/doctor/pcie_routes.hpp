// The way that data takes between an accelerator and a rail, and what it needs of ACS there. ACS
// (Access Control Services) can make a PCIe port send traffic up to the CPU instead of to a peer.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/doctor/check_context.hpp"

namespace ft::doctor {

enum class Way {
    unknown,      ///< sysfs lacks one of the devices.
    on_a_switch,  ///< The traffic can turn round below the root complex.
    through_cpu,  ///< From one root port to another.
    data_direct,  ///< The NIC has a second function on the accelerator's switch.
    coherent,     ///< The NIC reaches the accelerator as it does host memory, through the CPU.
};

/// Bits of the ACS control register in the notation of the kernel's pci=config_acs: bit 6 comes
/// first, and x is a bit that does not matter.
using AcsPattern = std::string_view;

struct PcieRoute {
    AcceleratorId accelerator = 0;
    NicId rail = 0;
    Way way = Way::unknown;
    std::map<PciAddress, AcsPattern> ports{};  ///< Those that have ACS, with what they need.
    std::vector<PciAddress> misfits{};         ///< Those of them that are set otherwise.
    bool unreadable = false;                   ///< Some port's ACS could not be read.
    bool unrecorded = false;                   ///< The facts lack some port altogether.
    bool passes_by_ats = false;  ///< The NIC uses ATS, and `entry` lets such requests pass.
    /// The port by which the NIC's requests enter the switch or CPU where they turn.
    std::optional<PciAddress> entry{};
};

/// From each of these accelerators to each of its rails that has hardware.
std::vector<PcieRoute> pcie_routes(const CheckContext& context,
                                   const std::vector<AcceleratorId>& accelerators);

/// The one kernel argument that sets the ports of all accelerators' routes. The kernel keeps only
/// the last such argument, so it also has the ports that are right already.
std::string acs_argument(const CheckContext& context);

bool uses_ats(const CheckContext& context, NicId rail);

}  // namespace ft::doctor
