#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cstring>
#include <thread>

#include <rdma/fi_endpoint.h>

#include "test/hmem/rig.hpp"

namespace ft::test {
namespace {

/// Two NVIDIA GPUs with four rails each, and one accelerator of each other kind.
class Bench {
public:
    explicit Bench(const std::string& provider_options = "", const std::string& more = "",
                   const std::string& bad_rail = "", const std::string& provider = "efa")
        : rig(machine,
              fake_gpus(machine) + "neuron efa=" + machine.nics[10].pci->text() + ";" + more + ";" +
                  replaced(nics(provider_options, bad_rail), "name=efa", "name=" + provider)),
          domains(provider.c_str(), FI_RMA | FI_HMEM) {
        Rig::start({"cuda", "hip6", "ze", "neuron"});
    }

    [[nodiscard]] Buffer memory(fake::Owner owner, fake::Kind kind = fake::Kind::device,
                                int device = 0) const {
        return rig.lookup(fake::allocate(owner, kind, device, mebibyte) + 100, 10000);
    }
    [[nodiscard]] Registration on_rails(const Buffer& buffer,
                                        fabtopo_dmabuf policy = FABTOPO_DMABUF_DEFAULT) const {
        fabtopo_cxx::MrOptions options;
        options.dmabuf = policy;
        return {rig.topology(), buffer, domains.all, options};
    }
    [[nodiscard]] std::string failure(const Buffer& buffer,
                                      fabtopo_dmabuf policy = FABTOPO_DMABUF_DEFAULT) const {
        std::string message = error_of([&] { static_cast<void>(on_rails(buffer, policy)); });
        EXPECT_EQ(fake::adjust("region", 0), 0);
        return message;
    }

