// The tables for vLLM, SGLang and Mooncake.
#include "core/export/formats.hpp"
#include "test/support/export_fixtures.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// The GPUs are on buses 2 and onwards, and the NICs follow them.
Machine one_switch_with(unsigned gpus, const Cards& cards) {
    TestMachine box;
    box.numa(0).gpus(gpus).nics(cards);
    return box.machine();
}

std::string refusal_of(MakeExport* make, const Machine& machine) {
    return error_of([&] { make(topology_of(machine), {}); });
}

TEST(Vllm, EachGpuGetsOneNicByAddressAndOnlyUcxIsNarrowed) {
    ScopedEnv variables("CUDA_VISIBLE_DEVICES", "1");
    variables.set("UCX_NET_DEVICES", "");
    const Topology topology = topology_of(one_switch_with(3, {.count = 2}));
    const Export shared = export_vllm(topology, {});
    EXPECT_THAT(shared.text,
                testing::StartsWith("export VLLM_GPU_NIC_PCIE_MAPPING='0000:02:00.0=0000:05:00.0,"
                                    "0000:03:00.0=0000:06:00.0,0000:04:00.0=0000:05:00.0'\n"
                                    "export VLLM_NIC_SELECTION_VARS=UCX_NET_DEVICES:1\n"
                                    "export NCCL_IB_HCA='=n0:1,n1:1'\n"));
    EXPECT_THAT(shared.text, Not(HasSubstr("export UCX_")));
    EXPECT_THAT(shared.warnings, IsEmpty());
}

TEST(Vllm, TheMappingIsLeftOutWhereItWouldIdleRailsOrOverruleTheUser) {
    const Export wide = export_vllm(topology_of(one_switch_with(2, {.count = 8})), {});
    EXPECT_THAT(wide.warnings, ElementsAre(HasSubstr("only 2 of the 8 rails")));
    EXPECT_THAT(wide.text, Not(HasSubstr("VLLM_")));
    EXPECT_EQ(split(wide.json["variables"]["UCX_NET_DEVICES"].get<std::string>(), ',').size(), 8U);
    EXPECT_EQ(wide.json["variables"]["UCX_MAX_RMA_RAILS"], "4");

    const ScopedEnv users("UCX_NET_DEVICES", "n0:1");
    const Export kept = export_vllm(topology_of(one_switch_with(2, {.count = 2})), {});
    EXPECT_THAT(kept.warnings, ElementsAre(HasSubstr("UCX_NET_DEVICES=n0:1 stays")));
    EXPECT_THAT(kept.text, testing::AllOf(Not(HasSubstr("VLLM_")), Not(HasSubstr("UCX_"))));
}

TEST(Serving, WhatWouldBreakTheServerIsRefusedAndWhatItWouldIgnoreIsTold) {
    Machine amd = one_switch_with(1, {});
    amd.accelerators[0].vendor = Vendor::amd;
    EXPECT_THAT(refusal_of(export_vllm, amd), HasSubstr("only of NVIDIA's GPUs"));
    EXPECT_THAT(export_sglang(topology_of(amd), {}).warnings, ElementsAre(HasSubstr("MORI")));
    EXPECT_THAT(refusal_of(export_sglang, one_switch_with(1, {.network = Network::slingshot})),
                HasSubstr("Slingshot has none"));
    for (const Network network : {Network::efa, Network::slingshot}) {
        EXPECT_THAT(
            export_mooncake(topology_of(one_switch_with(1, {.network = network})), {}).warnings,
            ElementsAre(HasSubstr("ignores this file")));
    }
    const ScopedEnv matrix("MC_CUSTOM_TOPO_JSON", "matrix.json");
    EXPECT_THAT(export_sglang(topology_of(one_switch_with(1, {})), {}).warnings,
                ElementsAre(HasSubstr("prefers it to this table")));
}

