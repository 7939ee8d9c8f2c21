// Whether device memory is registered by address or as a dma-buf.
#include "test/hmem/register_bench.hpp"

namespace ft::test {
namespace {

TEST(Dmabuf, AProviderThatCannotTakeOneIsNotGivenOne) {
    for (const std::string provider : {"cxi", "psm3", "sockets"}) {
        in_child([&] {
            Bench bench("needs_dmabuf", "", "", provider);
            bench.domains.claim_dmabuf_api();
            const Buffer buffer = bench.memory(fake::Owner::cuda);
            for (const char* const policy : {"auto", "always"}) {
                const ScopedEnv setting("FABTOPO_DMABUF", policy);
                EXPECT_THAT(error_of([&] {
                                Registration(bench.rig.topology(), buffer, bench.domains.all[0]);
                            }),
                            HasSubstr(provider + " does not take one from its caller"));
            }
            for (const fake::Registration& seen : fake::registrations()) EXPECT_EQ(seen.flags, 0U);
        });
    }
}

TEST_IN_CHILD(Dmabuf, VmmIsExportedFirstAndAsOneAlignedRange) {
    Bench bench;
    bench.domains.open_endpoints();
    bench.domains.claim_dmabuf_api();
    char* const vmm = fake::reserve(2 * mebibyte);
    for (const std::size_t offset : {std::size_t{0}, mebibyte})
        fake::allocate(fake::Owner::cuda, fake::Kind::vmm, 0, mebibyte, vmm + offset);
    const std::size_t descriptors = open_descriptors();
    const std::size_t page = getpagesize();
    const Registration registration = bench.on_rails(bench.rig.lookup(vmm + mebibyte - 10, 20));
    EXPECT_EQ(registration.regions()[3].way, FABTOPO_WAY_DMABUF);
    EXPECT_EQ(open_descriptors(), descriptors);
    const auto seen = fake::registrations();
    ASSERT_EQ(seen.size(), 4U);
    ASSERT_TRUE(seen[1].dmabuf);
    EXPECT_EQ(seen[1].dmabuf->first, reinterpret_cast<std::uintptr_t>(vmm + mebibyte - page));
    EXPECT_EQ(seen[1].dmabuf->size, 2 * page);
    EXPECT_FALSE(seen[1].dmabuf->pcie);
    EXPECT_EQ(seen[1].address, reinterpret_cast<std::uintptr_t>(vmm + mebibyte - 10));
    EXPECT_EQ(seen[1].length, 20U);
    EXPECT_EQ(seen[1].iface, FI_HMEM_CUDA);
}

TEST_IN_CHILD(Dmabuf, AlwaysExportsUnderEachRuntimeButNeverHostOrManagedMemory) {
    Bench bench;
    bench.domains.claim_dmabuf_api();
    EXPECT_EQ(bench.on_rails(bench.memory(fake::Owner::cuda)).regions()[0].way, FABTOPO_WAY_PLAIN);
    const ScopedEnv policy("FABTOPO_DMABUF", "Always");
    for (const fake::Owner owner :
         {fake::Owner::cuda, fake::Owner::rocm, fake::Owner::ze, fake::Owner::neuron}) {
        const Buffer buffer = bench.memory(owner);
        EXPECT_EQ(bench.on_rails(buffer).regions()[0].way, FABTOPO_WAY_DMABUF);
        const std::size_t descriptors = open_descriptors();
        EXPECT_EQ(bench.on_rails(buffer).regions()[0].way, FABTOPO_WAY_DMABUF);
        EXPECT_EQ(fake::registrations().back().address,
                  reinterpret_cast<std::uintptr_t>(buffer.range.iov_base));
        EXPECT_EQ(open_descriptors(), descriptors);
    }
    EXPECT_EQ(bench.on_rails(bench.memory(fake::Owner::cuda, fake::Kind::pinned)).regions()[0].way,
              FABTOPO_WAY_PLAIN);
    EXPECT_EQ(
        bench.on_rails(bench.memory(fake::Owner::cuda), FABTOPO_DMABUF_NEVER).regions()[0].way,
        FABTOPO_WAY_PLAIN);
    EXPECT_THAT(bench.failure(bench.memory(fake::Owner::cuda, fake::Kind::managed)),
                HasSubstr("managed memory cannot be exported"));
    const ScopedEnv bad("FABTOPO_DMABUF", "yes");
    EXPECT_THAT(bench.failure(bench.memory(fake::Owner::cuda)),
                HasSubstr("FABTOPO_DMABUF: 'yes' is not a dma-buf policy"));
}

TEST_IN_CHILD(Dmabuf, OpxGetsADescriptorThatLastsAsLongAsTheRegion) {
    Bench bench("needs_dmabuf", "", "", "opx");
    bench.domains.claim_version(206);
    bench.domains.claim_dmabuf_api();
    const std::size_t descriptors = open_descriptors();
    Registration registration(bench.rig.topology(), bench.memory(fake::Owner::cuda),
                              bench.domains.all[0]);
    EXPECT_EQ(open_descriptors(), descriptors + 1);
    registration.close();
    EXPECT_EQ(open_descriptors(), descriptors);
}

TEST_IN_CHILD(Dmabuf, ItIsUsedOnlyWhereTheApiVersionThatWasAskedForHasIt) {
    Bench bench("needs_dmabuf");
    const Buffer buffer = bench.memory(fake::Owner::cuda);
    if (fi_version() >= FI_VERSION(1, 20)) {
        EXPECT_EQ(bench.on_rails(buffer).regions()[0].way, FABTOPO_WAY_DMABUF);
    }
    for (fi_info* const info : bench.domains.infos)
        info->fabric_attr->api_version = FI_VERSION(1, 18);
    const std::size_t before = fake::registrations().size();
    EXPECT_THAT(bench.failure(buffer),
                HasSubstr("it needs libfabric 1.20, and fi_getinfo was asked for 1.18"));
    for (std::size_t at = before; at < fake::registrations().size(); ++at)
        EXPECT_EQ(fake::registrations()[at].flags, 0U);
}

TEST_IN_CHILD(Dmabuf, ThePcieMappingIsOptInAndOnlyForANicOnTheGpusSwitch) {
    Bench bench("", "quirks coherent");
    bench.domains.claim_dmabuf_api();
    bench.domains.all[1].pcie_mapping = bench.domains.all[5].pcie_mapping = 1;
    const Buffer buffer = bench.memory(fake::Owner::cuda);
    const Registration registration = bench.on_rails(buffer);
    EXPECT_EQ(registration.regions()[0].way, FABTOPO_WAY_PLAIN);
    EXPECT_EQ(registration.regions()[1].way, FABTOPO_WAY_DMABUF_PCIE);
    EXPECT_TRUE(fake::registrations()[1].dmabuf.value().pcie);
    EXPECT_EQ(Registration(bench.rig.topology(), buffer, bench.domains.all[5]).regions()[0].way,
              FABTOPO_WAY_PLAIN);
    EXPECT_EQ(bench.on_rails(buffer, FABTOPO_DMABUF_NEVER).regions()[1].way, FABTOPO_WAY_PLAIN);
}

TEST_IN_CHILD(Dmabuf, AGpuThatRefusesThePcieMappingIsExportedWithoutIt) {
    Bench bench("needs_dmabuf");
    bench.domains.claim_dmabuf_api();
    bench.domains.all[0].pcie_mapping = 1;
    for (const fabtopo_dmabuf policy : {FABTOPO_DMABUF_AUTO, FABTOPO_DMABUF_ALWAYS}) {
        EXPECT_EQ(bench.on_rails(bench.memory(fake::Owner::cuda), policy).regions()[0].way,
                  FABTOPO_WAY_DMABUF);
    }
}

/// What reached the provider since the last call: "dma-buf", or "address" for device memory and
/// "host" for the interface FI_HMEM_SYSTEM, each with "/uncached" if it passes the cache by.
std::string new_tries() {
    static std::size_t known = 0;
    std::string text;
    for (const auto seen = fake::registrations(); known < seen.size(); ++known) {
        const fake::Registration& one = seen[known];
        text += text.empty() ? "" : " ";
        text += one.dmabuf ? "dma-buf" : one.iface == FI_HMEM_SYSTEM ? "host" : "address";
        text += (one.flags & 1ULL << 60U) != 0 ? "/uncached" : "";
    }
    return text;
}

struct WayCase {
    const char* provider;
    unsigned version;
    unsigned api;
    fake::Kind kind;
    const char* tries;  ///< Up to and including the close.
    const char* provider_options = "";
    const char* world = "";
};

TEST(Ways, TheyFollowTheKindOfMemoryTheProviderAndItsVersion) {
    using enum fake::Kind;
    for (const WayCase& item : std::vector<WayCase>{
             {"efa", 204, 20, device, "address"},
             {"efa", 204, 20, device, "address dma-buf", "needs_dmabuf"},
             {"efa", 204, 20, vmm, "dma-buf"},
             {"efa", 204, 18, vmm, "address"},
             {"efa", 205, 20, device, "dma-buf"},
             {"efa", 205, 18, device, "address"},
             {"efa", 205, 20, pinned, "host"},
             // Memory without a dma-buf goes by address only if the kernel can pin it. Where the
             // memory is not to blame, the diagnosis then tries the host's.
             {"efa", 205, 20, pool, "host address"},
             {"efa", 205, 20, pool, "host", "needs_dmabuf"},
             {"efa", 205, 18, pool, "host", "needs_dmabuf"},
             {"efa", 205, 20, managed, "host", "needs_dmabuf"},
             {"efa", 205, 20, device, "dma-buf host host", "needs_dmabuf refuses_dmabuf"},
             {"efa", 205, 20, device, "address", "", "quirks no_dmabuf"},
             // The last "host" empties the cache.
             {"verbs", 117, 17, device, "address host"},
             {"verbs", 117, 17, pinned, "host/uncached"},
             {"verbs", 120, 17, device, "dma-buf"},
             {"verbs", 206, 20, device, "dma-buf"},
             {"verbs", 206, 20, pool, "host/uncached address host"},
             {"opx", 205, 20, vmm, "address"},
             {"opx", 206, 20, vmm, "dma-buf"},
             {"cxi", 206, 20, vmm, "address"}}) {
        in_child([&] {
            Bench bench(item.provider_options, item.world, "", item.provider);
            bench.domains.claim_version(item.version);
            bench.domains.open_endpoints();
            bench.domains.infos[0]->fabric_attr->api_version = FI_VERSION(1, item.api);
            const Buffer buffer = bench.memory(fake::Owner::cuda, item.kind);
            error_of([&] { Registration(bench.rig.topology(), buffer, bench.domains.all[0]); });
            EXPECT_EQ(new_tries(), item.tries)
                << item.provider << " " << item.version << " " << static_cast<int>(item.kind);
        });
    }
}

TEST_IN_CHILD(Ways, OlderEfaWithoutMrLocalIsToldToPassItsCacheBy) {
    Bench bench;
    bench.domains.infos[0]->domain_attr->mr_mode &= ~FI_MR_LOCAL;
    const Buffer buffer = bench.memory(fake::Owner::cuda);
    Registration(bench.rig.topology(), buffer, bench.domains.all[0]).close();
    EXPECT_EQ(new_tries(), "address/uncached");
    bench.domains.claim_version(202);
    Registration(bench.rig.topology(), buffer, bench.domains.all[0]).close();
    EXPECT_EQ(new_tries(), "address");
}

TEST_IN_CHILD(Ways, AUserWhoTurnedLibfabricsDmabufsOffGetsTheAddressFirst) {
    Bench bench;
    bench.domains.claim_dmabuf_api();
    bench.domains.claim_version(206);
    const ScopedEnv off("FI_HMEM_CUDA_USE_DMABUF", "0");
    EXPECT_EQ(bench.on_rails(bench.memory(fake::Owner::cuda)).regions()[0].way, FABTOPO_WAY_PLAIN);
    EXPECT_EQ(bench.on_rails(bench.memory(fake::Owner::rocm)).regions()[0].way, FABTOPO_WAY_DMABUF);
}

}  // namespace
}  // namespace ft::test
