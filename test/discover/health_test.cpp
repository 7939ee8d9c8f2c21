#include "topo/discover/health.hpp"

#include <unistd.h>

#include <fstream>

#include <gmock/gmock.h>

#include "test/support/property.hpp"
#include "test/support/sys_tree.hpp"
#include "topo/discover/hwloc_load.hpp"
#include "topo/discover/pci_config.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;

struct Capability {
    unsigned at;
    unsigned id;
    unsigned next;
    unsigned control = 0;
};

std::string config_with(const std::vector<Capability>& capabilities) {
    std::string config(4096 + 8, '\0');
    for (const auto& [at, id, next, control] : capabilities) {
        const std::uint64_t bytes = id | 1U << 16U | next << 20U | std::uint64_t{control} << 48U;
        for (unsigned byte = 0; byte < 8; ++byte)
            config[at + byte] = static_cast<char>(bytes >> (8 * byte));
    }
    return config.substr(0, 4096);
}

TEST(PciConfig, TheControlsAreFoundAlongTheList) {
    const auto controls = parse_pci_controls(config_with(
        {{0x100, 0x01, 0x400}, {0x400, 0x0d, 0x148, 0x001d}, {0x148, 0x0f, 0, 0x8000}}));
    EXPECT_EQ(controls.value().acs, 0x001d);
    EXPECT_EQ(controls.value().ats, 0x8000);
}

TEST(PciConfig, AbsentIsNotUnknown) {
    EXPECT_FALSE(parse_pci_controls(config_with({})).value().acs);
    EXPECT_FALSE(parse_pci_controls(std::string(256, '\0')).value().acs);
    for (const std::string& config :
         {std::string(), std::string(64, '\0'), std::string(4096, '\xff'),
          config_with({{0x100, 0x01, 0x100}}), config_with({{0x100, 0x01, 0x40}}),
          config_with({{0x100, 0x01, 0xffc}, {0xffc, 0x0d, 0}}),
          config_with({{0x100, 0x01, 0x400}}).substr(0, 0x402)}) {
        EXPECT_FALSE(parse_pci_controls(config));
    }
}

TEST(PciConfig, ACutNeverChangesAnAnswer) {
    for_all([] {
        std::vector<Capability> list;
        for (unsigned slot = 0; slot < 6; ++slot)
            list.push_back({0x100 + 8 * slot, pick(0x0c, 0x10),
                            pick(0, 2) * (0x80 + 4 * pick(0, 6)), pick(0, 0xffff)});
        const std::string config = config_with(list);
        if (const auto cut = parse_pci_controls(config.substr(0, pick(0x101, 0x140))))
            RC_ASSERT(cut->acs == parse_pci_controls(config).value().acs);
    });
}

Health health_of_tree() { return read_health(read_hwloc_live(), Sysfs::from_environment()); }

PciAddress address_of(const char* text) { return PciAddress::parse(text).value(); }

TEST(HealthFacts, WhatIsNotThereIsUnknown) {
    const SysTree sys;
    const Health health = health_of_tree();
    EXPECT_FALSE(health.virtual_machine || health.rdma_dmabuf || health.pci_p2pdma ||
                 health.memlock_bytes || health.ipc_lock);
    EXPECT_EQ(health.imex_channels, 0U);
    EXPECT_TRUE(health.peer_memory.empty());
}

TEST(HealthFacts, EachBridgeAboveADeviceIsRead) {
    SysTree sys;
    sys.pci_switch(0x10);
    const SysTree::Path gpu = sys.function("13:00.0", h100);
    sys.write(gpu, {{"current_link_speed", "2.5 GT/s PCIe"},
                    {"max_link_speed", "Unknown"},
                    {"max_link_width", "255"}});
    sys.write("sys/kernel/iommu_groups/7", {{"type", "DMA-FQ"}});
    sys.write("sys/bus/pci/drivers/nouveau", {{"bind", ""}});
    sys.link(gpu / "driver", "sys/bus/pci/drivers/nouveau");
    sys.link(gpu / "iommu_group", "sys/kernel/iommu_groups/7");
    std::ofstream(sys.root() / gpu.parent_path() / "config", std::ios::app)
        << config_with({{0x100, 0x0d, 0, 0x001d}}).substr(256);
    std::filesystem::resize_file(sys.root() / gpu / "config", 64);

    const Health health = health_of_tree();
    EXPECT_EQ(health.pci.size(), 4U);
    const PciHealth& device = health.pci.at(address_of("13:00.0"));
    EXPECT_EQ(device.current.megatransfers, 2500U);
    EXPECT_EQ(device.current.lanes, 16U);
    EXPECT_FALSE(device.most.megatransfers || device.most.lanes || device.controls);
    EXPECT_EQ(device.iommu, "DMA-FQ");
    const PciHealth& port = health.pci.at(device.upstream.value());
    EXPECT_EQ(port.controls.value().acs, 0x001d);
    EXPECT_EQ(port.iommu, "none");
    EXPECT_EQ(device.driver, "nouveau");
    EXPECT_EQ(port.driver, "none");
    EXPECT_FALSE(health.pci.at(address_of("10:01.0")).upstream);
}

