#include "topo/model/integrated.hpp"

#include <algorithm>

#include "topo/model/partitions.hpp"

namespace ft {
namespace {

/// AMD's processors have another vendor id than its GPUs. Intel's graphics needs no rule here,
/// since it is no accelerator at all.
constexpr std::uint16_t amd_processor = 0x1022;

/// An Instinct of class 1200 shares its package with the processor too, but is made for computing.
bool is_amd_graphics(const Node& function) {
    constexpr unsigned display = 0x03;
    return function.identity.vendor == row_of(Vendor::amd).pci_id &&
           function.identity.class_code.value_or(0) >> 8U == display;
}

/// Device 8 of a Zen processor's root bus leads to what is on the chip, and never to a slot.
bool is_internal_port(const Tree& tree, NodeId node) {
    constexpr unsigned internal_device = 8;
    const Node& port = tree[node];
    return port.identity.vendor == amd_processor && port.address &&
           port.address->device == internal_device && tree.root_port(node) == node;
}

}  // namespace

std::vector<bool> integrated_beside_discrete(const Machine& machine) {
    const Tree& tree = machine.tree;
    if (std::ranges::none_of(machine.accelerators, [&](const Accelerator& one) {
            return is_amd_graphics(tree[one.node]);
        }))
        return {};
    // The graphics is one device with the processor's own USB and security functions. A recording
    // may lack those, and an overlay may replace the port, so either sign is enough.
    std::vector<bool> integrated(machine.accelerators.size());
    for (NodeId node = 0; node < tree.size(); ++node) {
        if (tree[node].kind != NodeKind::function || tree[node].identity.vendor != amd_processor)
            continue;
        if (const auto id = accelerator_behind(machine, Vendor::amd, *tree[node].address))
            integrated[*id] = true;
    }
    for (AcceleratorId id = 0; id < integrated.size(); ++id) {
        const Node& gpu = tree[machine.accelerators[id].node];
        integrated[id] =
            is_amd_graphics(gpu) && (integrated[id] || is_internal_port(tree, gpu.parent));
    }
    const auto count = std::ranges::count(integrated, true);
    if (count == 0 || count == std::ssize(integrated)) integrated.clear();
    return integrated;
}

}  // namespace ft
