// What opening the live machine does to the program that calls the library.
#include <csignal>
#include <filesystem>

#include <gmock/gmock.h>

#include "test/support/process.hpp"
#include "test/support/scratch.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/file.hpp"
#include "topo/base/libfabric.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace ft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// Each open is cold, unless a step names a cache.
Outcome run_caller(Names steps) {
    const ScopedEnv cold("FABTOPO_CACHE", "off");
    steps.insert(steps.begin(), BUILD_DIR "/test/load/caller");
    return run_program(steps);
}

/// A folder at the head of the library path, in which libfabric cannot be loaded.
class BrokenLibfabric {
public:
    BrokenLibfabric() {
        folder_.write("libfabric.so.1", "");
        path_.set("LD_LIBRARY_PATH",
                  folder_.path().string() + ":" + environment("LD_LIBRARY_PATH").value_or(""));
    }

private:
    Scratch folder_;
    ScopedEnv path_;
};

TEST(Caller, AColdOpenChangesNothingAndLoadsNoLibrary) {
    const std::string out = run_caller({"watch-forks", "state", "open", "state"}).out;
    const std::string before = out.substr(0, out.find("opened\n"));
    EXPECT_EQ(out, before + "opened\n" + before);
    EXPECT_THAT(before, HasSubstr("/libfabtopo.so"));
    for (const char* const library : {"/libfabric.so", "/libhwloc.so", "/libibverbs.so"})
        EXPECT_THAT(before, Not(HasSubstr(library)));
}

TEST(Caller, AProviderChosenAfterAColdOpenIsObeyed) {
    EXPECT_EQ(run_caller({"load:libfabric.so.1", "open", "FI_PROVIDER=sockets", "getinfo"}).out,
              "opened\nprovider: sockets\n");
}

TEST(Caller, ItMayIgnoreOrReapItsChildrenOrHaveNoInput) {
    for (const char* const habit : {"ignore-children", "reap-children", "close-input"})
        EXPECT_EQ(run_caller({habit, "open"}).out, "opened\n") << habit;
}

TEST(Caller, ACrashOrAHangOfDiscoveryFailsTheOpenWithItsCause) {
#if defined(__SANITIZE_ADDRESS__)
    const ScopedEnv order("ASAN_OPTIONS", "verify_asan_link_order=0");
#endif
    const std::string preload = "LD_PRELOAD=" BUILD_DIR "/test/fakes/.libs/libfaulty.so";
    EXPECT_THAT(run_caller({preload, "FAULTY=crash-early", "open"}).out,
                AllOf(StartsWith("failed"), HasSubstr("the helper process died: Killed")));
    EXPECT_THAT(run_caller({preload, "FAULTY=crash-early", "ignore-children", "open"}).out,
                HasSubstr("the helper process ended without an answer"));
    EXPECT_THAT(
        run_caller({preload, "FAULTY=hang-early", "FABTOPO_TIMEOUT=0.2", "open", "state"}).out,
        AllOf(HasSubstr("did not finish within 0.2 s"), HasSubstr("children: none")));
}

TEST(Caller, WhereNoProgramMayBeStartedTheCodeRunsInTheCallerWithAWarning) {
    const Scratch folder;
    const Outcome outcome =
        run_caller({"FABTOPO_CACHE=" + folder.path().string(), "forbid-programs", "open"});
    if (outcome.status == 77) GTEST_SKIP() << "no seccomp";
    EXPECT_THAT(outcome.out,
                AllOf(StartsWith("opened"), HasSubstr("cannot start the helper process")));
    EXPECT_THAT(list_folder(folder.path()), testing::ElementsAre("fabtopo.lock"));
}

TEST(Caller, WithTheHelperOffNoProcessIsStarted) {
    const Outcome usual = run_caller({"die-on-clone", "open", "exit"});
    if (usual.status == 77) GTEST_SKIP() << "no seccomp";
    EXPECT_EQ(usual.status, 128 + SIGSYS);
    for (const std::string& input : {std::string(), data_path("server.hwloc2.xml")}) {
        const Outcome outcome = run_caller(
            {"FABTOPO_HELPER=off", "FABTOPO_INPUT=" + input, "die-on-clone", "open", "exit"});
        EXPECT_EQ(outcome.status, 0);
        EXPECT_THAT(outcome.out, AllOf(StartsWith("opened"), HasSubstr("FABTOPO_HELPER is off")));
    }
}

TEST(Caller, WithTheHelperOffTheCommandStillAsksLibfabric) {
    ScopedEnv variables("FABTOPO_HELPER", "off");
    variables.set("FABTOPO_CACHE", "off");
    const Outcome map = run_fabtopo({"--include", "lo"});
    EXPECT_THAT(map.out + map.err,
                AllOf(HasSubstr("FABTOPO_HELPER is off"), HasSubstr("provider tcp"),
                      Not(HasSubstr("there is no libfabric"))));
}

/// The lines of the step "state" that tell of signals.
Names signal_states(const std::string& out) {
    Names lines = split(out, '\n');
    std::erase_if(lines, [](const std::string& line) { return !line.starts_with("Sig"); });
    return lines;
}

void expect_same_signal_states(const std::string& out) {
    const std::size_t middle = out.find("opened\n");
    ASSERT_NE(middle, std::string::npos) << out;
    EXPECT_THAT(signal_states(out.substr(middle)),
                AllOf(testing::SizeIs(3), signal_states(out.substr(0, middle))));
}

