#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "test/hmem/rig.hpp"
#include "test/support/process.hpp"

namespace ft::test {
namespace {

/// For each HIP ordinal, its agent's place in HSA's list; -1 for none.
std::vector<int> hip_agents(const Rig& rig) {
    std::vector<int> places;
    while (places.size() < fabtopo_cxx::device_count(rig.topology(), FABTOPO_RUNTIME_HIP)) {
        const std::uint64_t agent = fabtopo_cxx::device(rig.topology(), FABTOPO_RUNTIME_HIP,
                                                        static_cast<int>(places.size()))
                                        .hsa_agent;
        places.push_back(agent == 0 ? -1 : static_cast<int>(agent - 0xa000));
    }
    return places;
}

TEST_IN_CHILD(Ordinals, CudaIsAskedForTheAddressInBothDirections) {
    const ScopedEnv visible("CUDA_VISIBLE_DEVICES", "2,0");
    const Machine machine = machine_with({{"1a:00.0"}, {"2b:00.0"}, {"3c:00.0"}});
    const Rig rig(machine, fake_gpus(machine));
    load_fake("vendor/libcuda.so.1");
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_CUDA), ElementsAre("0000:3c:00.0/0", "0000:1a:00.0/0"));
    const auto gpus = rig.topology().accelerators();
    EXPECT_EQ(fabtopo_cxx::device(rig.topology(), FABTOPO_RUNTIME_CUDA, gpus[0]).ordinal, 1);
    const fabtopo_device* device = nullptr;
    EXPECT_EQ(fabtopo_device_by_accelerator(rig.topology().get(), FABTOPO_RUNTIME_CUDA, &gpus[1], 0,
                                            &device),
              -FI_ENODEV);
    for (const int ordinal : {-1, 2})
        EXPECT_EQ(
            fabtopo_device_by_ordinal(rig.topology().get(), FABTOPO_RUNTIME_CUDA, ordinal, &device),
            -FI_ENODEV);
}

TEST_IN_CHILD(Ordinals, HipAndHsaAreMatchedByAddressWhateverTheirOrders) {
    const Rig rig(machine_with({{"11:00.0", amd_gpu}, {"22:00.0", amd_gpu}, {"33:00.0", amd_gpu}}),
                  "hsa pci=0:33:00.0; hsa pci=0:11:00.0; hsa pci=0:22:00.0; hip order=2,0,1");
    Rig::start({"hip6"});
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_HSA),
                ElementsAre("0000:33:00.0/0", "0000:11:00.0/0", "0000:22:00.0/0"));
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_HIP),
                ElementsAre("0000:22:00.0/0", "0000:33:00.0/0", "0000:11:00.0/0"));
    EXPECT_THAT(hip_agents(rig), ElementsAre(2, 0, 1));
}

TEST_IN_CHILD(Ordinals, GpusThatDifferOnlyInDomainStayApart) {
    const Rig rig(machine_with({{"0001:00:00.0", amd_gpu},
                                {"0002:00:00.0", amd_gpu},
                                {"10001:00:00.0", amd_gpu},
                                {"0003:00:00.0"},
                                {"0004:00:00.0"}}),
                  "hsa pci=2:00:00.0; hsa pci=10001:00:00.0; hsa pci=1:00:00.0; hip order=2,1,0; "
                  "cuda pci=4:00:00.0; cuda pci=3:00:00.0");
    Rig::start({"hip6", "cuda"});
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_HIP),
                ElementsAre("0001:00:00.0/0", "10001:00:00.0/0", "0002:00:00.0/0"));
    EXPECT_THAT(hip_agents(rig), ElementsAre(2, 1, 0));
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_CUDA), ElementsAre("0004:00:00.0/0", "0003:00:00.0/0"));
}

