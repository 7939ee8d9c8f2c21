// `fabtopo doctor` as a gate: --expect, --fail-on and --skip.
#include "core/doctor/report.hpp"
#include "test/core/doctor/fixture.hpp"
#include "test/support/export_fixtures.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST_F(Doctor, WhatIsLostSlowerOrChangedIsNotAsExpected) {
    const Machine good = machine;
    expected = good;
    const auto after = [&](const std::function<void()>& change) {
        machine = good;
        change();
        return alarms("expect");
    };
    EXPECT_EQ(after([] {}), "");
    EXPECT_EQ(after([&] { machine.nics.pop_back(); }), "problem n3");
    EXPECT_EQ(after([&] { machine.accelerators.pop_back(); }), "problem 0000:24:00.0");
    EXPECT_EQ(after([&] { machine.nics[0].state = PortState::down; }), "problem n0");
    EXPECT_EQ(after([&] { machine.nics[0].fault = "libfabric does not offer it"; }), "problem n0");
    EXPECT_EQ(after([&] { machine.nics[1].line_rate = gbps(200); }), "problem n1");
    EXPECT_THAT(said, HasSubstr("speed is 200 Gb/s, not 400 Gb/s"));
    EXPECT_EQ(after([&] { pci("15:00.0").current.megatransfers = 16000; }), "problem n0");
    EXPECT_THAT(said, HasSubstr("pcie is Gen4 x16 (252 Gb/s), not Gen5 x16 (504 Gb/s)"));
    EXPECT_EQ(after([&] { pci("13:00.0").current = {2500, 8}; }), "problem 0000:13:00.0");
    EXPECT_EQ(after([&] {
                  pci("12:00.0").most = pci("13:00.0").current = {16000, 16};
              }),
              "problem 0000:13:00.0");
    EXPECT_EQ(after([&] { pci("15:00.0").iommu = "DMA"; }), "problem n0");
    EXPECT_EQ(after([&] { health().memlock_bytes = 1ULL << 40U; }), "problem host");
    EXPECT_EQ(after([&] { machine.nics[0].name = "x"; }), "warning n0");
}

TEST_F(Doctor, AnIdleGpuAndWhatIsBetterAreAsExpected) {
    pci("14:00.0").current.megatransfers = 5000;
    machine.nics[0].state = PortState::down;
    machine.nics[1].line_rate = gbps(200);
    machine.nics.pop_back();
    machine.interconnect->fabrics[machine.accelerators[0].pci] = {.state = FabricState::ready};
    expected = machine;
    build(h100, Network::infiniband);
    pci("13:00.0").current.megatransfers = 2500;
    machine.tree.set_link(machine.accelerators[0].node, *gbps(32));
    machine.interconnect->fabrics[machine.accelerators[0].pci] = {.state = FabricState::ready,
                                                                  .id = {.clique = 7}};
    EXPECT_EQ(alarms("expect"), "");
}

TEST_F(Doctor, AMendedSettingIsNoProblem) {
    for (const char* const port : {"10:01.0", "12:00.0"}) pci(port).controls->acs = 0;
    pci("15:00.0").controls->ats = 0x8000;
    machine.nics[0].partition_keys = {0xffff};
    expected = machine;
    Health& before = *expected->health;
    for (auto& [address, device] : before.pci) {
        device.iommu = "DMA";
        if (device.controls->acs) device.controls->acs = 0x1d;
        if (device.controls->ats) device.controls->ats = 0;
    }
    before.peer_memory.clear();
    before.rdma_dmabuf = before.libfabric_takes[Vendor::nvidia] = false;
    expected->nics[0].partition_keys = {0x7fff};
    EXPECT_EQ(alarms("expect"), "");
    std::swap(machine, *expected);
    EXPECT_THAT(alarms("expect"), HasSubstr("problem port 0000:10:01.0"));
}

TEST_F(Doctor, AcsThatOnlyRootCanReadIsNotComparedAndPasses) {
    pci("12:00.0").controls->acs = 0;
    expected = machine;
    for (auto& [address, device] : health().pci) device.controls.reset();
    EXPECT_EQ(alarms("expect"), "unknown host");
    EXPECT_THAT(said, HasSubstr("not compared: acs and ats (only root can read that)"));
    Scratch folder;
    const std::string good = folder.write("good.json", write_snapshot(*expected));
    EXPECT_EQ(
        run_clean({}, {"doctor", "--expect", good, "-i", "-"}, write_snapshot(machine)).status, 0);
}

TEST_F(Doctor, AGpuThatStaysOnTheBusCanStillBeLost) {
    for (const Accelerator& gpu : machine.accelerators) {
        machine.driver_devices.push_back({.pci = gpu.pci, .device_node = "/dev/nvidia0"});
        machine.interconnect->links.push_back({gpu.pci, {}, LinkKind::nvlink, 18});
    }
    expected = machine;
    machine.interconnect->links[0].count = 16;
    machine.driver_devices[1].accessible = false;  // another job's
    machine.interconnect->links.erase(machine.interconnect->links.begin() + 1);
    EXPECT_EQ(alarms("expect"), "problem 0000:13:00.0");
    machine.driver_devices[1].device_node.clear();
    EXPECT_EQ(alarms("expect"), "problem 0000:13:00.0, problem 0000:14:00.0");
    EXPECT_THAT(said, HasSubstr("load its driver"));
}

