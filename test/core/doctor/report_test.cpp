// How findings are put into words for people, and into metrics.
#include "core/doctor/report.hpp"

#include "core/doctor/metrics.hpp"
#include "test/core/doctor/fixture.hpp"
#include "test/support/export_fixtures.hpp"
#include "topo/base/file.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// The lines that head the entries which are not ok.
Names alarm_entries(const std::vector<Finding>& findings) {
    Names lines;
    for (const auto& [lead, text, status] : doctor::findings_text(findings, false)) {
        if (status > Status::ok && !trim(lead).empty()) lines.push_back(lead + text);
    }
    return lines;
}

TEST_F(Doctor, TheGravestEntriesComeFirstAndCausesBeforeTheirEffects) {
    health().memlock_bytes.reset();
    machine.nics[0].state = PortState::down;
    machine.nics[3].line_rate = gbps(300);
    Names heads;
    for (const auto& [lead, text, status] : doctor::findings_text(findings(), false)) {
        if (status) heads.push_back(std::string(trim(lead)) + text.substr(0, text.find(' ')));
    }
    std::erase_if(heads, [](const std::string& head) { return head.starts_with('['); });
    heads.resize(5);
    EXPECT_EQ(heads, (Names{"problem[port]", "warning[port]", "warning[balance]",
                            "unknown[memlock]", "ok[dropped]"}));
    alarms("balance");
    EXPECT_THAT(said, HasSubstr("bring n0 back into use"));
}

TEST_F(Doctor, AFaultThatTheGoodMachineAndACheckBothShowIsSaidOnce) {
    const Names ports{"12:00.0", "12:01.0", "22:00.0", "22:01.0"};
    for (const std::string& port : ports) pci(port.c_str()).controls->acs = 0;
    expected = machine;
    for (const std::string& port : ports) pci(port.c_str()).controls->acs = 0x1d;
    pci("15:00.0").current.lanes = 8;
    pci("16:00.0").iommu = "DMA";
    health().memlock_bytes = 0;
    EXPECT_THAT(alarm_entries(findings()),
                testing::ElementsAre(
                    "problem  [expect] n1: iommu is DMA, not identity",
                    StartsWith("problem  [pcie-link] n0: its link runs at Gen5 x8 (252 Gb/s)"),
                    StartsWith("problem  [acs] 0000:13:00.0"), StartsWith("problem  [memlock]")));
    EXPECT_THAT(alarms("expect"), HasSubstr("problem n0")) << "programs get every finding";
}

TEST_F(Doctor, TheBriefLineIsTheWorstCauseInEightyBytes) {
    const auto brief = [&] { return doctor::findings_brief(findings()); };
    EXPECT_THAT(brief(), StartsWith("ok: 0 problems"));
    health().memlock_bytes.reset();
    EXPECT_THAT(brief(), StartsWith("unknown [memlock] host: "));
    machine.nics[1].line_rate = gbps(200);
    EXPECT_EQ(brief(),
              "problem [port] n1: its port runs at 200 Gb/s, but others at 400; 1 other "
              "finding");
    machine.nics[1].line_rate = gbps(400);
    pci("13:00.0").current.lanes = pci("14:00.0").current.lanes = 8;
    EXPECT_EQ(brief(),
              "problem [pcie-link] 0000:13:00.0 etc.: its link runs at Gen5 x8 (252 Gb/s)");
    machine.nics[2].state = machine.nics[3].state = PortState::down;
    machine.nics[2].name = "a\nb";
    EXPECT_THAT(brief(), StartsWith("problem [port] a\\x0ab and 1 more: its port is down; "));
    machine.nics[2].name = std::string(200, 'x');
    EXPECT_EQ(brief().size(), 80U);
}

TEST(Brief, ItTellsWhatDecidesTheExitStatus) {
    const std::vector<Finding> found{{"iommu", {"n0"}, {Status::warning, "a"}},
                                     {"timeout", {"host"}, {Status::unknown, "b"}}};
    EXPECT_EQ(doctor::findings_brief(found), "unknown [timeout] host: b; 1 other finding");
    EXPECT_EQ(doctor::findings_brief(found, Status::warning), "warning [iommu] n0: a");
}