TEST(HealthFacts, TheKernelsFeaturesAreRead) {
    SysTree sys;
    sys.write("proc", {{"cpuinfo", "processor\t: 0\nflags\t\t: fpu hypervisor"},
                       {"kallsyms", "0 t ib_umem_dmabuf_get_pinned\t[ib_uverbs]"},
                       {"sys/kernel/osrelease", "6.1.0"}});
    sys.write("boot",
              {{"config-6.1.0", "# CONFIG_PCI_P2PDMA is not set\nCONFIG_DMABUF_MOVE_NOTIFY=y"}});
    sys.write("sys/module/nvidia_peermem", {});
    sys.write("sys/kernel/memory_peers/amdkfd", {{"version", "1.0"}});
    sys.write("dev/nvidia-caps-imex-channels", {{"channel0", ""}});
    Health health = health_of_tree();
    EXPECT_EQ(health.virtual_machine, true);
    EXPECT_EQ(health.rdma_dmabuf, false);
    EXPECT_EQ(health.pci_p2pdma, false);
    EXPECT_EQ(health.dmabuf_move_notify, true);
    EXPECT_EQ(health.imex_channels, 1U);
    EXPECT_THAT(health.peer_memory, ElementsAre("nvidia_peermem", "amdkfd"));

    sys.write("proc", {{"cpuinfo", "flags\t\t: fpu"},
                       {"kallsyms", "0 T ib_umem_dmabuf_get\t[ib_uverbs]\n0 T other"}});
    health = health_of_tree();
    EXPECT_EQ(health.virtual_machine, false);
    EXPECT_EQ(health.rdma_dmabuf, true);
}

TEST(HealthFacts, TheCapabilityCountsOnlyInTheFirstUserNamespace) {
    SysTree sys;
    sys.write("proc/self", {{"limits", "Max locked memory         65536      unlimited    bytes"},
                            {"status", "CapPrm:\t0\nCapEff:\t0000000000004000"},
                            {"uid_map", "         0          0 4294967295"}});
    EXPECT_EQ(health_of_tree().memlock_bytes, 65536U);
    EXPECT_EQ(health_of_tree().ipc_lock, true);
    sys.write("proc/self", {{"limits", "Max locked memory         unlimited  unlimited    bytes"},
                            {"uid_map", "         0       1000          1"}});
    EXPECT_EQ(health_of_tree().memlock_bytes, Health::unlimited);
    EXPECT_EQ(health_of_tree().ipc_lock, false);
}

TEST(HealthFacts, RdmaDevicesAreMatchedToTheirNodes) {
    SysTree sys;
    sys.rdma("a", sys.function("01:00.0", connectx_ib), "InfiniBand",
             {{"ports/1/phys_state", "2: Polling"}});
    sys.rdma("b", sys.function("02:00.0", connectx_ib), "InfiniBand", {{"device/vpd", "SW_MNG"}});
    sys.write("sys/class/infiniband_verbs", {{"uverbs0/ibdev", "b"}, {"uverbs1/ibdev", "a"}});
    sys.write("dev/infiniband", {{"uverbs1", ""}});
    const std::vector<RdmaHealth> devices = health_of_tree().rdma;
    ASSERT_EQ(devices.size(), 2U);
    EXPECT_EQ(devices[0].device_node, "uverbs1");
    EXPECT_EQ(devices[0].access, NodeAccess::granted);
    EXPECT_EQ(devices[0].ports.at(0).physical_state, "Polling");
    EXPECT_FALSE(devices[0].unfit);
    EXPECT_EQ(devices[1].access, NodeAccess::missing);
    EXPECT_TRUE(devices[1].unfit);

    std::filesystem::permissions(sys.root() / "dev/infiniband/uverbs1",
                                 std::filesystem::perms::none);
    EXPECT_EQ(health_of_tree().rdma[0].access,
              geteuid() == 0 ? NodeAccess::granted : NodeAccess::denied);
}

