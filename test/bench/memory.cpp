// Looking up host memory and registering it, on tcp's domain for loopback. tcp pins nothing, so no
// provider's registration is quicker, and fabtopo's own part shows in full.
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <stdexcept>

#include <fabtopo/fabtopo.hpp>

#include "test/bench/ratio.hpp"

namespace ft::bench {
namespace {

constexpr std::size_t pool_bytes = std::size_t{64} << 20U;

void require_success(long status) {
    if (status != 0)
        throw std::runtime_error(std::string("a call failed: ") + fabtopo_last_error());
}

/// For compare(): the seconds of one call, from a batch that is long enough for the clock.
template <typename Call>
std::function<double()> each_call_of(Call call) {
    return [call] {
        constexpr int batch = 200;
        return seconds_of([&] {
                   for (int done = 0; done < batch; ++done) call();
               }) /
               batch;
    };
}

class LoopbackRail {
public:
    LoopbackRail() {
        fabtopo_cxx::Options options;
        options.provider = "tcp";
        options.include = "lo";
        topology_.emplace(options);
        fi_info* info = nullptr;
        const fabtopo_nic* nic = nullptr;
        require_success(fabtopo_nic_by_name(topology(), "lo", &nic));
        require_success(fabtopo_getinfo(topology(), nic, 0, nullptr, &info));
        info_.reset(info);
        require_success(fi_fabric(info->fabric_attr, &fabric_, nullptr));
        require_success(fi_domain(fabric_, info, &domain_, nullptr));
    }
    LoopbackRail(const LoopbackRail&) = delete;
    LoopbackRail& operator=(const LoopbackRail&) = delete;
    ~LoopbackRail() {
        fi_close(&domain_->fid);
        fi_close(&fabric_->fid);
    }

    [[nodiscard]] const fabtopo* topology() const { return topology_->get(); }
    [[nodiscard]] fabtopo_cxx::Domain domain() const { return {domain_, info_.get()}; }

    [[nodiscard]] fabtopo_buffer look_up(const void* address, std::size_t length) const {
        fabtopo_buffer buffer{};
        buffer.size = sizeof buffer;
        require_success(fabtopo_lookup(topology(), address, length, &buffer, nullptr));
        return buffer;
    }

private:
    std::optional<fabtopo_cxx::Topology> topology_;
    fabtopo_cxx::Info info_;
    fid_fabric* fabric_ = nullptr;
    fid_domain* domain_ = nullptr;
};

/// The bytes of the benchmark's argument, from the start of a page, and touched.
class TouchedBytes {
public:
    explicit TouchedBytes(const benchmark::State& state)
        : length(static_cast<std::size_t>(state.range(0))), room_(length + page_, 1) {}

    [[nodiscard]] const char* start() const {
        return room_.data() + page_ - reinterpret_cast<std::uintptr_t>(room_.data()) % page_;
    }

    const std::size_t length;

private:
    std::size_t page_ = static_cast<std::size_t>(getpagesize());
    std::vector<char> room_;
};

void host_lookup(benchmark::State& state) {
    const LoopbackRail rail;
    const TouchedBytes bytes(state);
    const auto ask_kernel = [&] {
        int node = 0;
        return syscall(SYS_get_mempolicy, &node, nullptr, 0L, bytes.start(),
                       long{MPOL_F_NODE | MPOL_F_ADDR});
    };
    if (ask_kernel() != 0) {
        state.SkipWithError("skipped: get_mempolicy is forbidden or missing");
        return;
    }
    compare(state, each_call_of(ask_kernel), each_call_of([&] {
                benchmark::DoNotOptimize(rail.look_up(bytes.start(), bytes.length));
            }));
}
BENCHMARK(host_lookup)->Arg(4096)->Arg(pool_bytes)->Iterations(rounds(501));

/// Both sides also close what they register.
void lookup_and_register(benchmark::State& state) {
    const LoopbackRail rail;
    const TouchedBytes bytes(state);
    const fabtopo_cxx::Domain domain = rail.domain();
    compare(
        state, each_call_of([&] {
            fid_mr* region = nullptr;
            require_success(fi_mr_reg(domain.domain, bytes.start(), bytes.length, FI_SEND | FI_RECV,
                                      0, 1, 0, &region, nullptr));
            fi_close(&region->fid);
        }),
        each_call_of([&] {
            const fabtopo_buffer buffer = rail.look_up(bytes.start(), bytes.length);
            fabtopo_registration* made = nullptr;
            require_success(fabtopo_register(rail.topology(), &buffer, &domain, nullptr, &made));
            fabtopo_deregister(made);
        }));
}
BENCHMARK(lookup_and_register)->Arg(4096)->Arg(pool_bytes)->Iterations(rounds(501));

void register_cut_by_numa(benchmark::State& state) {
    const LoopbackRail rail;
    const TouchedBytes bytes(state);
    const fabtopo_cxx::Domain domain = rail.domain();
    const fabtopo_buffer buffer = rail.look_up(bytes.start(), bytes.length);
    const auto registering_with = [&](fabtopo_cut cut) {
        return each_call_of([&, cut] {
            fabtopo_mr_options options{};
            options.size = sizeof options;
            options.cut = cut;
            fabtopo_registration* made = nullptr;
            require_success(
                fabtopo_register_rails(rail.topology(), &buffer, &domain, 1, &options, &made));
            fabtopo_deregister(made);
        });
    };
    compare(state, registering_with(FABTOPO_CUT_NEVER), registering_with(FABTOPO_CUT_BY_NUMA));
}
BENCHMARK(register_cut_by_numa)->Arg(pool_bytes)->Iterations(rounds(101));

}  // namespace
}  // namespace ft::bench
