// A libfabric program of two processes. It moves memory between them by send, write and read, in
// several sizes, and checks every byte. Its arguments are words of the form KEY or KEY=VALUE:
//
//   memory=cuda|rocm|host|vmm on the second GPU; cuda by default
//   peer_memory=              another kind for the second process
//   register_first            registers before it opens its endpoint
//   register=library          with fabtopo_register(). Otherwise it never calls fabtopo:
//   register=address          with fi_mr_reg(), as if all memory were the host's; the default
//   register=iface            with fi_mr_regattr(), naming the interface itself
//   hmem                      asks for FI_HMEM
//   messages_only             does not ask for FI_RMA
//   all_access                asks fabtopo for every right, whatever the domain's capabilities
//   remote_access             asks only for the peer's rights, as NIXL does
//   provider=, fabric=, domain=, api=MINOR    the hints, and the API version 1.MINOR; 20 by default
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <fabtopo/fabtopo.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include "test/stacks/efa/programs/program.hpp"

namespace {

using program::all_rights;
using program::gpu;
using program::require;
using program::require_fabtopo;

/// The registered range is longer than the longest transfer.
constexpr std::size_t buffer_size = 1100000;
/// Providers copy the first inline, and switch protocols before each of the others.
constexpr std::array<std::size_t, 4> transfer_sizes{16, 3000, 70000, 1048576};

/// Each seed below 4096 gives another window on one random sequence.
std::string random_bytes(std::size_t seed) {
    static const std::vector<std::uint64_t> words = [] {
        std::vector<std::uint64_t> all((buffer_size + 4096) / sizeof(std::uint64_t));
        std::generate(all.begin(), all.end(), std::mt19937_64(all.size()));
        return all;
    }();
    return {reinterpret_cast<const char*>(words.data()) + seed, buffer_size};
}

/// What each process tells the other of itself.
struct Card {
    std::array<char, 256> name{};
    std::uint64_t key = 0;
    std::uint64_t address = 0;
};

class Side {
public:
    Side(fake::Record options, int socket, bool initiates)
        : options_(std::move(options)), socket_(socket), initiates_(initiates) {
        find_entry();
        open_domain();
        allocate();
        if (options_.has("register_first")) register_buffer();
        open_endpoint();
        if (!options_.has("register_first")) register_buffer();
        if (const auto block = fake::block_at(fake::Owner::cuda, buffer_);
            block && block->syncs_copies)
            say("SYNC_MEMOPS is set");
        meet_peer();
    }

    void run(const std::string& operation, std::size_t size) {
        size = std::min(size, info_->ep_attr->max_msg_size);
        const bool is_source = initiates_ != (operation == "read");
        const std::string sent = random_bytes(++round_);
        std::string expected = is_source ? sent : random_bytes(1000 + round_);
        expected.copy(contents_, buffer_size);
        expected.replace(0, size, sent, 0, size);

        wait_for_peer();
        if (initiates_ || operation == "send") post_and_complete(operation, size);
        wait_for_peer();
        if (std::memcmp(contents_, expected.data(), buffer_size) != 0) {
            const char* const wrong =
                std::mismatch(contents_, contents_ + buffer_size, expected.begin()).first;
            throw std::runtime_error(operation + " of " + std::to_string(size) + " bytes: byte " +
                                     std::to_string(wrong - contents_) + " is wrong");
        }
    }

    void close() {
        wait_for_peer();
        if (registration_ != nullptr) {
            require_fabtopo(fabtopo_deregister(registration_));
        } else {
            require(fi_close(&mr_->fid), "closing the region");
        }
        for (fid* const object :
             {&endpoint_->fid, &cq_->fid, &av_->fid, &domain_->fid, &fabric_->fid})
            require(fi_close(object), "fi_close");
    }

private:
    [[nodiscard]] char* hint(const char* key) const {
        return options_.has(key) ? strdup(options_.text(key).c_str()) : nullptr;
    }

    void find_entry() {
        fi_info* const hints = fi_allocinfo();
        hints->caps = FI_MSG | (options_.has("messages_only") ? 0 : FI_RMA) |
                      (options_.has("hmem") ? FI_HMEM : 0);
        hints->mode = FI_CONTEXT | (options_.has("fabric") ? FI_CONTEXT2 : 0);
        hints->ep_attr->type = FI_EP_RDM;
        hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
        hints->domain_attr->mr_mode =
            FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_HMEM;
        hints->fabric_attr->prov_name = hint("provider");
        hints->fabric_attr->name = hint("fabric");
        hints->domain_attr->name = hint("domain");
        require(fi_getinfo(FI_VERSION(1, options_.number("api", 20)), nullptr, nullptr, 0, hints,
                           &info_),
                "fi_getinfo");
        fi_freeinfo(hints);
        say(std::string("on ") + info_->domain_attr->name + " of " + info_->fabric_attr->prov_name +
            ", version " + std::to_string(FI_MAJOR(info_->fabric_attr->prov_version)));
    }

