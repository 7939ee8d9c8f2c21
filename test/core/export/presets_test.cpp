// What a user or a site has set stays.
#include "core/export/presets.hpp"

#include <pwd.h>
#include <unistd.h>

#include "core/export/launch.hpp"
#include "core/export/selection.hpp"
#include "test/support/export_fixtures.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A host with its own /etc and home, two GPUs with the rails n0 and n1, and the front end n2.
class SitePresets : public testing::Test {
protected:
    SitePresets() {
        variables_.set("HWLOC_FSROOT", root_.path());
        variables_.set("HOME", root_.path() / "home");
        TestMachine box;
        auto numa = box.numa(0);
        for (int count = 0; count < 2; ++count) numa.pci_switch().gpus(1).nics({.gbps = 400});
        numa.nics({.gbps = 25, .network = Network::roce});
        machine_ = box.machine();
    }

    [[nodiscard]] std::string value_of(const std::string& name) const {
        return Presets(machine_).find(name).value_or(Preset{"none"}).value;
    }

    [[nodiscard]] Variables launch() const {
        return plan_launch(topology_of(machine_), "0").target.variables;
    }

    [[nodiscard]] bool is_set(const std::string& name) const {
        return std::ranges::count(launch().list, name, &Variable::name) > 0;
    }

    Scratch root_;
    ScopedEnv variables_;
    Machine machine_;
};

TEST_F(SitePresets, NcclTakesTheFirstLineOfTheFirstFile) {
    root_.write("etc/nccl.conf", "#NCCL_IB_HCA=a\n NCCL_IB_HCA=b\nNCCL_IB_HCA =c\n");
    EXPECT_TRUE(is_set("NCCL_IB_HCA"));
    root_.write("etc/nccl.conf", "NCCL_IB_HCA==site\r\nNCCL_IB_HCA=later\r\nUCX_NET_DEVICES=x");
    EXPECT_EQ(value_of("NCCL_IB_HCA"), "=site");
    EXPECT_FALSE(is_set("NCCL_IB_HCA"));
    EXPECT_TRUE(is_set("UCX_NET_DEVICES"));
    root_.write("home/.nccl.conf", "NCCL_IB_HCA=user");
    EXPECT_EQ(value_of("NCCL_IB_HCA"), "user");
    variables_.set("NCCL_CONF_FILE", root_.path() / "named");
    EXPECT_EQ(value_of("NCCL_IB_HCA"), "=site");
    root_.write("named", "NCCL_IB_HCA=named\n");
    EXPECT_EQ(value_of("NCCL_IB_HCA"), "named");
    variables_.set("NCCL_IB_HCA", "");
    EXPECT_EQ(value_of("NCCL_IB_HCA"), "");
}

TEST_F(SitePresets, NcclsFileInTheAccountsHomeCountsWhateverHomeSays) {
    const passwd* const account = getpwuid(getuid());
    ASSERT_NE(account, nullptr);
    root_.write("etc/nccl.conf", "NCCL_IB_HCA=site");
    root_.write(std::string(".") + account->pw_dir + "/.nccl.conf", "NCCL_IB_HCA=user");
    EXPECT_EQ(value_of("NCCL_IB_HCA"), "user");
}

TEST_F(SitePresets, TheOtherLibrariesHaveFilesOfTheirOwn) {
    root_.write("etc/rccl.conf", "NCCL_IB_HCA=amd");
    EXPECT_EQ(value_of("NCCL_IB_HCA"), "none");
    machine_.accelerators[0].vendor = Vendor::amd;
    EXPECT_EQ(value_of("NCCL_IB_HCA"), "amd");

    root_.write("opt/lib/libfabric.so.1", "");
    root_.write("opt/etc/libfabric.conf", "FI_EFA_IFACE=first\nFI_EFA_IFACE=second\n");
    root_.write("etc/libfabric.conf", "FI_VERBS_IFACE=ib0\n");
    EXPECT_EQ(value_of("FI_VERBS_IFACE"), "ib0");
    // This process has loaded a libfabric, whose own file would count.
    EXPECT_THAT(run_clean({"LD_LIBRARY_PATH=" + (root_.path() / "opt/lib").string()},
                          {"run", "-n", "--gpu", "0", "--sample", "h100-efa"})
                    .out,
                HasSubstr("already set: FI_EFA_IFACE=first in "));

    root_.write("home/.nvshmem.conf", "NVSHMEM_HCA_PE_MAPPING=n0:1:1,n1:1:1\n");
    EXPECT_FALSE(is_set("NVSHMEM_HCA_LIST"));
}

