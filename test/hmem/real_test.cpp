// The vendors' own libraries. Tests that need a GPU are skipped without one. They also run on the
// fakes, which shows that they are sound, and where the fakes differ from the hardware.
#include <dlfcn.h>

#include "hmem/hip_abi.hpp"
#include "test/hmem/rig.hpp"
#include "topo/base/settings.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

/// "real_cuda", "real_hip", "fake_cuda" or "fake_hip".
class OnDevice : public testing::TestWithParam<std::string> {
protected:
    /// The made-up /sys and /dev, where test/stacks/rocm runs these tests over its stand-in driver.
    static std::optional<std::string> standin_server() { return environment("STANDIN_SERVER"); }
    static bool is_real() { return GetParam().starts_with("real_"); }

    /// Runs one of the checks that `./dev hardware` packs.
    static void check(Names words) {
        Scratch scratch;
        ScopedEnv scope("FABTOPO_CACHE", "off");
        if (!is_real()) {
            const Machine machine = machine_with(
                {{"11:00.0"}, {"12:00.0"}, {"22:00.0", amd_gpu}, {"23:00.0", amd_gpu}});
            use_fakes(scope, fake_gpus(machine));
            scope.set("FABTOPO_INPUT", scratch.write("machine.json", write_snapshot(machine)));
        } else if (const auto root = standin_server()) {
            scope.set("HWLOC_FSROOT", *root);
        }
        const std::string runtime = GetParam().substr(GetParam().find('_') + 1);
        words.insert(words.begin(), {BUILD_DIR "/test/hardware/check/check", runtime});
        const Outcome outcome = run_program(words);
        if (outcome.status == 77 && is_real() && !standin_server()) GTEST_SKIP() << outcome.out;
        EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    }
};

TEST_P(OnDevice, Ordinals) { check({"ordinals"}); }
TEST_P(OnDevice, PlainMemory) { check({"lookup", "device"}); }
TEST_P(OnDevice, PinnedMemory) { check({"lookup", "pinned"}); }
TEST_P(OnDevice, ManagedMemory) { check({"lookup", "managed"}); }
TEST_P(OnDevice, PoolMemory) { check({"lookup", "pool"}); }
TEST_P(OnDevice, VmmMemory) { check({"lookup", "vmm"}); }
TEST_P(OnDevice, DmabufExport) { check({"export", "device"}); }
TEST_P(OnDevice, VmmExport) { check({"export", "vmm"}); }

TEST_P(OnDevice, Copies) {
    if (is_real() && standin_server()) GTEST_SKIP() << "the stand-in driver's GPUs run no code";
    check({"copy", "device"});
}

INSTANTIATE_TEST_SUITE_P(Runtimes, OnDevice,
                         testing::Values("real_cuda", "real_hip", "fake_cuda", "fake_hip"),
                         [](const auto& next) { return next.param; });

struct Installed {
    fabtopo_runtime runtime;
    std::vector<const char*> files;
    const char* device;  ///< The test needs a machine without it.
    const char* reason;
};

class WithoutGpu : public testing::TestWithParam<Installed> {};

TEST_P(WithoutGpu, TheRealLibraryIsUnavailableAndHostMemoryIsStillFound) {
    in_child([] {
        const auto& [runtime, files, device, reason] = GetParam();
        if (std::filesystem::exists(device)) GTEST_SKIP() << "this machine has " << device;
        if (std::ranges::none_of(
                files, [](const char* file) { return dlopen(file, RTLD_LAZY) != nullptr; }))
            GTEST_SKIP() << files.front() << " is not installed";
        const Rig rig(machine_with({}), "");
        EXPECT_EQ(rig.describe(&rig), "host");
        EXPECT_THAT(why_unavailable(rig.topology().get(), runtime), HasSubstr(reason));
        EXPECT_EQ(rig.describe(&rig), "host");
    });
}

INSTANTIATE_TEST_SUITE_P(
    Runtimes, WithoutGpu,
    testing::Values(
        Installed{FABTOPO_RUNTIME_CUDA,
                  {CUDA_HOME "/lib64/stubs/libcuda.so", CUDA_HOME "/lib/stubs/libcuda.so"},
                  "",
                  "stub"},
        Installed{FABTOPO_RUNTIME_HIP,
                  {hip::sonames.begin(), hip::sonames.end()},
                  "/dev/kfd",
                  "it shows no device"},
        Installed{
            FABTOPO_RUNTIME_HSA, {"libhsa-runtime64.so.1"}, "/dev/kfd", "hsa_init finds no GPU"},
        Installed{FABTOPO_RUNTIME_ZE, {"libze_loader.so.1"}, "/dev/dri", "zeInit finds no driver"}),
    [](const auto& next) { return fabtopo_runtime_name(next.param.runtime); });

TEST_IN_CHILD(Ordinals, AMissingLibraryIsNamed) {
    if (dlopen("libnrt.so.1", RTLD_LAZY) != nullptr) GTEST_SKIP() << "this machine has Neuron";
    const Rig rig(machine_with({}), "");
    EXPECT_EQ(why_unavailable(rig.topology().get(), FABTOPO_RUNTIME_NEURON),
              "neuron is unavailable: libnrt.so.1 is not installed, or not on the library path");
}

}  // namespace
}  // namespace ft::test
