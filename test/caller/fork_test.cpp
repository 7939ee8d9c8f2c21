// A program may fork while its other threads are in the library.
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <future>
#include <thread>

#include "prov/patch.hpp"
#include "test/caller/public_calls.hpp"
#include "test/support/allocations.hpp"
#include "test/support/sys_tree.hpp"
#include "topo/base/descriptor.hpp"
#include "topo/base/text.hpp"

namespace ft::test {
namespace {

/// Forks a child that does `work`, and tells how that ended.
std::string end_of_child(const std::function<bool()>& work) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        bool good = false;
        _exit(error_of([&] { good = work(); }) == "no error" && good ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status)) return WTERMSIG(status) == SIGALRM ? "hung" : "crashed";
    return status == 0 ? "good" : "failed";
}

/// A thread that repeats some work for as long as this lives, and has begun when it is made.
class Repeater {
public:
    explicit Repeater(const std::function<void()>& work)
        : thread_([this, work](const std::stop_token& stop) {
              begun_ = true;
              do work();
              while (!stop.stop_requested());
          }) {
        while (!begun_) std::this_thread::yield();
    }

private:
    std::atomic<bool> begun_ = false;
    std::jthread thread_;
};

bool opens_and_plans(const Stage& stage) {
    const fabtopo_cxx::Topology live(stage.live());
    const fabtopo_cxx::Topology recorded;
    const fabtopo_accelerator& gpu = recorded.accelerators()[0];
    const char* text = nullptr;
    return recorded.rails(gpu).size() == 2 &&
           fabtopo_explain(recorded.get(), &gpu, nullptr, &text) == 0;
}

/// Makes the call in a thread that pauses at its allocations 1, 4, 16 and so on, while another
/// thread forks. So the children meet whatever locks are held there. Tells how each ended.
Names ends_of_children_within(const std::function<void()>& call,
                              const std::function<bool()>& childs_work) {
    std::vector<std::future<std::string>> children;
    std::size_t seen = 0;
    const std::function<void()> pause = [&] {
        if (++seen != std::size_t{1} << (2 * children.size())) return;
        // The pause has a limit, since the fork may be waiting for this thread.
        children.push_back(std::async(std::launch::async, end_of_child, childs_work));
        children.back().wait_for(std::chrono::milliseconds(20));
    };
    std::thread([&] {
        before_each_allocation(&pause);
        call();
        before_each_allocation(nullptr);
    }).join();
    Names ends;
    for (std::future<std::string>& child : children) ends.push_back(child.get());
    return ends;
}

TEST_IN_CHILD(Fork, DuringAnyCallAChildOpensPlansAndUsesItsParentsObjects) {
    const Stage stage;
    for (const PublicCall& call : public_calls()) {
        const Scene scene(stage);
        const auto childs_work = [&] {
            return opens_and_plans(stage) && (call.locks == Locks::theirs_too || call.run(scene));
        };
        Names ends = ends_of_children_within([&] { call.run(scene); }, childs_work);
        const Repeater other([&] { call.run(scene); });
        ends.push_back(end_of_child(childs_work));
        ASSERT_THAT(ends, testing::Each("good")) << call.functions;
    }
}

TEST_IN_CHILD(Fork, AChildCanLoadALibraryAndLookUpWhateverTheParentsThreadsWereDoing) {
    const Rig rig(machine_with({{"11:00.0"}}), "");
    // The provider calls this for each registration.
    const auto look_up = [&] {
        fabtopo_memory kind = FABTOPO_MEMORY_DEVICE;
        return fabtopo_memory_kind(rig.topology().get(), &kind, &kind) == 0 &&
               kind == FABTOPO_MEMORY_HOST;
    };
    const Repeater first(look_up);
    const Repeater second(look_up);
    const char* const library = BUILD_DIR "/test/fakes/ancient/.libs/libnrt.so.1";
    for (int round = 0; round < 200; ++round)
        ASSERT_EQ(end_of_child([&] { return dlopen(library, RTLD_NOW) != nullptr && look_up(); }),
                  "good");
}

TEST(Fork, AChildPatchesAndClosesObjectsAsTheProviderDoes) {
    const auto patch_and_close = [] {
        fi_ops core{};
        core.size = sizeof core;
        core.close = [](fid* /*object*/) { return 0; };
        fid object{FI_CLASS_MR, nullptr, &core};
        prov::Patches<int>::add(object, 7);
        return prov::Patches<int>::of(object) == 7 && fi_close(&object) == 0;
    };
    const Repeater other(patch_and_close);
    for (int round = 0; round < 50; ++round) ASSERT_EQ(end_of_child(patch_and_close), "good");
}

