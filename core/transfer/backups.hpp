// Which other NICs a memory should turn to, and in which order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "topo/plan/plan.hpp"

namespace ft {

inline constexpr std::size_t max_backups = 256;

struct Backup {
    NicId nic = 0;
    /// How much worse than a rail it is, from 0. Offers carry it, so its scale must stay as
    /// docs/pairing.md has it.
    std::uint32_t cost = 0;
};

/// Both arguments must outlive it.
class BackupOrder {
public:
    BackupOrder(const Machine& machine, const Plan& plan);

    /// Puts the best of the usable NICs that are not in `rails`, which is sorted, into `backups`,
    /// and returns their number. It allocates nothing. Each of these decides before the next:
    ///  1. NICs that a pin reserves come last, and before them those that a narrow link makes slow.
    ///  2. The nearer path, then the nearer NUMA node, then the higher rate.
    ///  3. The fewest accelerators that have it as a rail.
    ///  4. The next id after the rails', so that neighbours do not all turn to one NIC.
    [[nodiscard]] std::size_t best(std::optional<NodeId> from, std::span<const NicId> rails,
                                   std::span<Backup, max_backups> backups) const;

private:
    [[nodiscard]] std::uint32_t cost_of(std::optional<NodeId> from, NicId id, bool slow) const;

    const Machine& machine_;
    const Plan& plan_;
    std::vector<std::uint32_t> users_;  // by NIC
    std::vector<bool> pinned_;          // by NIC
};

}  // namespace ft
