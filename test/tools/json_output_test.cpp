#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "test/support/export_fixtures.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;

std::string many_gpus_xml(unsigned count) {
    std::string xml = R"(<system><cpu numaid="0">)";
    for (unsigned gpu = 0; gpu < count; ++gpu)
        xml += fmt::format(R"(<pci busid="{:x}:01:00.0" class="0x0302"/>)", gpu);
    return xml + "</cpu></system>";
}

/// The limit is on the heap, and not on the libraries that are mapped.
Outcome run_in_megabytes(unsigned megabytes, const std::string& arguments,
                         const std::string& input) {
    return run_program(
        {"sh", "-c", fmt::format("ulimit -d {}; \"$0\" {}", megabytes * 1024, arguments),
         built_command},
        input);
}

class LittleMemory : public testing::Test {
    void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
        GTEST_SKIP() << "a sanitizer's own memory exceeds the limit";
#endif
    }
};

TEST(JsonOutput, PrintedPieceByPieceItIsWhatOneDumpGives) {
    for (const char* const subcommand : {"map", "matrix"}) {
        for (const Names& source : {Names{"--sample", "mixed"}, Names{"-i", "-"}}) {
            const std::string text =
                run_clean({}, {subcommand, "--json", source[0], source[1]}, many_gpus_xml(0)).out;
            EXPECT_EQ(text, nlohmann::ordered_json::parse(text).dump(2) + "\n");
        }
    }
}

TEST_F(LittleMemory, TheMatrixIsNeverHeldAsAWhole) {
    const Outcome outcome =
        run_in_megabytes(32, "matrix --json -i - | tail -n 3", many_gpus_xml(200));
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(outcome.out, "  ],\n  \"warnings\": []\n}\n");
}

TEST_F(LittleMemory, RunningOutIsAnErrorAndNoAbort) {
    std::string snapshot = R"({"format": 1, "kind": "snapshot", "later": [)";
    for (int item = 0; item < 1'000'000; ++item) snapshot += "{},";
    const Outcome outcome = run_in_megabytes(32, "-i -", snapshot + "{}]}");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("out of memory"));
}

}  // namespace
}  // namespace ft::test
