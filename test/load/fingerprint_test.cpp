#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>
#include <thread>

#include <gmock/gmock.h>

#include "test/support/drivers.hpp"
#include "test/support/infos.hpp"
#include "test/support/process.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/file.hpp"
#include "topo/base/settings.hpp"
#include "topo/load/cache.hpp"
#include "topo/load/fingerprint.hpp"
#include "topo/load/live.hpp"

namespace ft::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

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
        {"partition",
         [&] {
             sys.write(rdma, {{"ports/1/pkeys/1", "0x8003"}});
         }},

        {"access", [&] { fs::remove(sys.root() / "dev/infiniband/uverbs0"); }},
        {"device", [&] { sys.rdma("mlx5_1", card, "InfiniBand"); }},
        {"EFA", [&] { sys.rdma("rdmap20s0", sys.function("0000:15:00.0", efa), "Unknown"); }},
        {"EFA's port",
         [&] {
             sys.write("sys/class/infiniband/rdmap20s0", {{"ports/1/state", "1: DOWN"}});
         }},
        {"carrier",
         [&] {
             sys.write(eth, {{"operstate", "down"}});
         }},
        {"bond", [&] { fs::create_symlink("../bond0", sys.root() / eth / "master"); }},
        {"standby",
         [&] {
             sys.write(eth, {{"bonding_slave/state", "backup"}});
         }},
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

/// The same, with a GPU and an EFA below a switch, whose links can all be Gen5 x16.
class CachedLinks : public Cached {
protected:
    CachedLinks() {
        sys.pci_switch(0x20);
        sys.function(gpu, h100);
        sys.rdma("rdmap36s0", sys.function(nic, efa), "Unknown");
        for (const std::string& address : list_folder(sys.root() / "sys/bus/pci/devices"))
            set_link(address, "max", "32.0", "16");
    }

    void set_link(const std::string& address, const std::string& which, const std::string& speed,
                  const std::string& width) {
        sys.write("sys/bus/pci/devices/" + address,
                  {{which + "_link_speed", speed + " GT/s PCIe"}, {which + "_link_width", width}});
    }

    /// As if the entries' links were last read a few seconds ago.
    void let_time_pass() {
        const std::array<timespec, 2> times{
            {{std::time(nullptr) - Cache::link_check_interval.count(), 0}, {0, UTIME_OMIT}}};
        for (const auto& entry : fs::directory_iterator(folder.path()))
            ASSERT_EQ(utimensat(AT_FDCWD, entry.path().c_str(), times.data(), 0), 0);
    }

    /// What an open says of a device's link a few seconds later.
    std::string gbps_of(const std::string& address) {
        let_time_pass();
        const Machine machine = opened().machine;
        NodeId node = 0;
        while (node < machine.tree.size() &&
               machine.tree[node].address != PciAddress::parse(address))
            ++node;
        return node < machine.tree.size() ? machine.tree[node].link.value().gbps_text() : "absent";
    }

    const std::string gpu = "0000:23:00.0";
    const std::string gpu_port = "0000:22:00.0";
    const std::string nic = "0000:24:00.0";
    const std::string uplink = "0000:21:00.0";
};

TEST_F(CachedLinks, AnIdleAcceleratorHasTheSpeedThatBothEndsAllow) {
    set_link(gpu_port, "max", "16.0", "16");
    for (const std::string& end : {gpu, gpu_port}) set_link(end, "current", "5.0", "16");
    const LiveMachine idle = opened();
    const Tree& tree = idle.machine.tree;
    EXPECT_EQ(tree[tree[idle.machine.accelerators.at(1).node].parent].link.value().gbps_text(),
              "252");
    for (const std::string& end : {gpu, gpu_port}) set_link(end, "current", "16.0", "16");
    EXPECT_TRUE(idle.origin.is_current());
    EXPECT_EQ(gbps_of(gpu), "252");
    EXPECT_TRUE(hit);
}

TEST_F(CachedLinks, AnIdleAcceleratorKeepsItsLanesAndAControlLinkItsRate) {
    set_link(gpu, "current", "2.5", "1");
    EXPECT_EQ(gbps_of(gpu), "2");
    set_link(gpu, "current", "32.0", "1");
    EXPECT_TRUE(opened().origin.is_current()) << "a control link has woken";
    set_link(gpu, "current", "2.5", "8");
    EXPECT_EQ(gbps_of(gpu), "252");
    set_link(gpu, "current", "32.0", "8");
    EXPECT_EQ(gbps_of(gpu), "252");
    EXPECT_TRUE(hit);
}

