// A `fabtopo run` or an export replaces what an earlier one has set, and nothing else.
#include "test/support/export_fixtures.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;

/// Four GPUs, each on a switch with two EFAs.
class Nested : public testing::Test {
protected:
    Nested() {
        TestMachine box;
        auto numa = box.numa(0);
        for (int count = 0; count < 4; ++count)
            numa.pci_switch().gpus(1).nics({.count = 2, .network = Network::efa});
        machine_ = box.machine();
    }

    Outcome shell(const std::string& script) {
        return run_program(
            {"env", "-i", "PATH=" BUILD_DIR ":/usr/bin:/bin",
             "FABTOPO_INPUT=" + folder_.write("machine.json", write_snapshot(machine_)), "sh",
             "-ec", script});
    }

    /// The variables of a program that starts after these words.
    std::string variables_after(const std::string& words) {
        return shell(words + " env | grep -v ^_= | sort").out;
    }

    Machine machine_;
    Scratch folder_;
};

TEST_F(Nested, TheInnerRunGivesWhatItWouldAlone) {
    for (const std::string user : {"", "export FABTOPO_PIN=3=n0+n1 NCCL_IB_HCA=n; "}) {
        for (const std::string inner :
             {"env LOCAL_RANK=2 fabtopo run --", "fabtopo run --per-rank --gpu 1 --"}) {
            const std::string alone = variables_after(user + inner);
            ASSERT_THAT(alone, HasSubstr("UCX_NET_DEVICES=n"));
            for (const std::string outer :
                 {"fabtopo run --gpu all -- ", "fabtopo run --gpu 0 --per-rank -- "})
                EXPECT_EQ(variables_after(join({user, outer, inner}, "")), alone) << outer << inner;
        }
    }
}

TEST_F(Nested, TheOuterChoiceStaysWhereNothingElseTellsAndAUsersChangeAlways) {
    EXPECT_EQ(
        shell("fabtopo run --gpu 3 -- fabtopo run -- fabtopo run printenv UCX_NET_DEVICES").out,
        "n6:1,n7:1\n");
    EXPECT_EQ(shell("fabtopo run --gpu all -- env LOCAL_RANK=1 FABTOPO_ACCELERATOR=2 NCCL_IB_HCA=n "
                    "fabtopo run printenv UCX_NET_DEVICES NCCL_IB_HCA")
                  .out,
              "n4:1,n5:1\nn\n");
}

TEST_F(Nested, ALaterExportReplacesAnEarlierOne) {
    const std::string second = R"sh(eval "$(fabtopo export env --gpu 1 --exclude n2)";)sh";
    EXPECT_EQ(variables_after(R"sh(eval "$(fabtopo export env --gpu 0 --per-rank)";)sh" + second),
              variables_after(second));
}

TEST_F(Nested, TheLinkOfLnxAndTheOtherLibrariesVariablesLeaveEachOtherAlone) {
    const std::string link = R"sh(eval "$(fabtopo export lnx --gpu 1)";)sh";
    const std::string env = R"sh(eval "$(fabtopo export env --gpu 1)";)sh";
    for (const std::string& words : {env + link, link + env, link + "fabtopo run --gpu 1 --"}) {
        const std::string set = variables_after(words);
        for (const char* const line : {"FI_LNX_PROV_LINKS=shm+efa:n2", "OMPI_MCA_mtl_ofi_av=table",
                                       "UCX_NET_DEVICES=n2:1,n3:1", "NCCL_IB_HCA==n0"})
            EXPECT_THAT(set, HasSubstr(line)) << words;
    }
    const std::string earlier = R"sh(eval "$(fabtopo export lnx --gpu 0)";)sh";
    EXPECT_EQ(variables_after(earlier + env + link), variables_after(env + link));
    EXPECT_THAT(variables_after(env + link), testing::Not(HasSubstr("FI_EFA_IFACE")));
}

TEST_F(Nested, AWarningComesOnceHoweverManyRunsAndRanksThereAre) {
    machine_.nics[0].state = machine_.nics[1].state = PortState::down;
    const Outcome outcome = shell(
        "FABTOPO_EXCLUDE=absent fabtopo run --gpu all -- sh -ec "
        "'for rank in 0 1 2; do LOCAL_RANK=$rank fabtopo run true; done'");
    const Names lines = split(outcome.err, '\n');
    for (const char* const warning : {"port is down", "'absent'"})
        EXPECT_THAT(lines, testing::Contains(HasSubstr(warning)).Times(1));
}

}  // namespace
}  // namespace ft::test