TEST(Sglang, ASubnetForEachRailGetsNoAdviceThatLeavesOneNic) {
    Machine machine = one_switch_with(4, {.count = 4, .network = Network::roce});
    for (NicId id = 0; id < 4; ++id) machine.nics[id].subnet = fmt::format("10.{}.0.0/16", id);
    EXPECT_THAT(export_sglang(topology_of(machine), {}).warnings,
                ElementsAre(testing::AllOf(HasSubstr("MC_ENABLE_DEST_DEVICE_AFFINITY"),
                                           Not(HasSubstr("clude")))));
    EXPECT_THAT(export_sglang(topology_of(machine, {.include = "10.1.0.0/16"}), {}).warnings,
                ElementsAre("4 GPUs share n1, since a filter leaves out n0, n2 and n3"));
}

TEST(Vllm, WhatAnAddressAndOnePortNumberCannotNameIsRefused) {
    Machine machine = one_switch_with(2, {.count = 2});
    machine.nics[0].port = 2;
    EXPECT_THAT(refusal_of(export_vllm, machine), HasSubstr("one port number for all"));
    machine.nics[1].port = 2;
    EXPECT_THAT(export_vllm(topology_of(machine), {}).text, HasSubstr("UCX_NET_DEVICES:2"));
    machine.nics[1].pci = machine.nics[0].pci;
    EXPECT_THAT(refusal_of(export_vllm, machine), HasSubstr("by its PCI address"));
    machine.made_up_addresses = true;
    EXPECT_THAT(refusal_of(export_vllm, machine), HasSubstr("needs real PCI addresses"));
    EXPECT_THAT(refusal_of(export_vllm, one_switch_with(1, {.network = Network::slingshot})),
                HasSubstr("Slingshot has none"));
    for (MakeExport* const make : {export_vllm, export_sglang}) {
        EXPECT_THAT(refusal_of(make, one_switch_with(1, {.network = Network::ip})),
                    HasSubstr("RDMA devices"));
        EXPECT_THAT(refusal_of(make, one_switch_with(0, {})), HasSubstr("no accelerator"));
    }
}

TEST(Sglang, KeysAreVisibleOrdinalsAndValuesNameEachDeviceOnce) {
    const ScopedEnv visible("CUDA_VISIBLE_DEVICES", "2,0");
    Machine machine = one_switch_with(3, {.count = 3, .ports = 2});
    machine.nics[1].name = "n0";
    EXPECT_EQ(Json::parse(export_sglang(topology_of(machine), {}).text),
              Json::parse(R"({"0": "n4,n5", "1": "n0"})"));
    machine.nics[0].name = "a,b";
    EXPECT_THAT(refusal_of(export_sglang, machine), HasSubstr("read as syntax"));
}

TEST(Serving, MooncakeGetsTheRailsThatLibfabricHides) {
    const Machine whole = one_switch_with(2, {.count = 2, .state = PortState::up});
    Machine hidden = whole;
    for (Nic& nic : hidden.nics) {
        nic.provider_entries.clear();
        for (MakeExport* const make : {export_mooncake, export_sglang})
            EXPECT_EQ(make(topology_of(hidden), {}).text, make(topology_of(whole), {}).text);
    }
}

TEST(Mooncake, RailsInSeveralSubnetsGiveAWarning) {
    Machine machine = one_switch_with(1, {.count = 3, .network = Network::roce});
    machine.nics[0].subnet = "10.1.0.0/16";
    machine.nics[1].subnet = "10.2.0.0/16";
    for (MakeExport* const make : {export_mooncake, export_sglang}) {
        EXPECT_THAT(make(topology_of(machine), {}).warnings,
                    ElementsAre(HasSubstr("2 subnets (n0 in 10.1.0.0/16; n1 in 10.2.0.0/16)")));
        EXPECT_THAT(make(topology_of(machine, {.include = "10.1.0.0/16"}), {}).warnings, IsEmpty());
        EXPECT_THAT(make(topology_of(machine, {.exclude = "n1"}), {}).warnings, IsEmpty());
    }
}

}  // namespace
}  // namespace ft::test
