#include <sched.h>

#include <thread>

#include <gmock/gmock.h>
#include <fabtopo/fabtopo.hpp>

#include "test/support/process.hpp"
#include "test/support/scratch.hpp"

namespace ft::test {
namespace {

using fabtopo_cxx::TextOptions;
using fabtopo_cxx::Topology;
using testing::HasSubstr;

class Reports : public testing::Test {
protected:
    static Topology open(const std::string& file, const char* accelerator = nullptr) {
        fabtopo_cxx::Options options;
        options.input = file.c_str();
        options.accelerator = accelerator;
        return Topology(options);
    }

    [[nodiscard]] std::string printed(std::vector<std::string> words) const {
        words.insert(words.end(), {"--input", input});
        return run_fabtopo(words).out;
    }

    const std::string input = data_path("server.hwloc2.xml");
    const Topology topology = open(input);
    TextOptions options;
};

TEST_F(Reports, EachIsWhatItsCommandPrints) {
    for (const char* const format : {"nccl", "rccl", "mooncake", "vllm", "sglang"})
        EXPECT_EQ(text_report(topology, format).text, printed({"export", format})) << format;
    EXPECT_EQ(text_report(topology, "doctor").text, printed({"doctor", "--json"}));
    EXPECT_EQ(text_report(topology, "Snapshot").text, printed({"capture"}));
    options.flags = FABTOPO_TEXT_KEEP_IDENTIFIERS;
    EXPECT_EQ(text_report(topology, "snapshot", options).text,
              printed({"capture", "--keep-identifiers"}));

    EXPECT_EQ(text_report(open(input, "1a:00.0"), "env").text,
              printed({"export", "env", "--gpu", "1a:00.0"}));
    options.flags = FABTOPO_TEXT_JSON | FABTOPO_TEXT_PER_RANK;
    options.gpu = "9a:00.0";
    EXPECT_EQ(text_report(topology, "env", options).text,
              printed({"export", "env", "--gpu", "9a:00.0", "--per-rank", "--json"}));
}

TEST_F(Reports, DoctorHoldsAMachineAgainstAnExpectedOne) {
    const std::string other = data_path("linked.hwloc2.xml");
    const Topology expected = open(other);
    options.expected = expected.get();
    options.skip = "acs";
    EXPECT_EQ(text_report(topology, "doctor", options).text,
              printed({"doctor", "--json", "--expect", other, "--skip", "acs"}));
}

TEST_F(Reports, ASnapshotOfTheLiveMachineHasItsFactsAndOpens) {
    Scratch scratch;
    const Topology live;
    const std::string snapshot = text_report(live, "snapshot").text;
    EXPECT_THAT(snapshot, HasSubstr("\"health\""));
    EXPECT_EQ(open(scratch.write("live.json", snapshot)).nics().size(), live.nics().size());
}

TEST_F(Reports, ANameOrAnOptionThatDoesNotFitIsRefused) {
    const auto failure = [&](const char* name) {
        return error_of([&] { text_report(topology, name, options); });
    };
    EXPECT_THAT(failure("map"), HasSubstr("there is no report 'map'; choose from env, "));
    options.flags = FABTOPO_TEXT_JSON;
    EXPECT_EQ(failure("nccl"), "the report 'nccl' has no JSON");
    options.flags = FABTOPO_TEXT_PROBE;
    EXPECT_EQ(failure("snapshot"), "the report 'snapshot' has no probe");
    EXPECT_THAT(failure("doctor"), HasSubstr("needs the live machine"));
    options.flags = 16;
    EXPECT_THAT(failure("env"), HasSubstr("unknown flags"));
    fabtopo_text_free(nullptr);
}

TEST_F(Reports, BindingKeepsTheCallingThreadNearItsAcceleratorOrWarns) {
    const auto own_cpus = [] {
        cpu_set_t cpus{};
        EXPECT_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
        return cpus;
    };
    const cpu_set_t before = own_cpus();
    if (!CPU_ISSET(0, &before)) GTEST_SKIP() << "the recording's first node has only CPU 0";
    std::thread([&] {
        EXPECT_THAT(bind_process(topology, "1a:00.0").text, HasSubstr(R"("cpus": "0")"));
        const cpu_set_t bound = own_cpus();
        EXPECT_TRUE(CPU_COUNT(&bound) == 1 && CPU_ISSET(0, &bound));
        EXPECT_THAT(bind_process(topology, "9a:00.0").warnings,
                    testing::Contains(HasSubstr("nothing is bound")));
        EXPECT_LT(fabtopo_bind(topology.get(), "77:00.0", nullptr), 0);
        EXPECT_EQ(fabtopo_bind_with(topology.get(), "1a:00.0", 2, nullptr), -FI_EBADFLAGS);
        ScopedEnv rank("LOCAL_RANK", "1");
        rank.set("LOCAL_WORLD_SIZE", "2");
        for (const char* const hidden : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"})
            rank.set(hidden, "");
        EXPECT_THAT(bind_process(topology, nullptr, FABTOPO_BIND_OWN_CPUS).warnings,
                    testing::Contains(HasSubstr("no CPUs of its own: CPUs 0 are too few")));
    }).join();
    const cpu_set_t after = own_cpus();
    EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

}  // namespace
}  // namespace ft::test
