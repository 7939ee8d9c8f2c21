#include "topo/cluster/oddities.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "topo/base/text.hpp"

namespace ft::cluster {
namespace {

/// Each NIC once, however many ranks use it.
std::vector<RailView> rails_of_host(const Cluster& cluster, std::uint32_t host) {
    // Pods on one host each number the NICs that they see, so the id alone is not enough. A rail
    // with neither is known only by its place in its accelerator's list.
    using Identity = std::tuple<std::optional<std::uint32_t>, std::string_view,
                                std::optional<PciAddress>, std::size_t>;
    std::map<Identity, RailView> distinct;
    for (const Rank rank : cluster.hosts()[host]) {
        const RankTable::Entry entry = cluster.rank_table()[rank];
        for (std::size_t index = 0; index < entry.rail_count; ++index) {
            const RailView rail = cluster.rank_table().rail(rank, index);
            distinct.emplace(rail.id || !rail.name.empty() ? Identity(rail.id, rail.name, {}, 0)
                                                           : Identity({}, {}, entry.pci, index),
                             rail);
        }
    }
    std::vector<RailView> rails;
    for (const auto& [identity, rail] : distinct) rails.push_back(rail);
    return rails;
}

std::string describe_accelerators(const Cluster& cluster, std::uint32_t host, bool by_model) {
    const RankTable& rank_table = cluster.rank_table();
    const std::vector<Rank> users = cluster.accelerators_of_host(host);
    std::map<std::string_view, std::size_t> models;
    for (const Rank rank : users)
        ++models[rank_table.texts()[by_model ? rank_table[rank].model : 0]];
    std::vector<std::string> parts;
    for (const auto& [model, count] : models) {
        parts.push_back(model.empty() ? counted(count, "accelerator")
                                      : fmt::format("{} {}", count, model));
    }
    if (parts.empty()) return "no accelerator";
    const std::uint32_t devices = cluster.device_count(host);
    return join(parts, " and ") +
           (devices > users.size() ? fmt::format(" in {} partitions", devices) : "");
}

constexpr std::string_view no_rail = "no rail";

std::string describe_rails(const Cluster& cluster, std::uint32_t host,
                           const std::vector<RailView>& rails) {
    if (rails.empty()) return std::string(no_rail);
    std::set<std::string> networks;
    std::vector<std::string> ids;
    for (const RailView& rail : rails) {
        if (!rail.network.empty()) networks.emplace(rail.network);
        if (rail.id) ids.push_back(std::to_string(*rail.id));
    }
    std::string text = counted(rails.size(), "rail");
    if (!networks.empty()) text += " on " + join({networks.begin(), networks.end()}, " and ");
    if (!ids.empty()) text += fmt::format(" ({})", join(ids, " "));
    const auto has_none = [&](Rank rank) { return cluster.rank_table()[rank].rail_count == 0; };
    return std::ranges::any_of(cluster.hosts()[host], has_none) ? text + ", and a rank without one"
                                                                : text;
}

/// Equal speeds go without their count, so that a missing rail is no difference in speed.
std::string describe_speeds(const std::vector<RailView>& rails) {
    std::map<Bandwidth, std::size_t, std::greater<>> speeds;
    for (const RailView& rail : rails) {
        if (rail.bandwidth) ++speeds[rail.bandwidth->speed_class()];
    }
    std::vector<std::string> parts;
    for (const auto& [speed, count] : speeds) {
        parts.push_back(fmt::format(
            "{}{} Gb/s", speeds.size() > 1 ? fmt::format("{} at ", count) : "", speed.in_gbps()));
    }
    return join(parts, " and ");
}

/// In the order of their first rails, so that swapped cables show.
std::string describe_subnets(const std::vector<RailView>& rails) {
    std::set<std::string_view> seen{""};
    std::vector<std::string> subnets;
    for (const RailView& rail : rails) {
        if (seen.insert(rail.subnet).second) subnets.emplace_back(rail.subnet);
    }
    return join(subnets, " ");
}

std::string describe_platform(const Cluster& cluster, std::uint32_t host) {
    const RankTable& rank_table = cluster.rank_table();
    std::set<std::string> platforms;
    for (const Rank rank : cluster.hosts()[host]) {
        const RankTable::Entry entry = rank_table[rank];
        if (entry.platform == 0) continue;
        platforms.emplace(trim(fmt::format("{} {}", rank_table.texts()[entry.platform],
                                           rank_table.texts()[entry.platform_version])));
    }
    return join({platforms.begin(), platforms.end()}, " and ");
}

/// What each host has in one aspect.
class Ballot {
public:
    Ballot() { values_.add(""); }

    void add(const std::string& value) { votes_.push_back(values_.add(value)); }

    void report(Aspect aspect, std::vector<Oddity>& oddities) const {
        if (values_.size() < 3) return;
        std::vector<std::size_t> counts(values_.size());
        for (const Pool::Id vote : votes_) ++counts[vote];
        std::vector<Pool::Id> ranking(values_.size() - 1);
        std::iota(ranking.begin(), ranking.end(), 1);
        std::partial_sort(ranking.begin(), ranking.begin() + 2, ranking.end(),
                          [&](Pool::Id a, Pool::Id b) {
                              return std::pair(counts[b], a) < std::pair(counts[a], b);
                          });
        const Pool::Id first = ranking[0];
        const std::string usual(values_[first]);
        if (usual == no_rail) return;  // most records do not list their rails
        if (counts[first] > counts[ranking[1]] && 2 * counts[first] >= votes_.size() - counts[0]) {
            for (std::uint32_t host = 0; host < votes_.size(); ++host) {
                if (votes_[host] != 0 && votes_[host] != first)
                    oddities.push_back({host, aspect, std::string(values_[votes_[host]]), usual});
            }
        } else if (aspect != Aspect::subnets) {  // a routed network has many by design
            oddities.push_back({std::nullopt, aspect, std::string(values_[ranking[1]]), usual});
        }
    }

private:
    Pool values_;
    std::vector<Pool::Id> votes_;
};

}  // namespace

const char* name_of(Aspect aspect) noexcept {
    constexpr std::array names{"accelerators", "rails", "speeds", "subnets", "platform"};
    return names[static_cast<std::size_t>(aspect)];
}

Traits traits_of(const Cluster& cluster, std::uint32_t host, bool by_model) {
    const std::vector<RailView> rails = rails_of_host(cluster, host);
    return {printable(describe_accelerators(cluster, host, by_model)),
            printable(describe_rails(cluster, host, rails)), describe_speeds(rails),
            printable(describe_subnets(rails)), printable(describe_platform(cluster, host))};
}

std::vector<Oddity> find_oddities(const Cluster& cluster) {
    bool by_model = true;  // only if all records name theirs
    for (Rank rank = 0; rank < cluster.size() && by_model; ++rank)
        by_model = !cluster.rank_table()[rank].pci || cluster.rank_table()[rank].model != 0;
    std::array<Ballot, all_aspects.size()> ballots;
    for (std::uint32_t host = 0; host < cluster.hosts().size(); ++host) {
        const Traits traits = traits_of(cluster, host, by_model);
        for (std::size_t at = 0; at < ballots.size(); ++at) ballots[at].add(traits[at]);
    }
    std::vector<Oddity> oddities;
    for (std::size_t at = 0; at < ballots.size(); ++at)
        ballots[at].report(all_aspects[at], oddities);
    std::ranges::stable_sort(oddities, {}, &Oddity::host);
    return oddities;
}

}  // namespace ft::cluster