/// For while another thread is stuck in a call. A fork that waited for it would take two seconds.
void expect_prompt_fork(const std::function<bool()>& work) {
    const auto start = std::chrono::steady_clock::now();
    EXPECT_EQ(end_of_child([&] {
                  return std::chrono::steady_clock::now() - start < std::chrono::seconds(2) &&
                         work();
              }),
              "good");
}

TEST_IN_CHILD(Fork, ItDoesNotWaitForARegistration) {
    const Stage stage;
    const Scene scene(stage);
    std::promise<void> entered;
    std::promise<void> forked;
    std::atomic<bool> is_first = true;
    Stage::in_provider = [&] {
        if (!is_first.exchange(false)) return;
        entered.set_value();
        forked.get_future().wait();
    };
    const std::jthread other(
        [&] { Registration(scene.owner, scene.buffer, stage.domains.all[0]).close(); });
    entered.get_future().wait();
    expect_prompt_fork([&] { return opens_and_plans(stage); });
    forked.set_value();
}

TEST_IN_CHILD(Fork, ItDoesNotWaitForADiscovery) {
    const Stage stage;
    // The other thread's discovery reads its tree from this pipe, and is stuck until it is closed.
    const std::string pipe = stage.scratch.path() / "tree.xml";
    ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
    const ScopedEnv tree("HWLOC_XMLFILE", pipe);
    const std::jthread other([&] {
        EXPECT_THAT(error_of([&] { fabtopo_cxx::Topology{stage.live()}; }), HasSubstr("tree.xml"));
    });
    const Descriptor writer(open(pipe.c_str(), O_WRONLY | O_CLOEXEC));
    expect_prompt_fork([&] { return unsetenv("HWLOC_XMLFILE") == 0 && opens_and_plans(stage); });
}

/// A child that is forked while another thread initializes a function's static would wait forever
/// for its guard.
TEST(Fork, NoFunctionHasAStaticWithAGuard) {
    for (const char* const library : {"/.libs/libfabtopo.so", "/prov/.libs/libfabtopo-fi.so",
                                      "/prov/.libs/libfabtopo-hook-fi.so"}) {
        const Outcome symbols = run_program({"nm", BUILD_DIR + std::string(library)});
        ASSERT_THAT(symbols.out, HasSubstr("fabtopo_open")) << symbols.err;
        Names guards;
        for (const std::string& line : split(symbols.out, '\n')) {
            if (line.find(" _ZGVZ") != std::string::npos) guards.push_back(line);
        }
        EXPECT_THAT(guards, testing::IsEmpty()) << library;
    }
}

bool is_readable_within(const fabtopo_cxx::Watch& watch, int milliseconds) {
    pollfd entry{watch.descriptor(), POLLIN, 0};
    return poll(&entry, 1, milliseconds) == 1;
}

TEST_IN_CHILD(Fork, AChildThatReadsTheWatchLeavesTheParentsEventAndGetsItsOwn) {
    SysTree tree;
    const SysTree::Path port = tree.rdma("mlx5_0", tree.function("03:00.0", connectx_ib),
                                         "InfiniBand", {{"ports/1/state", "1: DOWN"}});
    const ScopedEnv cache("FABTOPO_CACHE", "off");
    const fabtopo_cxx::Topology topology;
    const std::size_t id = topology.nic("mlx5_0").id;
    fabtopo_cxx::Watch watch(topology);
    tree.write(port, {{"ports/1/state", "4: ACTIVE"}});
    ASSERT_TRUE(is_readable_within(watch, 20'000));
    EXPECT_EQ(end_of_child([&] { return watch.read()[id] == 1; }), "good");
    EXPECT_TRUE(is_readable_within(watch, 0));
    EXPECT_EQ(watch.read()[id], 1);

    EXPECT_EQ(end_of_child([&] {
                  watch.read();
                  tree.write(port, {{"ports/1/state", "1: DOWN"}});
                  return is_readable_within(watch, 10'000) && watch.read()[id] == 0 &&
                         is_readable_within(watch, 10'000);
              }),
              "good");
}

}  // namespace
}  // namespace ft::test
