#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "test/support/box.hpp"
#include "test/support/drivers.hpp"
#include "test/support/infos.hpp"
#include "test/support/process.hpp"
#include "topo/base/file.hpp"
#include "topo/discover/cache.hpp"
#include "topo/discover/fabric_domains.hpp"
#include "topo/discover/live.hpp"

namespace ft::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

/// The store by itself, with a discovery that the test supplies.
class Store : public testing::Test {
protected:
    /// Counts itself in a file, so that other processes' count too.
    [[nodiscard]] Cache::Found find() const {
        std::ofstream(scratch.path() / "discoveries", std::ios::app) << "x";
        Box box;
        box.numa(0).gpus(1).nics(2);
        return {box.machine(), true};
    }
    [[nodiscard]] std::size_t discoveries() const {
        return read_attribute(scratch.path() / "discoveries").size();
    }

    /// Whether it had to discover.
    bool misses(const std::string& fingerprint = "print") {
        const std::size_t before = discoveries();
        EXPECT_EQ(Cache(folder, log).get(fingerprint, [&] { return find(); }).nics.size(), 2U);
        return discoveries() > before;
    }

    [[nodiscard]] std::string entry() const {
        for (const std::string& name : list_folder(folder)) {
            if (name.ends_with(".cache")) return folder + "/" + name;
        }
        return "";
    }

    static pid_t spawn(const std::function<void()>& work) {
        const pid_t child = fork();
        if (child != 0) return child;
        work();
        _exit(0);
    }

    static int status_of(pid_t child) {
        int status = -1;
        waitpid(child, &status, 0);
        return status;
    }

    /// A process that has the turn, and keeps it until it is killed.
    [[nodiscard]] pid_t stuck_holder() const {
        const pid_t child = spawn([&] {
            Cache(folder, log).get("print", [&] {
                Cache::Found found = find();
                pause();
                return found;
            });
        });
        while (discoveries() == 0) std::this_thread::yield();
        return child;
    }

    Scratch scratch;
    std::string folder = scratch.path() / "a/cache";
    Log log;
};

