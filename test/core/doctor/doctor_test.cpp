// `fabtopo doctor` and `fabtopo capture`, as built, with the real libfabric.
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <future>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "test/support/process.hpp"
#include "test/support/runtimes.hpp"
#include "test/support/sys_tree.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/descriptor.hpp"
#include "topo/base/file.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

const Names over_loopback{"doctor", "--probe", "--json", "-p", "tcp", "--include", "lo"};

Names operator+(Names words, const Names& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

json findings_of(const Outcome& outcome, const std::string& check) {
    json found = json::array();
    for (const json& finding : json::parse(outcome.out).at("findings").get<std::vector<json>>()) {
        if (finding["check"] == check) found.push_back(finding);
    }
    return found;
}

void preload(ScopedEnv& env, const std::string& library) {
    env.set("LD_PRELOAD", BUILD_DIR "/test/fakes/" + library);
    env.set("ASAN_OPTIONS", environment("ASAN_OPTIONS").value_or("") + ":verify_asan_link_order=0");
}

/// A snapshot in which a NIC of that name is down.
std::string snapshot_with_down_nic(const std::string& name) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(1).nics(2);
    Machine machine = box.machine();
    machine.nics[0].name = name;
    machine.nics[0].state = PortState::down;
    machine.health = Health{.rdma = {{name, "uverbs0", NodeAccess::granted, false, {{1, name}}}}};
    return write_snapshot(machine, SnapshotForm::identified);
}

/// What the command writes to a terminal, which must fit its buffer. Nothing if there is none.
std::optional<std::string> on_a_terminal(const std::string& snapshot) {
    const Descriptor terminal(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK));
    if (!terminal.is_open() || unlockpt(terminal.get()) != 0) return std::nullopt;
    const std::string path = ptsname(terminal.get());
    const Descriptor held(open(path.c_str(), O_RDWR | O_NOCTTY));
    const std::string command = built_command;
    run_program({"sh", "-c", R"("$0" doctor -i - >"$1")", command, path}, snapshot);
    std::array<char, 4096> block{};
    const ssize_t count = read(terminal.get(), block.data(), block.size());
    return std::string(block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
}

TEST(DoctorCommand, ItExits1OnAProblemAndSaysWhatItCostsAndHowToMendIt) {
    const Outcome outcome = run_fabtopo({"doctor", "-i", "-"}, snapshot_with_down_nic("n0"));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out,
                HasSubstr("problem  [port] n0: its port is down (n0)\n"
                          "         Cost: the accelerators near it have fewer or farther rails\n"
                          "         Mend: check the cable and the switch's port\n"));
    const Outcome sound = run_fabtopo({"doctor", "--sample", "h100-efa", "--json"});
    EXPECT_EQ(sound.status, 0);
    EXPECT_EQ(json::parse(sound.out)["format"], 1);
    EXPECT_EQ(json::parse(sound.out)["status"], "unknown");
}

