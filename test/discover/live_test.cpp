// Real hwloc, real libfabric and real rdma-core.
#include <algorithm>
#include <filesystem>
#include <memory>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rdma/fabric.h>

#include "test/support/process.hpp"
#include "test/support/scratch.hpp"
#include "test/support/sys_tree.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/load/input.hpp"
#include "topo/model/path.hpp"

namespace ft::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

Machine live() { return discover("", nullptr, {}); }

TEST(Live, LoopbackIsOneNicUnderAllItsProvidersAndAddresses) {
    const Machine machine = live();
    ASSERT_EQ(std::ranges::count(machine.nics, "lo", &Nic::name), 1);
    const Nic& loopback = *std::ranges::find(machine.nics, "lo", &Nic::name);
    EXPECT_EQ(loopback.backing, Backing::loopback);
    EXPECT_EQ(loopback.ip_subnet, "127.0.0.0/8");
    EXPECT_FALSE(loopback.pci);
    ASSERT_NE(loopback.entry_of(Provider::tcp), nullptr);
    EXPECT_EQ(loopback.entry_of(Provider::tcp)->domain(Endpoint::rdm), "lo");
}

TEST(Live, LibfabricKnowsTheDomainOfEveryRail) {
    const Machine machine = live();
    const Plan plan = make_plan(machine, {});
    ASSERT_FALSE(plan.usable_nics().empty());
    fi_info* raw = nullptr;
    ASSERT_EQ(fi_getinfo(FI_VERSION(1, 15), nullptr, nullptr, 0, nullptr, &raw), 0);
    const std::unique_ptr<fi_info, decltype(&fi_freeinfo)> list(raw, fi_freeinfo);
    Names domains;
    for (const fi_info* info = raw; info != nullptr; info = info->next) {
        if (std::string_view(info->fabric_attr->prov_name)
                .starts_with(name_of(plan.fabric->provider)))
            domains.emplace_back(info->domain_attr->name);
    }
    for (const NicId id : plan.usable_nics()) {
        EXPECT_THAT(domains, testing::Contains(testing::AnyOfArray(
                                 machine.nics[id].entry_of(plan.fabric->provider)->domains)));
    }
}

TEST(Live, AnInterfaceHasTheAddressThatSysfsGives) {
    const Machine machine = live();
    bool has_any = false;
    for (const std::string& name : list_folder("/sys/class/net")) {
        std::error_code none;
        const std::string device =
            std::filesystem::canonical("/sys/class/net/" + name + "/device", none);
        const auto nic = std::ranges::find(machine.nics, name, &Nic::netdev);
        if (!device.starts_with("/sys/devices/pci")) continue;
        has_any = true;
        ASSERT_NE(nic, machine.nics.end()) << name;
        EXPECT_THAT(device, HasSubstr(nic->pci.value().text()));
    }
    if (!has_any) GTEST_SKIP() << "no interface of this machine is on PCI";
}

TEST(Live, WithoutRdmaCoreItsDevicesAreListedWithThatReason) {
    SysTree sys;
    sys.rdma("mlx5_0", sys.function("0000:10:00.0", connectx_ib), "InfiniBand");
    Scratch folder;
    folder.write("libibverbs.so.1", "");
    folder.write("libfabric.so.1", "");  // which might bring an rdma-core of its own
    const ScopedEnv path("LD_LIBRARY_PATH", folder.path().string());
    const ScopedEnv cold("FABTOPO_CACHE", "off");
    const Outcome map = run_fabtopo({"--json"});
    EXPECT_EQ(map.status, 0);
    EXPECT_THAT(map.out, HasSubstr("mlx5_0"));
    EXPECT_THAT(map.out, HasSubstr("it cannot be opened: there is no rdma-core ("));
}

TEST(Live, AnInterfaceIsLinkLocalOnlyIfAllItsAddressesAre) {
    if (run_program({"unshare", "-rn", "ip", "link"}).status != 0)
        GTEST_SKIP() << "no network namespace can be made here";
    const auto loopback_with = [](const char* addresses) {
        const char* const script = R"(ip link set lo up && ip address flush dev lo || exit
            for address in $1; do ip address add "$address" dev lo || exit; done
            "$0" capture --keep-identifiers)";
        const Machine machine = read_snapshot(
            run_program({"unshare", "-rn", "sh", "-c", script, built_command, addresses}).out);
        const auto found = std::ranges::find(machine.nics, "lo", &Nic::name);
        return machine.nics.at(static_cast<std::size_t>(found - machine.nics.begin()));
    };
    EXPECT_TRUE(loopback_with("169.254.1.1/16").ip_link_local);
    const Nic configured = loopback_with("169.254.1.1/16 192.0.2.1/24");
    EXPECT_FALSE(configured.is_link_local(Network::ip));
    EXPECT_EQ(configured.ip_subnet, "192.0.2.0/24");
}

