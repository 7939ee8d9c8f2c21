#include "topo/formats/snapshot.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "test/support/scratch.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/formats/anonymize.hpp"
#include "topo/formats/machine_bytes.hpp"

namespace ft::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// It has every key. A released format's file is never edited.
const std::string& format_1() {
    static const std::string text = read_file(SOURCE_DIR "/test/formats/snapshot-format-1.json");
    return text;
}

std::string lossless(const Machine& machine) {
    return write_snapshot(machine, SnapshotForm::identified);
}

std::string refusal(const std::string& text) {
    return error_of([&] { read_snapshot(text); });
}

std::string refusal(const char* pointer, const json& value) {
    json document = json::parse(format_1());
    document[json::json_pointer(pointer)] = value;
    return refusal(document.dump());
}

TEST(Snapshot, Format1KeepsItsMeaning) {
    const Machine machine = read_snapshot(format_1());
    EXPECT_THAT(outline(machine),
                ElementsAre("0000:13:00.0 nvidia numa0 x1", "10000:93:00.0 amd numa4 x2",
                            "0000:14:00.0 rocex02005e0053aa11bb:1 roce numa0",
                            "- eth\xff:2 ip numa? down"));
    EXPECT_EQ(machine.nics[0].line_rate, gbps(400));
    EXPECT_EQ(machine.nics[0].entry_of(Provider::verbs)->domain(Endpoint::dgram),
              "rocex02005e0053aa11bb-dgram");
    EXPECT_EQ(machine.tree[6].identity.device, 0x2330);
    EXPECT_EQ(machine.numa_latency.at({4, 0}), 32U);
    EXPECT_EQ(machine.driver_devices.at(0).alias.function, 1);
    EXPECT_EQ(machine.interconnect->fabrics.begin()->second.id.id[1], 0x23);
    EXPECT_EQ(machine.health->memlock_bytes, Health::unlimited);
    EXPECT_EQ(machine.health->pci.rbegin()->second.current.lanes, 8U);
}

TEST(Snapshot, TheLosslessFormGivesBackEveryKey) {
    const json written = json::parse(lossless(read_snapshot(format_1())));
    // The reader fills in newer keys from what the file has under `health`.
    EXPECT_EQ(json::diff(json::parse(format_1())["machine"], written["machine"]),
              json::parse(R"([{"op": "add", "path": "/nics/0/verbs_node", "value": "uverbs0"}])"));
}

TEST(MachineBytes, HoldAllThatASnapshotHolds) {
    Machine unread;
    unread.interconnect.reset();
    for (const Machine& machine : {read_snapshot(format_1()), Machine(), unread})
        EXPECT_EQ(lossless(machine_from_bytes(machine_to_bytes(machine))), lossless(machine));
}

TEST(MachineBytes, ThatAreCutOrChangedAreRefusedOrGiveASoundMachine) {
    const std::string bytes = machine_to_bytes(read_snapshot(format_1()));
    EXPECT_THAT(error_of([&] { machine_from_bytes(bytes + "x"); }), HasSubstr("damaged"));
    EXPECT_THAT(error_of([&] { machine_from_bytes("xx" + bytes); }), HasSubstr("another build"));
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        EXPECT_THAT(error_of([&] { machine_from_bytes(bytes.substr(0, at)); }),
                    HasSubstr("damaged"));
        std::string changed = bytes;
        changed[at] = static_cast<char>(~changed[at]);
        std::string sound = format_1();
        error_of([&] { sound = lossless(machine_from_bytes(changed)); });
        EXPECT_EQ(refusal(sound), "no error") << at;
    }
}

TEST(Snapshot, LinksThatWereNotReadStayUnread) {
    Machine machine;
    EXPECT_TRUE(read_snapshot(lossless(machine)).interconnect);
    machine.interconnect.reset();
    EXPECT_FALSE(read_snapshot(lossless(machine)).interconnect);
    EXPECT_FALSE(read_snapshot(lossless(machine)).health);
}

TEST(Snapshot, NamesStayTextAndComeBackWhole) {
    for (const std::string name :
         {"\"'$(id)`<a>&\\", "\x1b[2J\x7f\n", "\xc3\xa9\xc2\x9b", "\xff\xc3"}) {
        Machine machine;
        machine.nics.push_back({.name = name});
        const std::string text = lossless(machine);
        EXPECT_THAT(text, testing::MatchesRegex("[ -~\n]*"));
        EXPECT_EQ(read_snapshot(text).nics.at(0).name, name);
    }
}

