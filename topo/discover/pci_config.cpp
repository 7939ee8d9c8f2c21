#include "topo/discover/pci_config.hpp"

#include <linux/pci_regs.h>

#include <cstddef>

namespace ft {

std::optional<PciControls> parse_pci_controls(std::string_view config) noexcept {
    if (config.size() == PCI_CFG_SPACE_SIZE) return PciControls();  // it has no extended space
    const auto word = [&](std::size_t at) {
        return static_cast<std::uint16_t>(static_cast<std::uint8_t>(config[at]) +
                                          256 * static_cast<std::uint8_t>(config[at + 1]));
    };
    PciControls controls;
    std::size_t at = PCI_CFG_SPACE_SIZE;
    // No list has more entries than the space has headers, unless it loops.
    for (int left = PCI_CFG_SPACE_EXP_SIZE / 4; left > 0; --left) {
        if (at < PCI_CFG_SPACE_SIZE || at + 4 > config.size()) break;
        const std::uint16_t id = word(at);
        if (id == 0xffff) break;  // a device that does not answer
        if (id == PCI_EXT_CAP_ID_ACS || id == PCI_EXT_CAP_ID_ATS) {
            static_assert(PCI_ACS_CTRL == PCI_ATS_CTRL);
            if (at + PCI_ACS_CTRL + 2 > config.size()) break;
            (id == PCI_EXT_CAP_ID_ACS ? controls.acs : controls.ats) = word(at + PCI_ACS_CTRL);
        }
        at = PCI_EXT_CAP_NEXT(std::uint32_t{word(at + 2)} << 16U);
        if (at == 0) return controls;
    }
    return std::nullopt;
}

}  // namespace ft
