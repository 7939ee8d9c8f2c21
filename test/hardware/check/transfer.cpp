// Two processes on this host move bytes through libfabric, between buffers that fabtopo registers.
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include "test/hardware/check/checks.hpp"
#include "topo/base/descriptor.hpp"

namespace ft::hardware {
namespace {

/// The first version with dma-bufs. The headers of the portable build are older.
constexpr std::uint32_t api_version = FI_VERSION(1, 20);
/// The bytes on each side of a transfer that must stay as they are.
constexpr std::size_t margin = 5000;

void require(long status, const char* call) {
    expect(status >= 0, "{}: {}", call, fi_strerror(static_cast<int>(std::labs(status))));
}

struct Close {
    template <typename Object>
    void operator()(Object* object) const {
        fi_close(&object->fid);
    }
};
template <typename Object>
using Opened = std::unique_ptr<Object, Close>;

/// Calls a function of libfabric whose last parameters are its result and a context.
template <typename Object, typename Function, typename... Args>
Opened<Object> open_object(const char* name, Function function, Args... args) {
    Object* object = nullptr;
    require(function(args..., &object, nullptr), name);
    return Opened<Object>(object);
}

std::string random_bytes(std::size_t count, std::uint32_t seed) {
    std::minstd_rand generator(seed);
    std::string bytes(count, 0);
    std::ranges::generate(bytes, [&] { return static_cast<char>(generator() >> 8U); });
    return bytes;
}

/// A GPU's first rail. Host memory's rails depend on where each process runs, and two NICs need not
/// reach each other, so it gets the first usable NIC.
const fabtopo_nic& rdma_nic(const fabtopo_cxx::Topology& topology,
                            const fabtopo_cxx::Buffer& buffer) {
    const auto is_rdma = [](const fabtopo_nic& nic) { return std::strcmp(nic.network, "ip") != 0; };
    const fabtopo_cxx::Rails rails = buffer.nics();
    if (buffer.accelerator != nullptr && !rails.empty() && is_rdma(rails[0])) return rails[0];
    std::string why_not = "the machine has no RDMA NIC";
    for (const fabtopo_nic& nic : topology.nics()) {
        if (!is_rdma(nic)) continue;
        if (nic.status == FABTOPO_NIC_USABLE) return nic;
        why_not = fmt::format("no RDMA NIC is usable; {}: {}", nic.name, nic.reason);
    }
    throw Skipped(why_not);
}

class Side {
public:
    Side(Way way, std::span<char> memory, int socket, bool initiates)
        : memory_(memory.subspan(100)),
          // In VMM this lies just before the last piece, so that each transfer crosses into it.
          offset_(memory.size() / 3 * 2 - 108),
          socket_(socket),
          initiates_(initiates) {
        const fabtopo_cxx::Buffer buffer(topology_, memory_.data(), memory_.size());
        find_entry(way, buffer);
        open_endpoint();
        registration_.emplace(topology_, buffer,
                              fabtopo_cxx::Domain(domain_.get(), info_.get(), endpoint_.get()));
        if (initiates_) {
            fmt::print("{} of {}, {}\n", info_->domain_attr->name, info_->fabric_attr->prov_name,
                       region().way == FABTOPO_WAY_PLAIN ? "by address" : "as a dma-buf");
        }
        meet_peer();
    }

    void move(const std::string& operation, std::size_t size) {
        const bool is_source = initiates_ != (operation == "read");
        const std::string sent = random_bytes(size + 2 * margin, ++round_);
        std::string expected = is_source ? sent : random_bytes(sent.size(), 1000 + round_);
        char* const window = &memory_[offset_ - margin];
        copy(window, expected.data(), expected.size());
        expected.replace(margin, size, sent, margin, size);

        wait_for_peer();
        if (initiates_ || operation == "send") post_and_complete(operation, size);
        wait_for_peer();
        std::string found(expected.size(), 0);
        copy(found.data(), window, found.size());
        expect(found == expected, "after a {} of {} bytes, the buffer holds wrong ones", operation,
               size);
    }

