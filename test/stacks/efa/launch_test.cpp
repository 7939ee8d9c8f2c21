// What a program under `fabtopo run` gets from the real efa, which obeys FI_EFA_IFACE.
#include <set>

#include "test/stacks/efa/fixture.hpp"
#include "topo/base/text.hpp"

namespace ft::test {
namespace {

class LaunchOnEfa : public OnEfa {
protected:
    /// The devices that the provider gives the stock fi_info as its rails.
    static std::set<std::string> rails_under_run(Words options) {
        options.insert(options.begin(), {"run", "--gpu", "13:00.0"});
        options.insert(options.end(),
                       {"--", "env", "FI_PROVIDER=efa;ofi_fabtopo", "FI_OFI_FABTOPO_ONLY_RAILS=1",
                        "fi_info", "-t", "FI_EP_RDM"});
        const Outcome outcome = run("fabtopo", options);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        std::set<std::string> devices;
        for (const std::string& line : split(outcome.out, '\n')) {
            if (line.starts_with("domain: ")) devices.insert(split(split(line, ' ')[1], '-')[0]);
        }
        return devices;
    }
};

TEST_F(LaunchOnEfa, TheProviderGivesTheRailsThatRunChose) {
    START_SERVER(Libfabric::newest, "", {.gpus = 1, .efas = 4});
    server->tree.function("0000:18:00.0", h100);  // on the same switch
    set("FI_PROVIDER_PATH", BUILD_DIR "/prov/.libs");
    using testing::ElementsAre;
    EXPECT_THAT(rails_under_run({}), ElementsAre("rdmap20s0", "rdmap21s0"));
    EXPECT_THAT(rails_under_run({"--per-rank"}), ElementsAre("rdmap20s0", "rdmap21s0"));
    EXPECT_THAT(rails_under_run({"--pin", "13:00.0=rdmap23s0"}), ElementsAre("rdmap23s0"));
    EXPECT_THAT(rails_under_run({"--per-rank", "--", std::string(BUILD_DIR) + "/fabtopo", "run",
                                 "--gpu", "18:00.0"}),
                ElementsAre("rdmap22s0", "rdmap23s0"))
        << "an inner run sees the NICs that the outer one has hidden";
}

TEST_F(LaunchOnEfa, AListOfAllNicsIsNotSaidToHideAny) {
    START_SERVER(Libfabric::newest, "", {.gpus = 1, .efas = 2});
    const auto warnings_with = [&](const char* nics) {
        set("FI_EFA_IFACE", nics);
        return run("fabtopo", {"map"}).err;
    };
    EXPECT_THAT(warnings_with("rdmap20s0,rdmap21s0"), testing::Not(testing::HasSubstr("hides")));
    EXPECT_THAT(warnings_with("rdmap20s0"), testing::HasSubstr("hides NICs"));
}

}  // namespace
}  // namespace ft::test
