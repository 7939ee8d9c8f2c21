// The map and `doctor --probe`, on healthy and on faulty NICs.
#include <nlohmann/json.hpp>

#include "test/stacks/efa/fixture.hpp"

namespace ft::test {
namespace {

class ProbeOnEfa : public OnEfa, public testing::WithParamInterface<Libfabric> {
protected:
    /// conda-forge's libfabric takes no GPU memory, so there the GPUs have no runtime.
    static std::string with_usable_memory(const std::string& world) {
        return GetParam() == Libfabric::newest ? "quirks cuda_stub;" + world : world;
    }

    /// "ok: ..." or "problem: ..." for each rail.
    static Words probe(Words arguments = {}) {
        arguments.insert(arguments.begin(), {"doctor", "--probe", "--json"});
        const auto report = nlohmann::json::parse(run("fabtopo", arguments).out);
        Words results;
        for (const nlohmann::json& finding : report.at("findings")) {
            if (finding.at("check") == "probe")
                results.push_back(finding.value("status", "") + ": " + finding.value("what", ""));
        }
        return results;
    }

    static auto is_healthy() {
        return testing::MatchesRegex(GetParam() == Libfabric::newest
                                         ? "ok: .* verified, in host memory.*"
                                         : "ok: .* verified, in the memory of .*");
    }
};

std::string name_of_libfabric(const testing::TestParamInfo<Libfabric>& info) {
    return info.param == Libfabric::newest ? "Newest" : "WithGpus";
}

INSTANTIATE_TEST_SUITE_P(, ProbeOnEfa, testing::Values(Libfabric::with_gpus, Libfabric::newest),
                         name_of_libfabric);

TEST_P(ProbeOnEfa, HealthyNicsPass) {
    for (const char* const device :
         {"efa", "efa reads_only", "efa direct_rma", "efa no_peer_memory"}) {
        START_SERVER(GetParam(), with_usable_memory(device), {.efas = 2});
        EXPECT_THAT(probe(), testing::ElementsAre(is_healthy(), is_healthy())) << device;
        EXPECT_EQ(log().find("reads GPU memory") != std::string::npos,
                  GetParam() == Libfabric::with_gpus)
            << device;
    }
}

TEST_P(ProbeOnEfa, OnlyTheNicThatSpoilsTheDataFails) {
    for (const std::string fault : {"corrupts", "drops"}) {
        START_SERVER(GetParam(), with_usable_memory("efa_fault name=rdmap148s0 " + fault),
                     {.efas = 2});
        // A user's wish for shared memory must not let the probe pass the NIC by.
        if (fault == "drops") set("FI_EFA_ENABLE_SHM_TRANSFER", "1");
        EXPECT_THAT(probe(),
                    testing::ElementsAre(
                        is_healthy(), testing::MatchesRegex("problem: .*what arrived differs.*")))
            << fault;
    }
}

TEST_F(OnEfa, TheProbeWarnsOfANicThatGetsGpuMemoryOnlyThroughTheHost) {
    START_SERVER(Libfabric::with_gpus, "efa_fault name=rdmap20s0 refuses=5",
                 {.gpus = 1, .efas = 1});
    EXPECT_THAT(run("fabtopo", {"doctor", "--probe", "--json"}).out,
                HasSubstr("but libfabric copied it through host memory"));
    EXPECT_THAT(log(), testing::Not(HasSubstr("reads GPU memory")));
}

TEST_F(OnEfa, TheProbeTriesVmmToo) {
    START_SERVER(Libfabric::with_gpus, "", {.gpus = 1, .efas = 1});
    EXPECT_THAT(run("fabtopo", {"doctor", "--probe", "--json"}).out, Not(HasSubstr("VMM")));
    EXPECT_THAT(log(), HasSubstr("rdmap20s0 registers by dma-buf 2097152\n"));
    // A peer-memory module does not take several pieces.
    START_SERVER(Libfabric::with_gpus, "quirks no_dmabuf", {.gpus = 1, .efas = 1});
    EXPECT_THAT(run("fabtopo", {"doctor", "--probe", "--json"}).out,
                HasSubstr("but its VMM memory does not move"));
    START_SERVER(Libfabric::with_gpus, "quirks no_dmabuf no_vmm", {.gpus = 1, .efas = 1});
    EXPECT_THAT(run("fabtopo", {"doctor", "--probe", "--json"}).out, Not(HasSubstr("VMM")));
}

TEST_P(ProbeOnEfa, ANicThatNeverCompletesFails) {
    START_SERVER(GetParam(), with_usable_memory("efa_fault name=rdmap20s0 stalls"),
                 {.gpus = 1, .efas = 1});
    EXPECT_THAT(probe({"--timeout", "4"}),
                testing::ElementsAre(testing::MatchesRegex("problem: .*did not finish.*")));
}

TEST_F(OnEfa, AColdOpenStartsNoGpuRuntime) {
    START_SERVER(Libfabric::with_gpus);
    EXPECT_THAT(run("fabtopo", {"map"}).out, HasSubstr("rdmap149s0"));
    EXPECT_EQ(log(), "");
    // Left to itself, this libfabric starts CUDA, and efa allocates and registers GPU memory.
    run_program({std::string(gpu_libfabric_prefix) + "/bin/fi_info"});
    EXPECT_EQ(log(), "CUDA's runtime starts\nrdmap20s0 registers by dma-buf 8192\n");
}

TEST_P(ProbeOnEfa, AServerGetsFourRailsForEachOfEightGpus) {
    START_SERVER(GetParam(), "", {.gpus = 8, .efas = 32, .pci_functions = 300});
    EXPECT_EQ(list_folder(server->tree.root() / "sys/bus/pci/devices").size(), 300U);
    const Outcome outcome = run("fabtopo", {"export", "env", "--gpu", server->gpus[7]});
    EXPECT_THAT(outcome.out, HasSubstr("rdmap196s0,rdmap197s0,rdmap198s0,rdmap199s0"))
        << outcome.err;
}

}  // namespace
}  // namespace ft::test