TEST(DoctorCommand, NamesStayText) {
    const std::string name = "a\"'$(id)<b>\x1b[2J\n";
    const std::string snapshot =
        run_fabtopo({"capture", "-i", "-"}, snapshot_with_down_nic(name)).out;
    const Outcome text = run_fabtopo({"doctor", "-i", "-"}, snapshot);
    EXPECT_THAT(text.out, HasSubstr(R"([port] a"'$(id)<b>\x1b[2J\x0a: its port)"));
    const Outcome as_json = run_fabtopo({"doctor", "-i", "-", "--json"}, snapshot);
    EXPECT_EQ(findings_of(as_json, "port")[0]["device"], name);
    EXPECT_THAT(snapshot + text.out + as_json.out, Not(HasSubstr("\x1b")));
}

TEST(DoctorCommand, ColourIsForATerminalWithoutNoColor) {
    Machine machine;
    machine.dropped.push_back({0x10000, 1, 0, 0});
    const std::string snapshot = write_snapshot(machine);
    ScopedEnv env("TERM", "xterm");
    env.set("NO_COLOR", "");
    const auto coloured = on_a_terminal(snapshot);
    if (!coloured) GTEST_SKIP() << "no pseudo-terminal can be opened";
    EXPECT_THAT(*coloured, HasSubstr("\x1b[1;31mproblem"));
    env.set("NO_COLOR", "1");
    EXPECT_THAT(on_a_terminal(snapshot).value(),
                testing::AllOf(HasSubstr("problem"), Not(HasSubstr("\x1b"))));
}

TEST(DoctorCommand, BadUsageExits2) {
    for (const Names& words :
         {Names{"doctor", "--sample", "mixed", "--probe"}, Names{"doctor", "--timeout", "soon"},
          Names{"capture", "--sample", "mixed", "-o", "/no/such/file"}}) {
        const Outcome outcome = run_fabtopo(words);
        EXPECT_EQ(outcome.status, 2) << outcome.err;
        EXPECT_EQ(outcome.out, "");
    }
}

TEST(OneSubnet, TheKernelSendsThroughOneNicUntilEachHasARule) {
    if (run_program({"unshare", "-rn", "ip", "link", "add", "type", "veth"}).status != 0)
        GTEST_SKIP() << "no veth can be made in a network namespace here";
    const char* const script = R"sh(set -e
        for n in 1 2 3; do
            ip link add name r$n type veth peer name p$n
            ip link set dev r$n up && ip link set dev p$n up
            ip address add $1$n/$2 dev r$n $3
        done
        for try in $(seq 100); do [ "$(ip link | grep -c 'state UP')" = 6 ] || sleep 0.1; done
        ip $4 route add ${1}0/$2 dev r2 table 2
        ip $4 rule add from ${1}2 table 2
        "$0" doctor --json -p tcp --include 'r*')sh";
    const SysTree no_devices;
    for (const Names& family :
         {Names{"192.0.2.", "24", "", "-4"}, Names{"2001:db8::", "64", "nodad", "-6"}}) {
        const Outcome outcome =
            run_program(Names{"unshare", "-rn", "sh", "-c", script, built_command} + family);
        ASSERT_EQ(outcome.status, 0) << outcome.err;
        Names found;
        for (const json& finding : findings_of(outcome, "route"))
            found.push_back(finding.value("device", "") + " " + finding.value("status", ""));
        EXPECT_EQ(found, (Names{"r1 ok", "r2 ok", "r3 warning"})) << family[0];
    }
}

TEST(Probe, ItMovesDataOverLoopback) {
    const Outcome outcome = run_fabtopo(over_loopback);
    const json probe = findings_of(outcome, "probe").at(0);
    EXPECT_EQ(probe["status"], "ok") << probe;
    EXPECT_EQ(probe["device"], "lo");
    EXPECT_GT(probe["gbps"], 0);
}

TEST(Probe, WithoutAHelperItSaysToAllowOne) {
    const ScopedEnv env("FABTOPO_HELPER", "off");
    const json probe = findings_of(run_fabtopo(over_loopback), "probe").at(0);
    EXPECT_EQ(probe["status"], "unknown");
    EXPECT_THAT(probe.value("what", ""), HasSubstr("FABTOPO_HELPER is off"));
    EXPECT_EQ(probe["mend"], "allow the helper: unset FABTOPO_HELPER");
}

TEST(Probe, AProviderThatMisbehavesIsAProblem) {
    const SysTree no_accelerators;
    ScopedEnv env;
    preload(env, ".libs/libfaulty.so");
    for (const auto& [fault, message] : std::map<std::string, std::string>{
             {"hang", "did not finish within 3 s"},
             {"crash", "the helper process died: Killed"},
             {"nomem", "memory"},
             {"short", "differs from what was sent, first at byte 2097151"}}) {
        env.set("FAULTY", fault);
        const Outcome outcome =
            run_fabtopo(over_loopback + Names{"--timeout", fault == "hang" ? "3" : "60"});
        EXPECT_EQ(outcome.status, 1) << fault;
        EXPECT_THAT(findings_of(outcome, "probe").at(0).value("what", ""), HasSubstr(message));
    }
}

TEST(Probe, TheTimeLimitAlsoHoldsWhileTheMachineIsRead) {
    ScopedEnv env("FAULTY", "hang-early");
    preload(env, ".libs/libfaulty.so");
    const Outcome outcome = run_fabtopo(over_loopback + Names{"--timeout", "0.1"});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err,
                HasSubstr("this machine: the helper process did not finish within 0.1 s"));
}