    void wait_for_peer() {
        char unused = 0;
        swap_with_peer('.', unused);
    }

private:
    struct Target {
        std::array<char, 256> name{};
        std::uint64_t key = 0;
        std::uint64_t address = 0;
    };

    [[nodiscard]] const fabtopo_region& region() const { return registration_->regions()[0]; }

    void copy(void* to, const void* from, std::size_t size) const {
        fabtopo_cxx::detail::check(fabtopo_copy(topology_.get(), to, from, size));
    }

    void find_entry(Way way, const fabtopo_cxx::Buffer& buffer) {
        const fabtopo_cxx::Info hints(fi_allocinfo());
        hints->caps = FI_MSG | FI_RMA | (buffer.iface != FI_HMEM_SYSTEM ? FI_HMEM : 0);
        hints->mode = FI_CONTEXT;
        hints->ep_attr->type = FI_EP_RDM;
        hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
        hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
                                      FI_MR_PROV_KEY | FI_MR_ENDPOINT | FI_MR_HMEM;
        if (way == Way::rdma) {
            info_ = getinfo(topology_, rdma_nic(topology_, buffer), hints.get(), api_version);
            return;
        }
        hints->fabric_attr->prov_name = strdup("shm");
        fi_info* found = nullptr;
        require(fi_getinfo(std::min(api_version, fi_version()), nullptr, nullptr, 0, hints.get(),
                           &found),
                "fi_getinfo for shm");
        info_.reset(found);
    }

