// A dma-buf's offset is right, or the export is refused with its cause. The fake provider takes a
// dma-buf only if the offset leads to the range.
#include <fmt/format.h>

#include "test/hmem/rig.hpp"

namespace ft::test {
namespace {

class Exporter {
public:
    explicit Exporter(const std::string& world)
        : rig(machine_, world + ";" + fake_nics(machine_, Provider::efa, "needs_dmabuf")) {
        domains_.claim_dmabuf_api();
        domains_.open_endpoints();
    }

    /// "exported", or the error.
    [[nodiscard]] std::string outcome(const char* address, std::size_t length) const {
        const std::string error = error_of([&] {
            const Registration registration(rig.topology(), rig.lookup(address, length),
                                            domains_.all.front());
            EXPECT_EQ(registration.regions()[0].way, FABTOPO_WAY_DMABUF);
        });
        return error == "no error" ? "exported" : error;
    }

private:
    Machine machine_ = machine_with({{"11:00.0"}, {"22:00.0", amd_gpu}, {"33:00.0", intel_gpu}});

public:
    const Rig rig;

private:
    Domains domains_{"efa", FI_RMA | FI_HMEM};
};

TEST_IN_CHILD(Export, AnAllocationInLevelZerosPoolHasItsOffsetInThePool) {
    const Exporter exporter("ze pci=0:33:00.0");
    Rig::start({"ze"});
    char* pools = fake::reserve(6 * mebibyte);
    pools += 2 * mebibyte - reinterpret_cast<std::uintptr_t>(pools) % (2 * mebibyte);
    for (const std::size_t place : {std::size_t{0}, std::size_t{512}, mebibyte + 512,
                                    2 * mebibyte - 512, 2 * mebibyte, 3 * mebibyte}) {
        fake::allocate(fake::Owner::ze, fake::Kind::pool, 0, 512, pools + place);
        EXPECT_EQ(exporter.outcome(pools + place + 12, 500), "exported") << place;
    }
    EXPECT_THAT(exporter.rig.describe(pools + 4096), HasSubstr("error 14")) << "a free part";
}

TEST_IN_CHILD(Export, LevelZerosIsRefusedWhereItCoversOnlyOneTilesPart) {
    const Exporter exporter("ze pci=0:33:00.0 spread");
    Rig::start({"ze"});
    EXPECT_THAT(
        exporter.outcome(fake::allocate(fake::Owner::ze, fake::Kind::device, 0, mebibyte), 8),
        HasSubstr("does not tell where in it the allocation lies"));
}

TEST_IN_CHILD(Export, CudasPoolsAndVmmWithoutRdmaAreNamedAsTheCause) {
    const Exporter exporter("cuda pci=0:11:00.0");
    Rig::start({"cuda"});
    EXPECT_THAT(
        exporter.outcome(fake::allocate(fake::Owner::cuda, fake::Kind::pool, 0, 4096), 4096),
        testing::AllOf(HasSubstr("stream-ordered pool"), HasSubstr("PYTORCH_CUDA_ALLOC_CONF")));
    char* const range = fake::reserve(2 * mebibyte);
    fake::allocate(fake::Owner::cuda, fake::Kind::vmm, 0, mebibyte, range);
    fake::allocate(fake::Owner::cuda, fake::Kind::vmm_without_rdma, 0, mebibyte, range + mebibyte);
    EXPECT_EQ(exporter.outcome(range, mebibyte), "exported");
    EXPECT_THAT(
        exporter.outcome(range, mebibyte + 1),
        testing::AllOf(HasSubstr("gpuDirectRDMACapable"), HasSubstr("PYTORCH_CUDA_ALLOC_CONF")));
    EXPECT_EQ(fake::adjust("handle", 0), 0);
}

TEST_IN_CHILD(Export, VmmWithoutAnOwnerBorrowsAContextAndGivesItBack) {
    const Exporter exporter("cuda pci=0:11:00.0");
    Rig::start({"cuda"});
    const char* const memory =
        fake::allocate(fake::Owner::cuda, fake::Kind::invisible_vmm, 0, mebibyte);
    EXPECT_EQ(exporter.outcome(memory, mebibyte), "exported");
    EXPECT_TRUE(fake::context_stack().empty());
    fake::context_stack().push_back(0);
    EXPECT_EQ(exporter.outcome(memory, mebibyte), "exported");
    EXPECT_THAT(fake::context_stack(), ElementsAre(0));
    EXPECT_EQ(fake::adjust("context", 0), 0);
}

TEST(Export, Rocm7sVmmHasItsOffsetInThePiece) {
    for (const char* const runtime : {"hip7", "hsa"}) {
        in_child([&] {
            const Exporter exporter("hsa pci=0:22:00.0; hip version=70051831");
            Rig::start({runtime});
            char* const range = fake::reserve(2 * mebibyte);
            for (char* const piece : {range, range + mebibyte})
                fake::allocate(fake::Owner::rocm, fake::Kind::vmm, 0, mebibyte, piece);
            EXPECT_EQ(exporter.outcome(range + mebibyte + 70000, 5000), "exported") << runtime;
            EXPECT_THAT(exporter.outcome(range + 70000, mebibyte), HasSubstr("each mapped piece"));
            EXPECT_THAT(
                exporter.outcome(
                    fake::allocate(fake::Owner::rocm, fake::Kind::imported_vmm, 0, mebibyte), 8),
                HasSubstr("register it in the process that created it"));
            EXPECT_EQ(fake::adjust("handle", 0), 0);
        });
    }
}

}  // namespace
}  // namespace ft::test