TEST_F(SitePresets, UcxTakesTheLastLineOfTheLastFileAndItsOwnSectionsKeepNothingOut) {
    machine_.nics[1].node = machine_.nics[0].node;
    machine_.accelerators.pop_back();
    root_.write("etc/ucx/ucx.conf", "[Vera]\nCPU model=Vera\nUCX_MAX_RMA_RAILS=4\n");
    EXPECT_TRUE(is_set("UCX_MAX_RMA_RAILS"));
    root_.write("etc/ucx/ucx.conf", "[Vera]\nCPU model=Vera\n[All]\nUCX_MAX_RMA_RAILS=1\n");
    EXPECT_FALSE(is_set("UCX_MAX_RMA_RAILS"));
    root_.write("etc/ucx/ucx.conf", "UCX_NET_DEVICES=a\n UCX_NET_DEVICES = n0:1 ; why\r\n");
    EXPECT_EQ(value_of("UCX_NET_DEVICES"), "n0:1");
    EXPECT_FALSE(is_set("UCX_NET_DEVICES") || is_set("UCX_MAX_RMA_RAILS"));
    root_.write("home/ucx.conf", "\xef\xbb\xbfUCX_NET_DEVICES: home\n");
    EXPECT_EQ(value_of("UCX_NET_DEVICES"), "home");
    root_.write("named/ucx.conf", "UCX_NET_DEVICES=named\n");
    variables_.set("UCX_CONFIG_DIR", root_.path() / "named");
    EXPECT_EQ(value_of("UCX_NET_DEVICES"), "named");
}

TEST_F(SitePresets, OneWarningTellsWhereOneDefeatsThePlan) {
    struct Case {
        const char* name;
        const char* value;
        const char* warning;
    };
    for (const Case& next : std::vector<Case>{
             {"NCCL_IB_HCA", "^n2", nullptr},
             {"NCCL_IB_HCA", "", nullptr},
             {"NCCL_IB_HCA", "n2", "NCCL_IB_HCA=n2 stays, but selects none of the rails"},
             {"NCCL_IB_HCA", "=n", "selects none"},
             {"NCCL_IB_HCA", "n0:1:0:0,n1:2", "leaves out n1"},
             {"NCCL_IB_HCA", "n", "beside the rails selects n2"},
             {"NCCL_IB_DISABLE", "1", "keeps NCCL on TCP"},
             {"NCCL_IB_DISABLE", "0", nullptr},
             {"NCCL_NET", "Socket", "keeps NCCL on TCP"},
             {"NVSHMEM_HCA_PE_MAPPING", "n0:1:2", "leaves out n1"},
             {"UCX_NET_DEVICES", "all", nullptr},
             {"UCX_NET_DEVICES", "n0:1", nullptr},
             {"UCX_NET_DEVICES", "n1:1", "none of this task's rails"}}) {
        const ScopedEnv preset(next.name, next.value);
        EXPECT_FALSE(is_set(next.name));
        if (next.warning == nullptr) {
            EXPECT_THAT(launch().warnings, IsEmpty()) << next.name << "=" << next.value;
        } else {
            EXPECT_THAT(launch().warnings, ElementsAre(HasSubstr(next.warning)));
        }
    }
    const std::string file = root_.write("etc/nccl.conf", "NCCL_IB_HCA=n2\n");
    EXPECT_THAT(launch().warnings, ElementsAre(HasSubstr("n2 in " + file + " stays")));
}

TEST_F(SitePresets, AnExportLeavesThemAloneTooAndItsJsonHasThePlan) {
    root_.write("etc/nccl.conf", "NCCL_IB_HCA=n0,n1\n");
    variables_.set("VLLM_NIC_SELECTION_VARS", "UCX_NET_DEVICES:1");
    const Export lines = export_env(topology_of(machine_), {.gpu = "0"});
    EXPECT_THAT(lines.text, testing::StartsWith("export NVSHMEM_HCA_LIST="));
    EXPECT_EQ(lines.json["variables"]["NCCL_IB_HCA"], "=n0:1,n1:1");
    EXPECT_EQ(lines.json["kept"]["NCCL_IB_HCA"], "n0,n1");
}

TEST(Selection, EachProviderReadsItsOwnSyntax) {
    const Nic nic{.name = "mlx5_10", .netdev = "ib10"};
    for (const auto& [variable, taken, left] :
         std::vector<std::array<const char*, 3>>{{"FI_VERBS_DEVICE_NAME", "a,MLX5_1", "mlx5_2"},
                                                 {"FI_VERBS_IFACE", "ib1", "mlx5"},
                                                 {"FI_EFA_IFACE", "a,mlx5_10", "mlx5_1"},
                                                 {"FI_CXI_DEVICE_NAME", "mlx5_100", "mlx5_1"},
                                                 {"PSM3_NIC", "@(a|mlx5_1?)", "mlx5_1"},
                                                 {"FI_TCP_IFACE", "ib10", "ib1"},
                                                 {"NCCL_SOCKET_IFNAME", "ib", "^ib"},
                                                 {"UCX_NET_DEVICES", "^mlx5_1", "^mlx5_10:1"}}) {
        EXPECT_EQ(selects(variable, taken, nic), true) << variable;
        EXPECT_EQ(selects(variable, left, nic), false) << variable;
    }
    EXPECT_EQ(selects("FI_OPX_HFI_SELECT", "0", nic), std::nullopt);
}

}  // namespace
}  // namespace ft::test
