#include <fmt/format.h>
#include <gmock/gmock.h>

#include "test/support/scratch.hpp"
#include "topo/base/file.hpp"
#include "topo/formats/survey_file.hpp"
#include "topo/formats/survey_search.hpp"
#include "topo/load/input.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;

std::string stored_survey() { return read_file(SOURCE_DIR "/test/formats/survey-format-1.jsonl"); }

std::string host_found(std::string_view bytes, const HostKey& key) {
    const Survey survey = find_in_survey(bytes, key);
    return survey.hosts.empty() ? "none" : survey.hosts[0].name;
}

HostKey numbered_key(unsigned host) {
    HostKey key{fmt::format("node{}", host)};
    for (unsigned nic = 0; nic < 4; ++nic)
        key.addresses.push_back(fmt::format("{:08x}:{}", host, nic));
    return key;
}

Survey numbered_hosts(unsigned count) {
    Survey survey;
    for (unsigned number = 0; number < count; ++number) {
        const HostKey key = numbered_key(number);
        SurveyedHost& host = survey.hosts.emplace_back(SurveyedHost{key.name});
        for (const std::string& address : key.addresses)
            host.nics.push_back({{.address = address}, std::string(400, 'f')});
    }
    return survey;
}

TEST(SurveyFile, Format1StaysReadableAndIsWrittenAlike) {
    const SurveyedHost first{
        "node1",
        {{{"n0", PciAddress::parse("15:00.0"), 1, "15b3:1021", "0200:0000:0001:0000"},
          "5c1e0b7a9d3f2e41",
          true,
          Reached::rails,
          Bandwidth::mbps(371'200),
          true,
          false},
         {{"n1", PciAddress::parse("16:00.0"), 2, "15b3:1021", "0200:0000:0001:0001"},
          "0a9c44d1e27b8f63",
          true,
          Reached::rails_by_router,
          Bandwidth::mbps(90'400),
          false,
          true},
         {{"eth0"}}}};
    Survey survey = find_in_survey(stored_survey(), {"node1"});
    EXPECT_EQ(survey, (Survey{std::chrono::sys_seconds(std::chrono::seconds(1'798'880'400)),
                              Provider::verbs,
                              Network::infiniband,
                              Wiring{.isolated = true},
                              {first}}));
    const SurveyedHost second = find_in_survey(stored_survey(), {"node2"}).hosts.at(0);
    EXPECT_EQ(second.nics[0].reached, Reached::nobody);
    EXPECT_EQ(second.nics[1].reached, Reached::other_network);
    EXPECT_EQ(second.nics[1].was_rail, false);

    survey.hosts.insert(survey.hosts.begin(), second);
    const auto without_writer = [](std::string text) {
        const std::size_t start = text.find("\"writer\"");
        return text.erase(start, text.find('\n') - start);
    };
    EXPECT_EQ(without_writer(write_survey(survey)), without_writer(stored_survey()));
    EXPECT_EQ(read_surveyed_host(write_surveyed_host(first)), first);
}

TEST(SurveyFile, ItReadsAsEditorsAndJqSaveIt) {
    const std::string clean = stored_survey();
    for (const std::string& saved :
         {"\xef\xbb\xbf" + clean, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", " \n\n"),
          "\n" + clean, replaced(clean, "\"hosts\":2", "\"hosts\":2.0"),
          clean.substr(0, clean.size() - 1), replaced(clean, "\":", "\": "),
          replaced(clean, "\"nics\"", R"("later":{"key":[1]},"nics")")}) {
        for (const HostKey& key : {HostKey{"node2"}, HostKey{"pod", {"0200:0000:0002:0001"}}})
            EXPECT_EQ(find_in_survey(saved, key), find_in_survey(clean, {"node2"})) << saved;
    }
}

TEST(SurveyFile, AFaultIsNamed) {
    const std::string clean = stored_survey();
    for (const auto& [bytes, message] : std::vector<std::pair<std::string, const char*>>{
             {"", "the file is empty"},
             {"\x1f\x8b\x08", "gunzip"},
             {"\xff\xfe{", "UTF-16"},
             {"{\n \"format\": 1", "jq -c"},
             {R"({"format":1,"kind":"offer"})", "`fabtopo survey -o FILE` writes"},
             {replaced(clean, "\"format\":1", "\"format\":2"), "use a newer fabtopo"},
             {replaced(clean, R"("provider":"verbs",)", ""), R"(line 1: "provider" is missing)"},
             {replaced(clean, "isolated", "meshed"), "'meshed' is not a wiring"},
             {clean.substr(0, clean.size() - 9), "line 3: the JSON is cut short"},
             {clean.substr(0, clean.find(R"({"host":"node2)")), "says 2 hosts, and 1 line comes"},
             {clean + clean, "says 2 hosts, and 5 lines come"},
             {replaced(clean, "371200", "-1"), "line 2: \"nics[0].mbps\" is not a whole number"},
             {replaced(clean, "rails_by_router", "far"), "\"nics[1].reached\" is 'far'"},
             {clean + std::string(2 * max_survey_line_bytes, '['), "limit of 1 MiB"}})
        EXPECT_THAT(error_of([&text = bytes] { find_in_survey(text, {"node1"}); }),
                    HasSubstr(message));
    EXPECT_THAT(error_of([&] { read_recording(clean); }), HasSubstr("Give it to --survey"));
    EXPECT_THAT(error_of([] { find_in_survey(ReadAt(), max_survey_bytes + 1, {}); }),
                HasSubstr("limit of 4 GiB"));
    EXPECT_THAT(error_of([] {
                    write_surveyed_host({"big", std::vector<SurveyedNic>(1025)});
                }),
                HasSubstr("limit of 1024 NICs"));
}

TEST(SurveyFile, AHostIsKnownByItsNicsBeforeItsName) {
    Survey survey = numbered_hosts(3);
    const std::string bytes = write_survey(survey);
    const auto nics_of = [](unsigned host) { return numbered_key(host).addresses; };
    EXPECT_EQ(host_found(bytes, {"pod-7f3", {nics_of(1)[2], "veth"}}), "node1");
    EXPECT_EQ(host_found(bytes, {"node0", nics_of(2)}), "node2");
    EXPECT_EQ(host_found(bytes, {"node0", nics_of(9)}), "node0");
    HostKey got_a_spare_card = numbered_key(9);
    got_a_spare_card.addresses[0] = nics_of(1)[0];
    EXPECT_EQ(host_found(bytes, got_a_spare_card), "none");

    for (SurveyedHost& host : survey.hosts) host.name = "local\\host";
    EXPECT_THAT(find_in_survey(write_survey(survey), {"local\\host", nics_of(1)}).hosts,
                testing::ElementsAre(survey.hosts[1]));
    EXPECT_EQ(host_found(write_survey(survey), {"local\\host"}), "none");
}

TEST(SurveyFile, AHostOfALargeSurveyReadsOnlyAFewBlocks) {
    constexpr unsigned hosts = 1000;
    const std::string bytes = write_survey(numbered_hosts(hosts));
    std::size_t read = 0;
    const ReadAt read_at = [&](std::uint64_t offset, std::size_t count) {
        read += count;
        return bytes.substr(std::min<std::size_t>(offset, bytes.size()), count);
    };
    for (unsigned host = 0; host < hosts; host += 37) {
        read = 0;
        EXPECT_EQ(find_in_survey(read_at, bytes.size(), numbered_key(host)).hosts.at(0).name,
                  numbered_key(host).name);
        EXPECT_LT(read, bytes.size() / 4) << host;
    }
    EXPECT_EQ(host_found(bytes, {"node5", numbered_key(700).addresses}), "node700");
    EXPECT_EQ(host_found(bytes, numbered_key(hosts)), "none");
}

TEST(Wiring, EachHasANameThatReadsBack) {
    for (const Wiring wiring :
         {Wiring{}, Wiring{true, false}, Wiring{false, true}, Wiring{true, true}})
        EXPECT_EQ(parse_wiring(name_of(wiring)), wiring);
    EXPECT_EQ(parse_wiring(" Routed, isolated"), (Wiring{true, true}));
    EXPECT_EQ(parse_wiring(""), std::nullopt);
    EXPECT_THAT(error_of([] { parse_wiring("subnets,routed"); }), HasSubstr("is not a wiring"));
}

}  // namespace
}  // namespace ft::test
