#include <fmt/format.h>
#include <gmock/gmock.h>
#include <hwloc.h>

#include "test/support/infos.hpp"
#include "test/support/process.hpp"
#include "test/support/scratch.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/file.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/load/input.hpp"
#include "topo/model/path.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string server() { return read_file(data_path("server.hwloc2.xml")); }

const Names server_outline{"0000:1a:00.0 nvidia numa0 x1",
                           "0000:9a:00.0 amd numa2 x2",
                           "0000:10:03.0 eno1:1 ip numa0",
                           "0000:1b:00.0 mlx5_0:1 infiniband numa0",
                           "0000:1c:00.0 mlx5_1:1 infiniband numa0 down",
                           "0000:9b:00.0 mlx4_0:1 infiniband numa2",
                           "0000:9b:00.0 mlx4_0:2 infiniband numa2"};

/// The file as editors and other systems save it.
Names saved_forms(const std::string& xml) {
    std::string utf16 = "\xff\xfe";
    for (const char letter : xml) utf16 += std::string{letter, '\0'};
    return {"\xef\xbb\xbf" + xml,
            replaced(xml, "\n", "\r\n"),
            replaced(xml, "\n", "\n\n"),
            replaced(xml, "<object", "<!-- a <note> --><object"),
            replaced(replaced(xml, "0000:1a:", "0000:1A:"), "10de", "10DE"),
            replaced(xml, "\"", "'"),
            replaced(xml, R"(type="OSDev" name="eno1")", R"(name="eno1" type="OSDev")"),
            replaced(xml, R"(<info name="Port" )",
                     R"(<info name="Note" value="a&#9;&apos;b&gt;"/><info name="Port" )"),
            utf16};
}

TEST(HwlocXml, Version2HasDevicesPortStatesAndPartitions) {
    const Machine machine = read_recording(server());
    EXPECT_EQ(outline(machine), server_outline);
    EXPECT_EQ(machine.nics[1].netdev, "ib0");
    EXPECT_EQ(machine.nics[1].subnet, "fe80:0000:0000:0001");
    EXPECT_EQ(machine.numa_latency.at({0, 2}), 32U);
    EXPECT_EQ(path_between(machine.tree, machine.accelerators[0].node, machine.nics[1].node),
              Path::pix);
    EXPECT_EQ(path_between(machine.tree, machine.accelerators[1].node, machine.nics[3].node),
              Path::phb);
    EXPECT_THAT(shares(make_plan(machine, {})), ElementsAre("mlx5_0", "mlx4_0 mlx4_0"));
}

TEST(HwlocXml, Version1GivesTheSameMachine) {
    if (HWLOC_API_VERSION >= 0x00030000) GTEST_SKIP() << "hwloc 3 has dropped version 1";
    EXPECT_EQ(outline(read_recording(read_file(data_path("server.hwloc1.xml")))), server_outline);
}

TEST(HwlocXml, UnderTcpAnRdmaPortGoesByItsInterface) {
    const Plan plan = make_plan(read_recording(server()), {ProviderChoice("tcp")});
    EXPECT_EQ(usable(plan), "ib0");
    EXPECT_EQ(plan.nics[1].network, Network::ip);
}

TEST(HwlocXml, SavedFormsChangeNothing) {
    const Outcome clean = run_fabtopo({"--json", "-i", "-"}, server());
    ASSERT_EQ(clean.status, 0) << clean.err;
    for (const std::string& form : saved_forms(server()))
        EXPECT_EQ(run_fabtopo({"--json", "-i", "-"}, form).out, clean.out);
}

TEST(HwlocXml, ExtraMemoryBesideTheCpusIsNotADevicesNode) {
    const std::string pu = R"(<object type="PU" os_index="1")";
    const std::string hbm =
        R"(<object type="NUMANode" os_index="3" cpuset="0x2" complete_cpuset="0x2" nodeset="0x8" complete_nodeset="0x8"/>)";
    const Machine machine =
        read_recording(replaced(replaced(server(), pu, hbm + pu), "\"0x5\"", "\"0xd\""));
    EXPECT_EQ(outline(machine), server_outline);
    EXPECT_THAT(host_shares(make_plan(machine, {})),
                ElementsAre("mlx5_0", "mlx4_0 mlx4_0", "mlx4_0 mlx4_0"));
}

TEST(HwlocXml, IoOutsideEverySocketHasUnknownLocality) {
    const std::string gpu =
        R"(<object type="PCIDev" pci_busid="0000:00:04.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>)";
    const Machine machine = read_recording(
        replaced(server(), "</object>\n  <distances2", gpu + "</object><distances2"));
    EXPECT_EQ(outline(machine).front(), "0000:00:04.0 nvidia numa? x1");
}

TEST(HwlocXml, ADomainAbove16BitsKeepsItsDevicesAndLinks) {
    for (const char* const file : {"server.hwloc2.xml", "linked.hwloc2.xml"}) {
        const auto snapshot_in = [&](const std::string& domain) {
            return write_snapshot(
                read_recording(replaced(read_file(data_path(file)), "=\"0000:", "=\"" + domain)));
        };
        EXPECT_EQ(snapshot_in("10000:"), replaced(snapshot_in("ffff:"), "ffff:", "10000:"));
    }
    const std::string mixed = replaced(replaced(server(), "0000:1a:00.0", "10000:1a:00.0"),
                                       "0000:9a:00.0", "ffff:1a:00.0");
    EXPECT_THAT(
        outline(read_recording(mixed)),
        testing::IsSupersetOf({"10000:1a:00.0 nvidia numa0 x1", "ffff:1a:00.0 amd numa2 x2"}));
}