TEST(Caller, WithoutAHelperLibfabricIsNotLoadedAndNoHandlerChanges) {
    const std::string out = run_caller({"FABTOPO_HELPER=off", "state", "open", "state"}).out;
    expect_same_signal_states(out);
    EXPECT_THAT(out, AllOf(HasSubstr("has not loaded it"), Not(HasSubstr("/libfabric.so"))));
}

TEST(Caller, WithoutAHelperItsOwnLibfabricIsAskedAndAProvidersHandlerIsUndone) {
    // The variable keeps Debian's libfabric from taking SIGTERM first, which would hide the change.
    const Outcome outcome =
        run_caller({"FABTOPO_HELPER=off", "FI_PROVIDER_PATH=" BUILD_DIR "/test/load/.libs",
                    "IPATH_NO_BACKTRACE=1", "load:libfabric.so.1", "state", "open", "state"});
    EXPECT_THAT(outcome.err, HasSubstr("a provider took SIGTERM"));
    expect_same_signal_states(outcome.out);
}

TEST(Caller, StandardErrorMayBeAClosedPipe) {
    for (const Names& printer :
         std::vector<Names>{{"FABTOPO_LOG=debug"},
                            {"FI_LOG_LEVEL=info"},
                            {"FI_LOG_LEVEL=info", "FABTOPO_HELPER=off", "load:libfabric.so.1"}}) {
        Names steps = printer;
        steps.insert(steps.end(), {"open", "exit"});
        EXPECT_NE(run_caller(steps).err, "") << printer.back();
        steps.insert(steps.end() - 2, "break-errors");
        EXPECT_EQ(run_caller(steps).status, 0) << printer.back();
    }
}

TEST(Caller, AChildThatIsForkedDuringOpensCanOpen) {
    const Scratch folder;
    const std::string cache = "FABTOPO_CACHE=" + folder.path().string();
    ASSERT_EQ(run_caller({cache, "open"}).out, "opened\n");
    EXPECT_EQ(run_caller({cache, "fork-during-opens"}).out, "the children ended with 0\n");
}

TEST(Caller, WithoutLibfabricThereIsAMapAndAWarning) {
    const BrokenLibfabric broken;
    EXPECT_THAT(run_caller({"open"}).out, StartsWith("opened\nwarning: there is no libfabric"));
    const Outcome map = run_fabtopo({"--include", "lo"});
    EXPECT_EQ(map.status, 0);
    EXPECT_THAT(map.out, HasSubstr("IP through provider tcp, 1 of"));
    EXPECT_THAT(run_fabtopo({"export", "env", "--sample", "mi300x-roce", "--gpu", "1"}).out,
                HasSubstr("UCX_NET_DEVICES=bnxt_re1:1"));
}

TEST(Caller, TheHelperUsesTheCopyOfLibfabricThatTheCallerLoaded) {
    const std::string own = loaded_libfabric_file();
    const BrokenLibfabric broken;
    EXPECT_EQ(run_caller({"load:" + own, "open"}).out, "opened\n");
}

TEST(Caller, ItMayLoadLibfabricByARelativeNameAndChangeItsFolder) {
    const std::filesystem::path own = loaded_libfabric_file();
    const BrokenLibfabric broken;
    EXPECT_EQ(run_caller({"enter:" + own.parent_path().string(),
                          "load:./" + own.filename().string(), "enter:/", "open"})
                  .out,
              "opened\n");
}

TEST(Caller, ItsLibfabricMayNeedAnRdmaCoreOfItsOwn) {
    const std::string newest = BUILD_DIR "/conda/newest/lib/libfabric.so.1";
    if (!std::filesystem::exists(newest)) GTEST_SKIP() << "./dev conda gets another libfabric";
#if defined(__SANITIZE_ADDRESS__)
    const ScopedEnv order("ASAN_OPTIONS", "verify_asan_link_order=0");
#endif
    EXPECT_EQ(run_caller({"load:" + newest, "open"}).out, "opened\n");
}

TEST(Caller, IfItsLibfabricIsGoneTheInstalledOneAnswersWithAWarning) {
    const Scratch folder;
    const std::string copy = folder.path() / "libfabric.so.1";
    std::filesystem::copy_file(loaded_libfabric_file(), copy);
    const ScopedEnv dependencies(
        "LD_LIBRARY_PATH", std::filesystem::path(loaded_libfabric_file()).parent_path().string());
    EXPECT_THAT(run_caller({"load:" + copy, "remove:" + copy, "open"}).out,
                AllOf(StartsWith("opened\nwarning: the helper process cannot load this program's"),
                      Not(HasSubstr("there is no libfabric"))));
}

TEST(Caller, ABadSettingOfTheHelperFailsAWarmOpenToo) {
    const Scratch folder;
    const std::string cache = "FABTOPO_CACHE=" + folder.path().string();
    EXPECT_THAT(run_caller({cache, "open", "FABTOPO_TIMEOUT=5s", "open"}).out,
                StartsWith("opened\nfailed: FABTOPO_TIMEOUT: '5s' is not"));
    EXPECT_THAT(run_caller({cache, "FABTOPO_HELPER=never", "open"}).out,
                StartsWith("failed: FABTOPO_HELPER: 'never' is neither on nor off"));
}

TEST(Caller, AHelperStartsNoOtherHelper) {
    // A preloaded library that opens a topology would do so in each helper. The first step gives
    // the program the name by which a helper knows itself.
    EXPECT_THAT(
        run_caller({"fabtopo-helper", "FABTOPO_INPUT=" + data_path("server.hwloc2.xml"), "open"})
            .out,
        HasSubstr("the helper process does not start another helper"));
}

}  // namespace
}  // namespace ft::test
