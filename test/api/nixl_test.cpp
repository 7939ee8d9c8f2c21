#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

// NIXL's log, whose macros start a line on a stream.
namespace ft::test {
inline std::ostringstream nixl_log;
}  // namespace ft::test
#define NIXL_WARN ft::test::nixl_log << "\nW "
#define NIXL_INFO ft::test::nixl_log << "\nI "

#include <fabtopo/nixl.hpp>

#include "test/support/infos.hpp"
#include "test/support/process.hpp"
#include "test/support/scratch.hpp"

// As NIXL declares it, and as the change defines it.
class nixlLibfabricTopology;
class nixlLibfabricTopology : public fabtopo_cxx::NixlRdmaTopology {};

namespace ft::test {
namespace {

using fabtopo_cxx::NixlRdmaTopology;
using fabtopo_cxx::NixlTopology;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* nvidia_ids = R"(class="0x030200" vendor="0x10de" device="0x2330")";
constexpr const char* amd_ids = R"(class="0x120000" vendor="0x1002" device="0x74a1")";
constexpr const char* trainium_ids = R"(class="0x088000" vendor="0x1d0f" device="0x7364")";
constexpr const char* efa_ids = R"(class="0x020000" vendor="0x1d0f" device="0xefa1")";
constexpr const char* infiniband_ids = R"(class="0x020700" vendor="0x15b3" device="0x1021")";

/// At 16 GT/s, 8 lanes are 126 Gb/s.
std::string pci(const std::string& address, const char* ids, unsigned lanes = 8,
                const std::string& below = "") {
    return fmt::format(R"(<pci busid="{}" {} link_speed="16 GT/s" link_width="{}">{}</pci>)",
                       address, ids, lanes, below);
}

std::string root_port(const std::string& address, const std::string& below) {
    return pci(address, R"(class="0x060400")", 16, below);
}

class Nixl : public testing::Test {
protected:
    Nixl() { nixl_log.str(""); }

    NixlTopology open(const std::string& node_0, const std::string& node_1 = "") {
        const std::string file = scratch.write(
            "machine.xml",
            fmt::format(R"(<system><cpu numaid="0">{}</cpu><cpu numaid="1">{}</cpu></system>)",
                        node_0, node_1));
        options.input = file.c_str();
        options.infos = infos.list();
        return NixlTopology(options);
    }

    /// Adds it to what libfabric offers, as "efaBUS-rdm".
    std::string efa(const std::string& bus) {
        infos.add({"efa", "efa" + bus + "-rdm", FI_EP_RDM, bus + ":00.0", 100});
        return pci(bus + ":00.0", efa_ids);
    }

    /// A GPU and four NICs below a root port that feeds two, and a GPU and one NIC on node 1.
    NixlTopology open_uneven(const char* first_gpu = nvidia_ids) {
        std::string nics;
        for (const char* const bus : {"14", "12", "11", "13"}) nics += efa(bus);
        return open(root_port("10:01.0", nics + pci("15:00.0", first_gpu)),
                    root_port("80:01.0", efa("81") + pci("82:00.0", nvidia_ids)));
    }

    static std::string pcie_data(const NixlTopology& topology, const std::string& device) {
        std::uint16_t numa = 0;
        std::size_t link = 0;
        std::uint16_t domain = 0;
        std::uint8_t bus = 0;
        std::size_t uplink = 0;
        if (!topology.getPcieDevData(device, numa, link, domain, bus, uplink)) return "none";
        return fmt::format("numa {}, {} Gb/s, below {:x}:{:x} of {} Gb/s", numa, link, domain, bus,
                           uplink);
    }

