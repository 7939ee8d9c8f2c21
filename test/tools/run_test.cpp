#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <set>
#include <thread>

#include <nlohmann/json.hpp>

#include "test/support/export_fixtures.hpp"
#include "test/support/sys_tree.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

Outcome run_on_roce(const Names& variables, const Names& arguments) {
    Names words{"run", "--sample", "mi300x-roce"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return run_clean(variables, words);
}

const Names show_rail{"--", "printenv", "UCX_NET_DEVICES"};

TEST(Run, EachLaunchersLocalRankChoosesTheAccelerator) {
    for (const std::string name :
         {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"})
        EXPECT_EQ(run_on_roce({name + "=2"}, show_rail).out, "bnxt_re2:1\n") << name;
}

TEST(Run, TheRankCountsAmongTheVisibleAcceleratorsAndGpuWins) {
    const Names variables{"CUDA_VISIBLE_DEVICES=1,0", "LOCAL_RANK=1"};
    EXPECT_THAT(
        run_clean(variables, {"run", "--sample", "h100-efa", "printenv", "UCX_NET_DEVICES"}).out,
        testing::StartsWith("rdmap68s0:1,"));
    EXPECT_EQ(
        run_clean(variables, {"run", "--sample", "h100-efa", "--gpu", "0", "--per-rank", "printenv",
                              "FI_EFA_IFACE", "FABTOPO_ACCELERATOR", "CUDA_VISIBLE_DEVICES"})
            .out,
        "rdmap84s0,rdmap85s0,rdmap86s0,rdmap87s0\n0000:58:00.0\n1,0\n");
}

/// The map's numbers of the GPUs that a task gets on the sample h100-efa, or the error.
std::string gpus_of_task(const std::string& variables) {
    const Outcome outcome =
        run_clean(split(variables, ' '), {"run", "--sample", "h100-efa", "-n", "--json"});
    if (outcome.status != 0) return outcome.err;
    const json plan = json::parse(outcome.out);
    std::string gpus;
    for (const json& gpu : plan["accelerators"])
        gpus +=
            std::to_string(PciAddress::parse(gpu["pci"].get<std::string>()).value().bus / 16 - 4);
    EXPECT_EQ(plan["rails"].size(), 4 * gpus.size()) << variables;
    return gpus;
}

// Slurm's values are those that test/stacks/slurm gets from the real one.
TEST(Run, ATaskGetsAllTheGpusThatNoOtherTaskOfTheNodeShares) {
    const std::string step = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_TASKS_PER_NODE=";
    const std::string all = "01234567";
    for (const auto& [variables, expected] : std::vector<std::pair<std::string, std::string>>{
             {step + "1 SLURM_LOCALID=0", all},
             {step + "8(x2),1 SLURM_NODEID=1 SLURM_LOCALID=0", "0"},
             {step + "8(x2),1 SLURM_NODEID=2 SLURM_LOCALID=0", all},
             {"SLURM_JOB_ID=7 SLURM_TASKS_PER_NODE=8 SLURM_LOCALID=0", all},
             {step + "4 SLURM_LOCALID=1 SLURM_GPUS_ON_NODE=8 CUDA_VISIBLE_DEVICES=2,3", "23"},
             {step + "4 SLURM_LOCALID=1 SLURM_GPUS_PER_TASK=h100:2 CUDA_VISIBLE_DEVICES=2,3", "23"},
             {step + "4 SLURM_LOCALID=3 SLURM_GPUS_PER_TASK=2 SLURM_GPUS_ON_NODE=8", "67"},
             {step + "2 SLURM_LOCALID=1 SLURM_GPUS_ON_NODE=2 CUDA_VISIBLE_DEVICES=2,3", "3"},
             {step + "2 SLURM_LOCALID=1 SLURM_GPUS_ON_NODE=8", "1"},
             {step + "1 SLURM_LOCALID=0 LOCAL_RANK=5 LOCAL_WORLD_SIZE=8", "5"},
             {"OMPI_COMM_WORLD_LOCAL_RANK=0 OMPI_COMM_WORLD_LOCAL_SIZE=1", all},
             {"MPI_LOCALRANKID=0 MPI_LOCALNRANKS=2", "0"},
             {"LOCAL_RANK=3 LOCAL_WORLD_SIZE=1", "3"},
             {step + "2(x SLURM_LOCALID=0",
              "fabtopo: SLURM_STEP_TASKS_PER_NODE: '2(x' is not a list of task counts\n"}})
        EXPECT_EQ(gpus_of_task(variables), expected) << variables;
}

TEST(Run, WithoutProcDriverTheDeviceNodesSettleWhichGpusAreOursOrItRefuses) {
    SysTree sys;
    const auto first = sys.function("0000:11:00.0", h100);
    sys.function("0000:22:00.0", h100);
    const auto third = sys.function("0000:33:00.0", h100);
    // The nodes are read afresh even when the cache answers, which it does only with a boot id.
    sys.write("proc/sys/kernel/random", {{"boot_id", "1"}});
    const auto chosen = [&](const std::string& variable) {
        const Outcome outcome =
            run_clean({"HWLOC_FSROOT=" + sys.root().string(), "FI_PROVIDER=tcp",
                       "FABTOPO_CACHE=" + (sys.root() / "cache").string(), variable},
                      {"run", "-n", "--include", "lo"});
        return outcome.out + outcome.err;
    };
    sys.write("dev", {{"nvidiactl", ""}});
    EXPECT_THAT(chosen("LOCAL_RANK=0"), HasSubstr("no accelerator is visible"));
    sys.write("dev", {{"nvidia0", ""}});
    for (const char* const variable : {"LOCAL_RANK=0", "CUDA_VISIBLE_DEVICES=0"})
        EXPECT_THAT(chosen(variable), HasSubstr("may open 1 of 3 NVIDIA GPUs"));
    EXPECT_THAT(chosen("CUDA_VISIBLE_DEVICES="), HasSubstr("no accelerator is visible"));
    EXPECT_THAT(chosen("FABTOPO_ACCELERATOR=22:00.0"), HasSubstr("accelerator: 0000:22:00.0"));
    sys.write(third / "drm/renderD130", {{"dev", "226:130"}});
    sys.write("dev/dri", {{"renderD130", ""}});
    EXPECT_THAT(chosen("LOCAL_RANK=0"), HasSubstr("accelerator: 0000:33:00.0"));
    sys.write("dev", {{"nvidia1", ""}});
    EXPECT_THAT(chosen("LOCAL_RANK=0"), HasSubstr("may open 2 of 3 NVIDIA GPUs"));
    sys.link(first / "driver", "sys/bus/pci/drivers/vfio-pci");
    EXPECT_THAT(chosen("LOCAL_RANK=0"), HasSubstr("accelerator: 0000:22:00.0"));
}

TEST(Run, ANumberKeepsItsGpuInAProgramThatChangesWhatIsVisible) {
    Scratch folder;
    const std::string file =
        folder.write("machine.json", run_clean({}, {"capture", "--sample", "h100-efa"}).out);
    const Outcome inner = run_clean({}, {"run", "-i", file, "--gpu", "1", "--", "env",
                                         "CUDA_VISIBLE_DEVICES=1,0", built_command, "run", "-n"});
    EXPECT_THAT(inner.out, HasSubstr("accelerator: 0000:58:00.0"));
}

TEST(Run, NumbersOfPartitionsAndLastingNamesAreHandedOnAsTheyAre) {
    const auto handed_on = [](const std::string& gpu) {
        Machine machine = read_snapshot(run_clean({}, {"capture", "--sample", "h100-efa"}).out);
        machine.accelerators[0].partitions = 2;
        return run_clean({}, {"run", "-i", "-", "--gpu", gpu, "printenv", "FABTOPO_ACCELERATOR"},
                         write_snapshot(machine))
            .out;
    };
    EXPECT_EQ(handed_on("1"), "1\n");
    EXPECT_EQ(handed_on("all"), "all\n");
    EXPECT_EQ(handed_on("2,68:00.0"), "0000:58:00.0,0000:68:00.0\n");
}

TEST(Run, ItsOptionsReachTheProgramsOwnPlan) {
    Scratch folder;
    const std::string snapshot = run_clean({}, {"capture", "--sample", "h100-efa"}).out;
    const std::string file = folder.write("machine.json", snapshot);
    const std::string script = R"(cd /; "$0" export env "$@" | grep export.UCX_NET)";
    const Names variables{"LOCAL_RANK=0", "FABTOPO_EXCLUDE=rdmap71s0"};
    const std::string expected = "export UCX_NET_DEVICES=rdmap70s0:1,rdmap71s0:1\n";
    EXPECT_EQ(run_clean(variables, {"run", "-i", std::filesystem::relative(file), "--exclude",
                                    "rdmap6?s0", "--", "sh", "-c", script, built_command})
                  .out,
              expected);
    // Standard input cannot be read again, so the rails are pinned.
    EXPECT_EQ(run_clean(variables,
                        {"run", "-i", "-", "--exclude", "rdmap6?s0", "--", "env",
                         "FABTOPO_EXCLUDE=", "sh", "-c", script, built_command, "-i", file},
                        snapshot)
                  .out,
              expected);
}

TEST(Run, AWarningThatCannotBeWrittenStopsNothing) {
    Scratch folder;
    // The pipe's only reader is closed before the command starts.
    for (const std::string errors :
         {"2>/dev/full", "2>&-", "3<>pipe 2>pipe 3<&-", "2>>log; ulimit -f 2"}) {
        const std::string script = R"(cd "$0"; rm -f pipe; mkfifo pipe; exec )" + errors +
                                   R"(; exec env FABTOPO_LOG=info "$@")";
        folder.write("log", std::string(4096, '.'));
        const Outcome outcome =
            run_program({"sh", "-c", script, folder.path(), built_command, "run", "-v", "--sample",
                         "mixed", "--gpu", "13:00.0", "--exclude", "nope", "echo", "started"});
        EXPECT_EQ(outcome.out, "started\n") << errors;
        const auto quietly = [&](const Names& words) {
            Names line{"sh", "-c", script, folder.path(), "FABTOPO_LOG=", built_command};
            line.insert(line.end(), words.begin(), words.end());
            return run_program(line);
        };
        EXPECT_EQ(quietly({"cluster", "--record", "--sample", "mixed"}).status, 0) << errors;
        EXPECT_THAT(quietly({"fleet", "missing"}).out, HasSubstr("1 unread")) << errors;
        EXPECT_EQ(quietly({"docter"}).status, 2) << errors;
    }
}

TEST(Run, WhatTheUserSetStaysAndNothingElseIsAdded) {
    const Outcome outcome = run_on_roce(
        {"LOCAL_RANK=1", "NCCL_IB_HCA=", "NVSHMEM_HCA_PE_MAPPING=x:1:8", "FI_VERBS_IFACE=ib0"},
        {"--", "env"});
    EXPECT_THAT(split(outcome.out, '\n'),
                testing::UnorderedElementsAre(testing::StartsWith("PATH="), "LOCAL_RANK=1",
                                              "NCCL_IB_HCA=", "NVSHMEM_HCA_PE_MAPPING=x:1:8",
                                              "FI_VERBS_IFACE=ib0", "UCX_NET_DEVICES=bnxt_re1:1",
                                              testing::StartsWith("FABTOPO_OWN=")));
}

TEST(Run, TheCommandGetsItsWordsAndGivesItsStatus) {
    const Names words{"--json", "-i", "", "--", "[a,b]", "[]", "++", "map", markup, escapes};
    Names command{"--gpu", "0", "--", "printf", "%s|"};
    command.insert(command.end(), words.begin(), words.end());
    EXPECT_EQ(run_on_roce({}, command).out, join(words, "|") + "|");
    EXPECT_EQ(run_on_roce({}, {"--gpu", "0", "--", "sh", "-c", "exit 7"}).status, 7);
    EXPECT_EQ(run_on_roce({}, {"--gpu", "0", "--", "/"}).status, 126);
    const Outcome missing = run_on_roce({}, {"--gpu", "0", "--", "no such command"});
    EXPECT_EQ(missing.status, 127);
    EXPECT_THAT(missing.err, HasSubstr("cannot run 'no such command'"));
}

TEST(Run, LiveDiscoveryLeavesNothingInTheCommand) {
    const std::string script = "ls /proc/self/fd; env | grep -v ^_= | sort";
    const Outcome outcome = run_clean({"CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES="},
                                      {"run", "--", "sh", "-c", script});
    EXPECT_EQ(outcome.out,
              run_program({"env", "-i", "PATH=/usr/local/bin:/usr/bin:/bin",
                           "CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=", "sh", "-c", script})
                  .out);
}

TEST(Run, TheCommandKeepsTheSignalsThatWereIgnored) {
    const char* const script = R"sh(trap '' TERM INT; exec "$@" grep SigIgn /proc/self/status)sh";
    const Outcome alone = run_program({"sh", "-c", script, "sh"});
    ASSERT_THAT(alone.out, testing::Not(testing::EndsWith("0000\n")));
    EXPECT_EQ(run_program({"sh", "-c", script, "sh", "env", "CUDA_VISIBLE_DEVICES=",
                           "ROCR_VISIBLE_DEVICES=", built_command, "run", "--"})
                  .out,
              alone.out);
}

TEST(Run, StartingACommandOnASampleWarnsOfItsNics) {
    EXPECT_THAT(run_on_roce({"LOCAL_RANK=0"}, {"true"}).err, HasSubstr("made-up NICs"));
    EXPECT_THAT(run_on_roce({"LOCAL_RANK=0"}, {"--dry-run", "true"}).err,
                testing::Not(HasSubstr("made-up NICs")));
}

TEST(Run, ADryRunPrintsAScriptAndStartsNothing) {
    const Outcome outcome = run_on_roce({"SLURM_LOCALID=5", "NCCL_IB_HCA=a\nb"},
                                        {"--dry-run", "--", "printf", "%s", markup});
    EXPECT_THAT(outcome.out, HasSubstr("# accelerator: 0000:a5:00.0 (MI300X), because SLURM_"));
    EXPECT_THAT(outcome.out, HasSubstr("# already set: NCCL_IB_HCA=$'a\\012b'\n"));
    EXPECT_THAT(outcome.out, HasSubstr("export UCX_NET_DEVICES=bnxt_re5:1\n"));
    EXPECT_EQ(run_program({"sh"}, outcome.out).out, markup);

    const json plan = json::parse(
        run_on_roce({"NCCL_IB_HCA=a"}, {"--gpu", "5", "-n", "--json", "--", "false"}).out);
    EXPECT_EQ(plan["kept"], json({{"NCCL_IB_HCA", "a"}}));
    EXPECT_FALSE(plan["variables"].contains("NCCL_IB_HCA"));
    EXPECT_EQ(plan["command"], json::array({"false"}));
}

TEST(Run, WithoutAcceleratorsTheCommandRunsAsItIs) {
    const Outcome outcome = run_clean({}, {"run", "-i", "-", "--", "echo", "ran"},
                                      R"(<system><cpu numaid="0"/></system>)");
    EXPECT_EQ(outcome.out, "ran\n");
    EXPECT_THAT(outcome.err, HasSubstr("no accelerator is visible"));
}

TEST(Run, RanksWithoutAnAcceleratorSpreadOverTheNics) {
    const auto run_rank = [](const std::string& rank, const std::string& ranks) {
        return run_on_roce(
            {"ROCR_VISIBLE_DEVICES=", "MPI_LOCALRANKID=" + rank, "MPI_LOCALNRANKS=" + ranks},
            show_rail);
    };
    EXPECT_THAT(run_rank("0", "16").err, HasSubstr("no accelerator is visible"));
    std::set<std::string> rails;
    for (const char* const rank : {"0", "1", "2", "3"}) rails.insert(run_rank(rank, "16").out);
    EXPECT_THAT(rails, testing::AllOf(testing::SizeIs(4),
                                      testing::Each(testing::MatchesRegex("bnxt_re.:1\n"))));
    EXPECT_THAT(run_rank("0", "1").out, HasSubstr(",")) << "a lone rank keeps them all";
}

TEST(Run, BadUsageStartsNothing) {
    expect_refused({"run", "--sample", "mixed"}, "give a command");
    expect_refused({"run", "--sample", "mixed", "--", "echo", "ran"}, "choose one with --gpu");
    expect_refused({"run", "--json", "--", "echo", "ran"}, "only with --dry-run");
}

/// The recording has CPU 0 with an H100 on NUMA node 0, and CPU 1 with an MI300X on node 2.
class RunBinding : public testing::Test {
protected:
    void SetUp() override {
        cpu_set_t allowed;
        if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET(0, &allowed) ||
            !CPU_ISSET(1, &allowed))
            GTEST_SKIP() << "needs CPUs 0 and 1";
    }

    static Outcome run_near(const std::string& gpu, const Names& command) {
        Names words{"run", "-i", data_path("server.hwloc2.xml"), "--gpu", gpu, "--"};
        words.insert(words.end(), command.begin(), command.end());
        return run_clean({}, words);
    }

    /// Children inherit what a thread sets, and the other tests do not.
    template <typename Work>
    static void in_thread(Work work) {
        std::thread(work).join();
    }

    const Names show_cpus_{"grep", "Cpus_allowed_list", "/proc/self/status"};
    const Names show_policy_{"head", "-1", "/proc/self/numa_maps"};
};

TEST_F(RunBinding, TheCommandRunsOnTheAcceleratorsCpus) {
    EXPECT_EQ(run_near("1a:00.0", show_cpus_).out, "Cpus_allowed_list:\t0\n");
    EXPECT_EQ(run_near("9a:00.0", show_cpus_).out, "Cpus_allowed_list:\t1\n");
}

TEST_F(RunBinding, SeveralAcceleratorsGiveTheCpusAndTheMemoryOfAllTheirNodes) {
    const json plan = json::parse(run_clean({}, {"run", "-i", data_path("server.hwloc2.xml"), "-n",
                                                 "--json", "--gpu", "1a:00.0,9a:00.0"})
                                      .out);
    EXPECT_EQ(plan["cpus"], "0-1");
    EXPECT_EQ(run_near("1a:00.0,9a:00.0", show_cpus_).out, "Cpus_allowed_list:\t0-1\n");
    if (!std::filesystem::exists("/sys/devices/system/node/node1")) {
        EXPECT_EQ(plan["memory_nodes"], json::array()) << "they hold all the memory there is";
    }
}

TEST_F(RunBinding, ABindingElsewhereIsNeverWidened) {
    in_thread([&] {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(1, &only);
        ASSERT_EQ(sched_setaffinity(0, sizeof only, &only), 0);
        const Outcome outcome = run_near("1a:00.0", show_cpus_);
        EXPECT_EQ(outcome.out, "Cpus_allowed_list:\t1\n");
        EXPECT_THAT(outcome.err, HasSubstr("keeps this process on CPUs 1, and NUMA node 0 has 0"));
    });
}

TEST_F(RunBinding, MemoryIsBoundUnlessTheUserHasSetAPolicy) {
    const unsigned long node_0 = 1;
    const auto set_policy = [&](int mode) { return syscall(SYS_set_mempolicy, mode, &node_0, 64); };
    bool possible = false;
    in_thread([&] { possible = set_policy(MPOL_BIND) == 0; });
    if (!possible || run_program(show_policy_).out.find(" default") == std::string::npos)
        GTEST_SKIP() << "memory policies are forbidden here, or one is set";

    EXPECT_THAT(run_near("1a:00.0", show_policy_).out, HasSubstr(" bind:0"));
    in_thread([&] {
        set_policy(MPOL_INTERLEAVE);
        EXPECT_THAT(run_near("1a:00.0", show_policy_).out, HasSubstr(" interleave:0"));
    });
    // The recording's node 2 is not on this machine, so the other node with CPUs serves.
    if (!std::filesystem::exists("/sys/devices/system/node/node2")) {
        const Outcome far = run_near("9a:00.0", show_policy_);
        EXPECT_THAT(far.out, HasSubstr(" bind:0 "));
        EXPECT_THAT(far.err, HasSubstr("and not 2"));
    }
    const Outcome nested = run_near("1a:00.0", {built_command, "run", "-n", "--gpu", "1a:00.0"});
    EXPECT_THAT(nested.out, HasSubstr("# memory: NUMA node 0")) << "the policy is not the user's";
}

TEST_F(RunBinding, EachRankCanHaveCpusOfItsOwn) {
    TestMachine box;
    box.numa(0).gpus(2).nics(2);
    Machine machine = box.machine();
    machine.numa_nodes[0].cpus = "0-1";
    const auto run_rank = [&](const std::string& rank, const std::string& ranks) {
        Names words{"run", "-i", "-", "--own-cpus", "--"};
        words.insert(words.end(), show_cpus_.begin(), show_cpus_.end());
        return run_clean({"LOCAL_RANK=" + rank, "LOCAL_WORLD_SIZE=" + ranks}, words,
                         write_snapshot(machine));
    };
    EXPECT_EQ(run_rank("0", "2").out, "Cpus_allowed_list:\t0\n");
    EXPECT_EQ(run_rank("1", "2").out, "Cpus_allowed_list:\t1\n");
    const Outcome crowded = run_rank("2", "3");
    EXPECT_EQ(crowded.out, "Cpus_allowed_list:\t0-1\n");
    EXPECT_THAT(crowded.err, HasSubstr("no CPUs of its own"));
}

TEST(Run, UnderMpirunEachRankGetsItsOwnRail) {
    if (!has_program("mpirun")) GTEST_SKIP() << "no mpirun";
    // As variables, which another MPI ignores.
    ScopedEnv variables;
    for (const char* const name : {"OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
                                   "OMPI_MCA_rmaps_base_oversubscribe"})
        variables.set(name, "1");
    variables.set("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
    variables.set("OMPI_MCA_oob_tcp_if_include", "lo");
    variables.set("OMPI_MCA_plm_rsh_agent", "false");
    variables.set("CUDA_VISIBLE_DEVICES", "5,2,7");
    const Outcome outcome =
        run_program({"mpirun", "-n", "3", "env", "-u", "UCX_NET_DEVICES",
                     std::string(BUILD_DIR) + "/fabtopo", "run", "--sample", "h100-efa", "--", "sh",
                     "-c", "echo ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} ${UCX_NET_DEVICES%%:*}"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(split(outcome.out, '\n'),
                testing::UnorderedElementsAre("0 rdmap148s0", "1 rdmap100s0", "2 rdmap180s0"));
}

}  // namespace
}  // namespace ft::test
