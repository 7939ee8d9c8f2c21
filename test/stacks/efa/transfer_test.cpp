// Memory moves between two processes, through the library, the provider and the hook.
#include "test/stacks/efa/fixture.hpp"

namespace ft::test {
namespace {

constexpr const char* all_right = "every byte is right after send write read\n";

class Transfer : public OnEfa {
protected:
    static Outcome exchange(const Words& arguments) {
        return run("test/stacks/efa/programs/exchange", arguments);
    }

    /// Returns the program's output.
    static std::string expect_moves(const Words& arguments) {
        const Outcome outcome = exchange(arguments);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_THAT(outcome.out, HasSubstr(all_right));
        return outcome.out;
    }

    /// The NIC itself, and no copy by CUDA, must have touched the GPU's memory.
    void expect_nic_reached_gpu(const std::string& nic, const std::string& way) const {
        EXPECT_THAT(log(), HasSubstr(nic + " registers by " + way + " 1100000\n"));
        EXPECT_THAT(log(), HasSubstr(nic + " reads GPU memory\n"));
        EXPECT_THAT(log(), HasSubstr(nic + " writes GPU memory\n"));
    }

    static std::string failure_of(const Outcome& outcome) {
        EXPECT_EQ(outcome.status, 1);
        return outcome.err;
    }

