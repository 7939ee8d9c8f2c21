#include "core/export/variables.hpp"

#include <fnmatch.h>

#include <map>

#include <rdma/fabric.h>

#include "core/export/shell.hpp"
#include "test/support/export_fixtures.hpp"
#include "test/support/property.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Values = std::map<std::string, std::string>;

struct Written {
    Values values;
    Names warnings;
};

Machine nics_named(Network network, const Names& names) {
    TestMachine box;
    box.numa(0).gpus(1).nics({.count = static_cast<unsigned>(names.size()), .network = network});
    Machine machine = box.machine();
    for (std::size_t id = 0; id < names.size(); ++id) {
        machine.nics[id].name = names[id];
        if (network != Network::ip) continue;
        machine.nics[id].netdev = names[id];
        machine.nics[id].provider_entries.clear();
        assume_provider_entries(machine.nics[id], names[id]);
    }
    return machine;
}

Written written(const Machine& machine, const std::vector<NicId>& rails,
                const std::optional<std::string>& provider = std::nullopt,
                std::uint32_t libfabric = FI_VERSION(2, 6),
                Narrowing narrowing = Narrowing::per_rank) {
    const auto variables =
        nic_variables(topology_of(machine, {.provider = provider}), rails, narrowing, libfabric);
    Written result{{}, variables.warnings};
    for (const auto& variable : variables.list) {
        const std::string_view name = variable.name;
        if (!name.starts_with("UCX_MAX_") && !name.starts_with("MPIR_CVAR_"))
            result.values[variable.name] = variable.value;
    }
    return result;
}

TEST(NicVariables, EachLibraryGetsItsOwnSyntax) {
    Machine machine = nics_named(Network::roce, {"mlx5_0", "mlx5_1", "mlx5_2"});
    machine.nics[1].port = 2;
    const Written result = written(machine, {0, 1});
    EXPECT_EQ(result.values, (Values{{"UCX_NET_DEVICES", "mlx5_0:1,mlx5_1:2"},
                                     {"NCCL_IB_HCA", "=mlx5_0:1,mlx5_1:2"},
                                     {"NVSHMEM_HCA_LIST", "mlx5_0:1,mlx5_1:2"},
                                     {"FI_VERBS_DEVICE_NAME", "mlx5_0,mlx5_1"}}));
    EXPECT_THAT(result.warnings, IsEmpty());
}

TEST(NicVariables, ALibfabricWithoutVerbsDoesNotSendUcxAndNcclToTcp) {
    Machine machine = nics_named(Network::roce, {"mlx5_0"});
    Nic& nic = machine.nics[0];
    nic.state = PortState::up;
    nic.netdev = "ens1";
    assume_provider_entries(nic, nic.name);
    const auto on_ip = [&](const char* provider) {
        return written(machine, {0}, provider, FI_VERSION(2, 6), Narrowing::safe);
    };
    EXPECT_EQ(on_ip("tcp").values["UCX_NET_DEVICES"], "ens1");
    std::erase_if(nic.provider_entries,
                  [](const ProviderEntry& entry) { return entry.provider != Provider::tcp; });
    EXPECT_EQ(on_ip("").values, (Values{{"UCX_NET_DEVICES", "mlx5_0:1"},
                                        {"NCCL_IB_HCA", "=mlx5_0:1"},
                                        {"NVSHMEM_HCA_LIST", "mlx5_0:1"},
                                        {"FI_TCP_IFACE", "ens1"}}));
    EXPECT_EQ(on_ip("tcp").values["NCCL_IB_DISABLE"], "1");
}

