// What MPICH and libfabric's lnx are told. test/stacks/mpi runs the real ones.
#include <map>

#include "core/export/target.hpp"
#include "core/unweighted.hpp"
#include "test/support/export_fixtures.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;
using testing::Pair;
using MpichValues = std::map<std::string, std::string>;

Machine gpus_with_cards(unsigned gpus, const Cards& cards) {
    TestMachine box;
    auto node = box.numa(0);
    for (unsigned gpu = 0; gpu < gpus; ++gpu) node.pci_switch().gpus(1).nics(cards);
    return box.machine();
}

/// For the first GPU, without the common start of the names.
MpichValues mpich_values(Machine machine, Narrowing narrowing = Narrowing::per_rank) {
    const Topology topology = topology_of(std::move(machine));
    const std::string start = "MPIR_CVAR_CH4_OFI_";
    MpichValues values;
    for (const Variable& variable :
         nic_variables(topology, even_rails(topology.plan.accelerators[0]), narrowing, 0).list) {
        const std::string name = variable.name;
        if (name.starts_with(start)) values[name.substr(start.size())] = variable.value;
    }
    return values;
}

TEST(Mpich, StripesOverTheTasksRailsByTheOneSoundProtocol) {
    const Machine machine = gpus_with_cards(2, {.count = 4, .network = Network::efa});
    EXPECT_THAT(mpich_values(machine),
                testing::UnorderedElementsAre(
                    Pair("MAX_NICS", "4"), Pair("ENABLE_MULTI_NIC_STRIPING", "1"),
                    Pair("RNDV_PROTOCOL", "pipeline"), Pair("EAGER_THRESHOLD", "2097152")));
    EXPECT_EQ(mpich_values(machine, Narrowing::safe), MpichValues()) << "it would see all NICs";
}

TEST(Mpich, ARankThatHasLostARailKeepsTheSettingsAndTheNicCountOfItsPeers) {
    const Machine healthy = gpus_with_cards(2, {.count = 4, .network = Network::efa});
    Machine machine = healthy;
    machine.nics[0].state = PortState::down;
    EXPECT_EQ(mpich_values(machine), mpich_values(healthy));
    machine.nics.erase(machine.nics.begin());
    EXPECT_EQ(mpich_values(machine), mpich_values(healthy));
    const auto efas = [&](const Request& options) {
        const Variables variables =
            find_target(topology_of(machine, options), "0", Narrowing::per_rank).variables;
        const auto found =
            std::ranges::find(variables.list, std::string("FI_EFA_IFACE"), &Variable::name);
        return found != variables.list.end() ? found->value : "";
    };
    EXPECT_THAT(efas({}), testing::MatchesRegex("n1,n2,n3,n[4-7]"));
    EXPECT_EQ(efas({.pin = machine.accelerators[0].pci.text() + "=n2"}), "n2");
}

TEST(Mpich, AHostWithTooFewRailsLeftIsWarnedOf) {
    Machine machine = gpus_with_cards(1, {.count = 3, .network = Network::efa});
    machine.nics[0].state = PortState::down;
    EXPECT_THAT(find_target(topology_of(machine), "0", Narrowing::per_rank).variables.host_warnings,
                testing::Contains(HasSubstr("MAX_NICS=2")));
}

TEST(Mpich, IsLeftAloneWhereItCannotGain) {
    EXPECT_EQ(mpich_values(gpus_with_cards(2, {.network = Network::efa})), MpichValues());
    EXPECT_EQ(mpich_values(gpus_with_cards(1, {.count = 2, .network = Network::ip})),
              MpichValues());
    EXPECT_EQ(mpich_values(gpus_with_cards(1, {.count = 2})), MpichValues()) << "an old verbs";
    const MpichValues fast =
        mpich_values(gpus_with_cards(1, {.count = 2, .gbps = 400, .network = Network::efa}));
    EXPECT_TRUE(fast.contains("RNDV_PROTOCOL"));
    EXPECT_FALSE(fast.contains("EAGER_THRESHOLD")) << "it would copy each large message";
}

TEST(Lnx, LinksSharedMemoryAndTheDomainsOfTheTasksRails) {
    const Outcome roce = run_clean({"LOCAL_RANK=2"}, {"export", "lnx", "--sample", "mi300x-roce"});
    EXPECT_THAT(roce.out, HasSubstr("export FI_LNX_PROV_LINKS='shm+verbs;ofi_rxm:bnxt_re2'\n"));
    EXPECT_EQ(roce.err, "");
    const Outcome on_efa = run_clean({}, {"export", "lnx", "--gpu", "0", "--sample", "h100-efa"});
    EXPECT_THAT(on_efa.out,
                HasSubstr("='shm+efa:rdmap68s0-rdm,rdmap69s0-rdm,rdmap70s0-rdm,rdmap71s0-rdm'\n"));
    EXPECT_THAT(on_efa.err, HasSubstr("efa lacks FI_PEER"));
}

TEST(Lnx, RefusesWhatLnxWouldRefuseOrMisread) {
    expect_refused({"export", "lnx", "--gpu", "all", "--sample", "h100-efa"}, "14 NICs at most");
    expect_refused({"export", "lnx", "--gpu", "0", "--sample", "h100-efa", "--exclude", "*"},
                   "no NIC is usable");
    for (const char* const name : {"a|b", "mlnx0"})
        expect_refused({"export", "lnx", "-i", "-"}, "its own syntax",
                       machine_with_nic_named(name));
}

}  // namespace
}  // namespace ft::test