    const Words by_library{"provider=efa", "hmem", "register=library"};
};

// ---- The library ----

TEST_F(Transfer, TheLibraryRegistersByAddress) {
    START_SERVER(Libfabric::with_gpus);
    use_the_nic();
    EXPECT_THAT(expect_moves(by_library), HasSubstr("the way is plain"));
    expect_nic_reached_gpu("rdmap20s0", "address");
}

TEST_F(Transfer, TheLibraryFallsBackToADmabuf) {
    START_SERVER(Libfabric::with_gpus, "efa no_peer_memory");
    use_the_nic();
    EXPECT_THAT(expect_moves(by_library), HasSubstr("the way is dma-buf"));
    expect_nic_reached_gpu("rdmap20s0", "dma-buf");
}

TEST_F(Transfer, ALayerBelowTheLibraryLeavesItsWayTrue) {
    START_SERVER(Libfabric::with_gpus, "efa no_peer_memory");
    use_the_nic();
    go_through(Layer::hook);
    EXPECT_THAT(expect_moves(by_library), HasSubstr("the way is dma-buf"));
}

TEST_F(Transfer, WithinOneHostEfaUsesShm) {
    START_SERVER(Libfabric::with_gpus);
    EXPECT_THAT(expect_moves(by_library), HasSubstr("SYNC_MEMOPS is set"));
    EXPECT_THAT(log(), Not(HasSubstr("GPU memory")));
}

TEST_F(Transfer, TheLibraryMovesVmmOfSeveralPieces) {
    START_SERVER(Libfabric::with_gpus);
    const Words vmm{"provider=efa", "hmem", "register=library", "memory=vmm"};
    expect_moves(vmm);
    EXPECT_THAT(log(), Not(HasSubstr("GPU memory")));
    use_the_nic();
    EXPECT_THAT(expect_moves(vmm), HasSubstr("the way is dma-buf"));
    expect_nic_reached_gpu("rdmap20s0", "dma-buf");
}

TEST_F(Transfer, TheLibraryRefusesVmmWhoseFirstTransferWouldFail) {
    START_SERVER(Libfabric::with_gpus);
    Words vmm{"provider=efa", "hmem", "register=library", "memory=vmm", "register_first"};
    EXPECT_THAT(failure_of(exchange(vmm)), HasSubstr("give the enabled endpoint"));
    START_SERVER(Libfabric::with_gpus, "efa no_peer_memory no_dmabuf");
    vmm.pop_back();
    EXPECT_THAT(failure_of(exchange(vmm)), HasSubstr("the NIC does not reach the GPU directly"));
}

TEST_F(Transfer, ShmIsGivenNoDmabuf) {
    START_SERVER(Libfabric::with_gpus);
    const Words over_shm{"provider=shm", "hmem", "register=library"};
    EXPECT_THAT(expect_moves(over_shm), HasSubstr("the way is plain"));
    set("FABTOPO_DMABUF", "always");
    EXPECT_THAT(failure_of(exchange(over_shm)), HasSubstr("shm does not take one from its caller"));
}

TEST_F(Transfer, ShmMovesRocmMemory) {
    START_SERVER(Libfabric::with_gpus, "", {.gpu = mi300x});
    expect_moves({"provider=shm", "hmem", "register=library", "memory=rocm"});
}

TEST_F(Transfer, TheNewestEfaMovesHostMemory) {
    START_SERVER(Libfabric::newest);
    use_the_nic();
    expect_moves({"provider=efa", "register=library", "memory=host"});
}

TEST_F(Transfer, EfaDirectMovesHostMemory) {
    START_SERVER(Libfabric::newest, "efa direct_rma");
    expect_moves({"provider=efa", "fabric=efa-direct", "register=library", "memory=host"});
}

TEST_F(Transfer, DefaultAccessFollowsTheCapabilitiesOfADeviceThatOnlyReads) {
    START_SERVER(Libfabric::newest, "efa reads_only");
    Words arguments{"provider=efa", "fabric=efa-direct", "register=library", "memory=host",
                    "messages_only"};
    const Outcome outcome = exchange(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    arguments.emplace_back("all_access");
    EXPECT_THAT(failure_of(exchange(arguments)),
                testing::ContainsRegex("the domain's capabilities lack .*FI_REMOTE_WRITE"));
}

TEST_F(Transfer, ADeviceThatOnlyReadsStillCarriesGpuMemory) {
    START_SERVER(Libfabric::with_gpus, "efa reads_only");
    use_the_nic();
    expect_moves(by_library);
}

// ---- Programs that do not call fabtopo ----

TEST_F(Transfer, WithoutFabtopoTheProcessorTouchesGpuMemoryAndCrashes) {
    START_SERVER(Libfabric::with_gpus);
    use_the_nic();
    go_through(Layer::none);
    const Outcome outcome = exchange({"hmem"});
    EXPECT_EQ(outcome.status, 128 + SIGSEGV) << outcome.err;
    expect_moves({"hmem", "register=iface"});
}

TEST_F(Transfer, WithoutFabtopoAndPeerMemoryTheRegistrationFails) {
    START_SERVER(Libfabric::with_gpus, "efa no_peer_memory");
    go_through(Layer::none);
    EXPECT_THAT(failure_of(exchange({"hmem", "register=iface"})),
                HasSubstr("fi_mr_regattr: Bad address"));
}

TEST_F(Transfer, WithoutFabtopoVmmRegistersAndItsFirstTransferFails) {
    // efa then copies through the host, and so takes VMM of several pieces by address.
    START_SERVER(Libfabric::with_gpus, "efa no_peer_memory no_dmabuf");
    go_through(Layer::none);
    expect_moves({"hmem", "register=iface"});
    EXPECT_THAT(failure_of(exchange({"hmem", "register=iface", "memory=vmm"})),
                HasSubstr("send: Invalid argument"));
}

TEST_F(Transfer, TheCheckNoticesOneWrongByte) {
    START_SERVER(Libfabric::with_gpus, "efa_fault name=rdmap20s0 corrupts");
    use_the_nic();
    EXPECT_THAT(failure_of(exchange(by_library)), testing::ContainsRegex("byte [0-9]+ is wrong"));
}

TEST_F(Transfer, TheProviderPutsTheGpusRailFirstAndKeepsTheCoresVersion) {
    START_SERVER(Libfabric::with_gpus);
    go_through(Layer::provider);
    set("FABTOPO_ACCELERATOR", server->gpus[1]);
    // efa of libfabric 2.1 has the version 201.
    EXPECT_THAT(expect_moves({}), HasSubstr("on rdmap148s0-rdm of efa;ofi_fabtopo, version 201\n"));
}

class TransferThrough : public Transfer, public testing::WithParamInterface<Layer> {
protected:
    /// The provider adds FI_HMEM by itself.
    Words enter_layer(Words arguments, const std::string& core = "efa") {
        use_the_nic();
        go_through(GetParam(), core);
        if (GetParam() == Layer::hook) arguments.emplace_back("hmem");
        return arguments;
    }
};

INSTANTIATE_TEST_SUITE_P(, TransferThrough, testing::Values(Layer::provider, Layer::hook),
                         name_of_layer);

TEST_P(TransferThrough, ByAddress) {
    START_SERVER(Libfabric::with_gpus);
    expect_moves(enter_layer({}));
    expect_nic_reached_gpu("rdmap20s0", "address");
}

TEST_P(TransferThrough, ByDmabufWhereThereIsNoPeerMemory) {
    START_SERVER(Libfabric::with_gpus, "efa no_peer_memory");
    expect_moves(enter_layer({}));
    expect_nic_reached_gpu("rdmap20s0", "dma-buf");
}

TEST_P(TransferThrough, ByDmabufForAProgramThatNamesTheInterface) {
    START_SERVER(Libfabric::with_gpus, "efa no_peer_memory");
    expect_moves(enter_layer({"register=iface"}));
    expect_nic_reached_gpu("rdmap20s0", "dma-buf");
}

TEST_P(TransferThrough, ThePolicyAndTheAdviceAreTheLibrarys) {
    START_SERVER(Libfabric::with_gpus, "efa no_peer_memory");
    set("FABTOPO_DMABUF", "never");
    set("FI_LOG_LEVEL", "warn");
    EXPECT_THAT(failure_of(exchange(enter_layer({}))),
                HasSubstr("modprobe efa_nv_peermem, or make dma-buf work (dma-buf: the policy is"));
}

TEST_P(TransferThrough, VmmOfSeveralPieces) {
    START_SERVER(Libfabric::with_gpus);
    for (const char* const variant : {"register=address", "register=iface", "register_first"})
        expect_moves(enter_layer({"memory=vmm", variant}));
    expect_nic_reached_gpu("rdmap20s0", "dma-buf");
}

TEST_P(TransferThrough, VmmThatIsRegisteredWithThePeersRightsAlone) {
    START_SERVER(Libfabric::with_gpus);
    expect_moves(enter_layer({"memory=cuda", "register=iface", "remote_access"}));
    expect_moves(enter_layer({"memory=vmm", "register=iface", "remote_access"}));
}

TEST_P(TransferThrough, EfaKeepsItsShmPathWithAndWithoutVmm) {
    START_SERVER(Libfabric::with_gpus);
    go_through(GetParam());
    EXPECT_THAT(expect_moves({"hmem"}), HasSubstr("SYNC_MEMOPS is set"));
    EXPECT_THAT(expect_moves({"hmem", "peer_memory=vmm"}), HasSubstr("SYNC_MEMOPS is set"));
    expect_moves({"hmem", "memory=vmm", "peer_memory=cuda", "register_first"});
    EXPECT_THAT(log(), Not(HasSubstr("GPU memory")));
}

TEST_P(TransferThrough, VmmIsRefusedWithTheCureWhereEfaCannotMoveIt) {
    START_SERVER(Libfabric::with_gpus, "efa no_peer_memory no_dmabuf");
    set("FI_LOG_LEVEL", "warn");
    EXPECT_THAT(failure_of(exchange(enter_layer({"memory=vmm"}))),
                testing::AllOf(HasSubstr("expandable_segments:False"), HasSubstr("fi_mr_reg: ")));
}

TEST_P(TransferThrough, OverShm) {
    START_SERVER(Libfabric::with_gpus);
    expect_moves(enter_layer({}, "shm"));
}

TEST_P(TransferThrough, OverShmFromRocm) {
    START_SERVER(Libfabric::with_gpus, "", {.gpu = mi300x});
    expect_moves(enter_layer({"memory=rocm"}, "shm"));
}

TEST_P(TransferThrough, OverTheNewestEfa) {
    START_SERVER(Libfabric::newest);
    use_the_nic();
    go_through(GetParam());
    expect_moves({"memory=host"});
}

// ---- The example ----

class StripeOnEfa : public Transfer {
protected:
    Outcome stripe() {
        use_the_nic();
        set("FABTOPO_ACCELERATOR", server->gpus[1]);
        return run("examples/stripe", {"2"});
    }

    /// One transfer may be over before the second rail has connected, so they go on until both
    /// rails have written.
    Outcome stripe_over_both_rails(const std::string& arguments) {
        use_the_nic();
        set("FABTOPO_ACCELERATOR", server->gpus[1]);
        return run_program({"timeout", "-s", "KILL", "100", "bash", "-c",
                            R"(for nic in rdmap148s0 rdmap149s0; do
                                   until grep -q "$nic writes GPU" "$FAKE_LOG" || ((SECONDS > 30)); do
                                       sleep 0.05
                                   done
                               done | "$0" -l )" +
                                arguments,
                            BUILD_DIR "/examples/stripe"});
    }

    void expect_two_rails(const std::string& way) {
        const Outcome outcome = stripe_over_both_rails("2");
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_THAT(
            outcome.out,
            HasSubstr("writer: device memory, efa rails rdmap148s0 (50%) rdmap149s0 (50%)\n"));
        EXPECT_THAT(outcome.out, HasSubstr("all 2097152 bytes of "));
        EXPECT_THAT(outcome.err, Not(HasSubstr("through the host")));
        const std::string registration = " registers by " + way + " 2097152\n";
        for (const std::string nic : {"rdmap148s0", "rdmap149s0"}) {
            EXPECT_THAT(log(), HasSubstr(nic + registration));
            EXPECT_THAT(log(), HasSubstr(nic + " writes GPU memory\n"));
        }
    }
};

TEST_F(StripeOnEfa, TwoRailsByAddress) {
    START_SERVER(Libfabric::with_gpus);
    expect_two_rails("address");
}

TEST_F(StripeOnEfa, TwoRailsByDmabuf) {
    START_SERVER(Libfabric::with_gpus, "efa no_peer_memory");
    expect_two_rails("dma-buf");
}

TEST_F(StripeOnEfa, VmmAsPyTorchMakesIt) {
    START_SERVER(Libfabric::with_gpus);
    const Outcome outcome = stripe_over_both_rails("-v 41");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("vmm memory, efa rails rdmap148s0 (50%) rdmap149s0 (50%)"));
    EXPECT_THAT(outcome.out, HasSubstr("all 42991616 bytes of "));
    EXPECT_THAT(log(), HasSubstr("rdmap149s0 writes GPU memory\n"));
}

TEST_F(StripeOnEfa, TheTrialNoticesThatEfaCannotMoveVmm) {
    START_SERVER(Libfabric::with_gpus, "efa no_peer_memory no_dmabuf");
    const Outcome outcome = run("examples/stripe", {"-v", "1"});
    EXPECT_THAT(outcome.err, HasSubstr("the NIC does not reach the GPU directly"));
    EXPECT_THAT(outcome.out, HasSubstr("writer: host memory"));
}

TEST_F(StripeOnEfa, TheNewestEfaCarriesHostMemory) {
    START_SERVER(Libfabric::newest);
    const Outcome outcome = stripe();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("all 2097152 bytes of "));
}

