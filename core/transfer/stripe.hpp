// Divides transfers to one peer among pairs of NICs, by what they really carry. It is a pure state
// machine: the caller moves the bytes and passes the time in. <fabtopo/stripe.h> has the contract.
#pragma once

#include <optional>

#include "core/transfer/lane.hpp"

namespace ft {

struct StripeStep {
    /// The first four have the values of enum fabtopo_action.
    enum class Action { wait, write, fence, done, stuck };

    Action action = Action::wait;
    std::uint64_t id = 0;
    std::uint32_t local = 0;
    std::uint32_t remote = 0;
    void* context = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    Nanoseconds wake = never;
};

/// Only set_candidates(), add() and shares() allocate.
class Stripe {
public:
    enum class Outcome { done, refused, failed };

    /// With bytes to deliver and no progress for this long, next() says `stuck`.
    static constexpr std::chrono::seconds longest_standstill{30};

    /// Pairs that stay keep what is known of them.
    void set_candidates(const std::vector<cluster::Candidate>& candidates);

    void add(void* context, std::uint64_t offset, std::uint64_t length);
    StripeStep next(Nanoseconds now) noexcept;
    /// An id that has been reported or fenced is passed over.
    void report(std::uint64_t id, Outcome outcome, Nanoseconds now) noexcept;

    struct Share {
        std::uint32_t local;
        std::uint32_t remote;
        double weight;
    };
    /// The pairs in use. While there is none, the planned ones that have not failed.
    [[nodiscard]] std::vector<Share> shares() const;

private:
    struct Fence {
        std::uint64_t id;
        std::uint32_t remote;
    };

    using Action = StripeStep::Action;

    /// An id is the piece's number, followed by so many bits for its lane and slot.
    static constexpr unsigned place_bits = 12;
    static constexpr std::size_t most_lanes = (std::size_t{1} << place_bits) / Lane::slot_count;

    std::optional<StripeStep> finish_oldest() noexcept;
    StripeStep post(Lane& lane, const Bytes& bytes) noexcept;
    void complete(Lane& lane, Slot& slot) noexcept;
    void give_up(Lane& lane) noexcept;
    void release(Lane& lane, Slot& slot) noexcept;

    // These are in stripe_schedule.cpp.
    std::optional<StripeStep> next_piece(Nanoseconds& wake) noexcept;
    [[nodiscard]] bool deserves_a_chance(const Lane& lane) const noexcept;
    double longest_small_piece_ns() noexcept;
    void learn(Lane& lane, const Slot& slot) noexcept;

    // These are in stripe_recovery.cpp.
    std::optional<StripeStep> review() noexcept;
    void rest_if_overdue(Lane& lane) noexcept;
    std::optional<StripeStep> step_of_trial(Lane& lane) noexcept;
    StripeStep begin_fence(std::uint32_t remote) noexcept;
    void end_fence(Outcome outcome) noexcept;
    void refuse(Lane& lane, Slot& slot) noexcept;
    void rest(Lane& lane) noexcept;

    [[nodiscard]] bool is_fenced(const Lane& lane) const noexcept {
        return fence_ && fence_->remote == lane.pair.remote;
    }
    void review_by(Nanoseconds time) noexcept { next_review_ = std::min(next_review_, time); }

    std::vector<Lane> lanes_;         // they never move, since ids hold their places
    std::vector<std::size_t> order_;  // the offered ones, best first
    std::vector<std::size_t> in_use_;
    Backlog backlog_;
    std::optional<Fence> fence_;
    Nanoseconds no_fence_before_{};
    Nanoseconds now_{};
    Nanoseconds next_review_{};  // until then nothing is overdue, and no lane changes
    Nanoseconds stuck_at_ = never;
    std::uint64_t piece_count_ = 0;
};

}  // namespace ft
