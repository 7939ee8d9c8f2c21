#include <fmt/format.h>
#include <gmock/gmock.h>

#include "hmem/visibility.hpp"
#include "test/support/drivers.hpp"
#include "test/support/infos.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/load/input.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Machine with_drivers() { return discover("", Infos().add({"tcp", "lo"}).list(), Log()); }

Names driver_list(const Machine& machine) {
    Names lines;
    for (const DriverDevice& device : machine.driver_devices)
        lines.push_back(fmt::format("{}/{} {}{}", device.pci.text(), device.partition, device.uuid,
                                    device.accessible ? "" : " hidden"));
    return lines;
}

TEST(Kfd, PartitionsBelongToThePhysicalFunctionAndComeInKfdsOrder) {
    SysTree sys;
    sys.function("0000:11:00.0", mi300x);
    sys.function("0000:11:00.1", ethernet);
    sys.function("0000:91:00.1", mi300x);
    KfdTree kfd(sys);
    for (const char* const alias : {"91:00.1", "91:00.1", "91:00.3"}) kfd.gpu(alias, 0xb);
    for (const char* const alias : {"11:00.0", "11:00.1"}) kfd.gpu(alias);
    const Machine machine = with_drivers();
    EXPECT_EQ(machine.accelerators[0].partitions, 2U);
    EXPECT_EQ(machine.accelerators[1].partitions, 3U);
    EXPECT_THAT(
        driver_list(machine),
        ElementsAre("0000:91:00.1/0 GPU-000000000000000b", "0000:91:00.1/1 GPU-000000000000000b",
                    "0000:91:00.1/2 GPU-000000000000000b", "0000:11:00.0/0 ", "0000:11:00.0/1 "));
    EXPECT_EQ(machine.driver_devices[0].driver_id, 1002U);
    EXPECT_EQ(machine.driver_devices[1].device_node, "/dev/dri/renderD129");
}

TEST(Kfd, TheIndexMayBeInTheTopBits) {
    SysTree sys;
    sys.function("0000:11:00.0", mi300x);
    KfdTree(sys).gpu("11:00.0", 0, fmt::format("location_id {}", 3U << 28U | 0x1100U));
    EXPECT_THAT(driver_list(with_drivers()), ElementsAre("0000:11:00.0/3 "));
}

TEST(Kfd, AContainerSeesOnlyNodesThatItCanReadAndOpen) {
    SysTree sys;
    sys.function("0000:11:00.0", mi300x);
    KfdTree kfd(sys);
    for (const char* const alias : {"11:00.0", "11:00.1", "11:00.2"}) kfd.gpu(alias);
    std::filesystem::remove(kfd.folder() / "nodes/2/properties");
    sys.write("dev", {{"kfd", ""}, {"dri/renderD130", ""}});
    EXPECT_THAT(driver_list(with_drivers()),
                ElementsAre("0000:11:00.0/1  hidden", "0000:11:00.0/2 "));
}

TEST(Kfd, ASavedTopologyIsAnInputOrAnOverlay) {
    SysTree sys;
    KfdTree kfd(sys);
    for (const char* const alias : {"9a:00.0", "9a:00.1", "9a:00.2", "0001:11:00.0"})
        kfd.gpu(alias);
    EXPECT_THAT(outline(discover(kfd.folder(), nullptr, Log())),
                ElementsAre("0000:9a:00.0 amd numa1 x3", "0001:11:00.0 amd numa0 x1"));
    const Machine machine =
        OverlayFile(kfd.folder())
            .applied_to(discover(data_path("server.hwloc2.xml"), nullptr, Log()));
    EXPECT_EQ(machine.accelerators[1].partitions, 3U);
    EXPECT_THAT(machine.warnings, ElementsAre("KFD's node 5 at 0001:11:00.0 matches no AMD GPU"));
}

TEST(Kfd, ASavedFileIsReadHoweverItWasSavedAndABadOneIsNamed) {
    SysTree sys;
    KfdTree kfd(sys);
    kfd.gpu("11:00.0");
    const auto with = [&](const std::string& text) {
        sys.write(KfdTree::topology, {{"nodes/2/properties", text}});
        std::string result;
        const std::string error =
            error_of([&] { result = outline(discover(kfd.folder(), nullptr, Log())).at(0); });
        return result.empty() ? error : result;
    };
    EXPECT_EQ(with("\xef\xbb\xbfSIMD_COUNT\t4\r\n\r\nlocation_id 4352 \r\ndrm_render_minor -1\r"),
              "0000:11:00.0 amd numa0 x1");
    EXPECT_THAT(with("simd_count 4"), HasSubstr("nodes/2/properties: it has no location_id"));
    EXPECT_THAT(with(""), HasSubstr("it has no simd_count"));
    EXPECT_THAT(with("simd_count 0x4"),
                HasSubstr("'simd_count 0x4' is not a name and a decimal number"));
    EXPECT_THAT(with("simd_count 4\nlocation_id 4294967296"), HasSubstr("out of range"));
}

