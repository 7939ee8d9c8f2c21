#include "topo/cluster/oddities.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "topo/base/text.hpp"

namespace ft::cluster {
namespace {

/// Each NIC once, however many ranks use it.
std::vector<Rail> rails_of_host(const Cluster& cluster, std::uint32_t host) {
    std::vector<Rail> rails;
    for (const Rank rank : cluster.hosts()[host]) {
        const std::size_t count = cluster.roster()[rank].rail_count;
        for (std::size_t index = 0; index < count; ++index)
            rails.push_back(cluster.roster().rail(rank, index));
    }
    // Pods on one host each number the NICs that they see, so the id alone is not enough.
    const auto identity = [](const Rail& rail) { return std::tie(rail.id, rail.name); };
    std::ranges::stable_sort(rails, {}, identity);
    const auto same = [&](const Rail& a, const Rail& b) { return identity(a) == identity(b); };
    rails.erase(std::unique(rails.begin(), rails.end(), same), rails.end());
    return rails;
}

std::string describe_accelerators(const Cluster& cluster, std::uint32_t host) {
    const Roster& roster = cluster.roster();
    const std::vector<Rank> users = cluster.accelerators_of_host(host);
    std::map<std::string_view, std::size_t> models;
    for (const Rank rank : users) ++models[roster.texts()[roster[rank].model]];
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

std::string describe_rails(const std::vector<Rail>& rails) {
    if (rails.empty()) return "no rail";
    std::set<std::string> networks;
    std::vector<std::string> ids;
    for (const Rail& rail : rails) {
        if (!rail.network.empty()) networks.emplace(rail.network);
        if (rail.id) ids.push_back(std::to_string(*rail.id));
    }
    std::string text = counted(rails.size(), "rail");
    if (!networks.empty()) text += " on " + join({networks.begin(), networks.end()}, " and ");
    return ids.empty() ? text : fmt::format("{} ({})", text, join(ids, " "));
}

/// Equal speeds go without their count, so that a missing rail is no difference in speed.
std::string describe_speeds(const std::vector<Rail>& rails) {
    std::map<Bandwidth, std::size_t, std::greater<>> speeds;
    for (const Rail& rail : rails) {
        if (rail.bandwidth) ++speeds[rail.bandwidth->speed_class()];
    }
    std::vector<std::string> parts;
    for (const auto& [speed, count] : speeds) {
        parts.push_back(fmt::format(
            "{}{} Gb/s", speeds.size() > 1 ? fmt::format("{} at ", count) : "", speed.in_gbps()));
    }
    return join(parts, " and ");
}

std::string describe_subnets(const std::vector<Rail>& rails) {
    std::set<std::string> subnets;
    for (const Rail& rail : rails) {
        if (!rail.subnet.empty()) subnets.emplace(rail.subnet);
    }
    return join({subnets.begin(), subnets.end()}, " ");
}

std::string describe_platform(const Cluster& cluster, std::uint32_t host) {
    const Roster& roster = cluster.roster();
    std::set<std::string> platforms;
    for (const Rank rank : cluster.hosts()[host]) {
        const Roster::Entry entry = roster[rank];
        if (entry.platform == 0) continue;
        platforms.emplace(trim(fmt::format("{} {}", roster.texts()[entry.platform],
                                           roster.texts()[entry.platform_version])));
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

Traits traits_of(const Cluster& cluster, std::uint32_t host) {
    const std::vector<Rail> rails = rails_of_host(cluster, host);
    return {printable(describe_accelerators(cluster, host)), printable(describe_rails(rails)),
            describe_speeds(rails), printable(describe_subnets(rails)),
            printable(describe_platform(cluster, host))};
}

std::vector<Oddity> find_oddities(const Cluster& cluster) {
    std::array<Ballot, all_aspects.size()> ballots;
    for (std::uint32_t host = 0; host < cluster.hosts().size(); ++host) {
        const Traits traits = traits_of(cluster, host);
        for (std::size_t at = 0; at < ballots.size(); ++at) ballots[at].add(traits[at]);
    }
    std::vector<Oddity> oddities;
    for (std::size_t at = 0; at < ballots.size(); ++at)
        ballots[at].report(all_aspects[at], oddities);
    std::ranges::stable_sort(oddities, {}, &Oddity::host);
    return oddities;
}

}  // namespace ft::cluster