TEST(Ordinals, SixtyFourPartitionsResolveOnHip61AndHip62) {
    for (const char* const version : {"60140093", "60241134"}) {
        in_child([&] {
            std::vector<Card> cards;
            std::string reversed;
            Names expected;
            for (unsigned gpu = 0; gpu < 8; ++gpu)
                cards.push_back({fmt::format("{:02x}:00.0", 0x10 + gpu), amd_gpu, 8});
            for (unsigned index = 64; index-- > 0;) {
                reversed += std::to_string(index) + ",";
                expected.push_back(fmt::format("0000:{:02x}:00.0/{}", 0x10 + index / 8, index % 8));
            }
            const ScopedEnv visible("HIP_VISIBLE_DEVICES", reversed);
            const Machine machine = machine_with(cards);
            const Rig rig(machine, fake_gpus(machine) + "hip version=" + version);
            Rig::start({"hip6"});
            EXPECT_EQ(rig.devices(FABTOPO_RUNTIME_HIP), expected) << version;
            EXPECT_EQ(hip_agents(rig).front(), 63);
            EXPECT_EQ(fabtopo_cxx::device(rig.topology(), FABTOPO_RUNTIME_HIP,
                                          rig.topology().accelerators()[7], 5)
                          .ordinal,
                      2);
        });
    }
}

TEST_IN_CHILD(Ordinals, WhereAddressesRepeatAUniqueUuidDecides) {
    const Rig rig(machine_with({{"11:00.0", amd_gpu, 2}}),
                  "hsa pci=0:11:00.0 uuid=00000000000000aa; hsa pci=0:11:00.1 "
                  "uuid=00000000000000bb; hip version=60140093 order=1,0");
    Rig::start({"hip6"});
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_HIP), ElementsAre("0000:11:00.0/1", "0000:11:00.0/0"));
}

TEST_IN_CHILD(Ordinals, WhatNothingExplainsIsReportedAsAmbiguous) {
    const Machine machine = machine_with({{"11:00.0", amd_gpu, 4}, {"22:00.0", amd_gpu}});
    const Rig rig(machine, fake_gpus(machine) + "hip version=60140093 order=4,2,1");
    Rig::start({"hip6"});
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_HIP),
                ElementsAre("0000:22:00.0/0", "0000:11:00.0/?", "0000:11:00.0/?"));
    EXPECT_THAT(hip_agents(rig), ElementsAre(4, -1, -1));
    EXPECT_EQ(fabtopo_cxx::device(rig.topology(), FABTOPO_RUNTIME_HIP, 0).doubt, nullptr);
    EXPECT_THAT(fabtopo_cxx::device(rig.topology(), FABTOPO_RUNTIME_HIP, 1).doubt,
                HasSubstr("no one HSA agent"));
}

TEST_IN_CHILD(Ordinals, AnAliasThatIsANicIsStillTheGpusPartition) {
    MachineBuilder builder;
    const NodeId numa = builder.numa_node(0);
    builder.accelerator(builder.function(numa, {0, 0x11, 0, 0}, amd_gpu, {})).partitions = 3;
    builder.nic(builder.function(numa, {0, 0x11, 0, 1}, {}, {}), Network::roce, "n0", {});
    const Rig rig(builder.build(),
                  "hsa pci=0:11:00.0; hsa pci=0:11:00.1; hsa pci=0:11:00.0 high=2");
    Rig::start({"hsa"});
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_HSA),
                ElementsAre("0000:11:00.0/0", "0000:11:00.0/1", "0000:11:00.0/2"));
}