TEST(Snapshot, ItReadsAsUsersSaveIt) {
    const std::string clean = lossless(read_snapshot(format_1()));
    for (const std::string& text :
         {"\xef\xbb\xbf" + format_1(), "\r\n" + replaced(format_1(), "\n", "\r\n\r\n"),
          replaced(format_1(), "\"roce\"", "\"RoCE\""),
          replaced(format_1(), "\"node\":", R"("later": {"a": [1]}, "node":)"),
          replaced(format_1(), "\"format\": 1", "\"format\": 1.5")}) {
        EXPECT_TRUE(looks_like_snapshot(text));
        EXPECT_EQ(lossless(read_snapshot(text)), clean);
    }
    EXPECT_FALSE(looks_like_snapshot("<system/>"));
    EXPECT_THAT(refusal(std::string("\xff\xfe{\0", 4)), HasSubstr("UTF-16"));
}

TEST(Snapshot, OtherFormatsAreRefusedByName) {
    EXPECT_EQ(
        refusal(R"({"format": 2, "all": "new"})"),
        "it has format 2, and this fabtopo reads snapshots up to format 1; use a newer fabtopo");
    EXPECT_THAT(refusal(R"({"format": 1, "nics": []})"), HasSubstr("`fabtopo capture`"));
    EXPECT_THAT(refusal("/format", "1"), HasSubstr("no \"format\" number"));
    EXPECT_EQ(refusal("{\n\"format\": 1,\n"), "the JSON is cut short or damaged at line 3");
    EXPECT_THAT(refusal(R"({"format": 1e999})"), HasSubstr("out of range"));
}

TEST(Snapshot, DamageIsRefusedWithItsKey) {
    const std::vector<std::tuple<const char*, json, const char*>> cases{
        {"/machine/nodes", json::array(), "machine.nodes[0] is not the machine"},
        {"/machine/nodes/4/parent", 10, "machine.nodes[4] has a parent that is no node"},
        {"/machine/nodes/4/parent", 5, "machine.nodes[4] is below itself"},
        {"/machine/nodes/7/parent", 6, "machine.nodes[7] has a parent that cannot hold it"},
        {"/machine/nodes/7/pci", nullptr, "machine.nodes[7] has no \"pci\""},
        {"/machine/nodes/7/pci", "13:00.0", "two devices have the address 0000:13:00.0"},
        {"/machine/nodes/7/link_mbps", 0, "machine.nodes[7].link_mbps is not a whole number"},
        {"/machine/nodes/7/class", 65536, "from 0 to 65535"},
        {"/machine/nodes/3/kind", "numa", "machine.nodes[3] has a parent that cannot"},
        {"/machine/nodes/1/kind", "machine", "is a second machine"},
        {"/machine/accelerators/0/node", 7, "machine.accelerators[0] has a \"node\""},
        {"/machine/accelerators/0/partitions", 0, "1 to 1024 partitions"},
        {"/machine/accelerators/0/vendor", "acme", "is 'acme', and none of nvidia, amd"},
        {"/machine/nics/1/node", 10, "machine.nics[1] has a \"node\" that is no node"},
        {"/machine/nics/1/node", -1, "machine.nics[1].node is not a whole number"},
        {"/machine/nics/0/offers/1/provider", "verbs", "two offers of one provider"},
        {"/machine/numa_nodes/1/id", 3, "machine.numa_nodes[1] has a \"node\""},
        {"/machine/numa_nodes/0/cpus", "0-4000000000", "no list of CPUs"},
        {"/machine/numa_nodes", json::array(), "machine.nodes[2] is missing from numa_nodes"},
        {"/machine/driver_devices/0/partition", 2, "a partition that its accelerator lacks"},
        {"/machine/interconnect/links/1/to", "14:00.0", "0000:14:00.0, which is no accelerator"},
        {"/machine/interconnect/fabrics/0000:13:00.0/id", "12", "32 hexadecimal digits"},
        {"/machine/health/pci/0000:10:01.0/upstream", "14:00.0", "is below itself"},
        {"/machine/health/pci/0000:10:01.0/upstream", "77:00.0", "lacks 0000:77:00.0"}};
    for (const auto& [pointer, value, message] : cases)
        EXPECT_THAT(refusal(pointer, value), HasSubstr(message)) << pointer;
}

TEST(Snapshot, AnyValueReplacedGivesAnErrorOrAMachineThatCanBePlanned) {
    const json document = json::parse(format_1());
    const json leaves = document.flatten();
    const std::vector<json> values{nullptr, 0, 6, 4294967295U, "x", json::array(), json::object()};
    std::size_t read = 0;
    std::size_t turn = 0;
    for (const auto& leaf : leaves.items()) {
        json changed = document;
        changed[json::json_pointer(leaf.key())] = values[turn++ % values.size()];
        try {
            const Machine machine = read_snapshot(changed.dump());
            EXPECT_EQ(make_plan(machine, {}).nics.size(), 2U) << leaf.key();
            ++read;
        } catch (const Error& error) {
            EXPECT_EQ(error.code(), EINVAL) << leaf.key();
        }
    }
    EXPECT_GT(read, 0U);
    EXPECT_LT(read, leaves.size());
}

