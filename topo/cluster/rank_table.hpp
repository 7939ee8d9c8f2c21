#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "topo/cluster/pool.hpp"
#include "topo/cluster/record.hpp"

namespace ft::cluster {

/// Its texts belong to the RankTable, and a NUL follows each.
using RailView = BasicRail<std::string_view>;

/// The records of ranks 0 to size() - 1, with all that they repeat stored once.
class RankTable {
public:
    class Builder;

    /// A Record, with numbers for its texts and its fabric. 0 is the empty text, and no fabric.
    /// Equal hostnames may have different numbers.
    struct Entry {
        Pool::Id host;
        Pool::Id hostname;
        Pool::Id platform;
        Pool::Id platform_version;
        Pool::Id model;
        Pool::Id fabric;
        std::optional<PciAddress> pci;
        std::uint32_t partition;
        std::uint32_t rail_count;
        std::uint32_t backup_count;
        StatedWiring wiring;
    };

    [[nodiscard]] Rank size() const noexcept { return static_cast<Rank>(entries_.size()); }
    Entry operator[](Rank rank) const noexcept;

    [[nodiscard]] const Pool& texts() const noexcept { return texts_; }
    /// Fabrics are numbered from 1 to this.
    [[nodiscard]] std::uint32_t fabric_count() const noexcept { return fabrics_.size() - 1; }
    [[nodiscard]] FabricId fabric(Rank rank) const noexcept {
        return fabrics_.value<FabricId>(entries_[rank].fabric);
    }

    /// The backups are counted after the rails.
    [[nodiscard]] RailView rail(Rank rank, std::size_t index) const noexcept;
    [[nodiscard]] Record record(Rank rank) const;

private:
    /// What the ranks at one place in equal hosts have in common. Pool compares bytes, so neither
    /// kind has padding.
    struct RankKind {
        Pool::Id platform;
        Pool::Id platform_version;
        Pool::Id model;
        std::uint32_t partition;
        std::uint32_t rail_count;
        std::uint32_t backup_count;
        std::uint32_t pci_domain;
        std::uint8_t has_pci;
        std::uint8_t pci_bus;
        std::uint8_t pci_device;
        std::uint8_t pci_function;
        bool states_wiring;
        bool knows_wiring;
        Wiring wiring;
    };

    struct StoredRank {
        Pool::Id kind;
        Pool::Id host;
        Pool::Id hostname;
        Pool::Id fabric;
        std::uint32_t first_rail;
    };

    /// The subnet is apart: on routed RoCE each port has its own.
    struct RailKind {
        std::uint32_t id_from_one;  ///< 0 if unknown, as are the next three.
        std::uint32_t mbps;
        std::uint32_t rate_mbps;
        std::uint16_t function_from_one;
        std::uint16_t cost;
        Pool::Id name;
        Pool::Id network;
    };

    struct StoredRail {
        Pool::Id kind;
        Pool::Id subnet;
    };

    RankTable() = default;

    // A deque grows without a second copy, which would double the peak.
    std::deque<StoredRank> entries_;
    std::deque<StoredRail> rails_;
    Pool texts_;
    Pool fabrics_;
    Pool rank_kinds_;
    Pool rail_kinds_;
};

/// Takes records in any order.
class RankTable::Builder {
public:
    Builder();

    /// `line` is for messages. Throws an Error past the limits, or for another job's size.
    void add(const Record& record, std::size_t line);

    /// Throws an Error for a rank that is missing or repeated.
    RankTable finish() &&;

private:
    struct Origin {
        std::size_t line;
        Rank rank;
    };

    Pool::Id add_text(const std::string& text);
    Pool::Id add_loose_text(const std::string& text);
    void add_rail(const Record::Rail& rail);
    void check_ranks() const;

    RankTable rank_table_;
    std::deque<Origin> origins_;  ///< Of each entry.
    std::optional<Origin> stated_size_;
};

}  // namespace ft::cluster
