#include "core/compare/fleet.hpp"

#include "test/core/compare/fixture.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;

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

TEST_F(Fleets, ATieGoesToTheSounderMachineInEitherOrder) {
    const auto lose_a_port = [&] { machine.nics[0].state = PortState::down; };
    const auto lose_a_gpu = [&] { machine.accelerators.pop_back(); };
    const auto slow_all_rails = [&] {
        for (Nic& nic : machine.nics) nic.line_rate = gbps(200);
    };
    const auto limit_memory = [&] { health().memlock_bytes = std::uint64_t{1} << 30U; };
    for (const auto& harm : std::vector<std::function<void()>>{lose_a_port, lose_a_gpu,
                                                               slow_all_rails, limit_memory}) {
        files.clear();
        save("harmed", harm);
        save("sound");
        for (int order = 0; order < 2; ++order) {
            EXPECT_THAT(groups(), testing::ElementsAre("sound", testing::StartsWith("harmed /")));
            std::swap(files[0], files[1]);
        }
    }
    EXPECT_THAT(run_clean({}, {"fleet", files[0], files[1]}).out,
                testing::ContainsRegex("Winner of a tie \\(1 file\\):[^(]*sound"));
}

TEST_F(Fleets, AGpuThatMayBeSlowOrIdleIsListedAsNotCompared) {
    save("gen3", [&] { pci("13:00.0").current.megatransfers = 8000; });
    save("idle", [&] { pci("13:00.0").current.megatransfers = 2500; });
    save("narrow", [&] { pci("13:00.0").current = {8000, 8}; });
    save("a");
    EXPECT_EQ(groups(), (Names{"gen3 idle a", "narrow /pcie"}));
    EXPECT_THAT(gaps(), testing::Contains(testing::MatchesRegex("pcie .*may only be idle.: gen3")));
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

TEST_F(Fleets, ItSaysThatAcsWentUncomparedWithoutRoot) {
    const auto without_root = [&] { pci("12:00.0").controls.reset(); };
    save("user1", without_root);
    save("user2", without_root);
    EXPECT_THAT(gaps(), testing::Contains("acs (only root can read that): user1 user2"));
    save("root");
    EXPECT_THAT(gaps(), testing::Contains("acs (only root can read that): user1 user2"));
}

TEST_F(Fleets, EachModelIsHeldAgainstItsOwnMajorityAndALoneMachineIsOdd) {
    for (const char* const name : {"a1", "a2", "a3", "a4"}) save(name);
    for (const char* const name : {"bare1", "bare2"})
        save(name, [&] { machine.accelerators.clear(); });
    build(mi300x, Network::infiniband);
    save("b-down", [&] { machine.nics[0].state = PortState::down; });
    save("b1");
    EXPECT_EQ(groups().size(), 4U);
    save("b2");
    EXPECT_EQ(groups(), (Names{"a1 a2 a3 a4", "bare1 bare2 /present /present /present /present",
                               "b1 b2", "b-down /state"}));
    TestMachine other;
    other.numa(0).gpus(1).nics(1);
    machine = other.machine();
    files.resize(4);
    save("c1");
    EXPECT_THAT(groups(), testing::ElementsAre("a1 a2 a3 a4", testing::StartsWith("c1 /")));
    save("c2");
    EXPECT_EQ(groups(), (Names{"a1 a2 a3 a4", "c1 c2"}));
    EXPECT_FALSE(compare_fleet(files, {}).has_faults());
}

TEST_F(Fleets, AProblemThatAllShareFailsTheFleetUnlessItIsSkipped) {
    for (const char* const name : {"a", "b"})
        save(name, [&] { pci("12:00.0").controls->acs = 0x1d; });
    const Outcome text = run_clean({}, {"fleet", files[0], files[1]});
    EXPECT_EQ(text.status, 1);
    EXPECT_THAT(text.out, testing::StartsWith("Problems (2 of 2 files): "));
    EXPECT_THAT(text.out, HasSubstr("problem  [acs] 0000:13:00.0"));
    const Json answer = Json::parse(run_clean({}, {"fleet", "--json", files[0], files[1]}).out);
    EXPECT_EQ(answer["problems"][0]["findings"][0]["check"], "acs");
    save("mended");
    EXPECT_EQ(run_clean({}, {"fleet", "--skip", "acs", files[0], files[1], files[2]}).status, 0);
}

TEST_F(Fleets, OneChangeOnManyDevicesIsSaidOnce) {
    save("a");
    save("b", [&] {
        for (auto& [address, device] : health().pci) device.iommu = "DMA";
    });
    const std::string text = run_clean({}, {"fleet", files[0], files[1]}).out;
    EXPECT_THAT(text,
                testing::StartsWith("Odd (1 file): " + files[1] +
                                    "\n  - accelerator 0000:13:00.0 and 3 more: iommu DMA "
                                    "instead of identity\n  - NIC n0 (0000:15:00.0) and 3 more"));
    EXPECT_THAT(run_clean({}, {"fleet", "-v", files[0], files[1]}).out, HasSubstr("NIC n3 "));
}

TEST_F(Fleets, TheLastLineCountsTheMachinesThatAreAlikeButHaveProblems) {
    save("user", [&] { pci("12:00.0").controls.reset(); });
    save("root", [&] { pci("12:00.0").controls->acs = 0x1d; });
    EXPECT_THAT(run_clean({}, {"fleet", files[0], files[1]}).out,
                HasSubstr("2 files: 2 alike (1 with problems), 0 odd"));
}

TEST_F(Fleets, TheCommandNamesOddAndBadFilesAndGoesOn) {
    save("good");
    save("lost", [&] { machine.nics.pop_back(); });
    const std::string& good = files[0];
    const std::string cut = folder.write("cut", R"({"format": 1, "kind": "snapshot")");
    const Outcome odd = run_clean({}, {"fleet", cut, good, "missing", files[1], good});
    EXPECT_EQ(odd.status, 1);
    EXPECT_THAT(odd.out,
                HasSubstr("Odd (1 file): " + files[1] + "\n  - NIC n3 (0000:26:00.0): missing"));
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