TEST(DoctorCommand, AMonitorIsToldOfAMachineThatCannotBeRead) {
    Scratch folder;
    const std::string metrics = folder.write("fabtopo.prom", "fabtopo_doctor_status 0\n");
    ScopedEnv env("FAULTY", "hang-early");
    preload(env, ".libs/libfaulty.so");
    const Outcome brief = run_fabtopo({"doctor", "--brief", "--timeout", "0.1"});
    EXPECT_EQ(brief.status, 2);
    EXPECT_THAT(brief.out, testing::StartsWith("unknown [discovery] host: reading this machine "
                                               "timed out after 0.1 s"));
    EXPECT_THAT(brief.err, HasSubstr("--timeout SECONDS gives it longer"));
    EXPECT_EQ(run_fabtopo({"doctor", "--prometheus", "-o", metrics, "--timeout", "0.1"}).status, 2);
    EXPECT_THAT(read_file(metrics), HasSubstr("\nfabtopo_doctor_status 1\n"));
}

/// The limit also holds for reading the machine, which takes longer while that is busy. So this
/// runs `doctor` with ever longer limits, until the helper has read it in time.
Outcome with_shortest_limit(const Names& variables, const Names& options) {
    // A sanitized library that is preloaded cannot be loaded into env.
    const Names prefix = variables.empty() ? Names() : Names{"env"} + variables;
    Outcome outcome;
    for (int seconds = 1; seconds <= 64; seconds *= 2) {
        outcome = run_program(prefix +
                              Names{built_command, "doctor", "--timeout", std::to_string(seconds)} +
                              options);
        if (outcome.err.find("the helper process did not finish") == std::string::npos &&
            outcome.out.find("kernel's settings timed out") == std::string::npos)
            break;
    }
    return outcome;
}

/// Both drivers hang for ever, so their runs end only by the limit. All three wait side by side.
TEST(DoctorCommand, AHangingDriverIsNamedAndDoesNotPassButASlowMachineDoes) {
    SysTree stuck_in_proc;
    stuck_in_proc.function("13:00.0", h100);
    const auto folder = stuck_in_proc.root() / "proc/driver/nvidia/gpus/0000:13:00.0";
    std::filesystem::create_directories(folder);
    ASSERT_EQ(mkfifo((folder / "information").c_str(), 0600), 0);
    SysTree stuck_in_nvml;
    stuck_in_nvml.function("13:00.0", h100);
    auto first = std::async(std::launch::async, [&] {
        return with_shortest_limit({"HWLOC_FSROOT=" + stuck_in_proc.root().string()}, {"--brief"});
    });
    auto slow = std::async(std::launch::async, [] {
        return run_program({"env", "FAULTY=slow", "ASAN_OPTIONS=verify_asan_link_order=0",
                            std::string("LD_PRELOAD=") + BUILD_DIR "/test/fakes/.libs/libfaulty.so",
                            built_command, "doctor", "--skip", "rails"});
    });
    const Outcome in_nvml = with_shortest_limit(
        {"LD_LIBRARY_PATH=" BUILD_DIR "/test/fakes/stuck/.libs"}, {"--brief", "--skip", "rails"});
    const Outcome in_proc = first.get();
    EXPECT_EQ(in_proc.status, 2);
    EXPECT_THAT(in_proc.out, HasSubstr("reading this machine timed out"));
    EXPECT_EQ(in_nvml.status, 2) << in_nvml.err;
    EXPECT_THAT(in_nvml.out, HasSubstr("reading the GPUs' links timed out"));
    EXPECT_EQ(slow.get().status, 0);
}

TEST(Probe, ItGivesUpAfterThreeCrashes) {
    SysTree sys;
    for (const char* const address : {"01:00.0", "02:00.0", "03:00.0", "04:00.0"})
        sys.function(address, h100);
    ScopedEnv env("FAULTY", "crash");
    preload(env, ".libs/libfaulty.so");
    const json probes = findings_of(run_fabtopo(over_loopback), "probe");
    EXPECT_EQ(probes.at(2)["status"], "problem");
    EXPECT_EQ(probes.at(3)["status"], "unknown");
}

/// A GPU and an EFA on one switch, behind the fake runtimes and the fake provider.
class FakedServer {
public:
    FakedServer(const PciIdentity& gpu, const std::string& world) {
        sys_.pci_switch(0x10);
        sys_.function("13:00.0", gpu);
        sys_.function("14:00.0", efa);
        sys_.write("proc", {{"kallsyms", "0 T ib_umem_dmabuf_get"}});
        use_fakes(env_, world + ";nic domain=efa0-rdm pci=0000:14:00.0 gbps=100;");
        env_.set("FAKE_LOG", sys_.root() / "log");
        preload(env_, "mover/.libs/libmover.so");
    }

    [[nodiscard]] std::string registrations() const { return read_file(sys_.root() / "log"); }

private:
    SysTree sys_;
    ScopedEnv env_;
};

