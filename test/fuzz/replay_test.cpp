#include <gtest/gtest.h>

#include "test/fuzz/targets.hpp"
#include "topo/base/file.hpp"

namespace ft::test {
namespace {

TEST(Fuzz, FirstInputsAreAcceptedAndPastFindingsDoNoHarm) {
    for (const auto& [name, target] : fuzz_targets()) {
        const std::string folder = SOURCE_DIR "/test/fuzz/corpus/" + name + "/";
        EXPECT_FALSE(list_folder(folder).empty()) << folder;
        for (const std::string& file : list_folder(folder)) {
            SCOPED_TRACE(folder + file);
            testing::internal::CaptureStderr();
            const bool accepted = run_target(target, read_file(folder + file));
            EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
            EXPECT_TRUE(accepted || !file.starts_with("seed"));
        }
    }
}

}  // namespace
}  // namespace ft::test