TEST_F(StripeOnEfa, OneFailingRailOfFourIsLeftOut) {
    START_SERVER(Libfabric::with_gpus, "efa_fault refuses=5 name=rdmap148s0", {.efas = 8});
    const Outcome outcome = stripe();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("of device memory on rdmap148s0-rdm: "));
    EXPECT_THAT(outcome.out, HasSubstr("device memory, efa rails rdmap149s0 (33%) rdmap150s0"));
}

TEST_F(StripeOnEfa, TheTrialNoticesThatEfaCopiesThroughTheHost) {
    START_SERVER(Libfabric::with_gpus, "efa_fault refuses=5 name=rdmap20s0",
                 {.gpus = 1, .efas = 1});
    EXPECT_THAT(run("examples/stripe", {"1"}).err, HasSubstr("it is copied through the host"));
}

TEST_F(StripeOnEfa, ARailIsCutAndReturns) {
    // With one EFA for each GPU, the other GPU's must step in.
    for (const unsigned efas : {4, 2}) {
        START_SERVER(Libfabric::with_gpus, "", {.efas = efas});
        use_the_nic();
        set("FABTOPO_ACCELERATOR", server->gpus[1]);
        const std::string state =
            server->tree.root() / "sys/class/infiniband/rdmap148s0/ports/1/state";
        const Outcome outcome = run_program(
            {SOURCE_DIR "/test/prov/cut_rail.sh", "rdmap148s0", "echo '1: DOWN' 1<>" + state,
             "echo '4: ACTIVE' 1<>" + state, BUILD_DIR "/examples/stripe", "2"});
        EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
        EXPECT_THAT(outcome.out,
                    HasSubstr(efas == 4 ? "device memory, efa rails rdmap149s0 (100%)"
                                        : "device memory, efa rails rdmap20s0 (100%)"));
    }
}