TEST(MadeUpSysfs, EachAcceleratorHasItsVendorAndPlaceEvenUnderTcp) {
    SysTree sys;
    sys.pci_switch(0x10);
    sys.pci_switch(0x90);
    sys.function("13:00.0", h100);
    sys.function("14:00.0", {0x1d0f, 0x7364, 0x0880});
    sys.function("15:00.0", {0x10de, 0x22a3, 0x0680});
    sys.function("93:00.0", mi300x);
    sys.function("0001:93:00.0", h100);
    sys.netdev(
        "lo", sys.function("94:00.0", ethernet));  // the one interface that libfabric surely offers

    const Machine machine = live();
    EXPECT_THAT(outline(machine),
                IsSupersetOf({"0000:13:00.0 nvidia numa0 x1", "0000:14:00.0 aws numa0 x1",
                              "0000:93:00.0 amd numa1 x1", "0001:93:00.0 nvidia numa1 x1",
                              "0000:94:00.0 lo:1 ip numa1"}));
    EXPECT_EQ(machine.accelerators.size(), 4U);
    EXPECT_EQ(machine.count_accelerators(Vendor::nvidia), 2U);
    EXPECT_EQ(machine.numa_latency.at({0, 1}), 21U);
    const Nic& nic = *std::ranges::find(machine.nics, "lo", &Nic::name);
    EXPECT_EQ(path_between(machine.tree, machine.accelerators[2].node, nic.node), Path::pix);
    EXPECT_EQ(machine.tree.uplink(nic.node).address.value().text(), "0000:90:01.0");
    EXPECT_THAT(shares(make_plan(machine, {ProviderChoice("tcp"), NicPatterns("lo")})),
                ElementsAre("lo", "lo", "lo", "lo"));
}

TEST(MadeUpSysfs, ACgroupDoesNotHideTheOtherSocket) {
    SysTree sys;
    sys.function("93:00.0", h100);
    sys.write("proc", {{"mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw 0 0"},
                       {"self/cgroup", "0::/pod"},
                       {"self/cpuset", "/pod"}});
    sys.write("sys/fs/cgroup", {{"cgroup.controllers", "cpuset"},
                                {"pod/cpuset.cpus.effective", "0"},
                                {"pod/cpuset.mems.effective", "0"}});
    EXPECT_THAT(outline(live()), Contains("0000:93:00.0 nvidia numa1 x1"));
}

TEST(MadeUpSysfs, AFlatVirtualMachineIsUnknownAndNotNode0) {
    SysTree sys;
    sys.write(sys.function("00:04.0", h100), {{"local_cpus", "3"}});
    EXPECT_THAT(outline(live()), Contains("0000:00:04.0 nvidia numa? x1"));
}

TEST(MadeUpSysfs, AWideDomainGivesTheSameTreeAsANarrowOne) {
    const auto tree_in = [](std::uint32_t domain) {
        SysTree sys;
        const auto at = [&](const char* rest) { return fmt::format("{:04x}:{}", domain, rest); };
        sys.pci_switch(0x10, domain);
        sys.pci_switch(0x90, domain);
        sys.function(at("13:00.0"), h100);
        sys.function(at("93:00.0"), mi300x);
        sys.rdma("mlx5_0", sys.function(at("94:00.0"), connectx_ib), "InfiniBand");
        sys.function(at("14:00.0"), efa);
        sys.write(sys.function(at("20:00.0"), h100), {{"local_cpus", "00000000,00000003"}});
        const Machine machine = live();
        EXPECT_THAT(machine.warnings, testing::IsEmpty());
        Names lines = outline(machine);
        for (const auto& [address, function] : machine.functions()) {
            machine.tree.walk_up(function, [&](NodeId place) {
                const Node& node = machine.tree[place];
                lines.push_back(fmt::format(
                    "{} of kind {} at {} Gb/s", node.address ? node.address->text() : "",
                    static_cast<int>(node.kind), node.link.value_or(Bandwidth()).gbps_text()));
            });
        }
        return replaced(join(lines, "\n"), at(""), "DOMAIN:");
    };
    const std::string wide = tree_in(0x10000);
    EXPECT_THAT(wide, HasSubstr("DOMAIN:93:00.0 amd numa1"));
    EXPECT_EQ(wide, tree_in(0x1234));
}

TEST(MadeUpSysfs, AHiddenListOfPciFunctionsIsNoMachineWithoutAny) {
    SysTree sys;
    sys.write("sys/devices/pci0000:00", {{"uevent", ""}});
    EXPECT_EQ(live().missing_devices, "");
    sys.function("13:00.0", h100);
    std::filesystem::remove_all(sys.root() / "sys/bus/pci");
    EXPECT_THAT(live().missing_devices, HasSubstr("/sys does not show"));
}

TEST(HwlocVariables, XmlFileGivesTheTreeButNotTheNics) {
    const ScopedEnv env("HWLOC_XMLFILE", data_path("server.hwloc2.xml"));
    const Machine machine = live();
    EXPECT_EQ(machine.accelerators.size(), 2U);
    EXPECT_EQ(std::ranges::count(machine.nics, "lo", &Nic::name), 1);
    EXPECT_EQ(std::ranges::count(machine.nics, "mlx4_0", &Nic::name),
              std::filesystem::exists("/sys/class/infiniband/mlx4_0") ? 1 : 0);
}

TEST(HwlocVariables, BadOnesNeverFallBackToTheLiveMachine) {
    const Scratch empty;
    const auto error = [](const char* name, const std::string& value) {
        const ScopedEnv env(name, value);
        return error_of(live);
    };
    EXPECT_EQ(error("HWLOC_FSROOT", "/no/such/root"),
              "HWLOC_FSROOT=/no/such/root: No such file or directory");
    EXPECT_THAT(error("HWLOC_FSROOT", empty.path()), HasSubstr("not a machine's root"));
    EXPECT_EQ(error("HWLOC_XMLFILE", "/no/such.xml"),
              "HWLOC_XMLFILE=/no/such.xml: No such file or directory");
}

}  // namespace
}  // namespace ft::test