TEST(DoctorCommand, ItAsksTheRuntimeAndLibfabricWhatTheyCanDo) {
    for (const auto& [world, dmabuf, libfabric] : std::vector<std::array<std::string, 3>>{
             {"cuda pci=0000:13:00.0; provider", "ok", "ok"},
             {"cuda pci=0000:13:00.0; quirks no_dmabuf; provider built_without", "problem",
              "problem"},
             {"quirks cuda_stub; provider", "unknown", "ok"}}) {
        const FakedServer server(h100, world);
        const Outcome live = run_fabtopo({"doctor", "--json", "--timeout", "60"});
        EXPECT_EQ(findings_of(live, "dma-buf").at(0)["status"], dmabuf) << world;
        EXPECT_EQ(findings_of(live, "libfabric").at(0)["status"], libfabric) << world;
    }
}

TEST(DoctorCommand, ARuntimeThatHangsOrCrashesDoesNotPassButCanBeSkipped) {
    const FakedServer server(h100, "cuda pci=0000:13:00.0; provider");
    ScopedEnv env;
    preload(env, ".libs/libfaulty.so");
    const Names options{"--json", "--skip", "memlock,timeout"};
    env.set("FAULTY", "crash");
    const Outcome crashed = run_fabtopo(Names{"doctor", "--timeout", "60"} + options);
    env.set("FAULTY", "hang");
    const Outcome hung = with_shortest_limit({}, options);
    for (const auto& [outcome, words] : {std::pair(crashed, "failed: the helper process died"),
                                         std::pair(hung, "timed out after")}) {
        EXPECT_EQ(outcome.status, 2) << outcome.out;
        EXPECT_EQ(json::parse(outcome.out)["complete"], false);
        EXPECT_THAT(findings_of(outcome, "timeout").at(0).value("what", ""),
                    HasSubstr(std::string("asking libfabric about FI_HMEM_CUDA ") + words));
        EXPECT_EQ(findings_of(outcome, "rails").at(0)["status"], "ok");
    }
    const Outcome skipped =
        run_fabtopo({"doctor", "--json", "--timeout", "60", "--skip", "libfabric"});
    EXPECT_EQ(findings_of(skipped, "timeout").size() + findings_of(skipped, "libfabric").size(),
              0U);
}

TEST(DoctorCommand, TheLiveMachineIsAsItsCaptureExpectsUntilASettingChanges) {
    SysTree sys;
    sys.netdev("enx00005e0053aa", sys.function("15:00.0", ethernet));
    const std::string file = sys.root() / "good.json";
    run_fabtopo({"capture", "-o", file});
    const Names gate{"doctor", "--json", "--timeout", "60", "--expect", file};
    EXPECT_EQ(findings_of(run_fabtopo(gate), "expect").at(0)["what"],
              "what could be compared is as expected");
    EXPECT_EQ(run_fabtopo({"diff", file}).status, 0);
    sys.write("sys/module/nvidia_peermem", {{"version", "1"}});
    EXPECT_EQ(findings_of(run_fabtopo(gate), "expect").at(0)["what"],
              "peer memory is nvidia_peermem, not none, which is no worse");
    EXPECT_THAT(run_fabtopo({"diff", file}).out, HasSubstr("peer memory: none -> nvidia_peermem"));
}

TEST(Probe, ItUsesDeviceMemoryWhereThereIsSome) {
    const std::vector<std::tuple<PciIdentity, const char*, const char*, const char*>> cases{
        {h100, "cuda pci=0000:13:00.0; provider mr_endpoint", "in the memory of 0000:13:00.0",
         "iface=1"},
        {mi300x, "hsa pci=0000:13:00.0; hip; provider", "in the memory of 0000:13:00.0", "iface=2"},
        {{0x10de, 0x2e12, 0x0300}, "cuda pci=0000:13:00.0; provider", "in host memory", "iface=0"},
        {h100, "quirks cuda_stub; provider", "in host memory, not the accelerator's", "iface=0"}};
    for (const auto& [gpu, world, words, iface] : cases) {
        const FakedServer server(gpu, world);
        const json probe = findings_of(run_fabtopo({"doctor", "--probe", "--json"}), "probe").at(0);
        EXPECT_EQ(probe["status"], "ok") << probe;
        EXPECT_THAT(probe.value("what", ""), HasSubstr(words));
        const std::vector<std::string> lines = split(server.registrations(), '\n');
        EXPECT_THAT(lines.at(lines.size() - 1), HasSubstr(iface));
        EXPECT_THAT(server.registrations(), Not(HasSubstr("closes before its regions")));
    }
}

