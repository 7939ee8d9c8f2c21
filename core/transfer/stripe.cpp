#include "core/transfer/stripe.hpp"

#include <bit>
#include <limits>
#include <utility>

namespace ft {
namespace {

using namespace std::chrono_literals;
using Action = StripeStep::Action;

constexpr std::size_t slots_per_lane = std::tuple_size_v<decltype(Lane::slots)>;
/// An id is the piece's number, followed by so many bits for its lane and slot.
constexpr unsigned place_bits = 12;
constexpr std::size_t most_lanes = (std::size_t{1} << place_bits) / slots_per_lane;
constexpr std::uint64_t piece_alignment = 4096;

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
    backlog_.make_room(room * slots_per_lane);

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

/// All lanes should finish at one time. So a lane takes no more than it can carry by the time at
/// which all together would have carried everything, and a slow one none of a small transfer. What
/// is too small to divide goes to the lane that delivers it first.
std::optional<StripeStep> Stripe::next_piece(Nanoseconds& wake) noexcept {
    if (backlog_.waiting_bytes() == 0) return std::nullopt;
    auto all_bytes = static_cast<double>(backlog_.waiting_bytes());
    double all_rates = 0;
    for (const std::size_t at : in_use_) {
        all_bytes += static_cast<double>(lanes_[at].bytes_under_way);
        all_rates += lanes_[at].pace.bytes_per_ns();
    }
    const auto least = static_cast<double>(std::min(Pace::least_piece, backlog_.next().length));
    const auto is_ready = [&](const Lane& lane) {
        return lane.has_room() && now_ >= lane.paused_until;
    };
    struct Choice {
        Lane* lane = nullptr;
        double ns = std::numeric_limits<double>::infinity();
        double bytes = 0;
    };
    const double longest_ns = longest_small_piece_ns();
    // A lane that lags may spend a 64th of the time on showing whether it still does.
    const auto lags = [&](const Lane& lane) {
        return static_cast<double>(lane.small_piece_time.count()) > longest_ns &&
               (now_ - lane.last_posted) / 64 < lane.small_piece_time;
    };
    Choice sharer;
    Choice quickest{.bytes = least};
    for (const std::size_t at : in_use_) {
        Lane& lane = lanes_[at];
        if (lags(lane)) continue;
        if (now_ < lane.paused_until) wake = std::min(wake, lane.paused_until);
        const double rate = lane.pace.bytes_per_ns();
        const auto under_way = static_cast<double>(lane.bytes_under_way);
        double share = all_bytes * rate / all_rates - under_way;
        if (share < least && deserves_a_chance(lane)) {
            lane.pace.forget();
            share = least;
        }
        if (is_ready(lane) && share >= least && under_way / rate < sharer.ns)
            sharer = {&lane, under_way / rate, share};
        if ((under_way + least) / rate < quickest.ns)
            quickest = {&lane, (under_way + least) / rate, least};
    }
    const Choice& choice = sharer.lane != nullptr ? sharer : quickest;
    if (choice.lane == nullptr || !is_ready(*choice.lane)) return std::nullopt;
    const auto bytes = static_cast<std::uint64_t>(
        std::min(choice.bytes, static_cast<double>(choice.lane->pace.piece_bytes())));
    return post(*choice.lane,
                backlog_.take((bytes + piece_alignment - 1) / piece_alignment * piece_alignment));
}

/// A lane that is always passed over could never show that it is faster than we think.
bool Stripe::deserves_a_chance(const Lane& lane) const noexcept {
    constexpr std::uint64_t many_pieces = 256;
    return lane.taken_slots == 0 && backlog_.waiting_bytes() >= 4 * Pace::least_piece &&
           (!lane.pace.is_measured() ||
            (piece_count_ - lane.last_piece_number > many_pieces && now_ - lane.last_posted > 1s));
}

/// Small transfers tell little of rates, so lanes are compared by their times. One may take four
/// times as long as the quickest, and besides as long as that would need for all that waits.
double Stripe::longest_small_piece_ns() noexcept {
    const Bytes& piece = backlog_.next();
    if (!backlog_[piece.transfer].is_small) return std::numeric_limits<double>::infinity();
    Nanoseconds quickest = never;
    for (const std::size_t at : in_use_) quickest = std::min(quickest, lanes_[at].small_piece_time);
    const double rounds = static_cast<double>(backlog_.waiting_bytes()) /
                          static_cast<double>(piece.length * slots_per_lane);
    return static_cast<double>(quickest.count()) * (4 + rounds);
}

/// A piece is overdue when it has taken four times as long as expected, and the patience besides.
StripeStep Stripe::post(Lane& lane, const Bytes& bytes) noexcept {
    Slot& slot = *std::ranges::find(lane.slots, Slot::State::free, &Slot::state);
    const auto place = static_cast<std::size_t>(&lane - lanes_.data()) * slots_per_lane +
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

void Stripe::report(std::uint64_t id, Outcome outcome, Nanoseconds now) noexcept {
    now_ = std::max(now_, now);
    if (fence_ && fence_->id == id) return end_fence(outcome);
    const std::size_t place = id % (std::uint64_t{1} << place_bits);
    if (place / slots_per_lane >= lanes_.size()) return;
    Lane& lane = lanes_[place / slots_per_lane];
    Slot& slot = lane.slots[place % slots_per_lane];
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

/// The first measure also corrects the other lanes' guesses, which keep the plan's ratios.
void Stripe::learn(Lane& lane, const Slot& slot) noexcept {
    const Nanoseconds before = lane.small_piece_time;
    const bool has_queued = slot.posted < lane.pace.last_completion();
    if (backlog_[slot.bytes.transfer].is_small && (!has_queued || before == 0ns)) {
        const Nanoseconds took = now_ - slot.posted + 1ns;
        lane.small_piece_time = before > 0ns ? std::min(took, before + before / 4 + 1ns) : took;
    }
    const bool was_measured = lane.pace.is_measured();
    lane.pace.take_in(slot.bytes.length, slot.posted, now_);
    if (was_measured || !lane.pace.is_measured()) return;
    const double factor = lane.pace.bytes_per_ns() / Pace(lane.pair.rate).bytes_per_ns();
    for (Lane& other : lanes_) {
        if (other.pace.is_measured()) continue;
        other.pace = Pace(other.pair.rate);
        other.pace.scale_guess(factor);
    }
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
