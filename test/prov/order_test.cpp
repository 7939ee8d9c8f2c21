// What fi_getinfo() gives through the provider.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include <gmock/gmock.h>

#include "test/prov/layered.hpp"
#include "test/support/runtimes.hpp"

namespace ft::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Order : public Layered {
protected:
    /// Returns the log.
    static std::string expect_domains(const std::vector<std::string>& expected,
                                      const Hints& hints = {}) {
        return log_of_child([&] { EXPECT_EQ(domains_of(get_infos(hints)), expected); });
    }

    static void expect_hmem(bool expected, const Hints& hints) {
        log_of_child([&] {
            const InfoList list = get_infos(hints);
            ASSERT_EQ(domains_of(list).size(), 6U);
            for (const fi_info* info = list.get(); info != nullptr; info = info->next) {
                EXPECT_EQ((info->caps & FI_HMEM) != 0, expected);
                EXPECT_EQ((info->domain_attr->mr_mode & FI_MR_HMEM) != 0, expected);
            }
        });
    }

    const std::vector<std::string> cores_order{"n82", "n81", "n14", "n13", "n12", "n11"};
    const Hints device_hints = go_through(Through::provider);
};

TEST_F(Order, ItsGpusNicsComeFirstOverEachCoreAndNoRuntimeStarts) {
    env.set("FABTOPO_ACCELERATOR", "0000:15:00.0");
    for (const std::string core : {"efa", "cxi", "verbs"}) {
        set_machine(core);
        go_through(Through::provider, core);
        log_of_child([&] {
            load_fake("vendor/libcuda.so.1");
            load_fake("vendor/libhsa-runtime64.so.1");
            const InfoList list = get_infos(device_hints);
            EXPECT_THAT(domains_of(list), ElementsAre("n12", "n11", "n82", "n81", "n14", "n13"));
            EXPECT_THAT(stacks_of(list), Each(core + ";ofi_fabtopo"));
            EXPECT_EQ(list->fabric_attr->prov_version, FI_VERSION(999, 0)) << "the core's";
            const OpenDomain open(device_hints);
            EXPECT_FALSE(fake::is_started(fake::Library::cuda));
            EXPECT_FALSE(fake::is_started(fake::Library::hsa));
        });
    }
}

TEST_F(Order, APinAndTheScopeChangeTheRails) {
    env.set("FI_OFI_FABTOPO_ONLY_RAILS", "yes");
    env.set("FABTOPO_ACCELERATOR", "0000:15:00.0");
    env.set("FABTOPO_SCOPE", "closest");
    expect_domains({"n11", "n14", "n13", "n12"});
    env.set("FI_OFI_FABTOPO_PIN", "15:00.0=n81");
    expect_domains({"n81"});
}

TEST_F(Order, NeighboursThatShareTheirRailsGetDifferentOnesFirst) {
    env.set("FI_OFI_FABTOPO_ONLY_RAILS", "yes");
    const auto expect_of_rank = [&](int rank, const std::vector<std::string>& domains) {
        env.set("LOCAL_RANK", std::to_string(rank));
        expect_domains(domains);
    };
    env.set("FABTOPO_EXCLUDE", "n14");  // three NICs for two GPUs
    expect_of_rank(0, {"n11", "n13", "n12"});
    expect_of_rank(1, {"n13", "n12", "n11"});
    env.set("FABTOPO_EXCLUDE", "");
    env.set("FABTOPO_SCOPE", "closest");
    expect_of_rank(0, {"n11", "n14", "n13", "n12"});
    expect_of_rank(1, {"n12", "n14", "n13", "n11"});
    env.set("FABTOPO_SCOPE", "");
    env.set("LOCAL_WORLD_SIZE", "8");  // two ranks on each GPU
    expect_of_rank(0, {"n11", "n12"});
    expect_of_rank(4, {"n12", "n11"});
}

TEST_F(Order, RanksWithoutAGpuGetDifferentNicsFirstAndKeepTheOthers) {
    set_machine("efa", "", false);
    env.set("FI_OFI_FABTOPO_ONLY_RAILS", "yes");
    expect_domains(cores_order);
    for (std::size_t rank = 0; rank < 7; ++rank) {
        env.set("MPI_LOCALRANKID", std::to_string(rank));
        std::vector<std::string> expected = cores_order;
        const auto first = expected.end() - 1 - static_cast<std::ptrdiff_t>(rank % 6);
        std::rotate(expected.begin(), first, first + 1);
        expect_domains(expected);
    }
}

TEST_F(Order, ASettingWinsOverTheOneVisibleDeviceWhichWinsOverTheRank) {
    env.set("FI_OFI_FABTOPO_ONLY_RAILS", "yes");
    expect_domains(cores_order);
    env.set("LOCAL_RANK", "1");
    expect_domains({"n14", "n13"});
    env.set("CUDA_VISIBLE_DEVICES", "2");
    env.set("ROCR_VISIBLE_DEVICES", "-1");
    expect_domains({"n81"});
    env.set("FABTOPO_ACCELERATOR", "0000:84:00.0");
    expect_domains({"n82"});
    env.set("FI_OFI_FABTOPO_ACCELERATOR", "15:00.0");
    expect_domains({"n12", "n11"});
    env.set("FI_OFI_FABTOPO_CLOSEST", "1");
    expect_domains({"n14", "n13", "n12", "n11"});
    env.set("FI_OFI_FABTOPO_EXCLUDE", "n13");
    expect_domains({"n14", "n12", "n11"});
}