    const Machine machine = machine_with({{"11:00.0", nvidia_gpu, 1, 4},
                                          {"22:00.0", nvidia_gpu, 1, 4},
                                          {"33:00.0", amd_gpu},
                                          {"44:00.0", intel_gpu},
                                          {"55:00.0", trainium},
                                          {"66:00.0", gaudi}});
    const Rig rig;
    Domains domains;

private:
    [[nodiscard]] std::string nics(const std::string& options, const std::string& bad_rail) const {
        const std::string records = fake_nics(machine, Provider::efa, "wide_attr " + options);
        return bad_rail.empty() ? records
                                : replaced(records, "domain=e2-rdm", "domain=e2-rdm " + bad_rail);
    }
};

TEST_IN_CHILD(Register, EachRailGetsTheInterfaceTheDeviceAndTheOwningContext) {
    const Bench bench;
    const Buffer buffer = bench.memory(fake::Owner::cuda, fake::Kind::device, 1);
    fake::context_stack().push_back(0);  // another GPU's
    Registration registration = bench.on_rails(buffer);
    EXPECT_THAT(fake::context_stack(), ElementsAre(0));
    const auto seen = fake::registrations();
    ASSERT_EQ(seen.size(), 4U);
    for (std::size_t rail = 0; rail < 4; ++rail) {
        const fabtopo_region& region = registration.regions()[rail];
        EXPECT_EQ(region.nic, buffer.rails->nics[rail]);
        EXPECT_EQ(region.domain, 4 + rail);
        EXPECT_EQ(region.way, FABTOPO_WAY_PLAIN);
        EXPECT_EQ(region.remote_address, reinterpret_cast<std::uintptr_t>(buffer.range.iov_base));
        EXPECT_EQ(seen[rail].domain, std::string(region.nic->name) + "-rdm");
        EXPECT_EQ(seen[rail].iface, FI_HMEM_CUDA);
        EXPECT_EQ(seen[rail].device, 1U);
        EXPECT_EQ(seen[rail].address, region.remote_address);
        EXPECT_EQ(seen[rail].length, 10000U);
        EXPECT_EQ(seen[rail].context, 1);
        EXPECT_NE(seen[rail].access & FI_REMOTE_WRITE, 0U);
        EXPECT_TRUE(seen[rail].tail_is_zero);
    }
    registration.close();
    EXPECT_EQ(fake::adjust("region", 0), 0);
}

TEST_IN_CHILD(Register, EveryInterfaceReachesTheProvider) {
    const Bench bench;
    std::array<char, 64> host{};
    const auto iface_of = [&](const Buffer& buffer) {
        static_cast<void>(bench.on_rails(buffer));
        return fake::registrations().back().iface;
    };
    EXPECT_EQ(iface_of(bench.memory(fake::Owner::rocm)), FI_HMEM_ROCR);
    EXPECT_EQ(iface_of(bench.memory(fake::Owner::ze)), FI_HMEM_ZE);
    EXPECT_EQ(iface_of(bench.memory(fake::Owner::neuron)), FI_HMEM_NEURON);
    EXPECT_EQ(iface_of({bench.rig.topology(), bench.rig.topology().accelerator("66:00.0"), 3,
                        fake::reserve(64), 64}),
              FI_HMEM_NEURON + 1);  // FI_HMEM_SYNAPSEAI, which the headers of 1.15 lack
    EXPECT_EQ(fake::registrations().back().device, 3U);
    EXPECT_EQ(iface_of(bench.memory(fake::Owner::cuda, fake::Kind::pinned)), FI_HMEM_SYSTEM);
    EXPECT_EQ(iface_of(bench.rig.lookup(host.data(), host.size())), FI_HMEM_SYSTEM);
}

TEST_IN_CHILD(Register, AFreshThreadNeedsNoContextOfItsOwn) {
    Bench bench;
    bench.domains.open_endpoints();
    std::thread([&] {
        for (const fake::Kind kind : {fake::Kind::device, fake::Kind::vmm}) {
            const Buffer buffer = bench.memory(fake::Owner::cuda, kind, 1);
            static_cast<void>(bench.on_rails(buffer));
            EXPECT_EQ(fake::registrations().back().context, 1);
            EXPECT_EQ(
                fabtopo_call_in_context(
                    &buffer, [](void*) { return 40 + fake::context_stack().back(); }, nullptr),
                41);
            EXPECT_TRUE(fake::context_stack().empty());
        }
    }).join();
    EXPECT_EQ(fake::adjust("context", 0), 0);
}

TEST_IN_CHILD(Register, AFailureOnTheThirdOfFourRailsLeavesNothing) {
    Bench bench("", "", "fails=5");
    bench.domains.claim_dmabuf_api();
    const Buffer buffer = bench.memory(fake::Owner::cuda);
    const std::size_t descriptors = open_descriptors();
    EXPECT_THAT(
        bench.failure(buffer),
        HasSubstr("cannot register 10000 bytes of device memory on e2-rdm: Input/output error"));
    EXPECT_THAT(bench.failure(buffer),
                HasSubstr("e0-rdm takes the same memory, so this NIC is at fault"));
    EXPECT_THAT(error_of([&] { Registration(bench.rig.topology(), buffer, bench.domains.all[2]); }),
                HasSubstr("it refuses plain host memory too, so this NIC is at fault"));
    EXPECT_EQ(open_descriptors(), descriptors);
    EXPECT_TRUE(fake::context_stack().empty());
}

TEST_IN_CHILD(Register, ARailWithoutADomainIsAnErrorBeforeAnythingIsRegistered) {
    const Bench bench;
    const std::vector<fabtopo_cxx::Domain> three(bench.domains.all.begin(),
                                                 bench.domains.all.begin() + 3);
    const Buffer buffer = bench.memory(fake::Owner::cuda);
    EXPECT_THAT(error_of([&] { Registration(bench.rig.topology(), buffer, three); }),
                HasSubstr("none of the domains is on the rail e3"));
    EXPECT_TRUE(fake::registrations().empty());
    const Registration elsewhere(bench.rig.topology(), buffer, bench.domains.all[7]);
    EXPECT_STREQ(elsewhere.regions()[0].nic->name, "e7");
}

TEST_IN_CHILD(Register, UnderMrEndpointRegionsAreBoundAndEnabled) {
    Bench bench("mr_endpoint");
    const Buffer buffer = bench.memory(fake::Owner::rocm);
    EXPECT_THAT(bench.failure(buffer), HasSubstr("give the endpoint"));
    fid_ep endpoint{};
    for (fabtopo_domain& domain : bench.domains.all) domain.endpoint = &endpoint;
    EXPECT_THAT(bench.failure(buffer), HasSubstr("cannot be bound"));
    int bound_regions = 0;
    endpoint.fid = {FI_CLASS_EP, &bound_regions, nullptr};
    Registration registration = bench.on_rails(buffer);
    EXPECT_TRUE(fake::registrations().back().enabled);
    EXPECT_EQ(bound_regions, 1);
    registration.close();
    EXPECT_EQ(bound_regions, 0);
}

TEST_IN_CHILD(Register, ARegionThatLibfabricKeepsOpenCanBeClosedLater) {
    const Bench bench("busy_once");
    Registration registration = bench.on_rails(bench.memory(fake::Owner::cuda));
    EXPECT_THAT(error_of([&] { registration.close(); }), HasSubstr("keeps a region open"));
    EXPECT_EQ(registration.regions().size(), 1U);
    registration.close();
    EXPECT_EQ(fake::adjust("region", 0), 0);
}

TEST_IN_CHILD(Register, DefaultAccessFollowsTheDomainsCapabilities) {
    const Bench bench;
    const auto rma_rights_under = [&](std::uint64_t caps) {
        bench.domains.infos[0]->caps = caps | FI_HMEM;
        const Registration registration(bench.rig.topology(), bench.memory(fake::Owner::cuda),
                                        bench.domains.all[0]);
        return fake::registrations().back().access ^ (FI_SEND | FI_RECV);
    };
    EXPECT_EQ(rma_rights_under(FI_TAGGED), 0U);
    EXPECT_EQ(rma_rights_under(FI_RMA | FI_READ | FI_REMOTE_READ), FI_READ | FI_REMOTE_READ);
    EXPECT_EQ(rma_rights_under(FI_ATOMIC), FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE);
}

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

TEST_IN_CHILD(Register, SyncMemopsIsSetOnTheAllocationThatWasRegisteredAndOnNoOther) {
    const Bench bench("", "", "fails=5", "verbs");
    const auto syncs = [](const Buffer& buffer) {
        return fake::block_at(fake::Owner::cuda, buffer.range.iov_base).value().syncs_copies;
    };
    const Buffer taken = bench.memory(fake::Owner::cuda);
    const Buffer refused = bench.memory(fake::Owner::cuda);
    Registration(bench.rig.topology(), taken, bench.domains.all[0]).close();
    EXPECT_THROW(Registration(bench.rig.topology(), refused, bench.domains.all[2]),
                 fabtopo_cxx::Error);
    EXPECT_TRUE(syncs(taken));
    EXPECT_FALSE(syncs(refused));
}

TEST_IN_CHILD(Register, EfaNeedsAnEndpointOnlyWhereATransferWouldSetSyncMemopsAndFail) {
    Bench bench;
    bench.domains.claim_dmabuf_api();
    const auto outcome = [&](fake::Kind kind, std::uint64_t access = 0) {
        fabtopo_cxx::MrOptions options;
        options.access = access;
        return error_of([&] {
            Registration(bench.rig.topology(), bench.memory(fake::Owner::cuda, kind),
                         bench.domains.all[0], options);
        });
    };
    EXPECT_THAT(outcome(fake::Kind::vmm), HasSubstr("give the enabled endpoint"));
    EXPECT_THAT(outcome(fake::Kind::pool), HasSubstr("give the enabled endpoint"));
    EXPECT_EQ(fake::adjust("region", 0), 0);
    EXPECT_EQ(outcome(fake::Kind::device), "no error");
    EXPECT_EQ(outcome(fake::Kind::vmm, FI_REMOTE_WRITE), "no error");
    std::free(std::exchange(bench.domains.infos[0]->fabric_attr->name, strdup("efa-direct")));
    EXPECT_EQ(outcome(fake::Kind::vmm), "no error");
}

TEST_IN_CHILD(Diagnosis, ALibfabricWithoutTheInterface) {
    const Bench bench("built_without");
    EXPECT_THAT(
        bench.failure(bench.memory(fake::Owner::rocm)),
        HasSubstr("built without FI_HMEM_ROCR, or could not load its runtime; use a libfabric "
                  "configured with --with-rocr"));
}

TEST_IN_CHILD(Diagnosis, ADomainWithoutHmemNeverSeesDeviceMemory) {
    const Bench bench;
    const Domains plain("efa", FI_RMA);
    EXPECT_THAT(error_of([&] {
                    Registration(bench.rig.topology(), bench.memory(fake::Owner::cuda), plain.all);
                }),
                HasSubstr("opened without FI_HMEM"));
    EXPECT_TRUE(fake::registrations().empty());
}

TEST_IN_CHILD(Diagnosis, TheMemlockLimit) {
    const Bench bench("", "", "fails=12");
    const rlimit limit{65536, 65536};
    ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
    // CAP_IPC_LOCK would lift the limit.
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    const std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    ASSERT_EQ(syscall(SYS_capset, &header, none.data()), 0);
    const Buffer buffer = bench.memory(fake::Owner::cuda, fake::Kind::pinned);
    EXPECT_THAT(error_of([&] { Registration(bench.rig.topology(), buffer, bench.domains.all[2]); }),
                HasSubstr("the memlock limit is 64 KiB for all regions together, and this one has "
                          "10 KiB; raise it: `ulimit -l"));
    Buffer on_four = buffer;
    on_four.rails = bench.memory(fake::Owner::cuda).rails;
    EXPECT_THAT(bench.failure(on_four),
                HasSubstr("takes the same memory, so this NIC is at fault"));
}

TEST_IN_CHILD(Diagnosis, NoPeerMemoryModuleAndManagedMemory) {
    Bench bench("needs_dmabuf", "quirks no_dmabuf");
    bench.domains.claim_dmabuf_api();
    Scratch root;
    const ScopedEnv fsroot("HWLOC_FSROOT", root.path());
    const Buffer buffer = bench.memory(fake::Owner::cuda);
    EXPECT_THAT(
        bench.failure(buffer),
        HasSubstr("modprobe efa_nv_peermem, or make dma-buf work (dma-buf: the export fails"));
    EXPECT_THAT(bench.failure(buffer, FABTOPO_DMABUF_NEVER),
                HasSubstr("(dma-buf: the policy is 'never')"));
    EXPECT_THAT(bench.failure(bench.memory(fake::Owner::cuda, fake::Kind::managed)),
                HasSubstr("it is managed memory"));
    root.write("sys/module/nvidia_peermem/version", "1");
    EXPECT_THAT(bench.failure(buffer), HasSubstr("modprobe efa_nv_peermem"));
    root.write("sys/module/efa_nv_peermem/version", "1");
    EXPECT_THAT(bench.failure(buffer), testing::Not(HasSubstr("modprobe")));
    EXPECT_THAT(bench.failure(bench.memory(fake::Owner::rocm)),
                HasSubstr("efa reaches AMD's memory only as a dma-buf (dma-buf: the export fails"));
}

TEST(Diagnosis, ThePeerMemoryModuleIsThatOfTheNetwork) {
    for (const std::string provider : {"verbs", "cxi"}) {
        in_child([&] {
            const Bench bench("needs_dmabuf", "quirks no_dmabuf", "", provider);
            const Scratch root;
            const ScopedEnv fsroot("HWLOC_FSROOT", root.path());
            const std::string message = error_of([&] {
                Registration(bench.rig.topology(), bench.memory(fake::Owner::cuda),
                             bench.domains.all[0]);
            });
            EXPECT_THAT(message, HasSubstr(provider == "verbs" ? "modprobe nvidia_peermem"
                                                               : "`fabtopo doctor` may say why"));
        });
    }
}

TEST_IN_CHILD(Threads, OpenQueryRegisterAndCloseRunAtOnce) {
    const Bench bench;
    std::vector<std::thread> threads;
    for (int number = 0; number < 8; ++number) {
        threads.emplace_back([&bench, number] {
            constexpr std::array owners{fake::Owner::cuda, fake::Owner::rocm, fake::Owner::ze,
                                        fake::Owner::neuron};
            for (std::size_t round = 0; round < 20; ++round) {
                const fabtopo_cxx::Topology own;
                const fabtopo_cxx::Topology& topology = round % 2 == 0 ? bench.rig.topology() : own;
                const Buffer buffer(
                    topology,
                    fake::allocate(owners.at((number + round / 2) % 4), fake::Kind::device, 0, 64),
                    64);
                EXPECT_EQ(Registration(topology, buffer, bench.domains.all).regions().size(),
                          buffer.rails->count);
                EXPECT_EQ(fabtopo_cxx::device_count(topology, FABTOPO_RUNTIME_HIP), 1U);
                EXPECT_EQ(
                    topology.route(topology.accelerators()[0], topology.accelerators()[1]).reach,
                    FABTOPO_REACH_PCIE);
            }
        });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(fake::adjust("region", 0), 0);
}

}  // namespace
}  // namespace ft::test
