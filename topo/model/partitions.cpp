#include "topo/model/partitions.hpp"

#include <algorithm>

namespace ft {

std::optional<AcceleratorId> accelerator_behind(const Machine& machine, Vendor vendor,
                                                PciAddress alias) noexcept {
    const std::vector<Accelerator>& all = machine.accelerators;
    std::optional<AcceleratorId> found;
    for (auto next = std::ranges::lower_bound(all, alias.slot(), {}, &Accelerator::pci);
         next != all.end() && next->pci.slot() == alias.slot(); ++next) {
        if (next->vendor == vendor && (!found || next->pci == alias))
            found = static_cast<AcceleratorId>(next - all.begin());
    }
    return found;
}

std::vector<std::uint32_t> partitions_behind(PciAddress physical, PciAddress alias) {
    std::vector<std::uint32_t> indices;
    for (std::uint32_t index = 0; index < 8; ++index) {
        if ((index | physical.function) == alias.function) indices.push_back(index);
    }
    return indices;
}

AmdLocation AmdLocation::decode(std::uint32_t domain, std::uint32_t location_id) noexcept {
    const auto bits = [&](unsigned shift, unsigned mask) {
        return static_cast<std::uint8_t>(location_id >> shift & mask);
    };
    return {{domain, bits(8, 0xff), bits(3, 0x1f), bits(0, 0x7)}, bits(28, 0xf)};
}

}  // namespace ft
