#include <gmock/gmock.h>

#include "core/doctor/checks.hpp"
#include "core/launch/process.hpp"
#include "test/support/export_fixtures.hpp"
#include "test/support/sys_tree.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;

constexpr PciIdentity radeon{0x1002, 0x744c, 0x0300};

/// A desktop with two NICs. Its second GPU is at 0c:00.0, behind that device of the root bus.
struct Desktop {
    std::optional<PciIdentity> first = h100;
    PciIdentity second{0x1002, 0x164e, 0x0300};
    std::uint8_t port_of_second = 8;
    bool has_usb_function = false;

    [[nodiscard]] Machine machine() const {
        MachineBuilder builder;
        const NodeId bus = builder.host_bridge(builder.numa_node(0));
        if (first) builder.accelerator(builder.function(bus, {0, 1, 0, 0}, *first, {}));
        for (const std::uint8_t number : {2, 3})
            builder.nic(builder.function(bus, {0, number, 0, 0}, connectx_ib, {}),
                        Network::infiniband, fmt::format("n{}", number - 2), gbps(100));
        Machine machine = builder.build();
        const auto add = [&](NodeKind kind, NodeId parent, PciAddress address,
                             PciIdentity identity) {
            return machine.tree.add(
                {.kind = kind, .parent = parent, .address = address, .identity = identity});
        };
        const NodeId port =
            add(NodeKind::port, bus, {0, 0, port_of_second, 1}, {0x1022, 0x14dd, 0x0604});
        machine.accelerators.push_back(
            {{0, 12, 0, 0}, add(NodeKind::function, port, {0, 12, 0, 0}, second), Vendor::amd});
        if (has_usb_function)
            add(NodeKind::function, port, {0, 12, 0, 3}, {0x1022, 0x15b6, 0x0c03});
        return machine;
    }
};

TEST(IntegratedGpu, ItTakesNoNicFromADiscreteOneOfAnyVendor) {
    for (const Desktop& desktop : {Desktop{}, Desktop{.first = radeon},
                                   Desktop{.port_of_second = 1, .has_usb_function = true}}) {
        const Topology topology = topology_of(desktop.machine());
        EXPECT_THAT(shares(topology.plan), ElementsAre("n0 n1", "n0 n1"));
        EXPECT_THAT(topology.plan.users(), testing::Each(ElementsAre(0)));
        EXPECT_EQ(process_accelerator(topology.machine).value().slice.accelerator, 0U);
        for (const doctor::Finding& finding : doctor::examine(topology))
            EXPECT_NE(finding.device.name, "0000:0c:00.0") << finding.check;
    }
}

TEST(IntegratedGpu, ACardInASlotAndAnInstinctInThePackageKeepTheirShare) {
    for (const Desktop& desktop : {Desktop{.second = radeon, .port_of_second = 1},
                                   Desktop{.second = {0x1002, 0x74a0, 0x1200}}}) {
        EXPECT_THAT(shares(make_plan(desktop.machine(), {})), ElementsAre("n0", "n1"));
        EXPECT_FALSE(process_accelerator(desktop.machine()));
    }
}

TEST(IntegratedGpu, ItIsServedIfItIsAloneOrPinned) {
    EXPECT_TRUE(make_plan(Desktop{.first = std::nullopt}.machine(), {}).serves(0));
    EXPECT_THAT(shares(make_plan(Desktop{}.machine(), {.pins = parse_pins("1=n0")})),
                ElementsAre("n1", "n0"));
}

TEST(IntegratedGpu, AProcessGetsItByItsAddressOrWhereNoOtherIsVisible) {
    Machine machine = Desktop{}.machine();
    const auto chosen = [&](const std::optional<std::string>& name = std::nullopt) {
        return process_accelerator(machine, name).value().slice.accelerator;
    };
    const ScopedEnv rank("LOCAL_RANK", "1");
    EXPECT_EQ(chosen(), 0U);
    EXPECT_EQ(chosen("all"), 0U);
    EXPECT_EQ(chosen("0c:00.0"), 1U);
    machine.driver_devices = {{.pci = machine.accelerators[0].pci, .accessible = false}};
    EXPECT_EQ(chosen(), 1U);
}

}  // namespace
}  // namespace ft::test