TEST_F(Store, TheFirstStoresAndTheOthersReadWhatIsPrivate) {
    EXPECT_TRUE(misses());
    EXPECT_FALSE(misses());
    EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
    EXPECT_EQ(fs::status(entry()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_TRUE(misses("another"));
    EXPECT_FALSE(misses());
    for (const char* const off : {" OFF", "0", "no"}) {
        folder = off;
        EXPECT_TRUE(misses());
        EXPECT_TRUE(misses());
    }
}

TEST_F(Store, OfProcessesThatStartTogetherOneDiscovers) {
    std::vector<pid_t> ranks;
    while (ranks.size() < 8) {
        ranks.push_back(spawn([&] {
            const auto slowly = [&] {
                std::this_thread::sleep_for(std::chrono::milliseconds(100));
                return find();
            };
            if (Cache(folder, log, std::chrono::hours(1)).get("print", slowly).nics.size() != 2)
                _exit(1);
        }));
    }
    for (const pid_t rank : ranks) EXPECT_EQ(status_of(rank), 0);
    EXPECT_EQ(discoveries(), 1U);
}

TEST_F(Store, AHolderThatHangsIsWaitedForOnlySoLongAndOneThatDiesNotAtAll) {
    const pid_t holder = stuck_holder();
    Cache(folder, log, std::chrono::milliseconds(20)).get("print", [&] {
        return Cache::Found{find().machine, false};
    });
    EXPECT_EQ(discoveries(), 2U);
    EXPECT_EQ(entry(), "") << "that result was not lasting";
    const pid_t waiter = spawn(
        [&] { Cache(folder, log, std::chrono::hours(1)).get("print", [&] { return find(); }); });
    kill(holder, SIGKILL);
    EXPECT_EQ(status_of(waiter), 0);
    EXPECT_NE(status_of(holder), 0);
    EXPECT_FALSE(misses());
}

TEST_F(Store, AnOpenWithinAnOpenDoesNotWaitForItself) {
    const Cache cache(folder, log, std::chrono::hours(1));
    cache.get("print", [&] {
        return Cache::Found{cache.get("print", [&] { return find(); }), true};
    });
    EXPECT_EQ(discoveries(), 1U);
}

TEST_F(Store, AnEntryThatIsDamagedOldOrNotOursAloneIsPassedOverAndReplaced) {
    ASSERT_TRUE(misses());
    const std::string path = entry();
    const std::string good = read_file(path);
    const std::map<std::string, std::function<void()>> harms{
        {"emptied", [&] { fs::resize_file(path, 0); }},
        {"cut", [&] { fs::resize_file(path, good.size() - 2); }},
        {"huge", [&] { fs::resize_file(path, std::uintmax_t{1} << 36U); }},
        {"still JSON", [&] { std::ofstream(path) << replaced(good, "\"n1\"", "\"n7\""); }},
        {"another's", [&] { std::ofstream(path) << pack_entry("other", Machine()); }},
        {"old", [&] { fs::last_write_time(path, fs::last_write_time(path) - 2 * Cache::max_age); }},
        {"writable",
         [&] { fs::permissions(path, fs::perms::others_write, fs::perm_options::add); }},
        {"a pipe", [&] { EXPECT_TRUE(fs::remove(path) && mkfifo(path.c_str(), 0600) == 0); }},
        {"a link", [&] {
             fs::rename(path, scratch.path() / "target");
             fs::create_symlink(scratch.path() / "target", path);
         }}};
    for (const auto& [name, harm] : harms) {
        harm();
        EXPECT_TRUE(misses()) << name;
        EXPECT_FALSE(misses()) << name;
    }
}

TEST_F(Store, WhatAnotherUserOwnsIsPassedOver) {
    if (geteuid() != 0) GTEST_SKIP() << "only root can give a file away";
    ASSERT_TRUE(misses());
    ASSERT_EQ(chown(entry().c_str(), 12345, 12345), 0);
    EXPECT_TRUE(misses());
    ASSERT_EQ(chown(folder.c_str(), 12345, 12345), 0);
    EXPECT_TRUE(misses());
}

TEST_F(Store, AFolderThatIsALinkOrCannotBeMadeIsPassedOver) {
    ASSERT_TRUE(misses());
    fs::create_symlink(folder, scratch.path() / "link");
    for (const std::string& bad :
         {scratch.path().string() + "/link/", scratch.write("file", "") + "/below",
          std::string("/proc/fabtopo")}) {
        folder = bad;
        EXPECT_TRUE(misses()) << bad;
    }
}

TEST_F(Store, AFullOrReadOnlyDiskIsPassedOver) {
    const std::string script =
        R"(mount -t tmpfs -o "$1" none "$2" || exit 77; cat /dev/zero >"$2/filler" 2>/dev/null
                                  FABTOPO_CACHE=$2 FABTOPO_LOG=warn "$3" && ls -A "$2")";
    for (const char* const options : {"size=4k", "ro"}) {
        const Outcome outcome = run_program(
            {"sh", "-c", R"(unshare -rm true || exit 77; exec unshare -rm sh -c "$0" sh "$@")",
             script, options, scratch.path(), BUILD_DIR "/fabtopo"});
        if (outcome.status == 77) GTEST_SKIP() << "no mount namespace: " << outcome.err;
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_THAT(outcome.err, HasSubstr("cannot write the cache"));
        EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("Fabric:"), Not(HasSubstr("fabtopo-"))));
    }
}

