// What the recipes of docs/recipes.md give the programs that they start.
#include "test/support/export_fixtures.hpp"
#include "test/support/pages.hpp"
#include "topo/base/file.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;

Names recipes_under(const std::string& heading) {
    const std::string page = read_file(SOURCE_DIR "/docs/recipes.md");
    const std::size_t start = page.find("## " + heading + "\n");
    return blocks_of(page.substr(start, page.find("\n## ", start) - start), "sh");
}

/// Two GPUs, each on a switch with its rail.
class Recipes : public testing::Test, protected Terminal {
protected:
    Recipes() {
        TestMachine box;
        auto numa = box.numa(0);
        for (int count = 0; count < 2; ++count) numa.pci_switch().gpus(1).nics(1);
        machine_ = box.machine();
    }

    Outcome follow(const std::string& recipe) {
        return type(recipe, folder_.write("machine.json",
                                          write_snapshot(machine_, SnapshotForm::identified)));
    }

    void expect_no_start(const std::string& recipe) {
        const Outcome outcome = follow(recipe);
        EXPECT_EQ(outcome.status, 2) << recipe;
        EXPECT_EQ(outcome.out, "") << recipe;
    }

    Machine machine_;
};

TEST_F(Recipes, UnderSrunEachWorkerOfTorchrunGetsItsOwnRailAndNcclGetsAll) {
    const Names recipes = recipes_under("torchrun under Slurm");
    ASSERT_EQ(recipes.size(), 1U);
    EXPECT_EQ(follow(recipes[0]).out, "started n0:1 =n0:1,n1:1 \nstarted n1:1 =n0:1,n1:1 \n");
    expect_no_start("export FABTOPO_SCOPE=none\n" + recipes[0]);
}

TEST_F(Recipes, VllmStartsWithItsVariablesOrNotAtAll) {
    const Names recipes = recipes_under("vLLM");
    ASSERT_EQ(recipes.size(), 2U);
    EXPECT_EQ(follow(recipes[0]).out, "started n0:1,n1:1 =n0:1,n1:1 \n");
    EXPECT_EQ(follow(recipes[1]).out, "started  =n0:1,n1:1 UCX_NET_DEVICES:1\n");
    for (const std::string& recipe : recipes)
        expect_no_start("export FABTOPO_SCOPE=none\n" + recipe);
    for (Accelerator& gpu : machine_.accelerators) gpu.vendor = Vendor::amd;
    EXPECT_EQ(follow(recipes[0]).out, "started n0:1,n1:1 =n0:1,n1:1 \n");
    expect_no_start(recipes[1]);
}

TEST_F(Recipes, SglangStartsWithItsTableOrNotAtAll) {
    const Names recipes = recipes_under("SGLang");
    ASSERT_EQ(recipes.size(), 1U);
    EXPECT_EQ(follow(recipes[0]).out,
              "started n0:1,n1:1 =n0:1,n1:1 \n{\n  \"0\": \"n0\",\n  \"1\": \"n1\"\n}\n");
    TestMachine box;
    box.numa(0).gpus(1).nics({.network = Network::slingshot});
    machine_ = box.machine();
    expect_no_start(recipes[0]);
}

TEST_F(Recipes, InAPodTheServersGetOnlyItsOwnGpusAndNics) {
    for (const Accelerator& gpu : machine_.accelerators) {
        machine_.driver_devices.push_back(
            {.pci = gpu.pci, .accessible = !machine_.driver_devices.empty()});
    }
    machine_.nics[0].inaccessible = true;
    machine_.nics[0].fault = "it has no device node";
    machine_.nics[0].provider_entries.clear();
    EXPECT_EQ(follow(recipes_under("vLLM").at(0)).out, "started n1:1 =n1:1 \n");
    EXPECT_EQ(follow(recipes_under("vLLM").at(1)).out, "started  =n1:1 UCX_NET_DEVICES:1\n");
    const Outcome sglang = follow(recipes_under("SGLang").at(0));
    EXPECT_EQ(sglang.out, "started n1:1 =n1:1 \n{\n  \"0\": \"n1\"\n}\n");
    EXPECT_THAT(sglang.err, testing::Not(HasSubstr("n0")));
}

TEST_F(Recipes, TheHealthCheckDrainsANodeForAProblemAndNeverForAnUnknown) {
    const Names recipes = recipes_under("A health check");
    ASSERT_EQ(recipes.size(), 3U);
    const std::string check = "SLURMD_NODENAME=node1\n" + recipes[1];
    EXPECT_THAT(follow(check).out, testing::StartsWith("logger ")) << "there is no baseline yet";

    machine_.nics[0].subnet = "fec0:0000:0000:0001";
    machine_.nics[1].subnet = "fec0:0000:0000:0002";
    ASSERT_EQ(follow(recipes[0]).status, 0);
    EXPECT_EQ(follow(check).out, "") << "the checks that need health facts are unknown";
    const std::string crashing =
        "unset FABTOPO_INPUT\nexport FAULTY=crash-early LD_PRELOAD=" BUILD_DIR
        "/test/fakes/.libs/libfaulty.so ASAN_OPTIONS=verify_asan_link_order=0";
    program("fabtopo", crashing + "\nexec " + built_command + R"( "$@")");
    EXPECT_THAT(follow(check).out,
                testing::StartsWith("logger -t fabtopo the check did not finish: unknown"));
    std::filesystem::remove(folder_.path() / "fabtopo");

    std::swap(machine_.nics[0].subnet, machine_.nics[1].subnet);
    const std::string drained = "scontrol update NodeName=node1 State=DRAIN Reason=problem ";
    EXPECT_THAT(follow(check).out, testing::StartsWith(drained + "[expect] n0: subnet"));
    follow(recipes[2]);
    EXPECT_THAT(read_file(folder_.path() / "fabtopo.prom"), HasSubstr("fabtopo_doctor_status 3"));
}

}  // namespace
}  // namespace ft::test