TEST(Probe, EachOpxRailOpensItsOwnCard) {
    constexpr PciIdentity omnipath{0x8086, 0x24f0, 0x0208};
    SysTree sys;
    sys.function("14:00.0", omnipath);
    sys.function("15:00.0", omnipath);
    ScopedEnv env("FAKE_LOG", sys.root() / "log");
    use_fakes(env,
              "provider name=opx; nic domain=hfi1_1 pci=0000:14:00.0 gbps=100;"
              "nic domain=hfi1_2 pci=0000:15:00.0 gbps=100;");
    preload(env, "mover/.libs/libmover.so");
    EXPECT_EQ(findings_of(run_fabtopo({"doctor", "--probe", "--json"}), "probe").size(), 2U);
    const std::string log = read_file(sys.root() / "log");
    EXPECT_THAT(log, HasSubstr("opens unit 1\nhfi1_1 "));
    EXPECT_THAT(log, HasSubstr("opens unit 2\nhfi1_2 "));
}

TEST(Probe, ARailThatRefusesDeviceMemoryIsAProblem) {
    const FakedServer server(h100, "cuda pci=0000:13:00.0; provider no_hmem");
    const json probe = findings_of(run_fabtopo({"doctor", "--probe", "--json"}), "probe").at(0);
    EXPECT_EQ(probe["status"], "problem");
    EXPECT_EQ(probe["what"],
              "for 0000:13:00.0, efa offers no RDM endpoint with FI_RMA and FI_HMEM on it");
}

TEST(Capture, ASnapshotAnswersAsTheLiveMachineDid) {
    SysTree sys;
    sys.pci_switch(0x10);
    sys.write(sys.function("13:00.0", h100), {{"max_link_speed", "32.0 GT/s"}});
    sys.netdev("lo", sys.function("14:00.0", ethernet));
    sys.netdev("enx00005e0053aa", sys.function("15:00.0", ethernet));
    sys.rdma("mlx5_0", sys.function("16:00.0", connectx_ib), "InfiniBand");
    const std::string file = sys.root() / "snapshot.json";
    EXPECT_EQ(run_fabtopo({"capture", "-o", file}).out, "");
    EXPECT_THAT(read_file(file), testing::AllOf(HasSubstr("enx0"), Not(HasSubstr("5e0053aa")),
                                                Not(HasSubstr("127.0.0"))));
    EXPECT_EQ(run_fabtopo({"doctor", "-v", "-i", file}).out,
              run_fabtopo({"doctor", "-v", "--timeout", "60"}).out);
    run_fabtopo({"capture", "--keep-identifiers", "-o", file});
    EXPECT_EQ(run_fabtopo({"--json", "-i", file}).out, run_fabtopo({"--json"}).out);
}

TEST(Capture, ARecordingKeepsItsPlan) {
    for (const Names& source : {Names{"--sample", "mi300x-roce"}, Names{"--sample", "mixed"}}) {
        const Outcome snapshot = run_fabtopo(Names{"capture"} + source);
        EXPECT_EQ(run_fabtopo({"-i", "-"}, snapshot.out).out, run_fabtopo(source).out);
    }
}

TEST(Capture, ItAsksMlx5ForDataDirect) {
    SysTree sys;
    sys.rdma("mlx5_0", sys.function("01:00.0", connectx_ib), "InfiniBand");
    sys.rdma("mlx5_1", sys.function("02:00.0", connectx_ib), "InfiniBand");
    sys.function("15:00.0", {0x15b3, 0x2100, 0x0801});
    ScopedEnv env("FI_PROVIDER", "tcp");
    preload(env, "mlx5/.libs/libmlx5.so.1");
    const Outcome outcome = run_fabtopo({"capture"});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const std::vector<RdmaHealth> devices = read_snapshot(outcome.out).health.value().rdma;
    EXPECT_EQ(devices.at(0).data_direct_function, PciAddress::parse("15:00.0"));
    EXPECT_EQ(devices.at(1).data_direct, false);
    const Machine machine = read_snapshot(outcome.out);
    EXPECT_EQ(machine.tree[machine.nics.at(0).accelerator_side()].address,
              PciAddress::parse("15:00.0"));
    EXPECT_FALSE(machine.nics.at(1).data_direct);
    EXPECT_TRUE(machine.health->pci.contains(PciAddress::parse("15:00.0").value()));
}

}  // namespace
}  // namespace ft::test