TEST(HealthFacts, OnlyTheGidsOfOwnInterfacesAreUsable) {
    SysTree sys;
    const SysTree::Path card = sys.function("01:00.0", connectx_ethernet);
    sys.netdev("eth0", card, {{"mtu", "9000"}});
    sys.netdev("eth0.7", "");
    const SysTree::Path port = sys.rdma("mlx5_0", card, "Ethernet") / "ports/1";
    const std::vector<std::array<std::string, 3>> table{
        {"fe80:0000:0000:0000:0200:5eff:fe00:5301", "IB/RoCE v1", "eth0"},
        {"0000:0000:0000:0000:0000:0000:0000:0000", "", ""},
        {"0000:0000:0000:0000:0000:ffff:c000:0201", "RoCE v2", "eth0"},
        {"0000:0000:0000:0000:0000:ffff:c000:0202", "RoCE v2", "of_a_pod"},
        {"2001:0db8:0000:0000:0000:0000:0000:0001", "RoCE v2", "eth0.7"}};
    for (std::size_t index = 0; index < table.size(); ++index) {
        const std::string entry = std::to_string(index);
        sys.write(port, {{"gids/" + entry, table[index][0]},
                         {"gid_attrs/types/" + entry, table[index][1]},
                         {"gid_attrs/ndevs/" + entry, table[index][2]}});
    }
    Machine machine;
    machine.nics = {{.name = "mlx5_0", .netdev = "eth0", .network = Network::roce},
                    {.name = "mlx5_0", .port = 2, .network = Network::roce}};
    const Health health = read_health(machine, Sysfs::from_environment());
    EXPECT_EQ(health.find_nic("mlx5_0", 1)->mtu_bytes, 9000U);
    using testing::FieldsAre;
    EXPECT_THAT(health.find_nic("mlx5_0", 1)->gids.value(),
                ElementsAre(FieldsAre(0U, 1U, GidAddress::link_local, "eth0"),
                            FieldsAre(2U, 2U, GidAddress::ipv4, "eth0"),
                            FieldsAre(4U, 2U, GidAddress::ipv6, "eth0.7")));
    EXPECT_FALSE(health.find_nic("mlx5_0", 2)->gids);
}

TEST(HealthFacts, VersionsComeFromTheDriverOrElseFromTheKernel) {
    SysTree sys;
    const auto bind = [&](const SysTree::Path& function, const std::string& driver,
                          const SysTree::Attributes& module) {
        sys.write("sys/module/" + driver, module);
        sys.write("sys/bus/pci/drivers/" + driver, {});
        sys.link("sys/bus/pci/drivers/" + driver + "/module", "sys/module/" + driver);
        sys.link(function / "driver", "sys/bus/pci/drivers/" + driver);
        return function;
    };
    sys.write("proc/sys/kernel", {{"osrelease", "6.1.0"}});
    sys.write("proc/driver/nvidia/gpus",
              {{"0000:01:00.0/information", "Model: \t H100\nVideo BIOS: \t 96.00.74.00.01\n"},
               {"0000:02:00.0/information", "Video BIOS: \t ??.??.??.??.??\n"}});
    bind(sys.function("01:00.0", h100), "nvidia", {{"version", "570.86.15"}});
    sys.function("02:00.0", h100);
    sys.write(bind(sys.function("03:00.0", mi300x), "amdgpu", {{"taint", "OE"}}),
              {{"vbios_version", "113-M3000100-102"}});
    sys.rdma("mlx5_0", bind(sys.function("04:00.0", connectx_ib), "mlx5_core", {}), "InfiniBand",
             {{"fw_ver", "28.39.1002"}});
    Machine machine = read_hwloc_live();
    machine.nics = {
        {.name = "mlx5_0", .pci = address_of("04:00.0"), .network = Network::infiniband}};
    std::vector<std::string> versions;
    for (const auto& [address, device] : read_health(machine, Sysfs::from_environment()).pci)
        versions.push_back(device.driver_version + "|" + device.firmware);
    EXPECT_THAT(versions, ElementsAre("570.86.15|96.00.74.00.01", "|", "|113-M3000100-102",
                                      "6.1.0|28.39.1002"));
}

}  // namespace
}  // namespace ft::test