    void open_endpoint() {
        fi_av_attr av{};
        av.type = FI_AV_TABLE;
        fi_cq_attr cq{};
        cq.format = FI_CQ_FORMAT_CONTEXT;
        fabric_ = open_object<fid_fabric>("fi_fabric", fi_fabric, info_->fabric_attr);
        domain_ = open_object<fid_domain>("fi_domain", fi_domain, fabric_.get(), info_.get());
        av_ = open_object<fid_av>("fi_av_open", fi_av_open, domain_.get(), &av);
        cq_ = open_object<fid_cq>("fi_cq_open", fi_cq_open, domain_.get(), &cq);
        endpoint_ = open_object<fid_ep>("fi_endpoint", fi_endpoint, domain_.get(), info_.get());
        require(fi_ep_bind(endpoint_.get(), &av_->fid, 0), "fi_ep_bind");
        require(fi_ep_bind(endpoint_.get(), &cq_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
        require(fi_enable(endpoint_.get()), "fi_enable");
    }

    void meet_peer() {
        Target own{.key = fi_mr_key(region().mr), .address = region().remote_address + offset_};
        std::size_t room = own.name.size();
        require(fi_getname(&endpoint_->fid, own.name.data(), &room), "fi_getname");
        swap_with_peer(own, peer_);
        expect(fi_av_insert(av_.get(), peer_.name.data(), 1, &peer_address_, 0, nullptr) == 1,
               "fi_av_insert refuses the other process");
    }

    /// Keeps reading the queue meanwhile, since providers move the peer's data only then.
    template <typename Value>
    void swap_with_peer(const Value& own, Value& other) {
        const bool told = send(socket_, &own, sizeof own, MSG_NOSIGNAL) == sizeof own;
        for (pollfd peer{socket_, POLLIN, 0}; poll(&peer, 1, 0) == 0;) has_completed();
        expect(told && recv(socket_, &other, sizeof other, MSG_WAITALL) == sizeof other,
               "the other process has ended");
    }

    bool has_completed() {
        sched_yield();
        fi_cq_entry entry{};
        const ssize_t count = fi_cq_read(cq_.get(), &entry, 1);
        std::array<fi_cq_err_entry, 2> error{};  // room for the members of later versions
        if (count == -FI_EAVAIL && fi_cq_readerr(cq_.get(), error.data(), 0) == 1)
            require(-error[0].err, "the transfer");
        if (count != -FI_EAGAIN) require(count, "fi_cq_read");
        return count == 1;
    }

    ssize_t post(const std::string& operation, std::size_t size) {
        fid_ep* const from = endpoint_.get();
        char* const bytes = &memory_[offset_];
        void* const local = fi_mr_desc(region().mr);
        const auto& [name, key, address] = peer_;
        if (operation == "write")
            return fi_write(from, bytes, size, local, peer_address_, address, key, &context_);
        if (operation == "read")
            return fi_read(from, bytes, size, local, peer_address_, address, key, &context_);
        return initiates_ ? fi_send(from, bytes, size, local, peer_address_, &context_)
                          : fi_recv(from, bytes, size, local, FI_ADDR_UNSPEC, &context_);
    }

    void post_and_complete(const std::string& operation, std::size_t size) {
        const auto expect_peer = [&] {
            pollfd peer{socket_, 0, 0};
            expect(poll(&peer, 1, 0) <= 0, "the other process has ended");
        };
        ssize_t status = 0;
        while ((status = post(operation, size)) == -FI_EAGAIN) {
            has_completed();
            expect_peer();
        }
        require(status, operation.c_str());
        while (!has_completed()) expect_peer();
    }

    std::span<char> memory_;  ///< The registered range, which starts within a page.
    std::size_t offset_;      ///< Of each transfer in that range.
    int socket_;
    bool initiates_;
    std::uint32_t round_ = 0;

    fabtopo_cxx::Topology topology_;
    fabtopo_cxx::Info info_;
    fi_context2 context_{};
    Opened<fid_fabric> fabric_;
    Opened<fid_domain> domain_;
    Opened<fid_av> av_;
    Opened<fid_cq> cq_;
    Opened<fid_ep> endpoint_;
    std::optional<fabtopo_cxx::Registration> registration_;

    Target peer_;
    fi_addr_t peer_address_ = FI_ADDR_UNSPEC;
};

void run_side(Way way, std::optional<fabtopo_runtime> runtime, Kind kind, const Descriptor& socket,
              bool initiates) {
    std::vector<char> on_host(runtime ? 0 : 3 * mebibyte, 1);
    // libfabric's own copies use device 0, and each further device would cost a context.
    const auto on_first_device = [&](const Gpus& gpus) {
        return gpus.allocate(std::min(gpus.last(), 0), kind);
    };
    Side side(way, runtime ? on_first_device(Gpus(*runtime)) : on_host, socket.get(), initiates);
    for (const char* const operation : {"send", "write", "read"}) {
        // Providers copy the first size inline, and use another protocol for each of the others.
        for (const std::size_t size : {std::size_t{16}, std::size_t{70000}, mebibyte - margin})
            side.move(operation, size);
    }
    side.wait_for_peer();
}

}  // namespace

void check_transfer(Way way, std::optional<fabtopo_runtime> runtime, Kind kind) {
    // Between two processes of one host, efa would leave the NIC out.
    setenv("FI_EFA_ENABLE_SHM_TRANSFER", "0", 1);
    // Otherwise a libfabric 2.1 that was built with ROCr opens no shm domain without a GPU.
    if (way == Way::shm && !runtime) setenv("FI_HMEM_DISABLE_P2P", "1", 1);
    // First of all, since neither a runtime nor an open NIC survives a fork.
    std::array<int, 2> ends{};
    const pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0 ? fork() : -1;
    expect(child >= 0, "the second process does not start");
    const bool initiates = child != 0;
    close(ends[initiates ? 1 : 0]);

    std::exception_ptr failure;
    try {
        run_side(way, runtime, kind, Descriptor(ends[initiates ? 0 : 1]), initiates);
    } catch (const Skipped&) {
        if (!initiates) _exit(0);
        failure = std::current_exception();
    } catch (const std::exception&) {
        failure = std::current_exception();
    }
    int status = 0;
    if (initiates) waitpid(child, &status, 0);
    expect(!WIFSIGNALED(status), "the second process died of signal {}", WTERMSIG(status));
    if (failure) std::rethrow_exception(failure);
    expect(status == 0, "the second process failed");
}

}  // namespace ft::hardware
