// `fabtopo survey` on loopback. test/stacks/survey has it between namespaces.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "test/support/process.hpp"
#include "test/support/scratch.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;

/// In `script`, "$0" is the command.
Outcome survey_through(const std::string& script, std::vector<std::string> words = {}) {
    words.insert(words.begin(), {"survey", "--include", "lo"});
    words.insert(words.end(), {"--", "sh", "-c", script, built_command});
    return run_fabtopo(words);
}

TEST(SurveyCommand, PassesOverGreetingsAndLabelsAndHandsItsOptionsOn) {
    const Outcome outcome = survey_through(
        R"(echo Welcome; "$0" survey --peer | sed -u 's/^/0: /; s/$/\r/')", {"--json"});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const auto found = nlohmann::json::parse(outcome.out);
    ASSERT_EQ(found["reach"].size(), 1U);
    EXPECT_EQ(found["reach"][0]["remote"], "lo");
    EXPECT_GT(found["reach"][0]["gbps"], 0);
    EXPECT_TRUE(found["wiring"].is_null());
    EXPECT_THAT(outcome.out, HasSubstr("both ends are on one host"));
}

TEST(SurveyCommand, SaysWhyThereIsNoPeer) {
    for (const auto& [script, message] : std::vector<std::pair<std::string, std::string>>{
             {"echo no such host; exit 255", "status 255, after it had printed \"no such host\""},
             {R"("$0" survey --peer </dev/null)", "pass standard input on to it"},
             {"cat", "did not answer within 3 s"},
             {"echo 'fabtopo-survey-says [1'; cat >/dev/null", "garbled"},
             {R"(sed -u 's/ \[1,/ [99,/' | "$0" survey --peer)", "install the same release"},
             {R"("$0" survey --peer | sed -u 's/"lo\\",[0-9]*,/"lo\\",999,/')", "does not fit"},
             {R"("$0" survey --peer --exclude '*')", "the peer: no NIC is usable"}}) {
        const Outcome outcome = survey_through(script, {"--timeout", script == "cat" ? "3" : "60"});
        EXPECT_EQ(outcome.status, 2) << script;
        EXPECT_THAT(outcome.err, HasSubstr(message));
        EXPECT_EQ(outcome.out, "");
    }
}

TEST(SurveyCommand, RefusesBeforeItStartsThePeer) {
    const Scratch scratch;
    const std::string trace = scratch.path() / "started";
    for (const std::vector<std::string>& words :
         std::vector<std::vector<std::string>>{{"-o", scratch.path() / "absent/file"},
                                               {"-o", scratch.path()},
                                               {"-o", "-"},
                                               {"--timeout", "0"},
                                               {"--sample", "p5"},
                                               {"--peer"}}) {
        EXPECT_EQ(survey_through(": >" + trace, words).status, 2) << words[0];
        EXPECT_FALSE(std::filesystem::exists(trace)) << words[0];
    }
    EXPECT_THAT(run_fabtopo({"survey"}).err, HasSubstr("ssh HOST fabtopo survey --peer"));
}

}  // namespace
}  // namespace ft::test