    Scratch scratch;
    Infos infos;
    fabtopo_cxx::Options options;
};

TEST_F(Nixl, DevicesAreDomainsInLibfabricsOrderAndOnceEach) {
    infos.add({"tcp", "eth0"}).add({"efa", "efa81-rdm", FI_EP_RDM, "81:00.0", 100});
    const NixlTopology topology = open_uneven();
    EXPECT_THAT(topology.getAllDevices(),
                ElementsAre("efa81-rdm", "efa14-rdm", "efa12-rdm", "efa11-rdm", "efa13-rdm"));
    EXPECT_EQ(topology.getProviderName(), "efa");
    EXPECT_EQ(topology.getTotalNicCount(), 5U);
    EXPECT_TRUE(topology.hasPcieDevices());
    EXPECT_TRUE(topology.isValidDevice("efa11-rdm"));
    EXPECT_FALSE(topology.isValidDevice("eth0"));
    EXPECT_THAT(topology.getTopologyString(), HasSubstr("nvidia 0000:82:00.0: efa81-rdm\n"));
}

TEST_F(Nixl, AnAcceleratorGetsItsRailsAndAnUnknownAddressAllWithAWarning) {
    options.exclude = "efa12";
    const NixlTopology topology = open_uneven();
    EXPECT_THAT(topology.getEfaDevicesForPci("0000:15:00.0"),
                ElementsAre("efa11-rdm", "efa13-rdm", "efa14-rdm"));
    EXPECT_THAT(topology.getEfaDevicesForPci("0:82:00.0"), ElementsAre("efa81-rdm"));
    EXPECT_THAT(nixl_log.str(), testing::Not(HasSubstr("\nW ")));
    for (const std::string address : {"0000:12:00.0", "0000:99:00.0", "", "GPU 0"}) {
        EXPECT_EQ(topology.getEfaDevicesForPci(address), topology.getAllDevices()) << address;
        EXPECT_THAT(nixl_log.str(), HasSubstr("\nW fabtopo: no rails are known for the bus id '" +
                                              address + "', so all 4 are used"));
    }
    EXPECT_EQ(topology.getNumNvidiaAccel(), 2);
    EXPECT_EQ(topology.getNumAwsAccel(), 0);
    EXPECT_EQ(topology.getMrAttrIface(1), FI_HMEM_CUDA);
}

TEST_F(Nixl, NeuronIsAskedForByItsNicsAddress) {
    const NixlTopology topology =
        open(root_port("10:01.0", efa("11") + efa("12") + pci("13:00.0", trainium_ids)));
    EXPECT_THAT(topology.getEfaDevicesForPci("0000:12:00.0"), ElementsAre("efa12-rdm"));
    EXPECT_EQ(topology.getNumAwsAccel(), 1);
    EXPECT_EQ(topology.getMrAttrIface(7), FI_HMEM_NEURON);  // its ordinals count cores
    EXPECT_EQ(topology.getMrAttrIfaceForPci("0000:12:00.0"), FI_HMEM_NEURON);
}

TEST_F(Nixl, WithTwoVendorsAnOrdinalIsOfTheRuntimeThatTheBackendChooses) {
    const NixlTopology topology = open_uneven(amd_ids);
    EXPECT_EQ(topology.getNumAmdAccel(), 1);
    EXPECT_EQ(topology.getNumNvidiaAccel(), 1);
    EXPECT_EQ(topology.getMrAttrIface(0), FI_HMEM_CUDA);
    EXPECT_EQ(topology.getMrAttrIfaceForPci("0000:15:00.0"), FI_HMEM_ROCR);
    EXPECT_EQ(topology.getMrAttrIfaceForPci("0000:82:00.0"), FI_HMEM_CUDA);
    EXPECT_EQ(topology.getMrAttrIfaceForPci(""), FI_HMEM_CUDA);
}

TEST_F(Nixl, WarningsAndTheSummaryReachNixlsLogUnlessTheUserChoosesOtherwise) {
    options.exclude = "nothing";
    open_uneven().printTopologyInfo();
    EXPECT_THAT(nixl_log.str(), testing::ContainsRegex("\nW fabtopo: [^\n]*nothing"));
    EXPECT_THAT(nixl_log.str(), HasSubstr("\nI fabtopo: fabric: efa through efa, 5 of 5 NICs"));
    EXPECT_THAT(nixl_log.str(), HasSubstr("\nI fabtopo: nvidia 0000:82:00.0: efa81-rdm"));

    nixl_log.str("");
    const ScopedEnv quiet("FABTOPO_LOG", "off");
    open_uneven();
    options.log_level = FABTOPO_LOG_WARN;
    int lines = 0;
    options.log_context = &lines;
    options.log = [](void* count, fabtopo_log_level, const char*) { ++*static_cast<int*>(count); };
    open_uneven();
    EXPECT_EQ(nixl_log.str(), "");
    EXPECT_EQ(lines, 1);
}

TEST_F(Nixl, AGpuWhoseSwitchHasNoNicStaysOnItsSocket) {
    infos.add({"verbs;ofi_rxm", "mlx5_0", FI_EP_RDM, "11:00.0"})
        .add({"verbs;ofi_rxm", "mlx5_1", FI_EP_RDM, "81:00.0"})
        .add({"verbs;ofi_rxd", "mlx5_0-dgram", FI_EP_RDM, "11:00.0"});
    const NixlTopology topology = open(root_port("10:01.0", pci("11:00.0", infiniband_ids)) +
                                           root_port("20:01.0", pci("21:00.0", amd_ids)),
                                       root_port("80:01.0", pci("81:00.0", infiniband_ids)));
    EXPECT_EQ(topology.getProviderName(), "verbs");
    EXPECT_THAT(topology.getAllDevices(), ElementsAre("mlx5_0", "mlx5_1"));
    EXPECT_THAT(topology.getEfaDevicesForPci("0000:21:00.0"), ElementsAre("mlx5_0"));
    EXPECT_EQ(topology.getMrAttrIface(0), FI_HMEM_ROCR);
}

TEST_F(Nixl, AProviderThatNixlsOwnClassNeverChoosesIsUsedOnlyIfNamed) {
    infos.add({"verbs;ofi_rxm", "mlx5_0", FI_EP_RDM, "11:00.0"});
    infos.add({"tcp", "eth0", FI_EP_RDM, "12:00.0"}).add({"sockets", "eth0", FI_EP_RDM, "12:00.0"});
    const auto chosen = [&] {
        return std::string(open(pci("11:00.0", infiniband_ids)).getProviderName());
    };
    const std::vector<std::pair<const char*, const char*>> cases{
        {"", "tcp"},        {"^efa", "tcp"},        {"^tcp", "sockets"},
        {"verbs", "verbs"}, {"tcp,verbs", "verbs"}, {"^tcp,sockets", "verbs"}};
    EXPECT_EQ(chosen(), "tcp");
    for (const auto& [filter, provider] : cases) {
        const ScopedEnv variable("FABTOPO_PROVIDER", filter);
        EXPECT_EQ(chosen(), provider) << filter;
    }
    const ScopedEnv variable("FABTOPO_PROVIDER", "verbz");
    EXPECT_THAT(error_of(chosen), HasSubstr("FABTOPO_PROVIDER"));
    for (const auto& [filter, provider] : cases) {
        options.provider = filter;
        EXPECT_EQ(chosen(), provider) << filter;
    }
}

TEST_F(Nixl, AnInfinibandPortThatLibfabricLeavesOutIsNamedUnlessItIsExcluded) {
    infos.add({"tcp", "eth0", FI_EP_RDM, "12:00.0"});
    EXPECT_EQ(open(pci("11:00.0", infiniband_ids)).getProviderName(), "tcp");
    EXPECT_THAT(nixl_log.str(), testing::ContainsRegex("idle: 0000:11:00.0.*needs an IP address"));
    nixl_log.str("");
    options.exclude = "11:00.0";
    open(pci("11:00.0", infiniband_ids));
    EXPECT_THAT(nixl_log.str(), testing::Not(HasSubstr("idle")));
}

/// The sample of 8 MI300X. Each has a RoCE NIC, and tcp lists a front-end port first.
class NixlOnRoce : public Nixl {
protected:
    NixlOnRoce() { options.input = file_.c_str(); }

