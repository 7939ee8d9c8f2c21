// Shell scripts take the helper's place here, to show what it is given and how its end is told.
#include "topo/load/helper_process.hpp"

#include <fcntl.h>

#include <csignal>

#include <gmock/gmock.h>

#include "config.h"
#include "test/support/scratch.hpp"
#include "topo/load/helper.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;

std::string end_of_script(const std::string& script,
                          std::chrono::milliseconds limit = std::chrono::seconds(60)) {
    Scratch folder;
    const std::string path = folder.write("helper", "#!/bin/sh\n" + script);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    return error_of([&] { helper::Process(path).ask({helper::Topic::libfabric_version}, limit); });
}

TEST(HelperProcess, ItInheritsNoDescriptorAndNoSignalSetting) {
    const Descriptor opened(open("/dev/null", O_RDONLY));
    const Descriptor inheritable(fcntl(opened.get(), F_DUPFD, 40));
    // 4 is the folder that ls reads.
    EXPECT_THAT(end_of_script("exec ls -m /proc/self/fd"), HasSubstr(R"("0, 1, 2, 3, 4")"));
    const auto usual = std::signal(SIGTERM, SIG_IGN);
    EXPECT_EQ(end_of_script("kill -TERM $$"), "the helper process died: Terminated");
    static_cast<void>(std::signal(SIGTERM, usual));
}

TEST(HelperProcess, AnEarlyEndIsToldWithItsLastLine) {
    EXPECT_EQ(end_of_script("echo no driver >&2; exit 3"),
              R"(the helper process exited with status 3 (its last line was "no driver"))");
    EXPECT_THAT(end_of_script("printf 'x:' >&3; exit 3"), HasSubstr("garbled"));
}

TEST(HelperProcess, OneThatHangsIsKilledAtTheLimit) {
    EXPECT_EQ(end_of_script("trap '' TERM; exec sleep 600", std::chrono::milliseconds(50)),
              "the helper process did not finish within 0.05 s");
}

TEST(HelperProcess, AQuestionNamesNoReleaseSoTheHelperOfAnotherOneAnswers) {
    EXPECT_THAT(helper::pack_question({helper::Topic::libfabric_version}),
                testing::Not(HasSubstr(PACKAGE_VERSION)));
}

TEST(HelperProcess, OneOfAnotherProtocolSaysToRestart) {
    const std::string question = helper::pack_fields({"protocol 0", "0", ""});
    EXPECT_THAT(error_of([&] { helper::unpack_question(question); }),
                HasSubstr("restart the program"));
}

TEST(HelperProcess, FieldsHoldAnyBytesAndArriveInPieces) {
    const helper::Fields fields{"", "3:a", std::string("\0\xff\n", 3)};
    const std::string bytes = helper::pack_fields({helper::pack_fields(fields)});
    for (std::size_t length = 0; length < bytes.size(); ++length) {
        std::string_view piece = std::string_view(bytes).substr(0, length);
        EXPECT_FALSE(helper::take_field(piece)) << length;
    }
    EXPECT_EQ(helper::unpack_fields(helper::unpack_fields(bytes).at(0)), fields);
}

}  // namespace
}  // namespace ft::test