TEST(Snapshot, HugeDocumentsAreRefusedBeforeTheyAreParsed) {
    EXPECT_THAT(refusal("{\"a\":" + std::string(100000, '[')), HasSubstr("nested more than 64"));
    EXPECT_THAT(refusal("{\"a\":[" + std::string(5'000'000, ',')), HasSubstr("5000000 values"));
    EXPECT_EQ(refusal("/note", "\\\"" + std::string(100, '[')), "no error");
}

TEST(Anonymize, NoIdentifierIsLeft) {
    const std::string text = write_snapshot(read_snapshot(format_1()));
    for (const char* const secret : {"5e0053aa", "192.0.2", "2001:db8", "5eed", "456789ab"}) {
        EXPECT_THAT(format_1(), HasSubstr(secret));
        EXPECT_THAT(text, Not(HasSubstr(secret)));
    }
}

TEST(Anonymize, EqualValuesStayEqual) {
    const Machine machine = read_snapshot(write_snapshot(read_snapshot(format_1())));
    const Nic& nic = machine.nics[0];
    EXPECT_EQ(nic.name, "rocex000000000001");
    EXPECT_EQ(nic.entry_of(Provider::verbs)->domain(Endpoint::dgram), nic.name + "-dgram");
    EXPECT_EQ(machine.health->rdma.at(0).name, nic.name);
    EXPECT_EQ(machine.nics[1].fault, "it is part of " + nic.netdev + ".7");
    EXPECT_EQ(nic.subnet, nic.ip_subnet);
    EXPECT_NE(nic.ip_subnet, machine.nics[1].ip_subnet);
    EXPECT_EQ(machine.nics[1].subnet, "");
}

TEST(Anonymize, SwitchesBecomePlaceholdersAndVersionsStay) {
    Machine machine = read_snapshot(format_1());
    machine.health->pci.begin()->second.firmware = "96.00.74.00.01";
    machine.health->nics = {{.name = machine.nics[0].name,
                             .gids = std::vector<RoceGid>(),
                             .neighbours = {{"eth0", "acme-a", "leaf.acme", "to acme"},
                                            {"eth1", "acme-b", "", "to acme"},
                                            {"eth2", "acme-a", "", "7"}}}};
    const std::string text = write_snapshot(machine);
    EXPECT_THAT(text, Not(HasSubstr("acme")));
    const Machine hidden = read_snapshot(text);
    EXPECT_EQ(hidden.health->pci.begin()->second.firmware, "96.00.74.00.01");
    const NicHealth* const nic = hidden.health->find_nic(hidden.nics[0].name, 1);
    ASSERT_NE(nic, nullptr);
    EXPECT_TRUE(nic->gids.has_value());  // none is not unknown
    const std::vector<Neighbour>& heard = nic->neighbours;
    EXPECT_EQ(heard.at(0).switch_id, heard.at(2).switch_id);
    EXPECT_NE(heard[0].switch_id, heard[1].switch_id);
    for (const std::string& value : {heard[0].switch_id, heard[0].switch_port, nic->name,
                                     hidden.nics[0].subnet, hidden.driver_devices.at(0).uuid})
        EXPECT_TRUE(is_placeholder(value)) << value;
    for (const char* const value : {"", "switch-1", "port-1", "subnet-a", "192.0.2.0/24",
                                    "00:00:00:00:00:20:00:00", "rocex02005e0053aa11bb"})
        EXPECT_FALSE(is_placeholder(value)) << value;
}

TEST(Anonymize, ItFindsAddressesInTextAndLeavesNamesAlone) {
    const auto scrubbed = [](const std::string& text) {
        Machine machine;
        machine.warnings = {text};
        return anonymize(machine, "node7.example.org").warnings.front();
    };
    for (const char* const secret :
         {"00:00:5E:00:53:AA", "00-00-5e-00-53-aa", "0000.5e00.53aa", "192.0.2.7", "192-0-2-7",
          "2001:db8::7", "fe80:0000:0000:0000", "5eed5eed-0000-1111-2222-5eed5eed5eed"}) {
        EXPECT_EQ(scrubbed(fmt::format("tun{}: gone", secret)), "tun000000000001: gone") << secret;
    }
    EXPECT_EQ(scrubbed("to-Node7, node7.example.org, node77"), "to-HOST, HOST, node77");
    for (const char* const name : {"mlx5_10-dgram", "enp65s0f0np0.100", "rdmap79s0-rdm", "bnxt_re0",
                                   "0000:4f:00.0", "ffffffff:4f:00.0", "libfabric 1.17.0"}) {
        EXPECT_EQ(scrubbed(name), name);
    }
}

