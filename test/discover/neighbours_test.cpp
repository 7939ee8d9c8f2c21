// test/stacks/neighbours has the real lldpd and ibsim. These have the layouts that need hardware.
#include "topo/discover/neighbours.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "test/support/sys_tree.hpp"
#include "topo/discover/health.hpp"
#include "topo/discover/lldp.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// lldpcli's text for a switch on each of these interfaces, whose port is named after it.
std::string heard_on(const std::vector<std::string>& interfaces) {
    nlohmann::json entries;
    for (const std::string& name : interfaces) {
        nlohmann::json& entry = entries.emplace_back();
        entry["name"] = name;
        entry["chassis"][0]["id"][0]["value"] = "00:00:5e:00:53:01";
        entry["port"][0]["id"][0]["value"] = "to-" + name;
    }
    nlohmann::json document;
    document["lldp"][0]["interface"] = entries;
    return document.dump();
}

class Neighbours : public testing::Test {
protected:
    SysTree::Path stack(const std::string& name, const std::vector<SysTree::Path>& lowers,
                        const SysTree::Attributes& attributes = {}) {
        SysTree::Path upper = sys.netdev(name, "", attributes);
        for (const SysTree::Path& lower : lowers)
            sys.link(upper / ("lower_" + lower.filename().string()), lower);
        return upper;
    }

    static std::vector<std::string> ports_of(const Nic& nic, const std::string& text) {
        Machine machine;
        machine.nics = {nic};
        machine.health = read_health(machine, Sysfs::from_environment());
        add_lldp_neighbours(machine, Sysfs::from_environment(), text);
        std::vector<std::string> ports;
        for (const Neighbour& neighbour : machine.health->nics.at(0).neighbours)
            ports.push_back(neighbour.switch_port);
        return ports;
    }

    SysTree sys;
    SysTree::Path card = sys.function("01:00.0", connectx_ethernet);
    SysTree::Path eth0 = sys.netdev("eth0", card);
    SysTree::Path eth1 = sys.netdev("eth1", sys.function("01:00.1", connectx_ethernet));
};

TEST_F(Neighbours, ALayeredInterfaceHasThoseOfItsCables) {
    const SysTree::Path vlan = stack("bond0.7", {stack("bond0", {eth0, eth1})});
    stack("br0", {vlan, sys.netdev("vnet0", "")}, {{"bridge/stp_state", "0"}});
    const std::string text = heard_on({"eth1", "vnet0", "eth2", "eth0"});
    for (const char* const name : {"bond0", "bond0.7", "br0"})
        EXPECT_THAT(ports_of({name, name}, text), ElementsAre("to-eth0", "to-eth1")) << name;
    EXPECT_THAT(ports_of({"eth1", "eth1"}, text), ElementsAre("to-eth1"));
    EXPECT_THAT(
        ports_of({.name = "mlx5_bond_0", .netdev = "eth0", .members = {{"eth0"}, {"eth1"}}}, text),
        ElementsAre("to-eth0", "to-eth1"));
}

TEST_F(Neighbours, AVirtualFunctionHasThatOfItsPhysicalPort) {
    const SysTree::Path function = sys.function("01:00.2", connectx_ethernet);
    sys.link(function / "physfn", card);
    sys.netdev("vf0", function);
    sys.netdev("second", card, {{"dev_port", "1"}});
    sys.netdev("representor", card, {{"phys_port_name", "pf0vf1"}});
    for (const char* const name : {"eth0", "second", "representor"})
        sys.write(card / "net" / name, {});
    EXPECT_THAT(ports_of({"vf0", "vf0"}, heard_on({"eth0", "eth1", "second", "representor"})),
                ElementsAre("to-eth0"));
}

TEST_F(Neighbours, TheFirmwareOfABondsMemberIsNone) {
    sys.write(eth1, {{"bonding_slave/perm_hwaddr", "00:00:5e:00:53:01"}});
    EXPECT_THAT(ports_of({"eth1", "eth1"}, heard_on({"eth1"})), IsEmpty());
}

TEST(LldpText, DamageGivesNoNeighbourAndNoError) {
    const std::string text = heard_on({"eth0"});
    EXPECT_EQ(read_lldp_neighbours(text, {}).size(), 1U);
    for (std::size_t length = 0; length < text.size(); ++length)
        EXPECT_THAT(read_lldp_neighbours(text.substr(0, length), {}), IsEmpty());
    for (const char* const other :
         {"[]", R"({"lldp": 1})", R"({"lldp": [{"interface": [1, []]}]})",
          R"({"lldp": [{"interface": [{"chassis": [1], "port": [1]}]}]})"})
        EXPECT_THAT(read_lldp_neighbours(other, {}), IsEmpty()) << other;
}

}  // namespace
}  // namespace ft::test
