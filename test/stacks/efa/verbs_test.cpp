// Registration on libfabric's real verbs and rxm, over the stand-in's InfiniBand cards. A region is
// open to peers for as long as the stand-in has it.
#include "test/stacks/efa/fixture.hpp"

#define START_INFINIBAND(world) START_SERVER(Libfabric::with_gpus, world, {.infiniband = true})

namespace ft::test {
namespace {

class OnVerbs : public OnEfa {
protected:
    std::string repeat(Layer layer, const Words& arguments) {
        go_through(layer, "verbs;ofi_rxm");
        set("FAKE_LOG", "/dev/null");
        const Outcome outcome = run("test/stacks/efa/programs/repeat", arguments);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_THAT(outcome.out, HasSubstr("on verbs;ofi_rxm"));
        EXPECT_THAT(outcome.out, HasSubstr("regions open at the end 0\n"));
        return outcome.out;
    }

    std::string by_library(Words arguments) {
        arguments.emplace_back("register=library");
        return repeat(Layer::none, arguments);
    }

    static auto loses_nothing_after(const std::string& failures) {
        return testing::AllOf(
            HasSubstr("failures " + failures + "\ndescriptors lost 0\nregions open 0\n"),
            HasSubstr("bytes lost each time 0\n"));
    }
};

TEST_F(OnVerbs, WithoutFabtopoEachRangeLosesADescriptorAndStaysOpenToPeers) {
    START_INFINIBAND("");
    const std::string out = repeat(Layer::none, {"times=100"});
    EXPECT_THAT(out, HasSubstr("failures 0\ndescriptors lost 100\n"));
    EXPECT_THAT(out, Not(HasSubstr("regions open 0\n")));
    EXPECT_THAT(repeat(Layer::none, {"times=100", "same", "memory=host"}),
                HasSubstr("regions open 1\n"));
}

TEST_F(OnVerbs, TheLibraryLosesNothingAndItsRegionsCloseToPeers) {
    START_INFINIBAND("efa no_peer_memory");
    EXPECT_THAT(by_library({}), loses_nothing_after("0"));
    for (const char* const variant : {"memory=vmm", "memory=host", "api=17", "same"})
        EXPECT_THAT(by_library({variant, "times=1000"}), loses_nothing_after("0")) << variant;
}

TEST_F(OnVerbs, DeviceMemoryThatGoesByAddressClosesToPeersToo) {
    START_INFINIBAND("quirks no_dmabuf");
    EXPECT_THAT(by_library({"times=1000", "same"}),
                testing::AllOf(loses_nothing_after("0"), HasSubstr("pinnings 1000\n")));
}

TEST_F(OnVerbs, MemoryThatHasNoDmabufGoesByAddressWhereTheKernelCanPinIt) {
    START_INFINIBAND("");
    EXPECT_THAT(by_library({"times=1000", "memory=pool"}), loses_nothing_after("0"));
}

TEST_F(OnVerbs, ACardThatTakesNoDmabufCostsVerbsOneDescriptorInAll) {
    START_INFINIBAND("efa no_dmabuf");
    EXPECT_THAT(by_library({"times=1000"}),
                HasSubstr("failures 0\ndescriptors lost 1\nregions open 0\n"));
}

TEST_F(OnVerbs, FailedTriesLoseNothing) {
    START_INFINIBAND("efa_fault name=mlx5_0 refuses=12");
    EXPECT_THAT(by_library({}), loses_nothing_after("10000"));
    START_INFINIBAND("efa no_dmabuf no_peer_memory");
    EXPECT_THAT(by_library({"times=1000"}), loses_nothing_after("1000"));
    EXPECT_THAT(by_library({"times=1000", "memory=managed"}),
                testing::AllOf(loses_nothing_after("1000"), HasSubstr("it is managed memory")));
}

class OnVerbsThrough : public OnVerbs, public testing::WithParamInterface<Layer> {};

INSTANTIATE_TEST_SUITE_P(, OnVerbsThrough, testing::Values(Layer::provider, Layer::hook),
                         name_of_layer);

TEST_P(OnVerbsThrough, NothingIsLost) {
    START_INFINIBAND("");
    EXPECT_THAT(repeat(GetParam(), {}), loses_nothing_after("0"));
    START_INFINIBAND("efa_fault name=mlx5_0 refuses=12");
    EXPECT_THAT(repeat(GetParam(), {"times=1000"}), loses_nothing_after("1000"));
}

TEST_P(OnVerbsThrough, TheSameBufferIsPinnedOnlyTwiceUntilItIsFreed) {
    START_INFINIBAND("");
    for (const char* const memory : {"memory=cuda", "memory=vmm"}) {
        EXPECT_THAT(repeat(GetParam(), {"same", "times=1000", memory}),
                    HasSubstr("failures 0\ndescriptors lost 0\nregions open 1\npinnings 2\n"));
        EXPECT_THAT(repeat(GetParam(), {"same", "times=1000", memory, "reallocate"}),
                    HasSubstr("failures 0\ndescriptors lost 0\nregions open 1\npinnings 4\n"));
    }
    EXPECT_THAT(repeat(GetParam(), {"same", "times=1000", "memory=host"}),
                HasSubstr("pinnings 1\n"));
}

TEST_P(OnVerbsThrough, VerbsOwnCacheServesWhatGoesByAddress) {
    START_INFINIBAND("quirks no_dmabuf");
    EXPECT_THAT(repeat(GetParam(), {"same", "times=1000"}), HasSubstr("pinnings 1\n"));
}

TEST_P(OnVerbsThrough, ABufferThatFellBackToItsAddressIsNotTriedAgain) {
    // One pinning shows that the kernel needs no dma-buf, and the other is the region.
    for (const auto& [world, memory] :
         {std::pair("", "memory=pool"), {"efa no_dmabuf", "memory=cuda"}}) {
        START_INFINIBAND(world);
        EXPECT_THAT(repeat(GetParam(), {"same", "times=1000", memory}),
                    testing::AllOf(HasSubstr("failures 0\n"), HasSubstr("pinnings 2\n")));
        EXPECT_THAT(repeat(GetParam(), {"same", "times=1000", memory, "reallocate"}),
                    testing::AllOf(HasSubstr("failures 0\n"), HasSubstr("pinnings 4\n")));
    }
}

TEST_P(OnVerbsThrough, KeptRegionsMakeRoomWhenTheNicHasNone) {
    START_INFINIBAND("efa most_regions=10");
    EXPECT_THAT(repeat(GetParam(), {"twice", "times=100"}), HasSubstr("failures 0\n"));
}

TEST_P(OnVerbsThrough, NothingIsKeptWhereLibfabricsCacheIsTurnedOff) {
    for (const char* const setting :
         {"FI_MR_CACHE_MAX_COUNT", "FI_MR_CUDA_CACHE_MONITOR_ENABLED"}) {
        START_INFINIBAND("");
        set(setting, "0");
        EXPECT_THAT(repeat(GetParam(), {"same", "times=100"}),
                    HasSubstr("regions open 0\npinnings 100\n"))
            << setting;
    }
}

TEST_P(OnVerbsThrough, TheLibrarysRegionsStillCloseToPeers) {
    START_INFINIBAND("");
    for (const char* const memory : {"memory=cuda", "memory=host"}) {
        EXPECT_THAT(repeat(GetParam(), {"same", "times=100", "register=library", memory}),
                    HasSubstr("regions open 0\npinnings 100\n"));
    }
}

}  // namespace
}  // namespace ft::test