TEST(Anonymize, NoPathButTheKernelsIsLeftInAMessage) {
    const auto scrubbed = [](const std::string& text) {
        Machine machine;
        machine.nics = {{.fault = text}};
        machine.warnings = {text};
        const Machine anonymous = anonymize(machine);
        EXPECT_EQ(anonymous.nics[0].fault, anonymous.warnings[0]);
        return anonymous.warnings[0];
    };
    for (const std::string folder :
         {"/home/alice/lib", "/home/Alice Smith/env", "../alice", "alice", "/dev/shm/alice"}) {
        EXPECT_EQ(scrubbed("no libfabric (" + folder + "/libfabric.so.1: file too short), so"),
                  "no libfabric (PATH/libfabric.so.1: file too short), so");
    }
    EXPECT_EQ(scrubbed("cannot list /u/alice/sys/class: gone; X=/alice:/tmp/alice.xml is set"),
              "cannot list PATH: gone; X=PATH:PATH is set");
    for (const char* const text :
         {"it may not open /dev/dri/renderD128", "400 Gb/s without I/O", "/sys does not show it"})
        EXPECT_EQ(scrubbed(text), text);
}

TEST(Anonymize, AHostNameThatTellsNothingRenamesNoNic) {
    Machine machine;
    machine.nics = {{.name = "mlx5_10", .netdev = "eth0"},
                    {.name = "br-node7", .backing = Backing::software}};
    const auto names_on = [&](const char* host) {
        const std::vector<Nic> nics = anonymize(machine, host).nics;
        return nics[0].name + " " + nics[0].netdev + " " + nics[1].name;
    };
    for (const char* const host : {"10.0.3.7", "10", "10.example.org", "mlx5", "eth0.example.org"})
        EXPECT_EQ(names_on(host), "mlx5_10 eth0 br-node7") << host;
    EXPECT_EQ(names_on("node7.example.org"), "mlx5_10 eth0 br-HOST");
}

TEST(Anonymize, NicsKeepTheirIdsAndTheirTwins) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics(3);
    for (const char* const name : {"enx0", "enxf0005e0053aa", "enx9"})
        box.builder().nic(Tree::root, Network::ip, name, {});
    Machine machine = box.machine();
    machine.nics[0].physical_port = machine.nics[1].physical_port = "02005e0053aa11bb";
    const Machine read = read_snapshot(write_snapshot(machine));
    EXPECT_EQ(read.nics[0].physical_port, read.nics[1].physical_port);
    EXPECT_THAT(shares(make_plan(read, {})), ElementsAre("n0 n1", "n2"));
    EXPECT_EQ(read.nics[5].name, "enx000000000001");
}

TEST(Anonymize, FabricsStayApartAcrossSnapshots) {
    const auto id_of = [](const std::string& digits) {
        const std::string text = replaced(format_1(), "0123456789abcdef0123456789abcdef", digits);
        return anonymize(read_snapshot(text)).interconnect->fabrics.begin()->second.id;
    };
    EXPECT_EQ(id_of(std::string(32, '1')), id_of(std::string(32, '1')));
    EXPECT_NE(id_of(std::string(32, '1')), id_of(std::string(32, '2')));
    EXPECT_EQ(id_of(std::string(32, '0')).id, FabricId().id);
}

TEST(Snapshot, AnOlderOneHasDataDirectUnderHealth) {
    json document = json::parse(format_1());
    document["machine"]["health"]["rdma"][0]["data_direct_function"] = "0000:13:00.0";
    const Machine machine = read_snapshot(document.dump());
    EXPECT_EQ(machine.nics[0].data_direct, machine.accelerators[0].node);
    document["machine"].erase("health");
    EXPECT_FALSE(read_snapshot(document.dump()).nics[0].data_direct);
}

TEST(Snapshot, JqMayRoundTheUnlimitedMemlock) {
    for (const char* const rounded : {"18446744073709552000", "1.8446744073709552e+19"}) {
        EXPECT_EQ(read_snapshot(replaced(format_1(), "18446744073709551615", rounded))
                      .health->memlock_bytes,
                  Health::unlimited);
    }
    EXPECT_THAT(refusal("/machine/health/memlock_bytes", 1e20), HasSubstr("not a whole number"));
}

TEST(Anonymize, TheLinkLocalSubnetStaysAndSoDoesThePlan) {
    Machine machine;
    machine.nics.push_back({.name = "eth0", .ip_subnet = "169.254.0.0/16"});
    EXPECT_TRUE(anonymize(machine).nics[0].is_link_local(Network::ip));
}

}  // namespace
}  // namespace ft::test
