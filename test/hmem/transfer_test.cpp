// Host buffers through libfabric's real providers, within this process.
#include <chrono>
#include <numeric>

#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include "test/hmem/rig.hpp"

namespace ft::test {
namespace {

class End {
public:
    explicit End(const Domains& domains) {
        fid_domain* const domain = domains.all[0].domain;
        fi_av_attr vector_attr{};
        fi_cq_attr queue_attr{};
        queue_attr.format = FI_CQ_FORMAT_CONTEXT;
        EXPECT_EQ(fi_av_open(domain, &vector_attr, &vector, nullptr), 0);
        EXPECT_EQ(fi_cq_open(domain, &queue_attr, &queue, nullptr), 0);
        EXPECT_EQ(fi_endpoint(domain, domains.infos[0], &endpoint, nullptr), 0);
        EXPECT_EQ(fi_ep_bind(endpoint, &vector->fid, 0), 0);
        EXPECT_EQ(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV), 0);
        EXPECT_EQ(fi_enable(endpoint), 0);
    }
    End(const End&) = delete;
    End& operator=(const End&) = delete;
    ~End() {
        for (fid* const object : {&endpoint->fid, &queue->fid, &vector->fid}) fi_close(object);
    }

    [[nodiscard]] fi_addr_t address_of(const End& peer) const {
        std::array<char, 256> name{};
        std::size_t length = name.size();
        fi_addr_t address = FI_ADDR_NOTAVAIL;
        EXPECT_EQ(fi_getname(&peer.endpoint->fid, name.data(), &length), 0);
        EXPECT_EQ(fi_av_insert(vector, name.data(), 1, &address, 0, nullptr), 1);
        return address;
    }

    [[nodiscard]] bool completes() const {
        fi_cq_entry entry{};
        return fi_cq_read(queue, &entry, 1) == 1;
    }

    fid_av* vector = nullptr;
    fid_cq* queue = nullptr;
    fid_ep* endpoint = nullptr;
};

void write_through(const char* provider, const char* domain, const char* expected_nic) {
    fabtopo_cxx::Options options;
    options.provider = "tcp";
    options.include = "lo";
    const fabtopo_cxx::Topology topology(options);
    const Domains domains(provider, FI_MSG | FI_RMA, domain);
    std::vector<std::uint32_t> source(50'000);
    std::vector<std::uint32_t> target(source.size());
    std::iota(source.begin(), source.end(), 7);
    const std::size_t bytes = source.size() * sizeof source[0];
    const auto registered = [&](const void* address) {
        const Buffer buffer(topology, address, bytes);
        return expected_nic != nullptr ? Registration(topology, buffer, domains.all)
                                       : Registration(topology, buffer, domains.all[0]);
    };
    const Registration from = registered(source.data());
    const Registration to = registered(target.data());
    const fabtopo_region& remote = to.regions()[0];
    EXPECT_STREQ(remote.nic != nullptr ? remote.nic->name : nullptr, expected_nic);

    const End sender(domains);
    const End receiver(domains);
    const fi_addr_t peer = sender.address_of(receiver);
    static_cast<void>(receiver.address_of(sender));
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    fi_context2 context{};
    ssize_t posted = -FI_EAGAIN;
    bool sent = false;
    while (!(sent && target.back() == source.back()) &&
           std::chrono::steady_clock::now() < deadline) {
        if (posted == -FI_EAGAIN) {
            posted =
                fi_write(sender.endpoint, source.data(), bytes, fi_mr_desc(from.regions()[0].mr),
                         peer, remote.remote_address, fi_mr_key(remote.mr), &context);
        }
        ASSERT_TRUE(posted == 0 || posted == -FI_EAGAIN) << posted;
        sent = sender.completes() || sent;
        static_cast<void>(receiver.completes());
    }
    EXPECT_TRUE(sent);
    EXPECT_TRUE(target == source);
}

TEST_IN_CHILD(Transfer, AHostBufferMovesThroughTcp) { write_through("tcp", "lo", "lo"); }

TEST_IN_CHILD(Transfer, AHostBufferMovesThroughShm) { write_through("shm", "shm", nullptr); }

TEST_IN_CHILD(Transfer, AKeyThatIsTakenIsNamedAsTheCause) {
    const Rig rig(machine_with({}), "");
    const Domains domains("tcp", FI_MSG | FI_RMA, "lo");
    fabtopo_cxx::MrOptions options;
    options.requested_key = 42;
    const Buffer buffer = rig.lookup(&options, sizeof options);
    const Registration first(rig.topology(), buffer, domains.all[0], options);
    EXPECT_EQ(fi_mr_key(first.regions()[0].mr), 42U);
    EXPECT_THAT(error_of([&] { Registration(rig.topology(), buffer, domains.all[0], options); }),
                HasSubstr("a region with that key"));
}

}  // namespace
}  // namespace ft::test
