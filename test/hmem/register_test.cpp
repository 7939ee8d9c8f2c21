#include <cstring>
#include <thread>

#include <rdma/fi_endpoint.h>

#include "test/hmem/register_bench.hpp"

namespace ft::test {
namespace {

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
