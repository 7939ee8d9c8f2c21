// One pair of NICs within a stripe, and which of them the stripe uses.
#pragma once

#include <array>
#include <span>

#include "core/transfer/backlog.hpp"
#include "core/transfer/pace.hpp"
#include "topo/cluster/candidates.hpp"

namespace ft {

inline constexpr Nanoseconds never = Nanoseconds::max();

/// A piece that the engine has been given. One without bytes is a probe.
struct Slot {
    enum class State { free, under_way, given_up };

    State state = State::free;
    std::uint64_t id = 0;
    Bytes bytes{};
    Nanoseconds posted{};
    Nanoseconds due{};
};

struct Lane {
    enum class State {
        untried,
        trying,  ///< It waits for a probe's completion until `until`.
        working,
        resting,  ///< It has failed, and may be tried again from `until` on.
    };

    /// TCP sends a lost packet again after 200 ms.
    static constexpr Nanoseconds least_patience = std::chrono::milliseconds(300);
    static constexpr Nanoseconds most_patience = std::chrono::seconds(8);
    static constexpr std::size_t slot_count = 8;

    cluster::Candidate pair{};
    bool is_offered = true;  ///< False once a NIC of it is down, or has left its offer.
    State state = State::untried;
    bool has_failed = false;  ///< Since it last worked.
    bool owes_probe = false;
    bool needs_new_connection = false;
    Nanoseconds until{};
    Nanoseconds patience = least_patience;  ///< How late a piece may be.
    unsigned silences = 0;                  ///< Probes that have failed in a row.
    unsigned losses = 0;                    ///< Failures with data at stake, in a row.
    unsigned refusals = 0;  ///< Writes that the provider has not taken since the last completion.
    Nanoseconds refused_since{};
    Nanoseconds paused_until{};
    Nanoseconds last_posted{};
    std::uint64_t last_piece_number = 0;

    Pace pace{};
    /// What a piece of a small transfer takes with none before it, or 0 if there has been none. It
    /// falls at once and rises slowly, so that one delay does not count.
    Nanoseconds small_piece_time{};
    std::array<Slot, slot_count> slots{};
    std::size_t taken_slots = 0;
    std::size_t strays = 0;  ///< Pieces with bytes that were given up, and may still land.
    std::uint64_t bytes_under_way = 0;

    [[nodiscard]] bool has_room() const noexcept { return taken_slots < slots.size(); }
};

/// Chooses among `lanes`, of which `order` lists the offered ones, best first. It fills `in_use`,
/// and starts a trial on each lane that should have one now. Returns when a rest ends that matters.
///  1. The planned lanes are always used, or tried.
///  2. Each of them that has failed may be replaced by a lane whose NICs are both idle. A backup is
///     usually another accelerator's rail, so it serves only where no two rails work.
///  3. Three lanes are tried at once for each that is missing: those that were never tried, and
///     then those whose rest ended first.
///  4. While no lane works, none rests for more than a second.
Nanoseconds choose_lanes(std::span<Lane> lanes, std::span<const std::size_t> order, Nanoseconds now,
                         std::vector<std::size_t>& in_use) noexcept;

void start_trial(Lane& lane, Nanoseconds now) noexcept;

}  // namespace ft