/// With two findings of one check on one device, a name that must be escaped, and two probes.
std::string metrics_of_odd_findings() {
    const doctor::Device nic{"a\"b\\\n\xff", PciAddress::parse("01:00.0")};
    return doctor::metrics_text({{"probe", nic, {Status::problem}},
                                 {"probe", nic, {}, 8},
                                 {"probe", nic, {}, 16},
                                 {"timeout", {"host"}, {Status::unknown}}},
                                nullptr);
}

TEST(Prometheus, EachSeriesAppearsOnceWithItsWorstValue) {
    Names samples = split(metrics_of_odd_findings(), '\n');
    std::erase_if(samples, [](const std::string& line) { return line.starts_with('#'); });
    const std::string nic = R"(device="a\"b\\\\x0a\\xff",pci="0000:01:00.0"})";
    EXPECT_EQ(samples,
              (Names{"fabtopo_doctor_status 3", "fabtopo_doctor_complete 0",
                     R"(fabtopo_doctor_findings{status="ok"} 2)",
                     R"(fabtopo_doctor_findings{status="problem"} 1)",
                     R"(fabtopo_doctor_findings{status="unknown"} 1)",
                     R"(fabtopo_doctor_findings{status="warning"} 0)",
                     R"(fabtopo_doctor_check_status{check="probe",)" + nic + " 3",
                     R"(fabtopo_doctor_check_status{check="timeout",device="host",pci=""} 1)",
                     "fabtopo_doctor_probe_bytes_per_second{" + nic + " 1000000000"}));
}

TEST_F(Doctor, TheMetricsHaveRatesAndWidthsAndJoinGpusToNics) {
    pci("25:00.0").current.lanes = 8;
    machine.nics[0].state = PortState::down;
    machine.driver_devices.push_back({.pci = machine.accelerators[0].pci, .uuid = "GPU-1"});
    const Topology topology = planned(machine);
    const std::string text = doctor::metrics_text(findings(), &topology);
    const std::string gpu = R"(accelerator="0000:13:00.0",uuid="GPU-1")";
    EXPECT_THAT(
        split(text, '\n'),
        testing::IsSupersetOf(Names{
            R"(fabtopo_pcie_lanes{device="n2",pci="0000:25:00.0"} 8)",
            R"(fabtopo_pcie_max_lanes{device="n2",pci="0000:25:00.0"} 16)",
            R"(fabtopo_pcie_bytes_per_second{device="n2",pci="0000:25:00.0"} 31507750000)",
            R"(fabtopo_port_bytes_per_second{device="n0",pci="0000:15:00.0",port="1"} 0)",
            R"(fabtopo_port_bytes_per_second{device="n1",pci="0000:16:00.0",port="1"} 50000000000)",
            "fabtopo_accelerator_bytes_per_second{" + gpu + "} 25000000000",
            "fabtopo_rail_info{" + gpu +
                R"(,device="n1",pci="0000:16:00.0",port="1",netdev=""} 1)"}));
    EXPECT_THAT(text, Not(HasSubstr(gpu + R"(,device="n0")")));
}

TEST_F(Doctor, PromtoolAcceptsTheMetrics) {
    if (!has_program("promtool")) GTEST_SKIP() << "Prometheus's promtool is not installed";
    const Scratch folder;
    const std::string file = folder.path() / "fabtopo.prom";
    EXPECT_EQ(run_clean({}, {"doctor", "--sample", "mixed", "--prometheus", "-o", file}).out, "");
    const Names check{"env", "promtool", "check", "metrics"};
    for (const std::string& metrics :
         {read_file(file), metrics_of_odd_findings(), doctor::metrics_text(findings(), nullptr)}) {
        const Outcome verdict = run_program(check, metrics);
        EXPECT_EQ(verdict.status, 0) << verdict.err << metrics;
    }
    EXPECT_NE(run_program(check, replaced(metrics_of_odd_findings(), "a\\\"", "a\"")).status, 0);
}

}  // namespace
}  // namespace ft::test
