#include "topo/base/text.hpp"

#include <gmock/gmock.h>

#include "test/support/scratch.hpp"
#include "topo/base/file.hpp"
#include "topo/base/log.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Text, SplitDropsBlanksAndEmptyItems) {
    EXPECT_THAT(split(" a, b ,,c,\r\n", ','), ElementsAre("a", "b", "c"));
}

TEST(Text, PrintableSpellsOutWhatCouldDriveATerminal) {
    EXPECT_EQ(printable("a\x1b[2J\n\x9b$(b)"), "a\\x1b[2J\\x0a\\x9b$(b)");
}

TEST(Text, NumbersMustBeWholeAndFinite) {
    EXPECT_EQ(parse_integer<int>("12"), 12);
    EXPECT_EQ(parse_integer<int>("12x"), std::nullopt);
    EXPECT_EQ(parse_integer<std::uint8_t>("256"), std::nullopt);
    EXPECT_EQ(leading_number("2.5 GT/s"), 2.5);
    EXPECT_EQ(leading_number("inf"), std::nullopt);
}

TEST(File, AnEndlessFileIsRefusedAtTheLimit) {
    EXPECT_THAT(error_of([] { read_file("/dev/zero"); }), HasSubstr("limit of 64 MiB"));
}

TEST(Log, LevelsAreReadInAnyCase) {
    EXPECT_EQ(parse_log_level(" Info"), LogLevel::info);
    EXPECT_THAT(error_of([] { parse_log_level("loud"); }), HasSubstr("off, warn, info or debug"));
}

}  // namespace
}  // namespace ft::test
