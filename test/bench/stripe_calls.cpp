// What it costs to choose a piece and report it, against posting a write of 64 bytes over tcp.
#include <numeric>

#include <benchmark/benchmark.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>

#include <fabtopo/fabtopo.hpp>

#include "test/api/simulated_network.hpp"
#include "test/bench/ratio.hpp"
#include "test/support/allocations.hpp"

namespace ft::bench {
namespace {

/// An endpoint on loopback that writes to itself.
class SelfWriter {
public:
    SelfWriter() {
        fabtopo_cxx::Options options;
        options.include = "lo";
        options.provider = "tcp";
        const fabtopo_cxx::Topology topology(options);
        const fabtopo_cxx::Info hints(fi_allocinfo());
        hints->caps = FI_RMA;
        hints->ep_attr->type = FI_EP_RDM;
        info_ = fabtopo_cxx::getinfo(topology, topology.host_rails(0)[0], hints.get());
        fi_av_attr table{};
        fi_cq_attr queue{};
        std::array<char, 256> name{};
        std::size_t length = name.size();
        if (fi_fabric(info_->fabric_attr, &fabric_, nullptr) != 0 ||
            fi_domain(fabric_, info_.get(), &domain_, nullptr) != 0 ||
            fi_av_open(domain_, &table, &addresses_, nullptr) != 0 ||
            fi_cq_open(domain_, &queue, &queue_, nullptr) != 0 ||
            fi_endpoint(domain_, info_.get(), &endpoint_, nullptr) != 0 ||
            fi_ep_bind(endpoint_, &addresses_->fid, 0) != 0 ||
            fi_ep_bind(endpoint_, &queue_->fid, FI_TRANSMIT | FI_RECV) != 0 ||
            fi_enable(endpoint_) != 0 || fi_getname(&endpoint_->fid, name.data(), &length) != 0 ||
            fi_av_insert(addresses_, name.data(), 1, &self_, 0, nullptr) != 1 ||
            fi_mr_reg(domain_, sink_.data(), sink_.size(), FI_REMOTE_WRITE, 0, 1, 0, &region_,
                      nullptr) != 0)
            throw std::runtime_error("tcp does not open on loopback");
    }
    SelfWriter(const SelfWriter&) = delete;
    SelfWriter& operator=(const SelfWriter&) = delete;
    ~SelfWriter() {
        for (fid* const object : {&endpoint_->fid, &region_->fid, &queue_->fid, &addresses_->fid,
                                  &domain_->fid, &fabric_->fid})
            fi_close(object);
    }

    /// Of the call alone, without the wait for its completion.
    double seconds_to_post() {
        for (ssize_t status = -FI_EAGAIN;; fi_cq_read(queue_, nullptr, 0)) {
            const double seconds = seconds_of([&] {
                status =
                    fi_write(endpoint_, source_.data(), source_.size(), nullptr, self_, 0, 1, this);
            });
            if (status == -FI_EAGAIN) continue;
            fi_cq_entry entry{};
            while (status == 0 && (status = fi_cq_read(queue_, &entry, 1)) == -FI_EAGAIN)
                status = 0;
            if (status != 1) throw std::runtime_error("the write fails");
            return seconds;
        }
    }

private:
    fabtopo_cxx::Info info_;
    fid_fabric* fabric_ = nullptr;
    fid_domain* domain_ = nullptr;
    fid_av* addresses_ = nullptr;
    fid_cq* queue_ = nullptr;
    fid_ep* endpoint_ = nullptr;
    fid_mr* region_ = nullptr;
    fi_addr_t self_ = 0;
    std::array<char, 64> source_{};
    std::array<char, 64> sink_{};
};

void stripe_choice_and_report(benchmark::State& state) {
    constexpr int pieces = 1000;
    std::vector<std::size_t> rails(static_cast<std::size_t>(state.range(0)));
    std::iota(rails.begin(), rails.end(), 0);
    const std::string offer = test::offer_of(rails, 32);
    fabtopo_cxx::Stripe stripe(offer, offer);
    stripe.add(nullptr, 0, SIZE_MAX / 2);
    std::uint64_t now_ns = 0;
    SelfWriter writer;
    const auto choose_and_report = [&] {
        const std::size_t before = test::allocations();
        for (int left = pieces; left > 0; --left) {
            fabtopo_step step;
            fabtopo_stripe_next(stripe.get(), now_ns, &step);
            if (step.action != FABTOPO_WRITE) state.SkipWithError("the stripe gives no piece");
            fabtopo_stripe_report(stripe.get(), step.id, 0, now_ns += 50'000);
        }
        if (test::allocations() != before) state.SkipWithError("the stripe allocates");
    };
    compare(
        state, [&] { return writer.seconds_to_post(); },
        [&] { return seconds_of(choose_and_report) / pieces; });
}
BENCHMARK(stripe_choice_and_report)->Arg(4)->Arg(32)->Iterations(rounds(2000));

}  // namespace
}  // namespace ft::bench