    static std::string gpu_address(unsigned gpu) {
        return fmt::format("0000:{:02x}:00.0", 0x20 * gpu + 5);
    }

    void offer_verbs() {
        for (unsigned gpu = 0; gpu < 8; ++gpu) {
            infos.add({"verbs;ofi_rxm", fmt::format("bnxt_re{}", gpu), FI_EP_RDM,
                       fmt::format("{:02x}:00.0", 0x20 * gpu + 6), 400});
        }
        infos.add({"verbs;ofi_rxm", "mlx5_0", FI_EP_RDM, "31:00.0", 25});
    }

    void offer_tcp() {
        infos.add({"tcp", "front0", FI_EP_RDM, "31:00.0"});
        options.infos = infos.list();
    }

    /// Its provider, and then its warnings.
    template <typename Class>
    std::string outcome() {
        nixl_log.str("");
        options.log_level = FABTOPO_LOG_WARN;
        const Class topology(options);
        return topology.getProviderName() + nixl_log.str();
    }

private:
    std::string file_ =
        scratch.write("mi300x.json", run_fabtopo({"capture", "--sample", "mi300x-roce"}).out);
};

TEST_F(NixlOnRoce, TheRdmaClassGivesEachGpuItsOwnNic) {
    offer_verbs();
    offer_tcp();
    const NixlRdmaTopology topology(options);
    EXPECT_EQ(topology.getProviderName(), "verbs");
    EXPECT_EQ(topology.getAllDevices().size(), 8U);
    EXPECT_EQ(topology.getNumAmdAccel(), 8);
    EXPECT_EQ(topology.getMrAttrIface(0), FI_HMEM_ROCR);
    for (unsigned gpu = 0; gpu < 8; ++gpu) {
        EXPECT_THAT(topology.getEfaDevicesForPci(gpu_address(gpu)),
                    ElementsAre(fmt::format("bnxt_re{}", gpu)));
    }
    EXPECT_THAT(nixl_log.str(), testing::Not(HasSubstr("\nW ")));
}

TEST_F(NixlOnRoce, ThePlainClassStaysOnTcpAndNamesTheIdleNics) {
    offer_verbs();
    offer_tcp();
    const NixlTopology topology(options);
    EXPECT_EQ(topology.getProviderName(), "tcp");
    EXPECT_THAT(topology.getAllDevices(), ElementsAre("front0"));
    EXPECT_EQ(topology.getNumAmdAccel(), 0);
    EXPECT_THAT(nixl_log.str(),
                HasSubstr("\nW fabtopo: NIXL uses tcp and host memory only, so the RDMA NICs lie "
                          "idle: bnxt_re0 bnxt_re1 bnxt_re2 bnxt_re3 bnxt_re4 bnxt_re5 bnxt_re6 "
                          "bnxt_re7. To use them, derive nixlLibfabricTopology from "
                          "fabtopo_cxx::NixlRdmaTopology"));
    options.provider = "^efa";
    EXPECT_THAT(outcome<NixlTopology>(), HasSubstr("lie idle"));
}

TEST_F(NixlOnRoce, TheUsersChoiceWinsOverEitherClassWithoutAWarning) {
    offer_verbs();
    offer_tcp();
    for (const auto& [filter, provider] :
         {std::pair("tcp", "tcp"), std::pair("^verbs", "tcp"), std::pair("verbs", "verbs")}) {
        const ScopedEnv variable("FABTOPO_PROVIDER", filter);
        EXPECT_EQ(outcome<NixlTopology>(), provider) << filter;
        EXPECT_EQ(outcome<NixlRdmaTopology>(), provider) << filter;
    }
}

TEST_F(NixlOnRoce, WithoutVerbsBothClassesUseTcpAndSayWhatTheNicsLack) {
    offer_tcp();
    EXPECT_THAT(outcome<NixlRdmaTopology>(),
                testing::ContainsRegex("^tcp\nW .* lie idle: bnxt_re0 .* needs an IP address"));
    EXPECT_EQ(outcome<NixlTopology>(), outcome<NixlRdmaTopology>());
}

TEST_F(NixlOnRoce, ItWarnsIfAnotherProviderWouldOpenTheRails) {
    infos.add({"psm3", "bnxt_re3", FI_EP_RDM, "66:00.0"});
    offer_verbs();
    offer_tcp();
    EXPECT_EQ(outcome<NixlRdmaTopology>(),
              "verbs\nW fabtopo: libfabric lists bnxt_re3 under psm3 first, so NIXL may open it "
              "with psm3 and not verbs; set FI_PROVIDER=^psm3");
}

TEST_F(NixlOnRoce, ItWarnsIfTheRailsAreKnownNotToMeet) {
    offer_verbs();
    offer_tcp();
    options.wiring = "routed";
    EXPECT_EQ(outcome<NixlRdmaTopology>(), "verbs");
    options.wiring = "isolated";
    EXPECT_THAT(outcome<NixlRdmaTopology>(), HasSubstr("different rails will stall"));
    options.include = "bnxt_re0";
    EXPECT_THAT(outcome<NixlRdmaTopology>(), testing::Not(HasSubstr("will stall")));
}

TEST_F(Nixl, ARootPortCarriesNoMoreThanItsNicsCan) {
    const NixlTopology topology = open_uneven();
    EXPECT_EQ(pcie_data(topology, "efa13-rdm"), "numa 0, 126 Gb/s, below 0:10 of 253 Gb/s");
    EXPECT_EQ(pcie_data(topology, "efa81-rdm"), "numa 1, 126 Gb/s, below 0:80 of 126 Gb/s");
    EXPECT_EQ(pcie_data(topology, "efa99-rdm"), "none");
    EXPECT_EQ(topology.getDeviceNumaNode("efa81-rdm"), 1);
    EXPECT_EQ(topology.getDeviceNumaNode("efa99-rdm"), NixlTopology::INVALID_NUMA_NODE_ID);
    EXPECT_EQ(topology.getAvgNicBandwidth(), 100U);
    EXPECT_EQ(topology.getAvgNicUpstreamBandwidth(), 126U);
    EXPECT_EQ(topology.getAvgNumaNodeBandwidth(), (253U + 126U) / 2);
    EXPECT_EQ(topology.getNumaRailCount(), 2U);
}

TEST_F(Nixl, RootPortsOnOneBusAreToldApart) {
    const NixlTopology topology =
        open(root_port("10:01.0", efa("11")) + root_port("10:02.0", efa("21")), efa("81"));
    EXPECT_THAT(pcie_data(topology, "efa11-rdm"), HasSubstr("below 0:11 "));
    EXPECT_THAT(pcie_data(topology, "efa21-rdm"), HasSubstr("below 0:21 "));
    EXPECT_THAT(pcie_data(topology, "efa81-rdm"), HasSubstr("below ffff:ff of 0 "));
    EXPECT_EQ(topology.getMrAttrIface(0), FI_HMEM_SYSTEM);
}

TEST_F(Nixl, AnIpNetworkHasOneDeviceAndNoDeviceMemory) {
    infos.add({"tcp", "lo"}).add({"tcp", "eth1", FI_EP_RDM, "12:00.0"});
    infos.add({"tcp", "eth0", FI_EP_RDM, "11:00.0"});
    const NixlTopology topology = open(pci("15:00.0", nvidia_ids));
    EXPECT_THAT(topology.getAllDevices(), ElementsAre("eth1"));
    EXPECT_EQ(topology.getProviderName(), "tcp");
    EXPECT_FALSE(topology.hasPcieDevices());
    EXPECT_EQ(topology.getNumNvidiaAccel(), 0);
    EXPECT_EQ(topology.getAvgNicBandwidth(), 0U);
    EXPECT_EQ(topology.getNumaRailCount(), 0U);
}

TEST_F(Nixl, WithoutAUsableNicItThrowsTheReasons) {
    options.exclude = "*";
    EXPECT_EQ(error_of([&] { open(efa("11")); }),
              "fabtopo: no NIC is usable; efa11: the exclude filter names it");
}

TEST_F(Nixl, LibfabricOffersItNothingThroughRxd) {
    const fabtopo_cxx::Info hints(fi_allocinfo());
    const auto providers = [&] {
        fi_info* list = nullptr;
        EXPECT_EQ(fi_getinfo(fi_version(), nullptr, nullptr, 0, hints.get(), &list), 0);
        const fabtopo_cxx::Info owner(list);
        std::string names;
        for (const fi_info* info = list; info != nullptr; info = info->next)
            names += fmt::format("{} ", info->fabric_attr->prov_name);
        return names;
    };
    hints->mode = FI_CONTEXT;
    hints->domain_attr->mr_mode = ~3;
    ASSERT_THAT(providers(), HasSubstr("udp;ofi_rxd"));
    std::uint32_t version = 0;
    ASSERT_EQ(fabtopo_nixl_prepare_rdma(&options, hints.get(), &version), 0);
    EXPECT_THAT(providers(),
                testing::AllOf(HasSubstr("tcp;ofi_rxm"), testing::Not(HasSubstr("ofi_rxd"))));
}

TEST_F(Nixl, TheEmptyDerivedClassAsksLibfabricItself) {
    ScopedEnv env("FABTOPO_INCLUDE", "lo");
    const auto topology = std::make_unique<nixlLibfabricTopology>();
    EXPECT_THAT(topology->getAllDevices(), ElementsAre("lo"));
    EXPECT_EQ(topology->getProviderName(), "tcp");

    env.set("FABTOPO_INPUT", scratch.path() / "absent.xml");
    EXPECT_THROW(nixlLibfabricTopology(), std::runtime_error);
}

}  // namespace
}  // namespace ft::test
