#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "test/support/process.hpp"
#include "test/support/scratch.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/file.hpp"
#include "topo/base/settings.hpp"
#include "topo/load/cache.hpp"
#include "topo/system/file_stamp.hpp"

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
        TestMachine box;
        box.numa(0).gpus(1).nics(2);
        return {box.machine(), true};
    }
    [[nodiscard]] std::size_t discoveries() const {
        return read_attribute(scratch.path() / "discoveries").size();
    }

    /// Whether it had to discover.
    bool misses(const std::string& fingerprint = "print") {
        const std::size_t before = discoveries();
        EXPECT_EQ(Cache(folder, log).get(fingerprint, [&] { return find(); }).machine.nics.size(),
                  2U);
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
            if (Cache(folder, log, std::chrono::hours(1))
                    .get("print", slowly)
                    .machine.nics.size() != 2)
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

TEST_F(Store, AnEntryHoldsOnlyWhileTheFileThatItDependsOnIsUnchanged) {
    const std::string conf = scratch.path() / "libfabric.conf";
    const auto discoveries_after_open = [&] {
        Cache(folder, log).get("print", [&] {
            return Cache::Found{find().machine, true, stamp_file(conf)};
        });
        return discoveries();
    };
    std::size_t expected = 0;
    for (const char* const text : {"", "FI_PROVIDER=tcp", "FI_PROVIDER=sockets", ""}) {
        fs::remove(conf);
        if (*text != '\0') std::ofstream(conf) << text;
        EXPECT_EQ(discoveries_after_open(), ++expected) << text;
        EXPECT_EQ(discoveries_after_open(), expected) << text;
    }
}

TEST_F(Store, AnOpenWithinAnOpenDoesNotWaitForItself) {
    const Cache cache(folder, log, std::chrono::hours(1));
    cache.get("print", [&] { return cache.get("print", [&] { return find(); }); });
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
        {"changed", [&] { std::ofstream(path) << replaced(good, "n1", "n7"); }},
        {"another's",
         [&] {
             std::ofstream(path) << pack_entry("other", {Machine(), true});
         }},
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
             script, options, scratch.path(), built_command});
        if (outcome.status == 77) GTEST_SKIP() << "no mount namespace: " << outcome.err;
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_THAT(outcome.err, HasSubstr("cannot write the cache"));
        EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("Fabric:"), Not(HasSubstr("fabtopo-"))));
    }
}

TEST_F(Store, AKillDuringTheWriteLeavesAWholeEntryOrNone) {
    TestMachine box;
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
            if (fcntl(open(folder.c_str(), O_RDONLY), F_NOTIFY, DN_CREATE) != 0) _exit(77);
            return Cache::Found{large, true};
        });
    });
    const int status = status_of(writer);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 77)
        GTEST_SKIP() << "this kernel has no F_NOTIFY";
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

TEST(CacheOfLibfabricsVersion, ServesARecordingUntilAnotherLibfabricMayBeLoaded) {
    Scratch scratch;
    const fs::path libraries = scratch.path() / "lib";
    ScopedEnv variables("FABTOPO_CACHE", scratch.path() / "cache");
    variables.set("FABTOPO_LOG", "debug");
    variables.set("LD_LIBRARY_PATH",
                  environment("LD_LIBRARY_PATH").value_or("/nowhere") + ":" + libraries.string());
    const auto export_variables = [] {
        return run_fabtopo({"--sample", "mixed", "export", "env", "--gpu", "0", "--per-rank"});
    };
    const Outcome first = export_variables();
    const Outcome second = export_variables();
    EXPECT_THAT(first.err, Not(HasSubstr("from the cache")));
    EXPECT_THAT(second.err, HasSubstr("from the cache"));
    EXPECT_THAT(second.out, testing::AllOf(first.out, HasSubstr("FI_VERBS")));
    scratch.write("lib/libfabric.so.1", "");
    EXPECT_THAT(export_variables().err, Not(HasSubstr("from the cache")));
}

}  // namespace
}  // namespace ft::test
