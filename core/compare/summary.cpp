#include "core/compare/summary.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/compare/properties.hpp"
#include "core/compare/votes.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

struct ObstacleRow {
    const char* name;
    const char* text;
    const char* cure;
};

// In the order of Obstacle.
constexpr std::array obstacle_rows = std::to_array<ObstacleRow>({
    {"no_health", "only a capture records them", "use a file from `fabtopo capture`"},
    {"needs_root", "only root can read that", "capture and check as root"},
    {"placeholder", "a capture has placeholders in their place", "capture with --keep-identifiers"},
    {"filter", "a filter by subnet names other NICs on each machine",
     "filter by name or PCI address"},
    {"may_be_idle", "an accelerator's link runs below its top speed, and may only be idle",
     "look again while the accelerator is busy, as `fabtopo survey` does"},
    {"one_side", "only one of the machines records that",
     "capture the good machine again, in the way that this one is checked"},
    {"no_neighbour", "neither lldpd nor an InfiniBand query named one", nullptr},
    {"other_rack", "each rack or host has its own", nullptr},
});
static_assert(obstacle_rows.size() == static_cast<std::size_t>(Obstacle::other_rack) + 1);

const ObstacleRow& row_of(Obstacle obstacle) noexcept {
    return obstacle_rows[static_cast<std::size_t>(obstacle)];
}

/// "nvlink to 0000:13:00.0 count" becomes "nvlink count".
std::string without_peer(const std::string& property) {
    const std::size_t to = property.find(" to ");
    if (to == std::string::npos || property == driver_listing) return property;
    const std::size_t rest = property.find(' ', to + 4);
    return property.substr(0, to) + (rest == std::string::npos ? "" : property.substr(rest));
}

}  // namespace

std::vector<SummedDifference> sum_up(std::vector<Difference> found, bool each) {
    constexpr std::size_t most_apart = 2;
    std::ranges::stable_sort(found, {}, [](const Difference& one) {
        return std::pair(one.property != presence, one.nature == Nature::consequence);
    });
    const auto key_of = [](const Difference& one) {
        std::string key;
        add_to_key(key, {name_of(one.subject.kind), one.property, one.a, one.b, one.note});
        return key;
    };
    std::map<std::string, std::size_t> counts;
    for (const Difference& one : found) ++counts[key_of(one)];
    std::vector<SummedDifference> summed;
    for (Difference& one : found) {
        std::size_t& count = counts.at(key_of(one));
        std::string title = one.label.title;
        if (count == 0) continue;
        // Each lost device is a fault of its own, which someone has to find.
        if (!each && count > most_apart && one.property != presence)
            title += fmt::format(" and {} more", std::exchange(count, 0) - 1);
        summed.push_back({std::move(title), std::move(one)});
    }
    return summed;
}

std::vector<SummedGap> sum_up(const std::vector<Gap>& gaps) {
    std::map<Obstacle, std::set<std::string>> properties;
    for (const Gap& gap : gaps) properties[gap.obstacle].insert(without_peer(gap.property));
    std::vector<SummedGap> summed;
    summed.reserve(properties.size());
    for (const auto& [obstacle, names] : properties)
        summed.push_back({obstacle, {names.begin(), names.end()}});
    return summed;
}

std::string gap_text(const SummedGap& gap) {
    return fmt::format("{} ({})", in_words(gap.properties), row_of(gap.obstacle).text);
}

Json gap_json(const SummedGap& gap) {
    return {{"properties", gap.properties}, {"reason", row_of(gap.obstacle).name}};
}

const char* cure_of(Obstacle obstacle) noexcept { return row_of(obstacle).cure; }

}  // namespace ft
