#include <thread>

#include <gmock/gmock.h>
#include <fabtopo/fabtopo.hpp>

#include "test/support/scratch.hpp"

namespace ft::test {
namespace {

using fabtopo_cxx::Topology;
using testing::HasSubstr;

/// Five GPUs on one node with four NICs of 400 Gb/s, and a storage NIC of 200 Gb/s.
class Details : public testing::Test {
protected:
    Details() {
        std::string xml = R"(<system><cpu numaid="0">)";
        for (const char bus : {'1', '2', '3', '4', '5'})
            xml += std::string(R"(<pci busid="0:0)") + bus + R"(:0.0" class="0x030200"/>)";
        for (const char nic : {'0', '1', '2', '3', '4'}) {
            xml += std::string(R"(<pci busid="0:1)") + nic +
                   R"(:0.0" class="0x020700" vendor="0x15b3" device=")" +
                   (nic == '4' ? "0xa2dc" : "0x1021") + R"("><nic><net name="mlx5_)" + nic +
                   R"(" port="1" speed=")" + (nic == '4' ? "200000" : "400000") +
                   R"("/></nic></pci>)";
        }
        path = scratch.write("machine.xml", xml + "</cpu></system>");
        options.input = path.c_str();
    }

    Scratch scratch;
    std::string path;
    fabtopo_cxx::Options options;
};

TEST_F(Details, ASplitHasItsWeightsRateAndBottleneck) {
    const Topology topology(options);
    const fabtopo_accelerator& gpu = topology.accelerators()[0];
    const fabtopo_split* from_thread = nullptr;
    std::thread other([&] { from_thread = &topology.split(gpu); });
    const fabtopo_split& split = topology.split(gpu);
    other.join();
    EXPECT_EQ(from_thread, &split);
    ASSERT_EQ(split.nics->count, 4U);
    EXPECT_STREQ(split.nics->nics[3]->name, "mlx5_3");
    EXPECT_DOUBLE_EQ(split.weights[3], 0.25);
    EXPECT_EQ(split.expected_bps, 320'000'000'000U);
    ASSERT_NE(split.bottleneck, nullptr);
    EXPECT_STREQ(split.bottleneck->text, "the port of mlx5_0 and 3 more");
    EXPECT_EQ(split.bottleneck->nic, &topology.nic("mlx5_0"));
    EXPECT_EQ(split.bottleneck->capacity_bps, 400'000'000'000U);
    EXPECT_EQ(topology.rate(gpu, topology.rails(gpu)), 1'600'000'000'000U);
    EXPECT_EQ(topology.host_rate(0, topology.host_rails(0)), 1'600'000'000'000U);
}

TEST_F(Details, DevicesHaveTheirNodesCpusAndAcceleratorsAShareOfThem) {
    const Topology unknown(options);
    EXPECT_TRUE(unknown.cpus(unknown.accelerators()[0]).empty());

    // The overlay puts both GPUs on a node with one CPU.
    const std::string input = data_path("server.hwloc2.xml");
    const std::string overlay = scratch.write(
        "overlay.xml",
        R"(<system><cpu numaid="2"><pci busid="0000:1a:00.0" class="0x030200"/></cpu></system>)");
    options.input = input.c_str();
    options.overlay = overlay.c_str();
    const Topology topology(options);
    const auto gpus = topology.accelerators();
    EXPECT_EQ(topology.cpus(gpus[0]), std::vector{1});
    EXPECT_TRUE(topology.cpus(gpus[1]).empty());
    EXPECT_EQ(topology.cpus(gpus[1], FABTOPO_CLOSEST), std::vector{1});
    EXPECT_EQ(topology.cpus(topology.nic("mlx4_0")), std::vector{1});
    std::size_t count = 0;
    EXPECT_EQ(fabtopo_cpus(topology.get(), &gpus[0], nullptr, FABTOPO_SHARE, nullptr, &count),
              -FI_ETOOSMALL);
    EXPECT_EQ(count, 1U);
    EXPECT_EQ(fabtopo_cpus(topology.get(), nullptr, nullptr, FABTOPO_SHARE, nullptr, &count),
              -FI_EINVAL);
}

TEST_F(Details, ASideNicHasItsStatusAndTheExplanationTellsOfIt) {
    const Topology topology(options);
    const fabtopo_accelerator& gpu = topology.accelerators()[0];
    const fabtopo_nic& storage = topology.nic("mlx5_4:1");
    EXPECT_EQ(storage.status, FABTOPO_NIC_SIDE);
    EXPECT_STREQ(topology.explain(gpu, &storage), storage.reason);
    EXPECT_THAT(topology.explain(gpu), HasSubstr("1 side NIC (mlx5_4)"));
    EXPECT_THAT(topology.explain(gpu), HasSubstr("it can expect 320 Gb/s"));
    EXPECT_EQ(topology.details(gpu).cpus, nullptr);
    EXPECT_EQ(topology.details(gpu).uuid, nullptr);
    EXPECT_EQ(topology.details(gpu).accessible, 1);
}

TEST_F(Details, PinsAndTheScopeComeFromTheOptionsElseTheVariables) {
    ScopedEnv env("FABTOPO_PIN", "0=mlx5_4");
    const Topology pinned(options);
    EXPECT_STREQ(pinned.rails("01:00.0")[0].name, "mlx5_4");
    EXPECT_EQ(pinned.details(pinned.accelerators()[0]).pinned, 1);
    EXPECT_EQ(pinned.rails("02:00.0").size(), 1U);
    env.set("FABTOPO_SCOPE", "closest");
    EXPECT_EQ(Topology(options).rails("02:00.0").size(), 4U);
    options.pin = "0=mlx5_3,9=mlx5_0";
    options.scope = "";
    options.exclude = "mlx5_0";
    const Topology overruled(options);
    EXPECT_STREQ(overruled.rails("01:00.0")[0].name, "mlx5_3");
    EXPECT_EQ(overruled.rails("02:00.0").size(), 2U);
    EXPECT_STREQ(overruled.warning(0), "the pin of '9' matches no accelerator");
    options.scope = "near";
    EXPECT_THROW(Topology{options}, fabtopo_cxx::Error);
}

TEST_F(Details, ASurveyComesFromTheOptionsElseTheVariable) {
    const std::string survey = scratch.write(
        "survey", R"({"format":1,"kind":"survey","time":0,"provider":"verbs","network":"infiniband"}
                     {"host":"a","nics":[{"pci":"10:00.0","reached":"other_network"}]})");
    const ScopedEnv env("FABTOPO_SURVEY", survey + ".gone");
    EXPECT_THROW(Topology{options}, fabtopo_cxx::Error);
    options.survey = survey.c_str();
    options.host = "a";
    const Topology topology(options);
    EXPECT_EQ(topology.nics()[0].status, FABTOPO_NIC_SIDE);
    EXPECT_EQ(topology.nics()[0].evidence, FABTOPO_EVIDENCE_SURVEY);
    options.wiring = "meshed";
    EXPECT_THROW(Topology{options}, fabtopo_cxx::Error);
}

TEST_F(Details, AProcessWithSeveralAcceleratorsHasTheRailsOfThemAll) {
    options.pin = "0=mlx5_0,1=mlx5_1,2=mlx5_2";
    options.accelerator = "2,01:00.0";
    const Topology topology(options);
    const fabtopo_rails* rails = nullptr;
    ASSERT_EQ(fabtopo_process_rails(topology.get(), FABTOPO_SHARE, &rails), 0);
    ASSERT_EQ(rails->count, 2U);
    EXPECT_STREQ(rails->nics[1]->name, "mlx5_2");
}

TEST_F(Details, EachLabelOfTheMapIsAName) {
    const std::string server = data_path("server.hwloc2.xml");
    options.input = server.c_str();
    const Topology topology(options);
    EXPECT_EQ(topology.nic("mlx4_0:2").port, 2U);
    for (const fabtopo_nic& nic : topology.nics())
        EXPECT_EQ(&topology.nic(topology.details(nic).label), &nic);
    EXPECT_STREQ(topology.details(topology.accelerators()[0]).cpus, "0");
    const fabtopo_nic_details& details = topology.details(topology.nic("mlx5_0"));
    EXPECT_STREQ(details.root_bus, "pci0000:10");
    EXPECT_EQ(details.pcie_rate_only, 1);
}

TEST_F(Details, DevicesOfAnotherTopologyAreRefused) {
    const Topology topology(options);
    const Topology other(options);
    const fabtopo_accelerator& own = topology.accelerators()[0];
    const fabtopo_accelerator& foreign = other.accelerators()[0];
    EXPECT_THROW(static_cast<void>(topology.split(foreign)), fabtopo_cxx::Error);
    EXPECT_THROW(static_cast<void>(topology.details(foreign)), fabtopo_cxx::Error);
    EXPECT_THROW(static_cast<void>(topology.details(other.nics()[0])), fabtopo_cxx::Error);
    EXPECT_THROW(static_cast<void>(topology.explain(own, &other.nics()[0])), fabtopo_cxx::Error);
    EXPECT_THROW(static_cast<void>(topology.rate(own, other.rails(foreign))), fabtopo_cxx::Error);
    EXPECT_EQ(fabtopo_split_by_accelerator(topology.get(), &own, nullptr), -FI_EINVAL);
}

}  // namespace
}  // namespace ft::test
