#pragma once

#include <future>
#include <map>
#include <set>
#include <sstream>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "test/support/process.hpp"

/// A test whose body judges `outcome`, that of a script for the program `site`.
#define SITE_TEST(suite, name, script)                                                     \
    const bool suite##name##_has_script = OnSite::scripts().emplace(#name, script).second; \
    TEST_F(suite, name)

namespace ft::test {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Words = std::vector<std::string>;

/// The sites mostly wait for their shaped links, so those of a suite all run at once.
class OnSite : public testing::Test {
public:
    static std::map<std::string, std::string>& scripts() {
        static std::map<std::string, std::string> all;
        return all;
    }

    static void SetUpTestSuite() {
        const testing::TestSuite& suite = *testing::UnitTest::GetInstance()->current_test_suite();
        for (int at = 0; at < suite.total_test_count(); ++at) {
            if (!suite.GetTestInfo(at)->should_run()) continue;
            const std::string name = suite.GetTestInfo(at)->name();
            const Words words{"timeout",
                              "-s",
                              "KILL",
                              "240",
                              SOURCE_DIR "/test/stacks/survey/site",
                              "BUILD=" BUILD_DIR "; PATH=$BUILD:$PATH\n" + scripts().at(name)};
            running()[name] = std::async(std::launch::async, run_program, words, "");
        }
    }

protected:
    void SetUp() override {
        outcome = running().at(testing::UnitTest::GetInstance()->current_test_info()->name()).get();
        if (outcome.status == 77) GTEST_SKIP() << outcome.err;
    }

    void TearDown() override {
        if (HasFailure()) std::cout << outcome.out.substr(0, 6000) << outcome.err;
    }

    /// The script may print several.
    [[nodiscard]] json document(std::size_t index = 0) const {
        std::istringstream text(outcome.out);
        json value;
        for (std::size_t at = 0; at <= index; ++at) text >> value;
        return value;
    }

    /// "dead b rail1", with a question mark if it may be the other end.
    [[nodiscard]] Words findings(const char* list = "faults", std::size_t index = 0) const {
        Words found;
        const json all = document(index);
        for (const json& one : all.at(list)) {
            std::string text = one.at("kind");
            for (const char* const key : {"host", "nic"})
                text += one.at(key).is_null() ? "" : " " + one.at(key).get<std::string>();
            found.push_back(text + (one.at("either_end") ? "?" : ""));
        }
        return found;
    }

    /// The pairs that met, as "rail0 rail1".
    [[nodiscard]] std::map<std::string, json> reach() const {
        std::map<std::string, json> pairs;
        const json all = document();
        for (const json& pair : all.at("reach"))
            pairs[pair.value("local", "") + " " + pair.value("remote", "")] = pair;
        return pairs;
    }

    /// A NIC in a document of `map --json`.
    [[nodiscard]] json nic_in(std::size_t index, const std::string& name) const {
        const json map = document(index);
        for (const json& nic : map.at("nics")) {
            if (nic.at("name") == name) return nic;
        }
        return nullptr;
    }

    Outcome outcome;

private:
    static std::map<std::string, std::future<Outcome>>& running() {
        static std::map<std::string, std::future<Outcome>> all;
        return all;
    }
};

}  // namespace ft::test