TEST_F(Doctor, AnotherKernelDriverIsNotAsExpectedButASandboxWithoutTheDriversListIs) {
    for (const Accelerator& gpu : machine.accelerators) {
        machine.driver_devices.push_back({.pci = gpu.pci, .device_node = "/dev/nvidia0"});
        health().pci.at(gpu.pci).driver = "nvidia";
    }
    expected = machine;
    machine.driver_devices.clear();
    EXPECT_EQ(alarms("expect"), "unknown host");
    pci("13:00.0").driver = "none";
    pci("14:00.0").driver = "nouveau";
    pci("23:00.0").driver.clear();
    EXPECT_EQ(alarms("expect"), "problem 0000:13:00.0, problem 0000:14:00.0, unknown host");
}

TEST_F(Doctor, OnlyAMemlockLimitThatIsClearlyLowerIsNotAsExpected) {
    health().memlock_bytes = 63ULL << 30U;
    expected = machine;
    for (const std::uint64_t bytes : {Health::unlimited, (std::uint64_t{63} << 30U) - 4096}) {
        health().memlock_bytes = bytes;
        EXPECT_EQ(alarms("expect"), "") << bytes;
    }
    health().memlock_bytes = 8U << 20U;
    EXPECT_EQ(alarms("expect"), "problem host");
    EXPECT_THAT(said, HasSubstr("ulimit -l"));
}

TEST_F(Doctor, SkippingPortsAndLinksSkipsTheirSpeeds) {
    expected = machine;
    machine.nics[0].state = PortState::down;
    machine.nics[1].line_rate = gbps(200);
    pci("25:00.0").current.lanes = 8;
    skipped = {"port"};
    EXPECT_EQ(alarms("expect"), "problem n2");
    skipped.insert("pcie-link");
    EXPECT_EQ(alarms("expect"), "");
}

TEST_F(Doctor, ALinkToAnotherJobsGpuIsNotExpected) {
    const std::vector<Accelerator> gpus = machine.accelerators;
    for (const Accelerator& gpu : gpus)
        machine.driver_devices.push_back({.pci = gpu.pci, .device_node = "/dev/nvidia0"});
    machine.interconnect->links = {{gpus[0].pci, gpus[1].pci, LinkKind::nvlink, 6},
                                   {gpus[0].pci, gpus[2].pci, LinkKind::nvlink, 6}};
    expected = machine;
    machine.interconnect->links.pop_back();
    EXPECT_EQ(alarms("expect"), "problem 0000:13:00.0");
    machine.driver_devices[2].accessible = false;
    EXPECT_EQ(alarms("expect"), "");
}

TEST_F(Doctor, WithoutTheKernelsFactsWhatWasDiscoveredIsStillJudged) {
    const Topology good = planned(machine);
    machine.health.reset();
    const auto in_no_time = [&] {
        Topology live = planned(machine);
        live.live = Origin{Sysfs::from_environment(), {}, {}, {}};
        return doctor::diagnose(
            live, {.skip = {"timeout"}, .expected = &good, .limit = {}, .despite_hangs = true});
    };
    const auto late = in_no_time();
    EXPECT_FALSE(doctor::is_complete(late));
    EXPECT_THAT(doctor::findings_brief(late),
                StartsWith("unknown [timeout] host: reading the kernel's settings timed out"));
    for (const Finding& finding : late)
        EXPECT_NE(finding.check, "expect") << finding.diagnosis.what;
    machine.nics.pop_back();
    EXPECT_THAT(doctor::findings_brief(in_no_time()),
                StartsWith("problem [expect] n3: it is missing"));
}

TEST_F(Doctor, SkippingACheckAlsoSkipsWhatIsExpectedOfItsFacts) {
    expected = machine;
    health().libfabric_takes[Vendor::nvidia] = false;
    EXPECT_THAT(all_alarms(), StartsWith("expect host, libfabric 0000:13:00.0"));
    skipped = doctor::parse_checks(" LibFabric,acs,");
    EXPECT_EQ(all_alarms(), "");
    filters.exclude = NicPatterns("n1,n3");
    machine.nics.pop_back();
    EXPECT_EQ(alarms("expect"), "");
}

TEST_F(Doctor, TheExitStatusFollowsFailOn) {
    health().memlock_bytes = 1U << 30U;
    const auto status = [&](Names words) {
        words.insert(words.begin(), {"doctor", "-i", "-"});
        return run_clean({}, words, write_snapshot(machine)).status;
    };
    EXPECT_EQ(status({}), 0);
    EXPECT_EQ(status({"--fail-on", "warning"}), 1);
    EXPECT_EQ(status({"--fail-on", "warning", "--skip", "acs,memlock"}), 0);
    EXPECT_EQ(status({"--skip", "memlock", "--fail-on", "warning", "--skip", "acs"}), 0);
    expect_refused({"doctor", "--fail-on", "ok"}, "none of problem, warning and unknown");
    expect_refused({"doctor", "--skip", "acss"}, "the checks are expect, ");
    expect_refused({"doctor", "--brief", "--json"}, "only one of");
    expect_refused({"doctor", "-o", "x"}, "goes with --prometheus");
    expect_refused({"doctor", "--expect", "missing.json"}, "missing.json");
    expect_refused({"doctor", "--expect", "-", "-i", "-"}, "only once");
}

}  // namespace
}  // namespace ft::test