TEST(NicVariables, ByDefaultOnlyUcxIsNarrowedAndTheOthersAreTheSameInEveryRank) {
    struct Case {
        Network network;
        const char* provider;
        unsigned minor;  // of libfabric 2
        Values shared;
    };
    const Values ib{{"NCCL_IB_HCA", "=n0:1,n1:1,n2:1"}, {"NVSHMEM_HCA_LIST", "n0:1,n1:1,n2:1"}};
    const auto ib_and = [&](const char* name, const char* value) {
        Values values = ib;
        values[name] = value;
        return values;
    };
    for (const Case& next : std::vector<Case>{
             {Network::infiniband, "verbs", 6, ib_and("FI_VERBS_DEVICE_NAME", "n0,n1,n2")},
             {Network::infiniband, "verbs", 5, ib},
             {Network::roce, "psm3", 6, ib_and("PSM3_NIC", "@(n0|n1|n2)")},
             {Network::efa, "efa", 6, ib_and("FI_EFA_IFACE", "n0,n1,n2")},
             {Network::slingshot, "cxi", 6, {{"FI_CXI_DEVICE_NAME", "n0,n1,n2"}}},
             {Network::ip, "tcp", 6, {{"NCCL_SOCKET_IFNAME", "=n0,n1,n2"}}}}) {
        Machine machine = nics_named(next.network, {"n0", "n1", "n2", "n3"});
        machine.nics[3].state = PortState::down;
        // With these unequal shares, NVSHMEM's ranks would disagree about an all-gather.
        for (const std::vector<NicId>& rails : {std::vector<NicId>{0, 1}, {2}}) {
            Written result =
                written(machine, rails, next.provider, FI_VERSION(2, next.minor), Narrowing::safe);
            EXPECT_EQ(result.values["UCX_NET_DEVICES"],
                      written(machine, rails, next.provider).values["UCX_NET_DEVICES"]);
            result.values.erase("UCX_NET_DEVICES");
            EXPECT_EQ(result.values, next.shared) << next.provider;
            EXPECT_THAT(result.warnings, IsEmpty());
        }
    }
}

TEST(NicVariables, AVariableForOneNicIsSetForTheHostOnlyIfItHasOne) {
    for (const Names& names : {Names{"hfi1_0"}, {"hfi1_0", "hfi1_1"}}) {
        const Variables all = nic_variables(topology_of(nics_named(Network::omnipath, names)), {0});
        EXPECT_EQ(std::string(all.list.back().name) == "FI_OPX_HFI_SELECT", names.size() == 1);
        EXPECT_EQ(all.notes.size(), names.size() - 1);
    }
}

TEST(NicVariables, ANameNeverSelectsALongerOne) {
    Machine machine = nics_named(Network::infiniband, {"mlx5_1", "MLX5_10"});
    Written result = written(machine, {0});
    EXPECT_EQ(result.values.at("NCCL_IB_HCA"), "=mlx5_1:1");
    EXPECT_EQ(result.values.size(), 3U);
    EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("mlx5_1 would also select MLX5_10")));
    EXPECT_EQ(written(machine, {1}).values.at("FI_VERBS_DEVICE_NAME"), "MLX5_10");
    EXPECT_EQ(written(machine, {0, 1}).values.at("FI_VERBS_DEVICE_NAME"), "mlx5_1,MLX5_10");

    machine.nics[0].netdev = "ibp26s0";
    machine.nics[1].netdev = "ibp60s0";
    result = written(machine, {0});
    EXPECT_EQ(result.values.at("FI_VERBS_IFACE"), "ibp26s0");
    EXPECT_FALSE(result.values.contains("FI_VERBS_DEVICE_NAME"));
    EXPECT_THAT(result.warnings, IsEmpty());
    machine.nics[1].netdev = "ibp26s0d1";
    EXPECT_FALSE(written(machine, {0}).values.contains("FI_VERBS_IFACE"));
}

TEST(NicVariables, AnOlderVerbsProviderGetsOneRailThatIsNoPrefix) {
    const Machine machine = nics_named(Network::infiniband, {"mlx5_1", "mlx5_2", "mlx5_10"});
    const Written result = written(machine, {0, 1}, {}, FI_VERSION(2, 5));
    EXPECT_EQ(result.values.at("FI_VERBS_DEVICE_NAME"), "mlx5_2");
    EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("only mlx5_2 of mlx5_1 mlx5_2")));
}

