// Which lane of a stripe gets the next piece, and how large that is.
#include <algorithm>
#include <limits>

#include "core/transfer/stripe.hpp"

namespace ft {

using namespace std::chrono_literals;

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
    constexpr std::uint64_t piece_alignment = 4096;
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
                          static_cast<double>(piece.length * Lane::slot_count);
    return static_cast<double>(quickest.count()) * (4 + rounds);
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

}  // namespace ft
