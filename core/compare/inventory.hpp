// All that matters of one machine, as facts in text, so that machines can be compared.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "core/topology.hpp"

namespace ft {

/// What a change in a fact means.
enum class Nature {
    setting,      ///< Any change counts.
    amount,       ///< More is better.
    name,         ///< The device is the same.
    consequence,  ///< It follows from other facts.
    of_one_host,  ///< Healthy hosts of one kind differ in it.
};

struct Fact {
    std::string property;
    std::string value;
    Nature nature = Nature::setting;
    std::uint64_t amount = 0;
    std::string shown{};  ///< Where people know the value by other words.
    /// What it is on a machine that does not state it; null if it is then unknown.
    const char* otherwise = nullptr;

    [[nodiscard]] const std::string& text() const { return shown.empty() ? value : shown; }
};

// The properties that `doctor --expect` treats apart.
inline constexpr const char* memlock_limit = "memlock";
inline constexpr const char* port_state = "state";
inline constexpr const char* driver_listing = "known to its driver";

struct SubjectLabel {
    std::string title{};  ///< "NIC mlx5_0 (0000:15:00.0)"
    std::string name{};   ///< "mlx5_0"
    std::optional<PciAddress> pci{};
    bool filtered = false;  ///< A NIC that the user's filters leave out.
};

/// A thing that facts are about.
struct Subject {
    SubjectLabel label;
    bool missed = true;  ///< Whether its absence on another machine matters.
    std::vector<Fact> facts{};

    [[nodiscard]] const Fact* find(const std::string& property) const;
};

/// In the order of a report.
enum class SubjectKind { machine, accelerator, nic, pci_switch, pci_port, numa_node };

const char* name_of(SubjectKind kind) noexcept;

/// The id is the same on machines of one kind: an address, a name or a number. Its length comes
/// first, which sorts numbers, and addresses with long domains.
using SubjectKey = std::tuple<SubjectKind, std::size_t, std::string>;
using Inventory = std::map<SubjectKey, Subject>;

/// A fact that the source does not have is left out.
Inventory inventory_of(const Topology& topology);

}  // namespace ft