TEST(Ordinals, AGpuAtFunction1HasPartitionsWhoseAliasesCollide) {
    struct Case {
        bool with_kfd;
        bool with_ids;
        const char* filter;
        Names partitions;
    };
    for (const Case& next :
         {Case{false, false, nullptr, {"0", "1", "2", "3"}}, Case{false, false, "3,0", {"?", "?"}},
          Case{true, false, "3,0", {"3", "0"}}, Case{true, true, "1,2", {"1", "2"}}}) {
        in_child([&] {
            ScopedEnv variables;
            if (next.filter != nullptr) variables.set("ROCR_VISIBLE_DEVICES", next.filter);
            Machine machine = machine_with({{"11:00.1", amd_gpu, 4}});
            std::string world;
            for (std::uint8_t index = 0; index < 4; ++index) {
                const PciAddress alias{0, 0x11, 0, static_cast<std::uint8_t>(index | 1)};
                if (next.with_kfd)
                    machine.driver_devices.push_back(
                        {{0, 0x11, 0, 1}, index, alias, "", 70U + index});
                world += fmt::format("hsa pci={} {}={};", alias.text(),
                                     next.with_ids ? "id" : "no_id", 70 + index);
            }
            const Rig rig(machine, world);
            Rig::start({"hip6"});
            if (next.with_ids) variables.set("ROCR_VISIBLE_DEVICES", "0,3");  // too late to count
            Names expected;
            for (const std::string& partition : next.partitions)
                expected.push_back("0000:11:00.1/" + partition);
            EXPECT_EQ(rig.devices(FABTOPO_RUNTIME_HSA), expected);
            if (!next.with_ids) {
                EXPECT_EQ(rig.devices(FABTOPO_RUNTIME_HIP), expected);
            }
        });
    }
}

TEST_IN_CHILD(Ordinals, AnUnpartitionedGpuAtFunction1IsFoundThoughOldHipSaysFunction0) {
    const Rig rig(machine_with({{"11:00.1", amd_gpu}}), "hsa pci=0:11:00.1; hip version=50731921");
    Rig::start({"hip5"});
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_HIP), ElementsAre("0000:11:00.1/0"));
}

TEST_IN_CHILD(Ordinals, MigAndMlopartResolveToTheirGpu) {
    const Rig rig(machine_with({{"11:00.0", nvidia_gpu, 2}, {"22:00.0", nvidia_gpu, 3}}),
                  "cuda pci=0:11:00.0 name=NVIDIA_B200_MLOPart_1; cuda pci=0:11:00.0 "
                  "name=NVIDIA_B200_MLOPart_0;"
                  "cuda pci=0:22:00.0 name=NVIDIA_H100_MIG_1g.10gb uuid=bb; cuda pci=0:22:00.0 "
                  "name=NVIDIA_H100_MIG_1g.10gb uuid=cc;"
                  "nvml pci=0000:22:00.0; mig pci=0000:22:00.0 index=2 "
                  "uuid=bb000000-0000-0000-0000-000000000000");
    load_fake("vendor/libcuda.so.1");
    load_fake("vendor/libnvidia-ml.so.1");
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_CUDA), ElementsAre("0000:11:00.0/1", "0000:11:00.0/0",
                                                               "0000:22:00.0/2", "0000:22:00.0/?"));
    EXPECT_EQ(fake::adjust("nvml", 0), 0);
}

TEST_IN_CHILD(Ordinals, LevelZeroRunsThroughItsDriversAndCountsTiles) {
    const Rig rig(machine_with({{"11:00.0", intel_gpu}, {"22:00.0", intel_gpu}}),
                  "ze pci=0:22:00.0; ze pci=0:22:00.0; ze pci=0:11:00.0 driver=1");
    load_fake("vendor/libze_loader.so.1");
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_ZE),
                ElementsAre("0000:22:00.0/0", "0000:22:00.0/1", "0000:11:00.0/0"));
}

TEST(Ordinals, NeuronsCoresAreCountedByTheCurrentFunctionOrElseTheDeprecatedOne) {
    for (const auto& release :
         {std::pair("vendor/libnrt.so.1", 2U), std::pair("ancient/libnrt.so.1", 3U)}) {
        in_child([&] {
            const Rig rig(machine_with({{"11:00.0", trainium}}), "neuron efa=0:a1:00.0");
            load_fake(release.first);
            EXPECT_EQ(rig.devices(FABTOPO_RUNTIME_NEURON), Names(release.second, "0000:11:00.0/0"));
        });
    }
}