TEST_F(StripeOnEfa, ARailFallsSilentWithItsLinkUp) {
    for (const unsigned efas : {4, 2}) {
        START_SERVER(Libfabric::with_gpus, "", {.efas = efas});
        use_the_nic();
        set("FABTOPO_ACCELERATOR", server->gpus[1]);
        const std::string cut = server->tree.root() / "sys/class/infiniband/rdmap148s0/cut";
        const Outcome outcome =
            run_program({SOURCE_DIR "/test/prov/cut_rail.sh", "rdmap148s0", ": >" + cut,
                         "rm " + cut, BUILD_DIR "/examples/stripe", "2"});
        EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
        EXPECT_THAT(outcome.out, HasSubstr("the target has fenced"));
        EXPECT_THAT(outcome.out,
                    HasSubstr(efas == 4 ? "device memory, efa rails rdmap149s0 (100%)"
                                        : "device memory, efa rails rdmap20s0 (100%)"));
    }
}

// ---- Pools ----

TEST_F(OnEfa, APoolIsCutAtTheDevicesLimit) {
    START_SERVER(Libfabric::newest, "efa max_region_gib=2", {.gpus = 1, .efas = 1});
    const Outcome cut = run("test/guest/pool", {"5120"});
    EXPECT_EQ(cut.out, "rdmap20s0 0 2048\nrdmap20s0 2048 4096\nrdmap20s0 4096 5120\n") << cut.err;
    EXPECT_THAT(run("test/guest/pool", {"5120", "never"}).err,
                HasSubstr("at most 2147483648 bytes in a region, so set fabtopo_mr_options.cut"));
}

}  // namespace
}  // namespace ft::test
