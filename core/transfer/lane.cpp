#include "core/transfer/lane.hpp"

namespace ft {
namespace {

class LaneChooser {
public:
    LaneChooser(std::span<Lane> lanes, std::span<const std::size_t> order, Nanoseconds now,
                std::vector<std::size_t>& in_use)
        : lanes_(lanes), order_(order), now_(now), in_use_(in_use) {}

    Nanoseconds run() noexcept {
        in_use_.clear();
        std::size_t planned = 0;
        for (const std::size_t at : order_) {
            Lane& lane = lanes_[at];
            if (!lane.pair.is_planned) continue;
            ++planned;
            if (lane.state == Lane::State::working) in_use_.push_back(at);
            try_if_rested(lane);
            missing_ += lane.has_failed ? 1U : 0U;
        }
        if (planned == 0) missing_ = 1;
        for (const bool near : {true, false}) take_replacements(near);
        std::size_t trials = 0;
        for (const Lane::State state : {Lane::State::trying, Lane::State::untried}) {
            for (const std::size_t at : order_) {
                Lane& lane = lanes_[at];
                if (trials < 3 * missing_ && lane.state == state && could_replace(lane))
                    trials += try_if_rested(lane) ? 1U : 0U;
            }
        }
        for (; trials < 3 * missing_; ++trials) {
            Lane* const lane = first_to_end_its_rest();
            if (lane == nullptr || !try_if_rested(*lane)) break;
        }
        if (in_use_.empty()) shorten_rests();
        return next_end_of_rest_;
    }

private:
    void take_replacements(bool near) noexcept {
        for (const std::size_t at : order_) {
            const Lane& lane = lanes_[at];
            if (missing_ == 0 || lane.pair.is_near != near || lane.state != Lane::State::working ||
                !could_replace(lane))
                continue;
            in_use_.push_back(at);
            --missing_;
        }
    }

    [[nodiscard]] Lane* first_to_end_its_rest() const noexcept {
        Lane* first = nullptr;
        for (const std::size_t at : order_) {
            Lane& lane = lanes_[at];
            if (lane.state == Lane::State::resting &&
                (first == nullptr || lane.until < first->until) && could_replace(lane))
                first = &lane;
        }
        return first;
    }

    void shorten_rests() noexcept {
        const Nanoseconds latest = now_ + std::chrono::seconds(1);
        for (const std::size_t at : order_) {
            Lane& lane = lanes_[at];
            if (lane.state != Lane::State::resting || lane.until <= latest) continue;
            lane.until = latest;
            next_end_of_rest_ = std::min(next_end_of_rest_, latest);
        }
    }

    [[nodiscard]] bool could_replace(const Lane& lane) const noexcept {
        const auto is_in_the_way = [&](std::size_t at) {
            const cluster::Candidate& other = lanes_[at].pair;
            return other.local == lane.pair.local || other.remote == lane.pair.remote ||
                   (other.is_near && !lane.pair.is_near);
        };
        const auto is_hopeful_and_in_the_way = [&](std::size_t at) {
            return lanes_[at].pair.is_planned && !lanes_[at].has_failed && is_in_the_way(at);
        };
        return !lane.pair.is_planned && std::ranges::none_of(in_use_, is_in_the_way) &&
               std::ranges::none_of(order_, is_hopeful_and_in_the_way);
    }

    /// Whether it is on trial now.
    bool try_if_rested(Lane& lane) noexcept {
        if (lane.state == Lane::State::resting && lane.until > now_) {
            next_end_of_rest_ = std::min(next_end_of_rest_, lane.until);
        } else if (lane.state == Lane::State::resting || lane.state == Lane::State::untried) {
            start_trial(lane, now_);
        }
        return lane.state == Lane::State::trying;
    }

    std::span<Lane> lanes_;
    std::span<const std::size_t> order_;
    Nanoseconds now_;
    std::vector<std::size_t>& in_use_;
    std::size_t missing_ = 0;
    Nanoseconds next_end_of_rest_ = never;
};

}  // namespace

Nanoseconds choose_lanes(std::span<Lane> lanes, std::span<const std::size_t> order, Nanoseconds now,
                         std::vector<std::size_t>& in_use) noexcept {
    return LaneChooser(lanes, order, now, in_use).run();
}

void start_trial(Lane& lane, Nanoseconds now) noexcept {
    // The first probe must also make a connection.
    lane.until = now + (lane.state == Lane::State::untried ? 2 : 1) * lane.patience;
    lane.state = Lane::State::trying;
    lane.owes_probe = true;
    lane.refusals = 0;
    lane.paused_until = {};
}

}  // namespace ft