TEST_F(CachedLinks, ALinkIsFollowedAsItDegradesAndRecovers) {
    for (const std::string& address : {gpu, nic, uplink, std::string("0000:12:00.0")}) {
        for (const auto& [speed, width, gbps] :
             {std::tuple("16.0", "16", "252"), {"16.0", "4", "63"}, {"32.0", "16", "504"}}) {
            const LiveMachine before = opened();
            let_time_pass();
            EXPECT_TRUE(opened().origin.is_current() && hit) << address;
            set_link(address, "current", speed, width);
            EXPECT_FALSE(before.origin.is_current()) << address;
            EXPECT_EQ(gbps_of(address), gbps) << address;
        }
    }
}

TEST_F(CachedLinks, AnOpenRightAfterAFailedCheckSeesTheChangedLink) {
    for (const char* const width : {"8", "16"}) {
        const LiveMachine before = opened();
        set_link(nic, "current", "32.0", width);
        ASSERT_FALSE(before.origin.is_current());
        EXPECT_TRUE(opened().origin.is_current()) << width;
    }
}

TEST_F(CachedLinks, OneReadingOfTheLinksServesTheOpensThatFollow) {
    opened();
    let_time_pass();
    opened();
    for (const auto& entry : fs::directory_iterator(folder.path())) {
        struct stat status {};
        ASSERT_EQ(stat(entry.path().c_str(), &status), 0);
        if (entry.path().extension() != ".cache") continue;
        EXPECT_GE(status.st_atim.tv_sec, status.st_mtim.tv_sec);
    }
}

TEST_F(CachedLinks, ANicIsNeverTakenForIdle) {
    set_link(nic, "current", "2.5", "16");
    EXPECT_EQ(gbps_of(nic), "32");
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
        names(make_plan(live.machine, {}), make_plan(live.machine, {}).accelerators.at(0).rails),
        "eth9");
    EXPECT_FALSE(live.origin.is_current());
    EXPECT_THAT(list_folder(folder.path()), testing::ElementsAre("fabtopo.lock"));
}

TEST_F(Cached, WithoutDescriptorsDiscoveryFailsAndIsNotStored) {
    rlimit usual{};
    getrlimit(RLIMIT_NOFILE, &usual);
    // The first is too few for this process's sockets, and the second for the helper's reading.
    for (const rlim_t limit : {open_descriptors() + 2, rlim_t{19}}) {
        const rlimit few{limit, usual.rlim_max};
        setrlimit(RLIMIT_NOFILE, &few);
        const std::string error = error_of([&] { opened(); });
        setrlimit(RLIMIT_NOFILE, &usual);
        EXPECT_THAT(error, HasSubstr("too few file descriptors")) << limit;
    }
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

TEST(CacheOfTheCommand, AnotherCopyOfALibraryGetsItsOwnEntry) {
    const Scratch folder;
    const Scratch copies;
    ScopedEnv variables("FABTOPO_CACHE", folder.path());
    variables.set("FABTOPO_LOG", "debug");
    variables.set("LD_LIBRARY_PATH",
                  copies.path().string() + ":" + environment("LD_LIBRARY_PATH").value_or(""));
    run_fabtopo({});
    for (const char* const soname : {"libfabric.so.1", "libhwloc.so.15", "libibverbs.so.1"}) {
        EXPECT_THAT(run_fabtopo({}).err, HasSubstr("from the cache")) << soname;
        void* const handle = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
        ASSERT_NE(handle, nullptr) << soname;
        link_map* loaded = nullptr;
        ASSERT_EQ(dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)), 0);
        fs::copy_file(loaded->l_name, copies.path() / soname);
        dlclose(handle);
        EXPECT_THAT(run_fabtopo({}).err, Not(HasSubstr("from the cache"))) << soname;
    }
}

TEST(CacheOfTheCommand, WhatALibraryThatDoesNotLoadLeavesIsNotStored) {
    SysTree sys;
    sys.write("proc/sys/kernel/random", {{"boot_id", "one"}});
    sys.rdma("mlx5_0", sys.function("0000:10:00.0", connectx_ib), "InfiniBand");
    Infos infos;
    infos.add({"tcp", "lo"});
    for (const std::string soname : {"libfabric.so.1", "libibverbs.so.1"}) {
        const Scratch folder;
        Scratch broken;
        broken.write(soname, "");
        ScopedEnv variables("FABTOPO_CACHE", folder.path());
        variables.set("LD_LIBRARY_PATH",
                      broken.path().string() + ":" + environment("LD_LIBRARY_PATH").value_or(""));
        if (soname == "libfabric.so.1") {
            EXPECT_THAT(run_fabtopo({}).err, HasSubstr("there is no libfabric"));
        } else {
            // With a list, the helper loads rdma-core alone.
            EXPECT_THAT(discover_live(infos.list(), folder.path(), Log()).machine.nics.at(0).fault,
                        HasSubstr("there is no rdma-core"));
        }
        EXPECT_THAT(list_folder(folder.path()), testing::ElementsAre("fabtopo.lock")) << soname;
    }
}

