#include "core/transfer/stripe.hpp"

#include <memory>

#include <fabtopo/stripe.h>

#include "api/pairing.hpp"
#include "api/status.hpp"

struct fabtopo_stripe {
    ft::cluster::RailOffer local;
    ft::cluster::RailOffer remote;
    std::vector<unsigned char> up;  // by local NIC; one beyond its end is up
    ft::Stripe stripe;
};

namespace {

using StripeAction = ft::StripeStep::Action;
static_assert(static_cast<int>(StripeAction::wait) == FABTOPO_WAIT &&
              static_cast<int>(StripeAction::write) == FABTOPO_WRITE &&
              static_cast<int>(StripeAction::fence) == FABTOPO_FENCE &&
              static_cast<int>(StripeAction::done) == FABTOPO_DONE);

std::vector<ft::cluster::Candidate> candidates_between(ft::cluster::RailOffer local,
                                                       const ft::cluster::RailOffer& remote,
                                                       const std::vector<unsigned char>& up) {
    for (auto* const nics : {&local.rails, &local.backups})
        std::erase_if(*nics,
                      [&](const auto& nic) { return *nic.id < up.size() && up[*nic.id] == 0; });
    return candidate_pairs(ends_of(local, remote));
}

/// It leaves room for the stripe's longest waits.
ft::Nanoseconds time_of(uint64_t now_ns) {
    return ft::Nanoseconds(
        static_cast<std::int64_t>(std::min<uint64_t>(now_ns, INT64_MAX / 4 * 3)));
}

}  // namespace

int fabtopo_stripe_open(const char* local, const char* remote, fabtopo_stripe** stripe) {
    if (const int status = ft::begin_call(__func__, stripe, local, remote)) return status;
    return ft::guarded([&] {
        auto made = std::make_unique<fabtopo_stripe>();
        made->local = ft::read_offer("the local offer", local);
        made->remote = ft::read_offer("the remote offer", remote);
        const auto candidates = candidates_between(made->local, made->remote, {});
        if (candidates.empty()) {
            throw ft::Error(FI_EHOSTUNREACH, "no NICs meet: {}",
                            why_no_pairs(ends_of(made->local, made->remote), {},
                                         {"this end", "the peer", "set FABTOPO_WIRING=routed"}));
        }
        made->stripe.set_candidates(candidates);
        *stripe = made.release();
    });
}

void fabtopo_stripe_close(fabtopo_stripe* stripe) { delete stripe; }

int fabtopo_stripe_update(fabtopo_stripe* stripe, const char* local, const char* remote,
                          const unsigned char* up, size_t count) {
    if (const int status = ft::require_arguments(__func__, stripe)) return status;
    if (local == nullptr && remote == nullptr &&
        (up == nullptr || std::ranges::equal(std::span(up, count), stripe->up)))
        return 0;
    return ft::guarded([&] {
        auto ours = local != nullptr ? ft::read_offer("the local offer", local) : stripe->local;
        auto theirs =
            remote != nullptr ? ft::read_offer("the remote offer", remote) : stripe->remote;
        auto links = up != nullptr ? std::vector(up, up + count) : stripe->up;
        stripe->stripe.set_candidates(candidates_between(ours, theirs, links));
        stripe->local = std::move(ours);
        stripe->remote = std::move(theirs);
        stripe->up = std::move(links);
    });
}

int fabtopo_stripe_add(fabtopo_stripe* stripe, void* context, size_t offset, size_t length) {
    if (const int status = ft::require_arguments(__func__, stripe)) return status;
    if (length > SIZE_MAX - offset)
        return ft::fail(FI_EINVAL, "{}: the range ends beyond SIZE_MAX", __func__);
    return ft::guarded([&] { stripe->stripe.add(context, offset, length); });
}

int fabtopo_stripe_next(fabtopo_stripe* stripe, uint64_t now_ns, fabtopo_step* step) {
    if (const int status = ft::begin_call(__func__, step, stripe)) return status;
    const ft::StripeStep next = stripe->stripe.next(time_of(now_ns));
    if (next.action == StripeAction::stuck) {
        return ft::fail(
            FI_ETIMEDOUT,
            "no byte has reached the peer for {} s; `fabtopo survey` tells which NICs of "
            "the two hosts meet",
            ft::Stripe::longest_standstill.count());
    }
    *step = {static_cast<fabtopo_action>(next.action),
             next.id,
             next.local,
             next.remote,
             next.context,
             next.offset,
             next.length,
             0};
    if (next.action == StripeAction::wait)
        step->wake_ns =
            next.wake == ft::never ? UINT64_MAX : static_cast<uint64_t>(next.wake.count());
    return 0;
}

int fabtopo_stripe_report(fabtopo_stripe* stripe, uint64_t id, int status, uint64_t now_ns) {
    using Outcome = ft::Stripe::Outcome;
    if (const int failure = ft::require_arguments(__func__, stripe)) return failure;
    if (id == 0) return ft::fail(FI_EINVAL, "{}: 0 is the id of no step", __func__);
    const Outcome outcome = status == 0            ? Outcome::done
                            : status == -FI_EAGAIN ? Outcome::refused
                                                   : Outcome::failed;
    stripe->stripe.report(id, outcome, time_of(now_ns));
    return 0;
}

int fabtopo_stripe_pairs(const fabtopo_stripe* stripe, fabtopo_pair* pairs, size_t* count) {
    const size_t room = count != nullptr && pairs != nullptr ? *count : 0;
    if (const int status = ft::begin_call(__func__, count, stripe)) return status;
    return ft::guarded([&] {
        const auto shares = stripe->stripe.shares();
        *count = shares.size();
        if (*count > room) throw ft::Error(FI_ETOOSMALL, "there are {} pairs", *count);
        std::ranges::transform(shares, pairs, [](const ft::Stripe::Share& share) {
            return fabtopo_pair{share.local, share.remote, share.weight};
        });
    });
}
