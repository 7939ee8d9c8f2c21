// Machines in the shapes that their makers publish. Addresses and names are made up.
#include "tools/samples.hpp"

#include <array>
#include <cstdint>
#include <vector>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/model/builder.hpp"

namespace ft::tools {
namespace {

constexpr PciIdentity h100{0x10de, 0x2330, 0x0302};
constexpr PciIdentity mi210{0x1002, 0x740f, 0x0380};
constexpr PciIdentity mi250x{0x1002, 0x7408, 0x0380};
constexpr PciIdentity mi300x{0x1002, 0x74a1, 0x1200};
constexpr PciIdentity gaudi2{0x1da3, 0x1020, 0x1200};
constexpr PciIdentity efa{0x1d0f, 0xefa1, 0x0200};
constexpr PciIdentity ena{0x1d0f, 0xec20, 0x0200};
constexpr PciIdentity cassini{0x17db, 0x0501, 0x0200};
constexpr PciIdentity thor2{0x14e4, 0x1760, 0x0200};
constexpr PciIdentity connectx6_lx{0x15b3, 0x101f, 0x0200};
constexpr PciIdentity connectx7{0x15b3, 0x1021, 0x0207};

std::optional<Bandwidth> gen4(unsigned lanes) { return Bandwidth::pcie(16, lanes); }
std::optional<Bandwidth> gen5(unsigned lanes) { return Bandwidth::pcie(32, lanes); }
constexpr Bandwidth gbps(std::uint64_t rate) { return Bandwidth::mbps(rate * 1000); }
constexpr std::uint8_t bus(unsigned number) { return static_cast<std::uint8_t>(number); }
constexpr PciAddress on_bus(unsigned number, std::uint8_t function = 0) {
    return {0, bus(number), 0, function};
}

std::array<NodeId, 2> two_sockets(MachineBuilder& builder) {
    return {builder.numa_node(0, builder.package()), builder.numa_node(1, builder.package())};
}

/// Each GPU has a switch of its own with four EFAs, behind an uplink that feeds only one of them.
Machine h100_efa() {
    MachineBuilder builder;
    const auto sockets = two_sockets(builder);
    for (unsigned gpu = 0; gpu < 8; ++gpu) {
        const unsigned first = 0x40 + 0x10 * gpu;
        const NodeId bridge =
            builder.pci_switch(builder.host_bridge(sockets.at(gpu / 4)), bus(first + 1), gen4(8));
        if (gpu == 0)
            builder.nic(builder.function(bridge, on_bus(first + 3), ena, gen4(8)), Network::ip,
                        "enp67s0", gbps(100));
        for (unsigned number = first + 4; number < first + 8; ++number) {
            builder.nic(builder.function(bridge, on_bus(number), efa, gen4(8)), Network::efa,
                        fmt::format("rdmap{}s0", number), gbps(100));
        }
        builder.accelerator(builder.function(bridge, on_bus(first + 8), h100, gen5(16)));
    }
    builder.link_all(Vendor::nvidia, LinkKind::nvlink, true, 18, gbps(200));
    return builder.build();
}

/// Each GPU, which has a switch built in, shares a switch with one NIC. A slow card serves storage.
Machine mi300x_roce() {
    MachineBuilder builder;
    const auto sockets = two_sockets(builder);
    for (unsigned gpu = 0; gpu < 8; ++gpu) {
        const unsigned first = 0x20 * gpu;
        const NodeId bridge =
            builder.pci_switch(builder.host_bridge(sockets.at(gpu / 4)), bus(first + 1), gen5(16));
        builder.accelerator(builder.function(builder.pci_switch(bridge, bus(first + 3), gen5(16)),
                                             on_bus(first + 5), mi300x, gen5(16)));
        builder.nic(builder.function(bridge, on_bus(first + 6), thor2, gen5(16)), Network::roce,
                    fmt::format("bnxt_re{}", gpu), gbps(400), fmt::format("enp{}s0np0", first + 6));
    }
    builder.link_all(Vendor::amd, LinkKind::xgmi, false, 1, gbps(512));
    const NodeId storage = builder.host_bridge(sockets[0]);
    for (std::uint8_t port = 0; port < 2; ++port) {
        builder.nic(builder.function(storage, on_bus(0x31, port), connectx6_lx, gen4(8)),
                    Network::roce, fmt::format("mlx5_{}", port), gbps(25));
    }
    return builder.build();
}

/// One CPU with four NUMA nodes. Each has one MI250X, which is two PCI devices, and its NIC.
Machine mi250x_slingshot() {
    MachineBuilder builder;
    const NodeId package = builder.package();
    constexpr std::array<std::uint32_t, 4> numa_of_module{3, 1, 0, 2};
    for (unsigned module = 0; module < 4; ++module) {
        const unsigned first = 0xc0 + 8 * module;
        const NodeId host =
            builder.host_bridge(builder.numa_node(numa_of_module.at(module), package));
        builder.accelerator(builder.function(host, on_bus(first + 1), mi250x, gen4(16)));
        builder.nic(builder.function(host, on_bus(first + 4), cassini, gen4(16)),
                    Network::slingshot, fmt::format("cxi{}", module), gbps(200));
        builder.accelerator(builder.function(host, on_bus(first + 6), mi250x, gen4(16)));
    }
    // Four links join the halves of a module, two the modules of a pair, and one the others.
    const auto half = [](unsigned number) {
        return on_bus(0xc1 + 8 * (number / 2) + 5 * (number % 2));
    };
    for (const auto& [from, to, count] : std::to_array<std::array<unsigned, 3>>({{0, 1, 4},
                                                                                 {2, 3, 4},
                                                                                 {4, 5, 4},
                                                                                 {6, 7, 4},
                                                                                 {0, 6, 2},
                                                                                 {2, 4, 2},
                                                                                 {0, 2, 1},
                                                                                 {1, 3, 1},
                                                                                 {1, 5, 1},
                                                                                 {3, 7, 1},
                                                                                 {4, 6, 1},
                                                                                 {5, 7, 1}}))
        builder.link(half(from), half(to), LinkKind::xgmi, count, gbps(400));
    return builder.build();
}

/// A lab machine with what goes wrong in one: a port that is down, and a device with no NIC nearby.
Machine mixed() {
    MachineBuilder builder;
    const auto sockets = two_sockets(builder);
    const auto add_nic = [&](NodeId parent, unsigned number, const char* name) -> Nic& {
        return builder.nic(builder.function(parent, on_bus(number), connectx7, gen5(16)),
                           Network::infiniband, name, gbps(400));
    };
    const NodeId left = builder.pci_switch(builder.host_bridge(sockets[0]), 0x11, gen5(16));
    builder.accelerator(builder.function(left, on_bus(0x13), h100, gen5(16)));
    builder.accelerator(builder.function(left, on_bus(0x14), h100, gen5(16)));
    add_nic(left, 0x15, "mlx5_0");
    add_nic(left, 0x16, "mlx5_1");
    const NodeId right = builder.pci_switch(builder.host_bridge(sockets[1]), 0x91, gen5(16));
    builder.accelerator(builder.function(right, on_bus(0x93), mi210, gen4(16)));
    builder.accelerator(builder.function(right, on_bus(0x94), mi210, gen4(16)));
    add_nic(right, 0x95, "mlx5_2");
    add_nic(right, 0x96, "mlx5_3").state = PortState::down;
    builder.accelerator(
        builder.function(builder.host_bridge(sockets[1]), on_bus(0xb1), gaudi2, gen4(16)));
    builder.link_all(Vendor::amd, LinkKind::xgmi, false, 3, gbps(400));
    return builder.build();
}

struct Sample {
    const char* name;
    const char* summary;
    Machine (*make)();
};

constexpr std::array samples = std::to_array<Sample>({
    {"h100-efa", "8 NVIDIA H100 with 32 EFAs", h100_efa},
    {"mi300x-roce", "8 AMD MI300X with RoCE", mi300x_roce},
    {"mi250x-slingshot", "4 AMD MI250X (8 devices) with Slingshot", mi250x_slingshot},
    {"mixed", "NVIDIA, AMD and Gaudi in one box, with InfiniBand", mixed},
});

}  // namespace

Machine make_sample(const std::string& name) {
    std::vector<std::string> names;
    for (const Sample& sample : samples) {
        if (lower(name) == sample.name) return sample.make();
        names.emplace_back(sample.name);
    }
    throw Error(EINVAL, "there is no sample '{}'; choose from {}", name, join(names, ", "));
}

std::string list_samples() {
    std::string lines;
    for (const Sample& sample : samples)
        lines += fmt::format("  {:<18}{}\n", sample.name, sample.summary);
    return lines;
}

}  // namespace ft::tools
