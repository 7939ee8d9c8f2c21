// Subnets, switches, MTUs, GIDs and versions, under `doctor --expect` and `fleet`.
#include "test/core/compare/fixture.hpp"
#include "topo/formats/anonymize.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// The sound server on RoCE, where each rail has a subnet and a switch of its own in each rack.
class Cabled : public Fleets {
protected:
    Cabled() {
        build(h100, Network::roce);
        stand_in(1, 1);
        expected = machine;
    }

    void stand_in(unsigned rack, unsigned host) {
        health().nics.clear();
        for (NicId id = 0; id < 4; ++id) {
            machine.nics[id].subnet = fmt::format("10.{}.{}.0/24", id, rack);
            health().nics.push_back(
                {.name = machine.nics[id].name,
                 .mtu_bytes = 9000,
                 .rdma_mtu_bytes = 4096,
                 .gids = {{{1, 2, GidAddress::link_local}, {2, 1}, {3, 2}}},
                 .neighbours = {{"", fmt::format("02:00:00:00:0{}:0{}", rack, id),
                                 fmt::format("leaf{}{}", rack, id), std::to_string(host)}}});
        }
    }

    Neighbour& far_end(NicId id) { return health().nics[id].neighbours[0]; }
};

TEST_F(Cabled, AnotherHostOrRackIsNoAlarm) {
    stand_in(1, 2);
    EXPECT_EQ(alarms("expect"), "");
    stand_in(2, 1);
    EXPECT_EQ(alarms("expect"), "");
    EXPECT_THAT(said, HasSubstr("not compared: subnet, switch and switch port"));
}

TEST_F(Cabled, OnlyARailWithoutASwitchIsSaidToBeUncompared) {
    health().nics[3].neighbours.clear();
    save("rail");
    EXPECT_THAT(gaps(), testing::Contains(HasSubstr("neither lldpd")));
    files.clear();
    machine.nics[3].manages_nvswitch = true;
    save("management");
    EXPECT_THAT(gaps(), Not(testing::Contains(HasSubstr("neither lldpd"))));
}

TEST_F(Cabled, SwappedCablesAndSubnetsAreProblemsThatNameEachOther) {
    stand_in(1, 2);
    std::swap(far_end(1), far_end(3));
    EXPECT_EQ(alarms("expect"), "problem n1, problem n3");
    EXPECT_THAT(said, HasSubstr("switch is leaf13, not leaf11; n3 belongs there"));
    stand_in(1, 1);
    std::swap(machine.nics[0].subnet, machine.nics[2].subnet);
    EXPECT_EQ(alarms("expect"), "problem n0, problem n2");
    skipped = doctor::parse_checks("connections");
    EXPECT_EQ(alarms("expect"), "");
}

TEST_F(Cabled, OneSwappedCableOfABondIsFoundButNotItsMembersOrder) {
    for (NicId id = 0; id < 4; ++id)
        health().nics[id].neighbours.push_back({"second", fmt::format("spare{}", id), "", "1"});
    expected = machine;
    std::ranges::reverse(health().nics[0].neighbours);
    EXPECT_EQ(alarms("expect"), "");
    std::swap(far_end(1), far_end(2));
    EXPECT_EQ(alarms("expect"), "problem n1, problem n2");
}

TEST_F(Cabled, AStrayRailIsAProblemButANewSwitchOrAnotherPortIsAWarning) {
    machine.nics[0].subnet = "10.0.9.0/24";
    far_end(1).switch_id = "02:00:00:00:ff:ff";
    EXPECT_EQ(alarms("expect"), "problem n0, warning n1");
    stand_in(1, 1);
    far_end(2).switch_port = "48";
    EXPECT_EQ(alarms("expect"), "warning n2");
}

TEST_F(Cabled, InAnotherRackRailsMustShareSwitchesAsOnTheGoodMachine) {
    stand_in(2, 1);
    far_end(3) = {"", far_end(0).switch_id, far_end(0).switch_name, "2"};
    EXPECT_EQ(alarms("expect"), "problem n3");
    EXPECT_THAT(said, HasSubstr("n0 is there too"));
    for (Nic& nic : expected->nics) nic.subnet = "10.0.1.0/24";
    stand_in(2, 1);
    for (const NicId id : {1U, 2U, 3U}) machine.nics[id].subnet = "10.9.2.0/24";
    EXPECT_EQ(alarms("expect"), "problem n0");
}