    void open_domain() {
        require(fi_fabric(info_->fabric_attr, &fabric_, nullptr), "fi_fabric");
        require(fi_domain(fabric_, info_, &domain_, nullptr), "fi_domain");
    }

    void open_endpoint() {
        fi_av_attr av{};
        av.type = FI_AV_TABLE;
        fi_cq_attr cq{};
        cq.format = FI_CQ_FORMAT_CONTEXT;
        require(fi_av_open(domain_, &av, &av_, nullptr), "fi_av_open");
        require(fi_cq_open(domain_, &cq, &cq_, nullptr), "fi_cq_open");
        require(fi_endpoint(domain_, info_, &endpoint_, nullptr), "fi_endpoint");
        require(fi_ep_bind(endpoint_, &av_->fid, 0), "fi_ep_bind");
        require(fi_ep_bind(endpoint_, &cq_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
        require(fi_enable(endpoint_), "fi_enable");
    }

    /// libfabric has started the runtimes by now.
    void allocate() {
        std::string memory = options_.text("memory", "cuda");
        if (!initiates_) memory = options_.text("peer_memory", memory);
        const fake::Owner owner = memory == "rocm" ? fake::Owner::rocm : fake::Owner::cuda;
        iface_ = owner == fake::Owner::rocm ? FI_HMEM_ROCR : FI_HMEM_CUDA;
        buffer_ = program::allocate(memory);
        contents_ = fake::contents_of(owner, buffer_);
    }

    [[nodiscard]] std::uint64_t rights() const {
        return options_.has("remote_access") ? FI_REMOTE_READ | FI_REMOTE_WRITE : all_rights;
    }

    void register_buffer() {
        const std::string how = options_.text("register", "address");
        if (how == "library") return register_with_library();
        if (how == "address") {
            require(fi_mr_reg(domain_, buffer_, buffer_size, rights(), 0, 1, 0, &mr_, nullptr),
                    "fi_mr_reg");
            return;
        }
        const iovec range{buffer_, buffer_size};
        std::array<fi_mr_attr, 2> attr{};  // room for the members of later versions
        attr[0].mr_iov = &range;
        attr[0].iov_count = 1;
        attr[0].access = rights();
        attr[0].iface = iface_;
        attr[0].device.cuda = gpu;
        require(fi_mr_regattr(domain_, attr.data(), 0, &mr_), "fi_mr_regattr");
    }

    void register_with_library() {
        fabtopo* topology = nullptr;
        require_fabtopo(fabtopo_open(nullptr, &topology));
        fabtopo_buffer buffer{};
        buffer.size = sizeof buffer;
        require_fabtopo(fabtopo_lookup(topology, buffer_, buffer_size, &buffer, nullptr));
        const fabtopo_domain domain{sizeof domain, domain_, info_, endpoint_, 0};
        fabtopo_mr_options options{};
        options.size = sizeof options;
        options.access = options_.has("all_access") || options_.has("remote_access") ? rights() : 0;
        require_fabtopo(fabtopo_register(topology, &buffer, &domain, &options, &registration_));
        const fabtopo_region& region = *fabtopo_region_at(registration_, 0);
        mr_ = region.mr;
        say(region.way == FABTOPO_WAY_PLAIN ? "the way is plain" : "the way is dma-buf");
    }

    void meet_peer() {
        Card own{.key = fi_mr_key(mr_)};
        if ((info_->domain_attr->mr_mode & FI_MR_VIRT_ADDR) != 0)
            own.address = reinterpret_cast<std::uintptr_t>(buffer_);
        std::size_t room = own.name.size();
        require(fi_getname(&endpoint_->fid, own.name.data(), &room), "fi_getname");
        swap_with_peer(own, peer_);
        require(fi_av_insert(av_, peer_.name.data(), 1, &peer_address_, 0, nullptr) - 1,
                "fi_av_insert");
    }

    /// Keeps reading the queue meanwhile, since providers move the peer's data only then.
    template <typename Value>
    void swap_with_peer(const Value& own, Value& other) {
        const bool told = send(socket_, &own, sizeof own, MSG_NOSIGNAL) == sizeof own;
        for (pollfd peer{socket_, POLLIN, 0}; poll(&peer, 1, 0) == 0;) has_completed();
        if (!told || recv(socket_, &other, sizeof other, MSG_WAITALL) != sizeof other)
            throw std::runtime_error("the other process has ended");
    }

    void wait_for_peer() {
        char unused = 0;
        swap_with_peer('.', unused);
    }

    bool has_completed() {
        fi_cq_entry entry{};
        const ssize_t count = fi_cq_read(cq_, &entry, 1);
        std::array<fi_cq_err_entry, 2> error{};  // room for the members of later versions
        if (count == -FI_EAVAIL && fi_cq_readerr(cq_, error.data(), 0) == 1)
            require(-error[0].err, "the transfer");
        if (count != -FI_EAGAIN) require(count, "fi_cq_read");
        return count == 1;
    }

    ssize_t post(const std::string& operation, std::size_t size) {
        void* const region = fi_mr_desc(mr_);
        const auto& [name, key, address] = peer_;
        if (operation == "write")
            return fi_write(endpoint_, buffer_, size, region, peer_address_, address, key,
                            &context_);
        if (operation == "read")
            return fi_read(endpoint_, buffer_, size, region, peer_address_, address, key,
                           &context_);
        return initiates_ ? fi_send(endpoint_, buffer_, size, region, peer_address_, &context_)
                          : fi_recv(endpoint_, buffer_, size, region, FI_ADDR_UNSPEC, &context_);
    }

    void post_and_complete(const std::string& operation, std::size_t size) {
        ssize_t status = 0;
        while ((status = post(operation, size)) == -FI_EAGAIN) has_completed();
        require(status, operation);
        while (!has_completed()) {
            if (pollfd peer{socket_, 0, 0}; poll(&peer, 1, 0) > 0)
                throw std::runtime_error("the other process has ended");
        }
    }

    void say(const std::string& line) const {
        if (initiates_) std::cout << line << '\n' << std::flush;
    }

    fake::Record options_;
    int socket_;
    bool initiates_;
    std::size_t round_ = 0;

    fi_info* info_ = nullptr;
    fid_fabric* fabric_ = nullptr;
    fid_domain* domain_ = nullptr;
    fid_av* av_ = nullptr;
    fid_cq* cq_ = nullptr;
    fid_ep* endpoint_ = nullptr;
    fi_context2 context_{};

    char* buffer_ = nullptr;
    char* contents_ = nullptr;  ///< Where the test, unlike a real program, can touch the buffer.
    fi_hmem_iface iface_ = FI_HMEM_SYSTEM;
    fid_mr* mr_ = nullptr;
    fabtopo_registration* registration_ = nullptr;

    Card peer_;
    fi_addr_t peer_address_ = FI_ADDR_UNSPEC;
};

/// Returns the operations that it did.
std::string run_side(const fake::Record& options, int socket, bool initiates) {
    Side side(options, socket, initiates);
    std::string done;
    for (const std::string operation : {"send", "write", "read"}) {
        if (operation != "send" && options.has("messages_only")) break;
        for (const std::size_t size : transfer_sizes) side.run(operation, size);
        done += " " + operation;
    }
    side.close();
    return done;
}

}  // namespace

int main(int argc, char** argv) {
    const fake::Record options = program::options_of(argc, argv);
    std::array<int, 2> sockets{};
    const pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()) == 0 ? fork() : -1;
    if (child < 0) return 2;
    const bool initiates = child != 0;
    const int socket = sockets.at(initiates ? 0 : 1);
    close(sockets.at(initiates ? 1 : 0));
    std::string done;
    try {
        done = run_side(options, socket, initiates);
    } catch (const std::exception& error) {
        std::cerr << error.what() + std::string("\n");
        // The endpoint is still open, and shm would leave its file of 4 MB behind.
        shm_unlink((std::to_string(getpid()) + ":" + std::to_string(getuid()) + ":0").c_str());
    }
    close(socket);
    int status = 0;
    if (initiates) waitpid(child, &status, 0);
    if (WIFSIGNALED(status)) return 128 + WTERMSIG(status);
    if (status != 0 || done.empty()) return 1;
    if (initiates) std::cout << "every byte is right after" << done << '\n';
    return 0;
}