TEST_F(Order, ThePlanIsTheLiveMachinesWhateverTheHints) {
    env.set("HWLOC_XMLFILE", scratch.path() / "machine.xml");
    env.set("FABTOPO_INPUT", "");
    env.set("FABTOPO_CACHE", "off");
    env.set("FABTOPO_ACCELERATOR", "0000:16:00.0");
    env.set("FI_OFI_FABTOPO_ONLY_RAILS", "1");
    const std::string log = log_of_child([] {
        // A plan over this one NIC would make it the rail of every GPU.
        EXPECT_EQ(get_infos({.domain = "n11"}), nullptr);
        EXPECT_THAT(domains_of(get_infos({})), ElementsAre("n14", "n13"));
    });
    EXPECT_THAT(log, HasSubstr("FI_OFI_FABTOPO_ONLY_RAILS leaves nothing"));
}

TEST_F(Order, AnEntryServesAsTheNextHints) {
    log_of_child([] {
        const InfoList first = get_infos({.domain = "n13"});
        fi_info* again = nullptr;
        require(fi_getinfo(Hints().api, nullptr, nullptr, 0, first.get(), &again), "fi_getinfo");
        EXPECT_THAT(stacks_of({again, fi_freeinfo}), ElementsAre("efa;ofi_fabtopo"));
    });
}

TEST_F(Order, AHintOfTheBareCoreSkipsTheProvider) {
    expect_domains({}, {.provider = "efa"});
    expect_domains(cores_order, {.provider = "efa;ofi_fabtopo"});
}

TEST_F(Order, WithOnlyRailsNoEntryPassesForARailThatCannotBeTold) {
    unsetenv("FI_LOG_LEVEL");
    env.set("FI_OFI_FABTOPO_ONLY_RAILS", "1");
    env.set("FABTOPO_ACCELERATOR", "0000:77:00.0");
    EXPECT_THAT(expect_domains({}), testing::ContainsRegex("leaves nothing: .*0000:77:00.0"));
    env.set("FABTOPO_ACCELERATOR", "0000:15:00.0");
    env.set("FABTOPO_INPUT", "");
    env.set("HWLOC_FSROOT", "/no/such/root");
    EXPECT_THAT(expect_domains({}),
                testing::AllOf(HasSubstr("/no/such/root"), HasSubstr("leaves nothing")));
}

TEST_F(Order, AReportToAClosedPipeDoesNotKillTheProgram) {
    unsetenv("FI_LOG_LEVEL");
    env.set("FABTOPO_INPUT", scratch.path() / "absent.xml");
    log_of_child([&] {
        std::array<int, 2> ends{};
        ASSERT_EQ(pipe(ends.data()), 0);
        close(ends[0]);
        dup2(ends[1], STDERR_FILENO);
        static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
        EXPECT_EQ(domains_of(get_infos({})), cores_order);
    });
}

TEST_F(Order, WhatCannotBeToldIsReportedAndChangesNothing) {
    unsetenv("FI_LOG_LEVEL");
    env.set("FABTOPO_ACCELERATOR", "0000:77:00.0");
    EXPECT_THAT(expect_domains(cores_order),
                testing::ContainsRegex("ofi_fabtopo:.*the order stays: .*0000:77:00.0"));
    env.set("FABTOPO_ACCELERATOR", "0000:15:00.0");
    env.set("FI_OFI_FABTOPO_HOST_GBPS", "fast");
    EXPECT_THAT(expect_domains(cores_order), HasSubstr("HOST_GBPS is not a number"));
    env.set("FI_OFI_FABTOPO_HOST_GBPS", "100");
    env.set("FI_OFI_FABTOPO_INPUT", scratch.path() / "absent%s.xml");
    EXPECT_THAT(expect_domains(cores_order),
                testing::ContainsRegex("all calls pass through: .*absent%s.xml"));
    expect_hmem(false, device_hints);
}

TEST_F(Order, ThePlanGoesToLibfabricsLogOnlyWhenAsked) {
    EXPECT_THAT(expect_domains(cores_order), testing::Not(HasSubstr("_fabtopo:")));
    env.set("FI_LOG_LEVEL", "info");
    EXPECT_THAT(expect_domains(cores_order), testing::ContainsRegex("ofi_fabtopo:[^\n]*n11"));
}

TEST_F(Order, HmemIsAddedOnlyWhereAllThreeAgree) {
    expect_hmem(true, device_hints);
    expect_hmem(false, {});  // the program would not register its device memory
    set_machine("efa", "no_hmem");
    expect_hmem(false, device_hints);
    set_machine("efa", "", false);
    expect_hmem(false, device_hints);
}

// The real shm has FI_HMEM and tcp has not. To an mr_mode of 0, shm answers as if it demanded none.
TEST_F(Order, CoresWithoutHmemStayInTheListAndNoDemandIsAdded) {
    env.set("FI_PROVIDER", "shm;ofi_fabtopo,tcp;ofi_rxm;ofi_fabtopo");
    log_of_child([&] {
        for (const int mr_mode : {device_hints.mr_mode, 0}) {
            std::map<std::string, bool> has_hmem;
            const InfoList list = get_infos({.caps = FI_MSG, .mr_mode = mr_mode});
            for (const fi_info* info = list.get(); info != nullptr; info = info->next)
                has_hmem[info->fabric_attr->prov_name] |= (info->caps & FI_HMEM) != 0;
            EXPECT_THAT(has_hmem, ElementsAre(testing::Pair("shm;ofi_fabtopo", mr_mode != 0),
                                              testing::Pair("tcp;ofi_rxm;ofi_fabtopo", false)));
        }
    });
}

}  // namespace
}  // namespace ft::test
