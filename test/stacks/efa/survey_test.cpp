// `fabtopo survey` from GPU memory. Both hosts are the same made-up server under two names.
#include <nlohmann/json.hpp>

#include "test/stacks/efa/fixture.hpp"

namespace ft::test {
namespace {

class SurveyOnEfa : public OnEfa {
protected:
    /// The faults and warnings, as "dead b rdmap21s0". The stand-in's rates are those of a busy
    /// processor, so findings about rates are left out.
    Words survey(const std::string& peers_world = "") {
        set("FABTOPO_HOST_ID", "a");
        const Outcome outcome = run(
            "fabtopo", {"survey", "--json", "--", "sh", "-c",
                        R"(FABTOPO_HOST_ID=b FAKE_WORLD="$1;$FAKE_WORLD" exec "$0" survey --peer)",
                        built_command, peers_world});
        EXPECT_LE(outcome.status, 1) << outcome.err;
        document = nlohmann::json::parse(outcome.out);
        Words found;
        for (const char* const list : {"faults", "warnings", "unfinished"}) {
            for (const nlohmann::json& one : document.at(list)) {
                const std::string kind = one.at("kind");
                if (kind != "slow" && kind != "slow_together" && kind != "under_calculated")
                    found.push_back(kind + " " + one.value("host", "") + " " +
                                    one.value("nic", ""));
            }
        }
        return found;
    }

    nlohmann::json document;
};

TEST_F(SurveyOnEfa, MovesEachGpusMemoryOverItsRailAndReadsItsLinkUnderLoad) {
    START_SERVER(Libfabric::with_gpus, "", {.efas = 2});
    EXPECT_THAT(survey(), testing::IsEmpty());
    EXPECT_EQ(document["wiring"], "subnets");
    for (const std::size_t rail : {0, 1}) {
        const nlohmann::json& nic = document["hosts"][1]["nics"][rail];
        EXPECT_EQ(nic["accelerator"], server->gpus[rail]);
        EXPECT_EQ(nic["accelerator_megatransfers"], 32000);
        EXPECT_GT(nic["gbps"], 0);
        EXPECT_GT(nic["together_gbps"], 0);
        EXPECT_THAT(log(), HasSubstr(server->efas[rail] + " reads GPU memory"));
    }
}

TEST_F(SurveyOnEfa, NamesTheEndThatSpoilsData) {
    START_SERVER(Libfabric::with_gpus, "", {.efas = 2});
    EXPECT_THAT(survey("efa_fault name=rdmap148s0 corrupts"),
                testing::ElementsAre("corrupt b rdmap148s0"));
}

TEST_F(SurveyOnEfa, WarnsOfAGpuThatStaysSlowUnderLoadAndOfOneThatCannotBeUsed) {
    START_SERVER(Libfabric::with_gpus, "", {.efas = 2});
    server->tree.write(server->tree.root() / "sys/bus/pci/devices" / server->gpus[1],
                       {{"current_link_speed", "8.0 GT/s PCIe"}});
    EXPECT_THAT(survey("quirks cuda_stub"),
                testing::IsSupersetOf({"host_memory b rdmap20s0", "host_memory b rdmap148s0"}));
    EXPECT_THAT(document.dump(), HasSubstr("runs at Gen3 x16"));
}

}  // namespace
}  // namespace ft::test
