// RAII over <fabtopo/stripe.h>, whose comments are the reference. C++17.
#ifndef FABTOPO_STRIPE_HPP
#define FABTOPO_STRIPE_HPP

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <fabtopo/stripe.h>
#include <fabtopo/pairing.hpp>

namespace fabtopo_cxx {

using Step = fabtopo_step;

class Stripe {
public:
    using Clock = std::chrono::steady_clock;

    Stripe(const std::string& local, const std::string& remote)
        : handle_(
              detail::call<fabtopo_stripe*>(fabtopo_stripe_open, local.c_str(), remote.c_str())) {}

    [[nodiscard]] fabtopo_stripe* get() const noexcept { return handle_.get(); }

    void set_local_offer(const std::string& offer) {
        detail::check(fabtopo_stripe_update(handle_.get(), offer.c_str(), nullptr, nullptr, 0));
    }
    void set_remote_offer(const std::string& offer) {
        detail::check(fabtopo_stripe_update(handle_.get(), nullptr, offer.c_str(), nullptr, 0));
    }
    // From Watch::read().
    void set_links(const std::vector<unsigned char>& up) {
        detail::check(fabtopo_stripe_update(handle_.get(), nullptr, nullptr, up.data(), up.size()));
    }

    void add(void* context, std::size_t offset, std::size_t length) {
        detail::check(fabtopo_stripe_add(handle_.get(), context, offset, length));
    }

    // Step::wake_ns counts from the epoch of Clock.
    Step next(Clock::time_point now = Clock::now()) {
        return detail::call<Step>(fabtopo_stripe_next, handle_.get(), nanoseconds_of(now));
    }
    void report(std::uint64_t id, int status, Clock::time_point now = Clock::now()) {
        detail::check(fabtopo_stripe_report(handle_.get(), id, status, nanoseconds_of(now)));
    }

    [[nodiscard]] std::vector<Pair> pairs() const {
        return detail::list_of<Pair>(FABTOPO_PAIRS_MAX, fabtopo_stripe_pairs, get());
    }

private:
    struct Close {
        void operator()(fabtopo_stripe* handle) const noexcept { fabtopo_stripe_close(handle); }
    };

    static std::uint64_t nanoseconds_of(Clock::time_point time) noexcept {
        return static_cast<std::uint64_t>(
            std::chrono::nanoseconds(time.time_since_epoch()).count());
    }

    std::unique_ptr<fabtopo_stripe, Close> handle_;
};

}  // namespace fabtopo_cxx

#endif
