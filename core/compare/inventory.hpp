// All that matters of one machine, as facts in text, so that machines can be compared.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/topology.hpp"

namespace ft {

/// What a change in a fact means.
enum class Nature {
    setting,      ///< Any change counts, unless it is for the better.
    amount,       ///< More is better.
    agreement,    ///< Hosts should agree in it, and less is a fault.
    name,         ///< The device is the same.
    consequence,  ///< It follows from other facts.
    connection,   ///< Where a device leads, which differs between racks.
};

/// Why a fact cannot be compared. The earlier ones leave more unseen.
enum class Obstacle {
    no_health,
    needs_root,
    placeholder,
    filter,
    may_be_idle,
    one_side,
    no_neighbour,
    other_rack
};

struct Fact {
    std::string property;
    std::string value;
    Nature nature = Nature::setting;
    std::uint64_t amount = 0;  ///< Of two values, the one with more is better.
    std::string shown{};       ///< Where people know the value by other words.
    /// What it is on a machine that does not state it; null if it is then unknown.
    const char* otherwise = nullptr;
    std::optional<Obstacle> obstacle{};  ///< Where the source should tell the value, and does not.

    [[nodiscard]] const std::string& text() const { return shown.empty() ? value : shown; }
};

struct SubjectLabel {
    std::string title{};  ///< "NIC mlx5_0 (0000:15:00.0)"
    std::string name{};   ///< "mlx5_0"
    std::optional<PciAddress> pci{};
    bool filtered = false;  ///< A NIC that the user's filters leave out.
};

/// A thing that facts are about.
struct Subject {
    SubjectLabel label;
    bool missed = true;    ///< Whether its absence on another machine matters.
    bool is_rail = false;  ///< An accelerator, or a NIC that is meant for their data.
    std::vector<Fact> facts{};

    [[nodiscard]] const Fact* find(const std::string& property) const;
};

/// In the order of a report.
enum class SubjectKind { machine, accelerator, nic, pci_switch, pci_port, numa_node };

const char* name_of(SubjectKind kind) noexcept;

struct SubjectKey {
    SubjectKind kind;
    std::string id;  ///< The same on machines of one kind: an address, a name or a number.

    /// By length first, which sorts numbers, and addresses with long domains.
    bool operator<(const SubjectKey& other) const {
        return std::forward_as_tuple(kind, id.size(), id) <
               std::forward_as_tuple(other.kind, other.id.size(), other.id);
    }
};

using Inventory = std::map<SubjectKey, Subject>;

/// A fact that the source does not have is left out. NICs are known by the names that an anonymous
/// capture of the host `host_name` would give them, since a name may hold a MAC address.
Inventory inventory_of(const Topology& topology, std::string_view host_name = {});

}  // namespace ft
