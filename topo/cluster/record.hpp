#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topo/model/bandwidth.hpp"
#include "topo/model/interconnect.hpp"
#include "topo/model/pci_address.hpp"
#include "topo/model/wiring.hpp"

namespace ft::cluster {

using Rank = std::uint32_t;

inline constexpr unsigned record_format = 1;
inline constexpr unsigned offer_format = 1;
inline constexpr Rank max_ranks = 1U << 24U;
inline constexpr std::size_t max_record_bytes = 0xffff;
inline constexpr std::size_t max_rails = 256;  ///< With the backups.
inline constexpr std::uint32_t max_backup_cost = 255;
inline constexpr std::size_t max_text_bytes = 255;

/// Texts are empty where they are unknown, here and in Record.
template <typename Text>
struct BasicRail {
    std::optional<std::uint32_t> id{};  ///< Its NIC's place among all those of its machine.
    Text name{};
    Text network{};
    Text subnet{};
    std::optional<Bandwidth> bandwidth{};
    /// What it carries as one of its set, where that is not its bandwidth.
    std::optional<Bandwidth> rate{};
    std::optional<std::uint8_t> function{};  ///< Which of its card's functions an EFA is.
    std::uint32_t cost = 0;                  ///< Of a backup: how much worse than a rail it is.

    /// The same with another type of text.
    template <typename Other>
    [[nodiscard]] BasicRail<Other> as() const {
        return {id, Other(name), Other(network), Other(subnet), bandwidth, rate, function, cost};
    }
    /// The lesser of two offers decides their ties, at both ends and in every version. So a new
    /// member must stay out of this order.
    auto operator<=>(const BasicRail&) const = default;
};

/// What a record or an offer says of its site's wiring.
struct StatedWiring {
    /// Whether it has the key at all. One without it comes from a version that pairs by the
    /// caller's flags alone.
    bool is_stated = false;
    std::optional<Wiring> known{};

    bool operator==(const StatedWiring&) const = default;
};

/// What one rank says about itself. docs/cluster.md has the stored form.
struct Record {
    using Rail = BasicRail<std::string>;

    Rank rank = 0;
    std::optional<Rank> ranks{};  ///< Of the whole job. Without it, a lost last line goes unseen.
    std::string host{};
    std::string hostname{};  ///< For people; two hosts may have one.
    std::string platform{};
    std::string platform_version{};
    std::optional<PciAddress> pci{};  ///< Nothing for a rank without an accelerator.
    std::uint32_t partition = 0;
    std::string model{};
    FabricId fabric{};
    std::vector<Rail> rails{};
    std::vector<Rail> backups{};  ///< Best first.
    StatedWiring wiring{};
};

/// What one end of a transfer tells the other. docs/pairing.md has the stored form.
struct RailOffer {
    std::vector<Record::Rail> rails{};
    std::vector<Record::Rail> backups{};
    StatedWiring wiring{};

    /// The backups are counted after the rails.
    const Record::Rail& operator[](std::size_t index) const noexcept {
        return index < rails.size() ? rails[index] : backups[index - rails.size()];
    }
    bool operator==(const RailOffer&) const = default;
};

/// Reads one line into `record`, whose storage it reuses. Throws an Error with the cause alone.
void parse_record(std::string_view line, Record& record);

/// One line, without its newline. Throws an Error for a text that is not UTF-8.
std::string record_line(const Record& record);

/// The same two for an offer. Each of its NICs has an id, and its line leaves out their names.
RailOffer parse_offer(std::string_view line);
std::string offer_line(const RailOffer& offer);

/// `text` as a JSON string in ASCII; null if it is empty.
std::string json_text(std::string_view text);

/// Up to 32 hexadecimal digits in either case, with any dashes. An empty text is the zero id.
std::optional<FabricId> parse_fabric_id(std::string_view hex, std::uint32_t clique) noexcept;
std::string hex_of(const FabricId& fabric);

/// The zero id is what drivers report outside any fabric, whatever the clique.
inline bool is_fabric(const FabricId& fabric) noexcept { return fabric.id != FabricId().id; }

}  // namespace ft::cluster
