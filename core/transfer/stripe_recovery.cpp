// What a stripe does about a lane that fails: it rests the lane, fences it, and tries it again.
#include <algorithm>

#include "core/transfer/stripe.hpp"

namespace ft {

using namespace std::chrono_literals;

/// It runs again at the next call if it gives a step.
std::optional<StripeStep> Stripe::review() noexcept {
    for (const std::size_t at : order_) rest_if_overdue(lanes_[at]);
    next_review_ = choose_lanes(lanes_, order_, now_, in_use_);
    for (const std::size_t at : order_) {
        Lane& lane = lanes_[at];
        if (const auto step = step_of_trial(lane)) {
            review_by(now_);
            return step;
        }
        if (lane.state != Lane::State::working) continue;
        for (const Slot& slot : lane.slots) {
            if (slot.state == Slot::State::under_way) review_by(slot.due);
        }
    }
    return std::nullopt;
}

void Stripe::rest_if_overdue(Lane& lane) noexcept {
    if (is_fenced(lane)) return;
    if (lane.state == Lane::State::trying && now_ >= lane.until) rest(lane);
    if (lane.state != Lane::State::working) return;
    const bool has_overdue = std::ranges::any_of(lane.slots, [&](const Slot& slot) {
        return slot.state == Slot::State::under_way && now_ >= slot.due;
    });
    // Where no lane is prompt, the network or the peer may merely be slower than we wait.
    const auto is_prompt = [&](std::size_t at) {
        const Lane& other = lanes_[at];
        return &other != &lane && other.state == Lane::State::working &&
               (other.taken_slots == 0 || now_ - other.last_posted < lane.patience / 2);
    };
    if (has_overdue && std::ranges::none_of(in_use_, is_prompt))
        lane.patience = std::min(2 * lane.patience, Lane::most_patience);
    if (has_overdue) rest(lane);
}

/// A probe would wait behind the pieces that are stuck, so those are fenced first. A fence also
/// gives a new connection to a lane whose probes go unanswered. Those do no harm, so it gets one
/// only if there is work and no other lane would be interrupted.
std::optional<StripeStep> Stripe::step_of_trial(Lane& lane) noexcept {
    if (lane.state != Lane::State::trying || is_fenced(lane)) return std::nullopt;
    review_by(lane.until);
    if (!lane.owes_probe) return std::nullopt;
    if (lane.strays > 0 || !lane.has_room() || lane.needs_new_connection) {
        const auto shares_remote = [&](std::size_t at) {
            return lanes_[at].pair.remote == lane.pair.remote;
        };
        const bool is_worth_it =
            lane.strays > 0 || (!backlog_.empty() && std::ranges::none_of(in_use_, shares_remote));
        if (is_worth_it && !fence_ && now_ >= no_fence_before_)
            return begin_fence(lane.pair.remote);
        if (lane.strays > 0 || !lane.has_room()) return std::nullopt;
    }
    if (now_ < lane.paused_until) {
        review_by(lane.paused_until);
        return std::nullopt;
    }
    lane.owes_probe = false;
    return post(lane, {});
}

/// It stops every lane to that NIC.
StripeStep Stripe::begin_fence(std::uint32_t remote) noexcept {
    fence_ = {++piece_count_ << place_bits, remote};
    for (Lane& lane : lanes_) {
        if (!is_fenced(lane)) continue;
        give_up(lane);
        if (lane.state == Lane::State::working) start_trial(lane, now_);
    }
    review_by(now_);
    return {.action = Action::fence, .id = fence_->id, .remote = remote};
}

void Stripe::end_fence(Outcome outcome) noexcept {
    for (Lane& lane : lanes_) {
        if (!is_fenced(lane)) continue;
        if (lane.state == Lane::State::trying) start_trial(lane, now_);
        if (outcome == Outcome::done) lane.needs_new_connection = false;
        for (Slot& slot : lane.slots) {
            if (outcome == Outcome::done && slot.state != Slot::State::free) release(lane, slot);
        }
    }
    if (outcome != Outcome::done) no_fence_before_ = now_ + Lane::least_patience;
    fence_.reset();
    review_by(now_);
}

/// A provider refuses while it connects, and each try may start a connection, so they grow rarer.
/// Refusals are counted, since a lane that has nothing to write cannot show that they have ended.
void Stripe::refuse(Lane& lane, Slot& slot) noexcept {
    constexpr unsigned many_refusals = 16;
    const bool was_under_way = slot.state == Slot::State::under_way;
    if (was_under_way && slot.bytes.length > 0) backlog_.put_back(slot.bytes);
    release(lane, slot);
    if (!was_under_way) return;
    if (lane.refusals++ == 0) lane.refused_since = now_;
    lane.paused_until = now_ + std::clamp<Nanoseconds>((now_ - lane.refused_since) / 8, 20us, 20ms);
    lane.owes_probe = slot.bytes.length == 0;
    if (lane.owes_probe) review_by(lane.paused_until);
    if (lane.state == Lane::State::working && lane.refusals >= many_refusals &&
        now_ - lane.refused_since >= lane.patience)
        rest(lane);
}

/// A probe costs nothing, and is repeated often. A lane that answers probes and loses data, as with
/// a wrong MTU, holds up a transfer each time, so its rests grow to a minute while others work.
void Stripe::rest(Lane& lane) noexcept {
    constexpr Nanoseconds shortest_rest = 250ms;
    const unsigned doublings =
        lane.bytes_under_way > 0 ? std::min(lane.losses++, 8U) : std::min(lane.silences++, 2U);
    // Under verbs a connection can stay half made after its rail has recovered. One that is merely
    // slow in the making must not be cut off, so the first new one comes after some seconds.
    if (lane.bytes_under_way == 0 && (lane.silences == 8 || lane.silences % 16 == 0))
        lane.needs_new_connection = true;
    give_up(lane);
    lane.state = Lane::State::resting;
    lane.until = now_ + shortest_rest * (1U << doublings);
    lane.has_failed = true;
    lane.pace.forget();
    review_by(now_);
}

}  // namespace ft