TEST(NicDriver, ACardWithoutOneIsListedWithThatReason) {
    SysTree sys;
    sys.function("0000:11:00.0", efa);
    sys.write("sys/bus/pci/drivers/vfio-pci", {});
    sys.link(sys.function("0000:12:00.0", connectx_ib) / "driver", "sys/bus/pci/drivers/vfio-pci");
    const Machine machine = with_drivers();
    EXPECT_THAT(outline(machine), ElementsAre("0000:11:00.0 :1 efa numa0", HasSubstr("lo")));
    EXPECT_EQ(make_plan(machine, {}).nics[0].reason,
              "it has no EFA device here; its kernel driver may not be loaded");
}

TEST(NicSelector, OneThatIsSetIsNamedInAWarningIfANicIsNotOffered) {
    SysTree sys;
    const ScopedEnv variable("FI_EFA_IFACE", "rdmap0");
    const auto warnings = [] { return join(discover("", nullptr, Log()).warnings, "\n"); };
    EXPECT_THAT(warnings(), testing::Not(HasSubstr("hides NICs")));
    sys.function("0000:11:00.0", efa);
    EXPECT_THAT(warnings(), HasSubstr("FI_EFA_IFACE=rdmap0 hides NICs"));
}

TEST(NvidiaDriver, WithoutItsFilesInProcTheDeviceNodesMayTellWhichGpusOpen) {
    SysTree sys;
    sys.function("0000:11:00.0", h100);
    sys.write(sys.function("0000:22:00.0", h100) / "drm/renderD129", {{"dev", "226:129"}});
    sys.write("dev", {{"nvidiactl", ""}, {"nvidia0", ""}});
    EXPECT_THAT(driver_list(with_drivers()), testing::IsEmpty());
    sys.write("dev/dri", {{"renderD129", ""}});
    EXPECT_THAT(driver_list(with_drivers()),
                ElementsAre("0000:11:00.0/0  hidden", "0000:22:00.0/0 "));
}

TEST(NvidiaDriver, ItGivesUuidsMigInstancesAndWhatAContainerMayOpen) {
    SysTree sys;
    for (const char* const address :
         {"0000:11:00.0", "0000:22:00.0", "0000:33:00.0", "0000:44:00.0"})
        sys.function(address, h100);
    add_nvidia_gpu(sys, "0000:11:00.0", 2, "GPU-aa", 7);
    add_nvidia_gpu(sys, "0000:22:00.0", 0, R"(GPU-????)");
    add_nvidia_gpu(sys, "0000:33:00.0", 1, "GPU-cc");
    const Machine host = with_drivers();
    EXPECT_EQ(host.accelerators[0].partitions, 7U);
    EXPECT_EQ(host.driver_devices[0].device_node, "/dev/nvidia2");
    EXPECT_EQ(host.driver_devices[3].device_node, "");
    EXPECT_THAT(driver_list(host), ElementsAre("0000:11:00.0/0 GPU-aa", "0000:22:00.0/0 ",
                                               "0000:33:00.0/0 GPU-cc", "0000:44:00.0/0  hidden"));
    sys.write("dev", {{"nvidiactl", ""}, {"nvidia1", ""}});
    EXPECT_THAT(driver_list(with_drivers()),
                ElementsAre(HasSubstr("hidden"), HasSubstr("hidden"), "0000:33:00.0/0 GPU-cc",
                            HasSubstr("hidden")));
    sys.write("proc/driver/nvidia/gpus/0000:33:00.0",
              {{"information", "Device Minor: \t 1\nGPU Excluded:\t Yes"}});
    EXPECT_EQ(with_drivers().driver_devices[2].device_node, "");
}

TEST(NvidiaDriver, OneMigInstanceMakesCudasOrdinalsUnknownUnlessThereIsOneGpu) {
    SysTree sys;
    sys.function("0000:22:00.0", h100);
    add_nvidia_gpu(sys, "0000:22:00.0", 1, "GPU-bb", 1);
    const auto cuda_devices = [] {
        const Machine stored = read_snapshot(write_snapshot(with_drivers()));
        return visible_devices(stored, RuntimeKind::cuda, [&] {
            return std::vector<MigInstance>{{"MIG-abc", stored.accelerators.back().pci, 0}};
        });
    };
    EXPECT_THAT(cuda_devices(), ElementsAre(Slice{0, 0}));

    sys.function("0000:11:00.0", h100);
    add_nvidia_gpu(sys, "0000:11:00.0", 0, "GPU-aa");
    EXPECT_THAT(error_of(cuda_devices), HasSubstr("with MIG"));
    ScopedEnv variable("CUDA_VISIBLE_DEVICES", "0");
    EXPECT_THAT(error_of(cuda_devices), HasSubstr("with MIG"));
    variable.set("CUDA_VISIBLE_DEVICES", "MIG-abc");
    EXPECT_THAT(cuda_devices(), ElementsAre(Slice{1, 0}));
}

}  // namespace
}  // namespace ft::test
