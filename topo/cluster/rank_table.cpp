#include "topo/cluster/rank_table.hpp"

#include <algorithm>
#include <utility>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::cluster {

RankTable::Entry RankTable::operator[](Rank rank) const noexcept {
    const StoredRank& stored = entries_[rank];
    const auto kind = rank_kinds_.value<RankKind>(stored.kind);
    const PciAddress pci{kind.pci_domain, kind.pci_bus, kind.pci_device, kind.pci_function};
    return {.host = stored.host,
            .hostname = stored.hostname,
            .platform = kind.platform,
            .platform_version = kind.platform_version,
            .model = kind.model,
            .fabric = stored.fabric,
            .pci = kind.has_pci != 0 ? std::optional(pci) : std::nullopt,
            .partition = kind.partition,
            .rail_count = kind.rail_count,
            .backup_count = kind.backup_count,
            .wiring = {kind.states_wiring,
                       kind.knows_wiring ? std::optional(kind.wiring) : std::nullopt}};
}

RailView RankTable::rail(Rank rank, std::size_t index) const noexcept {
    const StoredRail& stored = rails_[entries_[rank].first_rail + index];
    const auto kind = rail_kinds_.value<RailKind>(stored.kind);
    RailView result{.name = texts_[kind.name],
                    .network = texts_[kind.network],
                    .subnet = texts_[stored.subnet],
                    .cost = kind.cost};
    if (kind.id_from_one != 0) result.id = kind.id_from_one - 1;
    if (kind.mbps != 0) result.bandwidth = Bandwidth::mbps(kind.mbps);
    if (kind.rate_mbps != 0) result.rate = Bandwidth::mbps(kind.rate_mbps);
    if (kind.function_from_one != 0)
        result.function = static_cast<std::uint8_t>(kind.function_from_one - 1);
    return result;
}

Record RankTable::record(Rank rank) const {
    const Entry entry = (*this)[rank];
    Record result{.rank = rank,
                  .ranks = size(),
                  .host = std::string(texts_[entry.host]),
                  .hostname = std::string(texts_[entry.hostname]),
                  .platform = std::string(texts_[entry.platform]),
                  .platform_version = std::string(texts_[entry.platform_version]),
                  .pci = entry.pci,
                  .partition = entry.partition,
                  .model = std::string(texts_[entry.model]),
                  .fabric = fabric(rank),
                  .wiring = entry.wiring};
    for (std::size_t at = 0; at < entry.rail_count + entry.backup_count; ++at) {
        auto& list = at < entry.rail_count ? result.rails : result.backups;
        list.push_back(rail(rank, at).as<std::string>());
    }
    return result;
}

RankTable::Builder::Builder() {
    rank_table_.texts_.add("");
    rank_table_.fabrics_.add_value(FabricId());
}

Pool::Id RankTable::Builder::add_text(const std::string& text) {
    return text.empty() ? 0 : rank_table_.texts_.add(text);
}

Pool::Id RankTable::Builder::add_loose_text(const std::string& text) {
    return text.empty() ? 0 : rank_table_.texts_.add_loosely(text);
}

void RankTable::Builder::add(const Record& record, std::size_t line) {
    static_assert(max_ranks * max_rails - 1 <= UINT32_MAX, "first_rail must hold any rank's");
    if (rank_table_.size() == max_ranks)
        throw Error(EMSGSIZE, "more records than the limit of {}", max_ranks);
    if (record.ranks && !stated_size_) stated_size_ = Origin{line, *record.ranks};
    if (record.ranks && *record.ranks != stated_size_->rank) {
        throw Error(EINVAL, "rank {} is of a job of {}, but line {} says {}", record.rank,
                    counted(*record.ranks, "rank"), stated_size_->line, stated_size_->rank);
    }
    origins_.push_back({line, record.rank});
    const PciAddress pci = record.pci.value_or(PciAddress());
    const RankKind rank_kind{.platform = add_text(record.platform),
                             .platform_version = add_text(record.platform_version),
                             .model = add_text(record.model),
                             .partition = record.partition,
                             .rail_count = static_cast<std::uint32_t>(record.rails.size()),
                             .backup_count = static_cast<std::uint32_t>(record.backups.size()),
                             .pci_domain = pci.domain,
                             .has_pci = static_cast<std::uint8_t>(record.pci.has_value()),
                             .pci_bus = pci.bus,
                             .pci_device = pci.device,
                             .pci_function = pci.function,
                             .states_wiring = record.wiring.is_stated,
                             .knows_wiring = record.wiring.known.has_value(),
                             .wiring = record.wiring.known.value_or(Wiring())};
    rank_table_.entries_.push_back(
        {.kind = rank_table_.rank_kinds_.add_value(rank_kind),
         .host = add_text(record.host),
         .hostname = add_loose_text(record.hostname),
         .fabric = is_fabric(record.fabric) ? rank_table_.fabrics_.add_value(record.fabric) : 0,
         .first_rail = static_cast<std::uint32_t>(rank_table_.rails_.size())});
    for (const Record::Rail& rail : record.rails) add_rail(rail);
    for (const Record::Rail& rail : record.backups) add_rail(rail);
}

void RankTable::Builder::add_rail(const Record::Rail& rail) {
    const auto mbps_or_zero = [](std::optional<Bandwidth> rate) {
        return static_cast<std::uint32_t>(rate.value_or(Bandwidth()).in_mbps());
    };
    const RailKind kind{rail.id ? *rail.id + 1 : 0,
                        mbps_or_zero(rail.bandwidth),
                        mbps_or_zero(rail.rate),
                        static_cast<std::uint16_t>(rail.function ? *rail.function + 1 : 0),
                        static_cast<std::uint16_t>(rail.cost),
                        add_text(rail.name),
                        add_text(rail.network)};
    rank_table_.rails_.push_back(
        {rank_table_.rail_kinds_.add_value(kind), add_loose_text(rail.subnet)});
}

void RankTable::Builder::check_ranks() const {
    if (origins_.empty()) throw Error(EINVAL, "there are no records");
    const Rank size =
        stated_size_ ? stated_size_->rank : std::ranges::max(origins_, {}, &Origin::rank).rank + 1;
    std::vector<bool> present(size);
    for (const auto& [line, rank] : origins_) {
        if (rank >= size) {
            throw Error(EINVAL, "line {}: rank {} is past the {} that line {} states", line, rank,
                        counted(size, "rank"), stated_size_->line);
        }
        if (present[rank]) {
            throw Error(EINVAL, "line {}: duplicate rank {}, first on line {}", line, rank,
                        std::ranges::find(origins_, rank, &Origin::rank)->line);
        }
        present[rank] = true;
    }
    if (const std::size_t missing = size - origins_.size()) {
        throw Error(EINVAL, "rank {} is missing{}, of ranks 0 to {}",
                    std::find(present.begin(), present.end(), false) - present.begin(),
                    missing > 1 ? fmt::format(", and {} more", missing - 1) : "", size - 1);
    }
}

RankTable RankTable::Builder::finish() && {
    check_ranks();
    // Each swap puts one entry in its place.
    for (Rank at = 0; at < rank_table_.size(); ++at) {
        for (Rank place = origins_[at].rank; place != at; place = origins_[at].rank) {
            std::swap(rank_table_.entries_[at], rank_table_.entries_[place]);
            std::swap(origins_[at], origins_[place]);
        }
    }
    origins_.clear();
    for (Pool* pool : {&rank_table_.texts_, &rank_table_.fabrics_, &rank_table_.rank_kinds_,
                       &rank_table_.rail_kinds_})
        pool->seal();
    return std::move(rank_table_);
}

}  // namespace ft::cluster
