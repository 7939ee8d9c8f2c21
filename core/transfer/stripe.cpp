// A stripe's lanes and the pieces on them, from the caller's calls to their completion.
#include "core/transfer/stripe.hpp"

#include <algorithm>

namespace ft {
namespace {

using namespace std::chrono_literals;

bool is_same_pair(const cluster::Candidate& a, const cluster::Candidate& b) {
    return a.local == b.local && a.remote == b.remote;
}

}  // namespace

void Stripe::set_candidates(const std::vector<cluster::Candidate>& candidates) {
    // All that can fail comes before any change.
    const auto is_new = [&](const cluster::Candidate& pair) {
        return std::ranges::none_of(
            lanes_, [&](const Lane& lane) { return is_same_pair(lane.pair, pair); });
    };
    const std::size_t room =
        lanes_.size() + static_cast<std::size_t>(std::ranges::count_if(candidates, is_new));
    lanes_.reserve(room);
    order_.reserve(room);
    in_use_.reserve(room);
    backlog_.make_room(room * Lane::slot_count);

    for (Lane& lane : lanes_) {
        const bool stays = std::ranges::any_of(candidates, [&](const cluster::Candidate& pair) {
            return is_same_pair(lane.pair, pair);
        });
        if (!stays) give_up(lane);
        // A link that has returned is tried at once.
        if (stays && !lane.is_offered) {
            lane.state = Lane::State::untried;
            lane.has_failed = false;
            lane.pace.forget();
        }
        lane.is_offered = stays;
    }
    order_.clear();
    for (const cluster::Candidate& pair : candidates) {
        auto lane = std::ranges::find_if(
            lanes_, [&](const Lane& other) { return is_same_pair(other.pair, pair); });
        if (lane == lanes_.end()) {
            lane = std::ranges::find_if(lanes_, [](const Lane& other) {
                return !other.is_offered && other.taken_slots == 0;
            });
            if (lane == lanes_.end() && lanes_.size() == most_lanes) continue;
            if (lane == lanes_.end()) lane = lanes_.emplace(lanes_.end());
            *lane = Lane();
        }
        lane->pair = pair;
        if (!lane->pace.is_measured()) lane->pace = Pace(pair.rate);
        order_.push_back(static_cast<std::size_t>(lane - lanes_.begin()));
    }
    std::erase_if(in_use_, [&](std::size_t at) {
        return !lanes_[at].is_offered || lanes_[at].state != Lane::State::working;
    });
    review_by(now_);
}

void Stripe::add(void* context, std::uint64_t offset, std::uint64_t length) {
    backlog_.add(context, offset, length);
}

StripeStep Stripe::next(Nanoseconds now) noexcept {
    now_ = std::max(now_, now);
    if (now_ >= next_review_) {
        if (const auto step = review()) return *step;
    }
    Nanoseconds wake = next_review_;
    if (backlog_.empty()) return {.wake = wake};
    if (const auto step = finish_oldest()) return *step;
    if (stuck_at_ == never) stuck_at_ = now_ + longest_standstill;
    if (now_ >= stuck_at_) {
        stuck_at_ = never;
        return {Action::stuck};
    }
    if (const auto step = next_piece(wake)) return *step;
    if (no_fence_before_ > now_) wake = std::min(wake, no_fence_before_);
    return {.wake = std::min(wake, stuck_at_)};
}

std::optional<StripeStep> Stripe::finish_oldest() noexcept {
    const std::uint64_t number = backlog_.oldest();
    const Backlog::Transfer oldest = backlog_[number];
    if (oldest.unconfirmed_bytes > 0) return std::nullopt;
    if (oldest.strays == 0) {
        backlog_.drop_oldest();
        stuck_at_ = never;
        return StripeStep{.action = Action::done, .context = oldest.context};
    }
    if (fence_ || now_ < no_fence_before_) return std::nullopt;
    const auto holds_stray = [&](const Lane& lane) {
        return std::ranges::any_of(lane.slots, [&](const Slot& slot) {
            return slot.state == Slot::State::given_up && slot.bytes.length > 0 &&
                   slot.bytes.transfer == number;
        });
    };
    return begin_fence(std::ranges::find_if(lanes_, holds_stray)->pair.remote);
}

/// A piece is overdue when it has taken four times as long as expected, and the patience besides.
StripeStep Stripe::post(Lane& lane, const Bytes& bytes) noexcept {
    Slot& slot = *std::ranges::find(lane.slots, Slot::State::free, &Slot::state);
    const auto place = static_cast<std::size_t>(&lane - lanes_.data()) * Lane::slot_count +
                       static_cast<std::size_t>(&slot - lane.slots.data());
    ++lane.taken_slots;
    lane.bytes_under_way += bytes.length;
    lane.last_posted = now_;
    lane.last_piece_number = ++piece_count_;
    const Nanoseconds expected =
        lane.pace.is_measured() ? lane.pace.time_for(lane.bytes_under_way) : 0ns;
    slot = {Slot::State::under_way, piece_count_ << place_bits | place, bytes, now_,
            now_ + lane.patience + 4 * expected};
    review_by(slot.due);
    return {.action = Action::write,
            .id = slot.id,
            .local = lane.pair.local,
            .remote = lane.pair.remote,
            .context = bytes.length > 0 ? backlog_[bytes.transfer].context : nullptr,
            .offset = bytes.offset,
            .length = bytes.length};
}

void Stripe::report(std::uint64_t id, Outcome outcome, Nanoseconds now) noexcept {
    now_ = std::max(now_, now);
    if (fence_ && fence_->id == id) return end_fence(outcome);
    const std::size_t place = id % (std::uint64_t{1} << place_bits);
    if (place / Lane::slot_count >= lanes_.size()) return;
    Lane& lane = lanes_[place / Lane::slot_count];
    Slot& slot = lane.slots[place % Lane::slot_count];
    if (slot.state == Slot::State::free || slot.id != id) return;
    if (outcome == Outcome::done) return complete(lane, slot);
    if (outcome == Outcome::refused) return refuse(lane, slot);
    // The bytes of a write that has failed may land all the same.
    if (slot.state == Slot::State::under_way) rest(lane);
    slot.id = 0;
    if (slot.bytes.length > 0) return;
    release(lane, slot);
    // Under verbs a connection that has failed once fails for good.
    if (lane.silences == 1) lane.needs_new_connection = true;
}

void Stripe::complete(Lane& lane, Slot& slot) noexcept {
    const bool is_in_time = slot.state == Slot::State::under_way;
    if (slot.bytes.length > 0) {
        learn(lane, slot);
        if (is_in_time) {
            backlog_[slot.bytes.transfer].unconfirmed_bytes -= slot.bytes.length;
            stuck_at_ = never;
            lane.losses = 0;
            lane.patience = std::max(Lane::least_patience, lane.patience - lane.patience / 16);
        } else {
            lane.patience = std::clamp(now_ - slot.posted, lane.patience, Lane::most_patience);
        }
    }
    release(lane, slot);
    lane.refusals = 0;
    lane.paused_until = {};
    if (lane.state == Lane::State::working || lane.strays > 0 || is_fenced(lane) ||
        !lane.is_offered)
        return;
    for (Slot& probe : lane.slots) {
        if (probe.state != Slot::State::free) release(lane, probe);
    }
    lane.state = Lane::State::working;
    lane.has_failed = false;
    lane.silences = 0;
    lane.needs_new_connection = false;
    review_by(now_);
}

void Stripe::give_up(Lane& lane) noexcept {
    for (Slot& slot : lane.slots) {
        if (slot.state != Slot::State::under_way) continue;
        slot.state = Slot::State::given_up;
        if (slot.bytes.length == 0) continue;
        backlog_.put_back(slot.bytes);
        ++backlog_[slot.bytes.transfer].strays;
        ++lane.strays;
    }
    lane.bytes_under_way = 0;
}

void Stripe::release(Lane& lane, Slot& slot) noexcept {
    if (slot.state == Slot::State::under_way) {
        lane.bytes_under_way -= slot.bytes.length;
    } else if (slot.bytes.length > 0) {
        --backlog_[slot.bytes.transfer].strays;
        --lane.strays;
    }
    slot.state = Slot::State::free;
    --lane.taken_slots;
}

std::vector<Stripe::Share> Stripe::shares() const {
    std::vector<Share> shares;
    double sum = 0;
    for (const std::size_t at : order_) {
        const Lane& lane = lanes_[at];
        if (in_use_.empty() ? !lane.pair.is_planned || lane.has_failed
                            : std::ranges::count(in_use_, at) == 0)
            continue;
        shares.push_back({lane.pair.local, lane.pair.remote, lane.pace.bytes_per_ns()});
        sum += shares.back().weight;
    }
    for (Share& share : shares) share.weight /= sum;
    return shares;
}

}  // namespace ft
