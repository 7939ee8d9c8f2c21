#include "core/compare/fleet.hpp"

#include "test/core/doctor/fixture.hpp"
#include "test/support/export_fixtures.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;

class Fleets : public Doctor {
protected:
    Fleets() { pci("12:00.0").controls->acs = 0; }

    /// Saves the sound server with a change.
    void save(
        const std::string& name, const std::function<void()>& change = [] {}) {
        const Machine sound = machine;
        change();
        files.push_back(folder.write(name, write_snapshot(machine, SnapshotForm::identified)));
        machine = sound;
    }

    /// Each group's files, and the properties in which it differs.
    [[nodiscard]] Names groups() const {
        Names lines;
        for (const auto& [paths, found] : survey_fleet(files, {}).groups) {
            Names words;
            for (const std::string& path : paths)
                words.push_back(std::filesystem::path(path).filename());
            for (const Difference& one : found) {
                if (one.nature != Nature::consequence) words.push_back("/" + one.property);
            }
            lines.push_back(join(words, " "));
        }
        return lines;
    }

    Scratch folder;
    Names files;
};

TEST_F(Fleets, OddCapturesAreGroupedAgainstTheMajorityWhereverItStands) {
    const auto lose_a_nic = [&] { machine.nics.pop_back(); };
    save("acs", [&] { pci("12:00.0").controls->acs = 0x1d; });
    save("lost1", lose_a_nic);
    save("a");
    save("lost2", lose_a_nic);
    save("b");
    save("c");
    EXPECT_EQ(groups(), (Names{"a b c", "lost1 lost2 /present", "acs /acs"}));
}

TEST_F(Fleets, WhatTellsHealthyHostsApartIsNoDifference) {
    for (const unsigned host : {1U, 2U, 3U}) {
        save(std::to_string(host), [&] {
            machine.nics[0].name = fmt::format("enx00005e0053a{}", host);
            machine.nics[0].subnet = fmt::format("10.0.{}.0/24", host);
            machine.nics.push_back(
                {.name = fmt::format("veth{}", host), .backing = Backing::software});
            machine.interconnect->fabrics[machine.accelerators[0].pci] = {
                .state = FabricState::ready, .id = {.clique = host}};
            if (host == 2) pci("13:00.0").current.megatransfers = 2500;
        });
    }
    EXPECT_EQ(groups(), Names{"1 2 3"});
}

TEST_F(Fleets, CapturesThatKnowLessNeitherSplitTheMajorityNorHideAFault) {
    const auto without_root = [&] { pci("12:00.0").controls.reset(); };
    save("user1", without_root);
    save("user2", without_root);
    save("root1");
    save("root2");
    save("acs", [&] { pci("12:00.0").controls->acs = 0x1d; });
    for (const char* const name : {"x", "y", "z"}) save(name, [&] { machine.nics.pop_back(); });
    EXPECT_EQ(groups(), (Names{"user1 user2 root1 root2", "x y z /present", "acs /acs"}));
}

TEST_F(Fleets, TheCommandNamesOddAndBadFilesAndGoesOn) {
    save("good");
    save("lost", [&] { machine.nics.pop_back(); });
    const std::string& good = files[0];
    const std::string cut = folder.write("cut", R"({"format": 1, "kind": "snapshot")");
    const Outcome odd = run_clean({}, {"fleet", cut, good, "missing", files[1], good});
    EXPECT_EQ(odd.status, 1);
    EXPECT_THAT(odd.out,
                HasSubstr("Odd (1): " + files[1] + "\n  - NIC n3 (0000:26:00.0): missing"));
    EXPECT_THAT(odd.out, HasSubstr("5 files: 2 alike, 1 odd, 2 unread"));
    EXPECT_THAT(odd.err, testing::AllOf(HasSubstr(cut + ": "), HasSubstr("missing: ")));

    EXPECT_EQ(run_clean({}, {"fleet", good, good}).status, 0);
    const Outcome alike = run_clean({}, {"fleet", good, cut, "--json"});
    EXPECT_EQ(alike.status, 2);
    const Json answer = Json::parse(alike.out);
    EXPECT_EQ(answer["groups"][0]["files"][0], good);
    EXPECT_EQ(answer["unread"][0]["file"], cut);
    EXPECT_EQ(run_clean({}, {"fleet", good, "--exclude", "n0", good, "-v"}).status, 0);
    expect_refused({"fleet"}, "file");
    expect_refused({"fleet", "-", "-"}, "only once");
    expect_refused({"fleet", "--scope", "nonsense", good}, "nonsense");
}

}  // namespace
}  // namespace ft::test