TEST_IN_CHILD(Ordinals, ADeviceThatTheTopologyLacksHasNoAccelerator) {
    const Rig rig(machine_with({{"11:00.0"}, {"22:00.0", amd_gpu}}), "cuda pci=0:22:00.0");
    Rig::start({"cuda"});
    EXPECT_THAT(rig.devices(FABTOPO_RUNTIME_CUDA), ElementsAre("?/?"));
    EXPECT_THAT(rig.describe(fake::allocate(fake::Owner::cuda, fake::Kind::device, 0, 64)),
                HasSubstr("the topology has no NVIDIA accelerator at 0000:22:00.0"));
}

TEST(Ordinals, AnUnavailableRuntimeSaysWhy) {
    struct Case {
        const char* library;
        const char* world;
        fabtopo_runtime runtime;
        const char* reason;
    };
    for (const Case& next :
         {Case{"vendor/libcuda.so.1", "quirks cuda_stub", FABTOPO_RUNTIME_CUDA, "the SDK's stub"},
          Case{"vendor/libcuda.so.1", "", FABTOPO_RUNTIME_CUDA,
               "cuda is unavailable: it shows no device"},
          Case{"ancient/libcuda.so.1", "", FABTOPO_RUNTIME_CUDA, "has no cuPointerGetAttributes"},
          Case{"hip7/libamdhip64.so.7", "", FABTOPO_RUNTIME_HIP, "it shows no device"},
          Case{"hip7/libamdhip64.so.7", "", FABTOPO_RUNTIME_HSA, "/dev/kfd"},
          Case{"vendor/libze_loader.so.1", "", FABTOPO_RUNTIME_ZE, "no driver"},
          Case{"vendor/libnrt.so.1", "", FABTOPO_RUNTIME_NEURON, "gives status 1"}}) {
        in_child([&] {
            const Rig rig(machine_with({{"11:00.0"}}), next.world);
            load_fake(next.library);
            EXPECT_THAT(why_unavailable(rig.topology().get(), next.runtime),
                        HasSubstr(next.reason));
            const char host = 0;
            EXPECT_EQ(rig.describe(&host), "host");
        });
    }
}

TEST(Ordinals, TheCommandPrintsThemBesideAddressAgentAndRails) {
    ScopedEnv variables("HIP_VISIBLE_DEVICES", "1");
    use_fakes(variables, "cuda pci=0:14:00.0; hsa pci=0:93:00.0; hsa pci=0:94:00.0");
    const Outcome text = run_fabtopo({"devices", "--sample", "mixed"});
    EXPECT_THAT(text.out, HasSubstr("  0        0000:94:00.0  0     0xa001     mlx5_2\n"));
    EXPECT_THAT(text.out, HasSubstr("ze:     unavailable: zeInit finds no driver"));
    const auto runtimes = nlohmann::json::parse(
        run_fabtopo({"devices", "--sample", "mixed", "--json"}).out)["runtimes"];
    ASSERT_EQ(runtimes.size(), 5U);
    EXPECT_EQ(
        runtimes[0].dump(),
        R"({"available":true,"devices":[{"doubt":null,"hsa_agent":null,"ordinal":0,"partition":0,"pci":"0000:14:00.0",)"
        R"("rails":[{"data_direct":null,"gbps":400.0,"id":1,"name":"mlx5_1","path":"PIX","pci":"0000:16:00.0","pcie_rate_only":false,"weight":1.0}]}],"name":"cuda","reason":null,"version":"12.8"})");
    EXPECT_EQ(runtimes[4]["name"], "neuron");
    EXPECT_EQ(runtimes[4]["available"], false);
    EXPECT_TRUE(runtimes[4]["devices"].empty());
}

}  // namespace
}  // namespace ft::test