TEST_F(Cached, AProcessWithLessMemoryOrOtherLibrariesGetsItsOwnEntry) {
    opened();
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
        rlimit usual{};
        getrlimit(resource, &usual);
        const rlimit lower{usual.rlim_cur - 1, usual.rlim_max};
        const std::string before = process_fingerprint({});
        ASSERT_EQ(setrlimit(resource, &lower), 0);
        EXPECT_NE(process_fingerprint({}), before);
        setrlimit(resource, &usual);
    }
    const Scratch modules;
    const ScopedEnv path("LD_LIBRARY_PATH", modules.path().string() + ":" +
                                                environment("LD_LIBRARY_PATH").value_or(""));
    opened();
    EXPECT_FALSE(hit);
}

TEST(CacheOfTheCommand, AChangeOfLibfabricConfTakesEffectAtOnce) {
    const std::string prefix = BUILD_DIR "/conda/newest";
    if (!fs::exists(prefix + "/lib/libfabric.so.1"))
        GTEST_SKIP() << "./dev conda gets a libfabric that reads libfabric.conf";
    if (run_program({"unshare", "-rm", "true"}).status != 0) GTEST_SKIP() << "no mount namespace";
    const Scratch folder;
    ScopedEnv variables("FABTOPO_CACHE", folder.path());
    variables.set("FABTOPO_LOG", "debug");
    variables.set("LD_LIBRARY_PATH", prefix + "/lib");
    const char* const script = R"sh(mount -t tmpfs none "$1/etc" || exit
        look() { "$0" --include lo 2>&1 | grep -o -e 'from the cache' -e 'through provider [a-z]*'; }
        look; look
        echo FI_PROVIDER=sockets >"$1/etc/libfabric.conf"; look; look)sh";
    const Outcome outcome =
        run_program({"unshare", "-rm", "sh", "-c", script, built_command, prefix});
    EXPECT_EQ(outcome.out,
              "through provider tcp\nfrom the cache\nthrough provider tcp\n"
              "through provider sockets\nfrom the cache\nthrough provider sockets\n")
        << outcome.err;
}

TEST(CacheOfTheCommand, AnOpenFromWithinLibfabricIsStoredOnce) {
    const Scratch folder;
    ScopedEnv variables("FABTOPO_CACHE", folder.path());
    variables.set("FI_PROVIDER_PATH", BUILD_DIR "/prov/.libs");
    if (run_program({"sh", "-c", "command -v fi_info"}).status != 0) GTEST_SKIP() << "no fi_info";
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the stock fi_info cannot load a sanitized provider";
#endif
    const Outcome cold = run_program({"fi_info", "-p", "ofi_fabtopo"});
    EXPECT_THAT(cold.out, HasSubstr("ofi_fabtopo"));
    EXPECT_EQ(list_folder(folder.path()).size(), 2U) << "an entry and the lock";
    EXPECT_EQ(run_program({"fi_info", "-p", "ofi_fabtopo"}).out, cold.out);
    EXPECT_EQ(list_folder(folder.path()).size(), 2U);
}

TEST(CacheOfTheCommand, EachOpenObeysTheVariablesOfItsMoment) {
    const Scratch folder;
    const auto provider = [&] {
        return make_plan(discover_live(nullptr, folder.path(), Log()).machine, {})
            .fabric.value()
            .provider;
    };
    ScopedEnv variables("FI_PROVIDER", "tcp");
    EXPECT_EQ(provider(), Provider::tcp);
    variables.set("FI_PROVIDER", "sockets");
    EXPECT_EQ(provider(), Provider::sockets);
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
    const Outcome outcome = run_program({"unshare", "-rn", "sh", "-c", script, built_command});
    EXPECT_EQ(outcome.out, "0\n1\n0\n") << outcome.err;
}

TEST(CacheOfTheCommand, AnotherNetworkNamespaceNeverGetsOurAnswer) {
    const Scratch folder;
    const ScopedEnv variable("FABTOPO_CACHE", folder.path());
    const auto inside = [](const std::string& address) {
        return run_program({"sh", "-c", R"sh(unshare -rn ip link show >/dev/null || exit 77
                            exec unshare -rn sh -c 'ip link set lo up && ip address replace "$0" dev lo && ip address del 127.0.0.1/8 dev lo && "$1" --json' "$@")sh",
                            "sh", address, built_command});
    };
    const Outcome first = inside("127.1.0.1/16");
    if (first.status == 77) GTEST_SKIP() << "no network namespace: " << first.err;
    EXPECT_THAT(first.out, HasSubstr("127.1.0.0/16"));
    EXPECT_THAT(inside("127.2.0.1/16").out, HasSubstr("127.2.0.0/16"));
}

}  // namespace
}  // namespace ft::test
