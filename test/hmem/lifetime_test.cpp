#include <thread>

#include "test/hmem/rig.hpp"
#include "test/support/infos.hpp"
#include "test/support/sys_tree.hpp"

namespace ft::test {
namespace {

TEST_IN_CHILD(Lifetime, AThousandOpensLeakNoMemoryAndNoDescriptor) {
    const Scratch folder;
    const std::string recording = data_path("linked.hwloc2.xml");
    const auto open_each_way = [&](int round) {
        fabtopo_cxx::Options options;
        options.cache = round % 50 == 0 ? "off" : folder.path().c_str();
        if (round % 4 == 1) options.input = recording.c_str();
        const fabtopo_cxx::Topology topology(options);
        EXPECT_TRUE(topology.is_current());
        EXPECT_EQ(Buffer(topology, &options, sizeof options).kind, FABTOPO_MEMORY_HOST);
        options.input = "/no/such/file";
        EXPECT_THROW(fabtopo_cxx::Topology{options}, fabtopo_cxx::Error);
    };
    for (int round = 0; round < 100; ++round) open_each_way(round);
    const std::size_t descriptors = open_descriptors();
    const std::size_t heap = heap_in_use();
    for (int round = 0; round < 1000; ++round) open_each_way(round);
    EXPECT_EQ(open_descriptors(), descriptors);
    constexpr std::size_t smallest_block = 32;
    EXPECT_LT(heap_in_use(), heap + 250 * smallest_block)
        << "one block in every fourth open would be more";
}

TEST_IN_CHILD(Lifetime, AChildUsesTheHandleThatItsParentOpenedAndOpensItsOwn) {
    const Scratch folder;
    const ScopedEnv cache("FABTOPO_CACHE", folder.path());
    const fabtopo_cxx::Topology live;
    const Machine machine = machine_with({{"11:00.0"}, {"22:00.0"}});
    const Rig rig(machine, fake_gpus(machine));
    load_fake("vendor/libcuda.so.1");
    EXPECT_EQ(rig.describe(&rig), "host");
    in_child([&] {
        EXPECT_FALSE(fake::is_started(fake::Library::cuda)) << "it would not survive the fork";
        Rig::start({"cuda"});
        EXPECT_THAT(rig.describe(fake::allocate(fake::Owner::cuda, fake::Kind::device, 1, 64)),
                    HasSubstr("0000:22:00.0"));
        EXPECT_TRUE(live.is_current());
        fabtopo_cxx::Options options;
        options.input = "";
        options.cache = folder.path().c_str();
        EXPECT_EQ(fabtopo_cxx::Topology(options).nics().size(), live.nics().size());
        fabtopo_close(const_cast<fabtopo*>(live.get()));
        static_cast<void>(std::fflush(nullptr));
        _exit(testing::Test::HasFailure() ? 1 : 0);
    });
    EXPECT_TRUE(live.is_current());
}

TEST_IN_CHILD(Threads, ANewHandleIsOpenedWhileOthersUseTheOldOne) {
    SysTree sys;
    sys.write("proc/sys/kernel/random", {{"boot_id", "one"}});
    sys.function("0000:11:00.0", h100);
    const SysTree::Path first = sys.netdev("eth8", sys.function("0000:12:00.0", ethernet));
    sys.netdev("eth9", sys.function("0000:91:00.0", ethernet));
    Infos infos;
    const Scratch folder;
    fabtopo_cxx::Options options;
    options.infos = infos.add({"tcp", "eth8"}).add({"tcp", "eth9"}).list();
    options.cache = folder.path().c_str();
    const fabtopo_cxx::Topology old(options);
    EXPECT_TRUE(old.is_current());
    sys.write(first, {{"operstate", "down"}});
    std::vector<std::thread> threads;
    while (threads.size() < 6) {
        threads.emplace_back([&] {
            for (int round = 0; round < 10; ++round) {
                EXPECT_FALSE(old.is_current());
                const fabtopo_cxx::Topology renewed(options);
                EXPECT_STREQ(renewed.rails("11:00.0")[0].name, "eth9");
                EXPECT_STREQ(old.rails("11:00.0")[0].name, "eth8");
            }
        });
    }
    for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace ft::test