TEST_F(Store, AKillDuringTheWriteLeavesAWholeEntryOrNone) {
    Box box;
    box.numa(0).nics(200);
    const Machine large = box.machine();
    std::string complaints;
    const Log watchful(LogLevel::debug,
                       [&](LogLevel, const std::string& line) { complaints += line; });
    const auto has_draft = [&] {
        return std::ranges::any_of(list_folder(folder), [](const std::string& name) {
            return name.starts_with(".fabtopo-");
        });
    };
    // The kernel sends SIGXFSZ in the middle of the write: the limit drops once the size was
    // checked.
    const pid_t writer = spawn([&] {
        static_cast<void>(std::signal(SIGIO, [](int) {
            const rlimit limit{1000, 1000};
            setrlimit(RLIMIT_FSIZE, &limit);
        }));
        const rlimit no_core{0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        Cache(folder, log).get("print", [&] {
            fcntl(open(folder.c_str(), O_RDONLY), F_NOTIFY, DN_CREATE);
            return Cache::Found{large, true};
        });
    });
    const int status = status_of(writer);
    if (status == 0) GTEST_SKIP() << "this kernel has no F_NOTIFY";
    EXPECT_EQ(WTERMSIG(status), SIGXFSZ);
    EXPECT_TRUE(has_draft());
    EXPECT_EQ(entry(), "");
    for (const std::string& name : list_folder(folder))
        fs::last_write_time(folder + "/" + name,
                            fs::file_time_type::clock::now() - std::chrono::minutes(2));
    Cache(folder, watchful).get("print", [&] { return find(); });
    EXPECT_EQ(complaints, "");
    EXPECT_FALSE(has_draft());
    EXPECT_FALSE(misses());
}

TEST_F(Store, ItKeepsFewEntriesAndLeavesOtherFilesAlone) {
    const std::string bystander = scratch.write("a/cache/fabtopo-notes.cache", "mine");
    for (std::size_t print = 0; print < Cache::max_entries + 5; ++print)
        misses(std::to_string(print));
    EXPECT_EQ(list_folder(folder).size(), Cache::max_entries + 2)
        << "with the lock and the bystander";
    EXPECT_EQ(read_file(bystander), "mine");
}

/// Discovery over a made-up machine that has a boot id, and so can be cached.
class Cached : public testing::Test {
protected:
    Cached() {
        sys.write("proc/sys/kernel/random", {{"boot_id", "one"}});
        sys.function("0000:11:00.0", mi300x);
        card = sys.function("0000:12:00.0", connectx_ib);
        rdma = sys.rdma("mlx5_0", card, "InfiniBand");
        eth = sys.netdev("eth9", sys.function("0000:13:00.0", ethernet));
        sys.write("dev/infiniband", {{"uverbs0", ""}});
        kfd.gpu("11:00.0");
        infos.add({"tcp", "eth9"});
    }

    LiveMachine opened() {
        hit = false;
        const Log log(LogLevel::debug, [&](LogLevel, const std::string& line) {
            hit = hit || line.find("from the cache") != std::string::npos;
        });
        return discover_live(infos.list(), folder.path(), log);
    }

    SysTree sys;
    KfdTree kfd{sys};
    SysTree::Path card;
    SysTree::Path rdma;
    SysTree::Path eth;
    Infos infos;
    Scratch folder;
    bool hit = false;
};

TEST_F(Cached, EachChangeOfTheMachineMakesTheEntryAndTheHandleOutOfDate) {
    const std::vector<std::pair<const char*, std::function<void()>>> changes{
        {"boot",
         [&] {
             sys.write("proc/sys/kernel/random", {{"boot_id", "two"}});
         }},
        {"function", [&] { sys.function("0000:14:00.0", h100); }},
        {"port",
         [&] {
             sys.write(rdma, {{"ports/1/state", "1: DOWN"}});
         }},
        {"rate",
         [&] {
             sys.write(rdma, {{"ports/1/rate", "100 Gb/sec"}});
         }},
        {"subnet",
         [&] {
             sys.write(rdma, {{"ports/1/gids/0", "fe80:0000:0000:0007::1"}});
         }},
        {"link",
         [&] {
             sys.write(card, {{"current_link_width", "4"}});
         }},
        {"access", [&] { fs::remove(sys.root() / "dev/infiniband/uverbs0"); }},
        {"device", [&] { sys.rdma("mlx5_1", card, "InfiniBand"); }},
        {"carrier",
         [&] {
             sys.write(eth, {{"operstate", "down"}});
         }},
        {"bond", [&] { fs::create_symlink("../bond0", sys.root() / eth / "master"); }},
        {"interface", [&] { sys.netdev("eth10", card); }}};
    for (const auto& [name, change] : changes) {
        const Names fresh = outline(opened().machine);
        const LiveMachine before = opened();
        EXPECT_TRUE(hit) << name;
        EXPECT_EQ(outline(before.machine), fresh);
        EXPECT_TRUE(before.origin.is_current()) << name;
        change();
        EXPECT_FALSE(before.origin.is_current()) << name;
        EXPECT_EQ(outline(opened().machine),
                  outline(discover_live(infos.list(), "off", Log()).machine));
        EXPECT_FALSE(hit) << name;
    }
}

TEST_F(Cached, PartitionsAreNeverStale) {
    const LiveMachine before = opened();
    kfd.gpu("11:00.1");
    EXPECT_FALSE(before.origin.is_current());
    EXPECT_EQ(opened().machine.accelerators[0].partitions, 2U);
    EXPECT_TRUE(hit);
}

TEST_F(Cached, TheCallersListAndTheVariablesOfDiscoveryCountButARanksOwnDoNot) {
    opened();
    ScopedEnv variables("OMPI_COMM_WORLD_LOCAL_RANK", "3");
    variables.set("CUDA_VISIBLE_DEVICES", "3");
    variables.set("FI_LOG_LEVEL", "warn");
    opened();
    EXPECT_TRUE(hit);
    variables.set("FI_VERBS_IFACE", "ib0");
    opened();
    EXPECT_FALSE(hit);
    infos.add({"verbs", "mlx5_0"});
    opened();
    EXPECT_FALSE(hit);
    Scratch providers;
    variables.set("FI_PROVIDER_PATH", providers.path());
    opened();
    fs::rename(providers.path(), providers.path().string() + "-old");
    fs::create_directory(providers.path());
    fs::remove(providers.path().string() + "-old");
    opened();
    EXPECT_FALSE(hit) << "other providers are installed";
}

TEST_F(Cached, ADeviceThatVanishesDuringDiscoveryFailsNothingAndIsNotStored) {
    const Log log(LogLevel::debug, [&](LogLevel, const std::string& line) {
        if (line.starts_with("reading the tree")) fs::remove_all(sys.root() / card);
    });
    const LiveMachine live = discover_live(infos.list(), folder.path(), log);
    EXPECT_EQ(
        names(make_plan(live.machine, {}), make_plan(live.machine, {}).accelerators.at(0).share),
        "eth9");
    EXPECT_FALSE(live.origin.is_current());
    EXPECT_THAT(list_folder(folder.path()), testing::ElementsAre("fabtopo.lock"));
}

TEST_F(Cached, WithoutDescriptorsDiscoveryFailsOrIsNotStored) {
    rlimit usual{};
    getrlimit(RLIMIT_NOFILE, &usual);
    const rlimit few{open_descriptors() + 6, usual.rlim_max};
    setrlimit(RLIMIT_NOFILE, &few);
    EXPECT_THAT(error_of([&] { opened(); }), HasSubstr("too few file descriptors"));
    setrlimit(RLIMIT_NOFILE, &usual);
    const Log log(LogLevel::debug, [&](LogLevel, const std::string& line) {
        if (line.starts_with("reading the tree")) setrlimit(RLIMIT_NOFILE, &few);
    });
    discover_live(infos.list(), folder.path(), log);
    setrlimit(RLIMIT_NOFILE, &usual);
    EXPECT_THAT(list_folder(folder.path()), testing::ElementsAre("fabtopo.lock"));
}

TEST_F(Cached, DevicesMayComeAndGoAtAnyMomentOfDiscovery) {
    std::atomic<bool> done = false;
    std::thread hotplug([&] {
        const fs::path present = sys.root() / card;
        while (!done) {
            fs::rename(present, sys.root() / "gone");
            std::this_thread::yield();
            fs::rename(sys.root() / "gone", present);
        }
    });
    for (int round = 0; round < 30; ++round) {
        EXPECT_EQ(error_of([&] {
                      EXPECT_EQ(
                          usable(make_plan(discover_live(infos.list(), "off", Log()).machine, {})),
                          "eth9");
                  }),
                  "no error");
    }
    done = true;
    hotplug.join();
}

TEST(CacheOfTheCommand, MapUsesItAndDoctorAndCaptureDoNot) {
    const Scratch folder;
    ScopedEnv variables("FABTOPO_CACHE", folder.path());
    variables.set("FABTOPO_LOG", "debug");
    const Outcome first = run_fabtopo({"--json"});
    const Outcome second = run_fabtopo({"--json"});
    EXPECT_THAT(first.err, Not(HasSubstr("from the cache")));
    EXPECT_THAT(second.err, HasSubstr("from the cache"));
    EXPECT_EQ(second.out, first.out);
    for (const char* const subcommand : {"doctor", "capture"})
        EXPECT_THAT(
            run_fabtopo({subcommand}).err,
            testing::AllOf(HasSubstr("reading the tree"), Not(HasSubstr("from the cache"))));
}

TEST(CacheOfTheCommand, AProgramThatStartedLibfabricItselfDoesNotSpeakForOthers) {
    const Scratch folder;
    ScopedEnv variables("FABTOPO_CACHE", folder.path());
    variables.set("FABTOPO_LOG", "debug");
    variables.set("FI_PROVIDER_PATH", BUILD_DIR "/prov/.libs");
    if (run_program({"sh", "-c", "command -v fi_info"}).status != 0) GTEST_SKIP() << "no fi_info";
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the stock fi_info cannot load a sanitized provider";
#endif
    const Outcome cold = run_program({"fi_info", "-p", "ofi_fabtopo"});
    EXPECT_EQ(list_folder(folder.path()).size(), 2U) << "an entry and the lock";
    EXPECT_EQ(run_program({"fi_info", "-p", "ofi_fabtopo"}).out, cold.out);
    EXPECT_EQ(list_folder(folder.path()).size(), 2U);
    EXPECT_THAT(run_fabtopo({}).err, Not(HasSubstr("from the cache")));
}

TEST(CacheOfTheCommand, WhatLibfabricKeptFromAnEarlierOpenIsNotServedToOthers) {
    const Scratch folder;
    discover_live(nullptr, folder.path(), Log());
    ScopedEnv variables("FI_PROVIDER", "sockets");
    const Machine reopened = discover_live(nullptr, folder.path(), Log()).machine;
    ASSERT_EQ(make_plan(reopened, {}).fabric.value().provider, Provider::tcp)
        << "libfabric read the variable anew";
    variables.set("FABTOPO_CACHE", folder.path());
    EXPECT_THAT(run_fabtopo({"--json"}).out, HasSubstr(R"("provider": "sockets")"));
}

TEST(CacheOfTheCommand, AnInterfaceThatGoesDownCountsWhereSysfsShowsAnotherNamespace) {
    const Scratch folder;
    const ScopedEnv variable("FABTOPO_CACHE", folder.path());
    if (run_program({"unshare", "-rn", "ip", "link"}).status != 0)
        GTEST_SKIP() << "no network namespace";
    const char* const script = R"sh(
        echo 1 >/proc/sys/net/ipv6/conf/lo/disable_ipv6
        hits() { FABTOPO_LOG=debug "$0" 2>&1 | grep -c "from the cache"; }
        ip link set lo up; hits; hits
        ip link set lo down; hits)sh";
    const Outcome outcome =
        run_program({"unshare", "-rn", "sh", "-c", script, BUILD_DIR "/fabtopo"});
    EXPECT_EQ(outcome.out, "0\n1\n0\n") << outcome.err;
}

TEST(CacheOfTheCommand, AnotherNetworkNamespaceNeverGetsOurAnswer) {
    const Scratch folder;
    const ScopedEnv variable("FABTOPO_CACHE", folder.path());
    const auto inside = [](const std::string& address) {
        return run_program({"sh", "-c", R"sh(unshare -rn ip link show >/dev/null || exit 77
                            exec unshare -rn sh -c 'ip link set lo up && ip address replace "$0" dev lo && ip address del 127.0.0.1/8 dev lo && "$1" --json' "$@")sh",
                            "sh", address, BUILD_DIR "/fabtopo"});
    };
    const Outcome first = inside("127.1.0.1/16");
    if (first.status == 77) GTEST_SKIP() << "no network namespace: " << first.err;
    EXPECT_THAT(first.out, HasSubstr("127.1.0.0/16"));
    EXPECT_THAT(inside("127.2.0.1/16").out, HasSubstr("127.2.0.0/16"));
}

}  // namespace
}  // namespace ft::test