TEST_F(Cabled, PlaceholdersAreNotComparedAndItSaysSo) {
    expected = anonymize(machine);
    std::swap(far_end(1), far_end(3));
    EXPECT_EQ(all_alarms(), "");
    alarms("expect");
    EXPECT_THAT(
        said,
        HasSubstr("not compared: subnet and switch (a capture has placeholders in their place)"));
    EXPECT_THAT(said, Not(HasSubstr("all that is expected")));
    EXPECT_THAT(said, Not(HasSubstr("only one of the machines")));
}

TEST_F(Cabled, AFilterBySubnetMakesNoDifferenceAndHidesNoLoss) {
    const Machine good = machine;
    for (const Machine& baseline : {anonymize(good), (stand_in(2, 1), machine)}) {
        expected = baseline;
        machine = good;
        filters = {.exclude = NicPatterns("10.2.1.0/24")};
        EXPECT_THAT(all_alarms(), Not(HasSubstr("expect")));
        filters = {.include = NicPatterns("10.0.1.0/24,10.1.1.0/24,10.2.1.0/24,10.3.1.0/24")};
        EXPECT_EQ(all_alarms(), "");
        machine.nics.pop_back();
        EXPECT_THAT(all_alarms(), HasSubstr("expect n3"));
    }
    expected = machine = good;
    machine.nics[1].subnet = "192.0.2.0/24";
    EXPECT_THAT(all_alarms(), HasSubstr("expect n1"))
        << "a rail has left the subnets of the filter";
}

TEST_F(Cabled, ASmallerMtuOrALostGidIsAProblemAndAnotherIndexOrVersionAWarning) {
    health().nics[0].mtu_bytes = 1500;
    health().nics[1].gids->resize(1);
    health().nics[2].gids->back().index = 5;
    health().nics[3].gids->push_back({7, 2, GidAddress::ipv6});
    EXPECT_EQ(alarms("expect"), "problem n0, problem n1, warning n2");
    EXPECT_THAT(said, HasSubstr("gid is index 1 (v2 link-local), not index 3 (v2 IPv4)"));
    stand_in(1, 1);
    pci("15:00.0").firmware = "28.39.1002";
    pci("13:00.0").driver_version = "570.86";
    EXPECT_EQ(alarms("expect"), "unknown host");
    EXPECT_THAT(said, HasSubstr("not compared: driver version and firmware"));
    expected = machine;
    pci("15:00.0").firmware = "28.36.1010";
    pci("13:00.0").driver_version = "550.54";
    EXPECT_EQ(alarms("expect"), "warning 0000:13:00.0, warning n0");
    skipped = doctor::parse_checks("versions");
    EXPECT_EQ(alarms("expect"), "");
}

TEST_F(Cabled, APortThatIsDownIsOneFault) {
    machine.nics[0].state = PortState::down;
    machine.nics[0].subnet.clear();
    health().nics[0] = {.name = "n0", .rdma_mtu_bytes = 1024, .gids = {{}}};
    health().nics[0].gids->clear();
    EXPECT_EQ(alarms("expect"), "problem n0");
}

TEST_F(Cabled, ARackWithoutAMajoritySaysThatEitherHostMayBeAtFault) {
    const auto note = [&] {
        return compare_fleet(files, {}).models.at(0).odd.at(0).differences.at(0).note;
    };
    save("swapped", [&] {
        stand_in(1, 1);
        std::swap(far_end(0), far_end(1));
    });
    save("a", [&] { stand_in(1, 2); });
    EXPECT_THAT(note(), testing::HasSubstr("no majority"));
    save("b", [&] { stand_in(1, 3); });
    EXPECT_EQ(groups(), (Names{"a b", "swapped /switch /switch"}));
    EXPECT_THAT(note(), testing::Not(testing::HasSubstr("no majority")));
}

TEST_F(Cabled, AFleetHoldsEachHostAgainstItsOwnRack) {
    for (const unsigned rack : {1U, 2U, 3U}) {
        for (unsigned host = 1; host <= (rack == 1 ? 5 : 3); ++host) {
            save(fmt::format("{}{}", rack, host), [&] {
                stand_in(rack, host);
                if (rack == 2 && host == 1) std::swap(far_end(0), far_end(1));
                if (rack == 3 && host == 2) machine.nics[2].subnet = "10.2.1.0/24";
            });
        }
    }
    save("alone", [&] { stand_in(4, 1); });
    save("doubled", [&] {
        stand_in(5, 1);
        far_end(1).switch_id = far_end(0).switch_id;
    });
    EXPECT_EQ(groups(), (Names{"11 12 13 14 15 22 23 31 33 alone", "21 /switch /switch",
                               "32 /subnet", "doubled /switch"}));
    EXPECT_EQ(gaps(), (Names{"subnet and switch (each rack or host has its own): alone doubled"}));
}

}  // namespace
}  // namespace ft::test