TEST(HwlocXml, ThePlanesOfAManagementDeviceAreNoRails) {
    const std::string device = R"(<object type="OSDev" name="mlx5_0")";
    const Machine machine = read_recording(replaced(server(), device, R"(
        <object type="OSDev" name="smi0" osdev_type="3">
          <info name="Port1State" value="4"/><info name="Port2State" value="4"/>
        </object>)" + device));
    EXPECT_EQ(usable(make_plan(machine, {})), "mlx5_0 mlx4_0 mlx4_0");
}

TEST(HwlocXml, ANewerVersionSaysHowToExportAgain) {
    const auto read = [] {
        read_recording(replaced(server(), R"(version="2.0")", R"(version="9.0")"));
    };
    EXPECT_THAT(error_of(read), HasSubstr("--export-xml-flags v2"));
}

TEST(HwlocXml, AFileThatHwlocRefusesOrDiesOfIsAnError) {
    const std::string good = read_file(data_path("linked.hwloc2.xml"));
    const std::vector<std::array<const char*, 3>> cases{
        {R"(type="PU")", R"(type="Toaster")", "hwloc rejects"},
        {R"(type="Misc")", R"(type="Misc" cpuset="0x1")", "hwloc rejects"},
        {R"(type="PU" os_index="3")", R"(type="PU" os_index="2000000000")", "os_index above"},
        {R"(type="NUMANode" os_index="1")", R"(type="NUMANode")", "has no os_index"},
        {R"(nbobjs="2")", R"(nbobjs="60000")", "more than 4096 objects"}};
    for (const auto& next : cases)
        EXPECT_THAT(error_of([&] { read_recording(replaced(good, next[0], next[1])); }),
                    HasSubstr(next[2]))
            << next[1];
    // hwloc 2.9 crashes on this one, and 2.15 refuses it.
    EXPECT_THAT(
        error_of([] { read_recording(replaced(server(), R"( complete_cpuset="0x2")", "")); }),
        testing::AnyOf(HasSubstr("hwloc cannot read the file"), HasSubstr("hwloc rejects")));
    EXPECT_THAT(
        error_of([] { read_recording(replaced(server(), "0000:1a:00.0", "0000:1b:00.0")); }),
        HasSubstr("two devices have the address 0000:1b:00.0"));
}

/// No file makes every build of hwloc abort, since some leave their assertions out.
TEST(HwlocXml, AnAbortOfHwlocIsAnErrorWithItsWords) {
    ScopedEnv env("FAULTY", "hwloc-aborts");
    env.set("LD_PRELOAD", BUILD_DIR "/test/fakes/.libs/libfaulty.so");
    env.set("ASAN_OPTIONS", "verify_asan_link_order=0");
    const Outcome outcome = run_fabtopo({"-i", "-"}, server());
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("hwloc cannot read the file"),
                                            HasSubstr("Aborted"), HasSubstr("Assertion")));
}

TEST(HwlocXml, AMatrixThatNamesAMissingObjectGivesAWarning) {
    const std::string good = read_file(data_path("linked.hwloc2.xml"));
    EXPECT_THAT(read_recording(good).warnings, testing::IsEmpty());
    EXPECT_THAT(read_recording(replaced(good, "PCIDev:11", "PCIDev:99")).warnings,
                ElementsAre(HasSubstr("links may be missing")));
}

TEST(HwlocXml, TooManyObjectsAreRefusedBeforeHwlocSeesThem) {
    const auto error = [](std::size_t groups, std::size_t each) {
        std::string bridges;
        for (std::size_t group = 0; group < groups; ++group) {
            bridges += R"(<object type="Bridge" bridge_type="0-1">)";
            for (std::size_t next = 0; next < each; ++next)
                bridges += R"(<object type="Bridge" bridge_type="1-1"/>)";
            bridges += "</object>";
        }
        const std::string end = "</object>\n  <distances2";
        return error_of([&] { read_recording(replaced(server(), end, bridges + end)); });
    };
    EXPECT_THAT(error(1, 8193), HasSubstr("holds more than 8192 objects"));
    EXPECT_THAT(error(9, 8000), HasSubstr("more than 65536 bridges and devices"));
}

TEST(HwlocXml, ObjectsOutOfOrderAreReadWithoutAWordFromHwloc) {
    const std::string good = read_file(data_path("linked.hwloc2.xml"));
    const auto pu = [](int index) {
        return fmt::format(R"(os_index="{}" gp_index="{}" cpuset="{:#x}" complete_cpuset="{:#x}")",
                           index, 6 + index, 1 << index, 1 << index);
    };
    const std::string swapped =
        replaced(replaced(replaced(good, pu(0), "FIRST"), pu(1), pu(0)), "FIRST", pu(1));
    testing::internal::CaptureStderr();
    EXPECT_EQ(outline(read_recording(swapped)), outline(read_recording(good)));
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(HwlocXml, WithTheCallersListTheRecordedNicsKeepTheirIdsAndStates) {
    const Machine recorded = discover(data_path("server.hwloc2.xml"), nullptr, Log());
    Infos infos;
    infos.add({"verbs", recorded.nics[1].name}).add({"verbs", recorded.nics[2].name});
    const Machine machine = discover(data_path("server.hwloc2.xml"), infos.list(), Log());
    EXPECT_EQ(outline(machine), outline(recorded));
    const Plan plan = make_plan(machine, {});
    EXPECT_EQ(plan.usable_nics(), std::vector<NicId>{1});
    EXPECT_EQ(plan.nics[0].reason, "the caller's fi_info list does not have it");
    EXPECT_EQ(plan.nics[2].reason, "its port is down");
}

}  // namespace
}  // namespace ft::test