TEST(NicVariables, EveryProviderHasItsVariable) {
    EXPECT_EQ(written(nics_named(Network::efa, {"rdmap1", "rdmap10", "rdmap2"}), {0, 2})
                  .values.at("FI_EFA_IFACE"),
              "rdmap1,rdmap2");
    const Machine omnipath = nics_named(Network::omnipath, {"hfi1_0", "hfi1_1", "opa"});
    EXPECT_EQ(written(omnipath, {1}).values.at("FI_OPX_HFI_SELECT"), "1");
    EXPECT_THAT(written(omnipath, {2}).warnings, ElementsAre(HasSubstr("no unit number")));

    const Machine ip = nics_named(Network::ip, {"eth1", "eth10"});
    EXPECT_EQ(written(ip, {0, 1}).values, (Values{{"UCX_NET_DEVICES", "eth1,eth10"},
                                                  {"NCCL_SOCKET_IFNAME", "=eth1,eth10"},
                                                  {"FI_TCP_IFACE", "eth1"}}));
    EXPECT_THAT(written(ip, {0, 1}).warnings, ElementsAre(HasSubstr("takes one NIC")));
    EXPECT_EQ(written(ip, {1}, "sockets").values.at("FI_SOCKETS_IFACE"), "eth10");
}

TEST(NicVariables, CxiSearchesItsListForEachName) {
    const Machine machine = nics_named(Network::slingshot, {"cxi0", "cxi1", "cxi10"});
    EXPECT_EQ(written(machine, {0, 1}).values, (Values{{"FI_CXI_DEVICE_NAME", "cxi0,cxi1"}}));
    EXPECT_THAT(written(machine, {2}).values, IsEmpty());
    EXPECT_THAT(written(machine, {2}).warnings, ElementsAre(HasSubstr("also select cxi1")));
}

TEST(NicVariables, ThePsm3GlobMatchesTheRailsAlone) {
    const Names names{"mlx5_1", "m*|(x)", "mlx5_10", "x"};
    const std::string glob =
        written(nics_named(Network::roce, names), {0, 1}, "psm3").values.at("PSM3_NIC");
    for (std::size_t id = 0; id < names.size(); ++id)
        EXPECT_EQ(fnmatch(glob.c_str(), names[id].c_str(), FNM_EXTMATCH) == 0, id < 2) << names[id];
}

TEST(NicVariables, ANameThatWouldBeSyntaxSetsNothing) {
    for (const std::string& name : Names{"", "a,b", "a:2", "^a", "all", std::string(64, 'a')}) {
        const Written result = written(nics_named(Network::roce, {name}), {0});
        EXPECT_THAT(result.values, IsEmpty()) << name;
        EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("no NIC variable is set")));
    }
}

TEST(ShellWord, ARealShellReadsBackAnyBytes) {
    if (!has_program("bash")) GTEST_SKIP() << "no bash";
    Names texts{"", markup, escapes, "~", "*", "a b", "=a", "\n"};
    for_all([&] {
        std::string& text = texts.emplace_back();
        const bool any_byte = pick(0, 1) == 0;
        for (unsigned length = pick(1, 8); length > 0; --length)
            text += static_cast<char>(any_byte ? pick(1, 255) : pick(' ', '~'));
    });
    std::string script;
    std::string expected;
    for (const std::string& text : texts) {
        script += "printf '%s|' " + shell_word(text) + "\n";
        expected += text + "|";
    }
    EXPECT_TRUE(is_plain_text(script));
    EXPECT_EQ(run_program({"bash"}, script).out, expected);
    // A shell without $'...' gets other text, but still one word for each.
    EXPECT_EQ(run_program({"sh", "-c", "set -- " + shell_word(escapes) + "; echo $#"}).out, "1\n");
}

}  // namespace
}  // namespace ft::test
