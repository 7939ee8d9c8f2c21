// A fact that one capture does not know is no difference, so "alike" is not transitive, and pairs
// of captures are too many to compare. Each is described instead by where it departs from the
// fleet's most common values:
//  1. Captures with the very same facts become one variant.
//  2. The variants vote on each fact that they know.
//  3. Those with the same devices and the same departures from the vote form a group.
//  4. Each group is compared with the largest, which knows whatever one of its members knows.
#include "core/compare/fleet.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/formats/anonymize.hpp"

namespace ft {
namespace {

/// Captures that are alike.
struct Variant {
    Inventory inventory{};
    std::vector<std::size_t> files{};  ///< Places in the list of files.
};

/// Lists items in the order in which their keys are first met.
template <typename Item>
class KeyedList {
public:
    Item& operator[](std::string key) {
        const auto [place, is_new] = places_.try_emplace(std::move(key), items_.size());
        return is_new ? items_.emplace_back() : items_[place->second];
    }
    std::vector<Item> take() && { return std::move(items_); }

private:
    std::unordered_map<std::string, std::size_t> places_;
    std::vector<Item> items_;
};

/// Each part has its length, so that no name can pass for two parts.
void add_to_key(std::string& key, std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts)
        key.append(std::to_string(part.size())).append(":").append(part);
}

std::string key_of(const SubjectKey& subject, std::string_view property) {
    std::string key;
    add_to_key(key,
               {name_of(std::get<SubjectKind>(subject)), std::get<std::string>(subject), property});
    return key;
}

/// The devices that would be missed, and the facts for which `counts(key, fact)` holds.
template <typename Counts>
std::string describe_variant(const Inventory& inventory, Counts counts) {
    std::string description;
    for (const auto& [id, subject] : inventory) {
        if (subject.missed) description += key_of(id, presence);
        for (const Fact& fact : subject.facts) {
            const std::string key = key_of(id, fact.property);
            if (counts(key, fact)) add_to_key(description, {key, fact.value});
        }
    }
    return description;
}

/// Without what tells one healthy host from the next.
Inventory impersonal_inventory(Topology topology) {
    topology.machine = anonymize(std::move(topology.machine), "");
    Inventory inventory = inventory_of(topology);
    std::erase_if(inventory, [](const Inventory::value_type& entry) {
        return std::get<SubjectKind>(entry.first) == SubjectKind::nic && !entry.second.missed;
    });
    for (auto& [id, subject] : inventory)
        std::erase_if(subject.facts,
                      [](const Fact& fact) { return fact.nature == Nature::of_one_host; });
    return inventory;
}

/// Throws the Error of a bad filter, which would otherwise be blamed on every file.
void check_settings(Request request) {
    request.machine.emplace();
    request.overlay = request.pin = "";
    request.overlay_file.reset();
    request.host.reset();
    request.log_level = LogLevel::off;
    open_topology(std::move(request));
}

std::vector<Variant> read_variants(const std::vector<std::string>& files, Request request,
                                   std::vector<UnreadFile>& unread) {
    KeyedList<Variant> variants;
    for (std::size_t at = 0; at < files.size(); ++at) {
        try {
            if (files[at].empty()) throw Error(EINVAL, "a file's name is empty");
            request.input = files[at];
            Inventory inventory = impersonal_inventory(open_topology(request));
            Variant& variant = variants[describe_variant(
                inventory, [](const std::string&, const Fact&) { return true; })];
            if (variant.files.empty()) variant.inventory = std::move(inventory);
            variant.files.push_back(at);
        } catch (const Error& error) {
            const std::string cause = error.what();
            const bool named = files[at] == "-" || cause.starts_with(files[at]);
            unread.push_back({files[at], named ? cause : files[at] + ": " + cause});
        }
    }
    return std::move(variants).take();
}

/// By the key of a fact.
std::unordered_map<std::string, std::string> most_common_values(
    const std::vector<Variant>& variants) {
    std::unordered_map<std::string, std::map<std::string, std::size_t>> votes;
    for (const auto& [inventory, files] : variants) {
        for (const auto& [id, subject] : inventory) {
            for (const Fact& fact : subject.facts)
                votes[key_of(id, fact.property)][fact.value] += files.size();
        }
    }
    std::unordered_map<std::string, std::string> common;
    for (const auto& [key, values] : votes) {
        common[key] = std::ranges::max_element(values, {}, [](const auto& vote) {
                          return vote.second;
                      })->first;
    }
    return common;
}

void merge_variant(Variant& group, Variant& member) {
    group.files.insert(group.files.end(), member.files.begin(), member.files.end());
    group.inventory.merge(member.inventory);  // leaves the subjects that both have
    for (auto& [id, subject] : member.inventory) {
        Subject& known = group.inventory.at(id);
        for (Fact& fact : subject.facts) {
            if (known.find(fact.property) == nullptr) known.facts.push_back(std::move(fact));
        }
    }
}

std::vector<Variant> group_variants(std::vector<Variant> variants) {
    const auto common = most_common_values(variants);
    const auto departs = [&](const std::string& key, const Fact& fact) {
        return fact.otherwise != nullptr || fact.value != common.at(key);
    };
    KeyedList<Variant> groups;
    for (Variant& variant : variants)
        merge_variant(groups[describe_variant(variant.inventory, departs)], variant);
    return std::move(groups).take();
}

struct ComparedGroup {
    std::vector<Difference> differences{};
    std::vector<std::size_t> files{};
};

/// Groups that differ only in what the largest does not know become one.
std::vector<ComparedGroup> compare_with_largest(const std::vector<Variant>& groups) {
    const Variant& largest = *std::ranges::max_element(
        groups, {}, [](const Variant& group) { return group.files.size(); });
    KeyedList<ComparedGroup> compared;
    for (const auto& [inventory, files] : groups) {
        std::vector<Difference> found = differences(largest.inventory, inventory);
        std::string key;
        for (const Difference& one : found)
            add_to_key(key, {one.kind, one.id, one.property, one.b});
        ComparedGroup& group = compared[std::move(key)];
        group.differences = std::move(found);
        group.files.insert(group.files.end(), files.begin(), files.end());
    }
    return std::move(compared).take();
}

}  // namespace

Fleet survey_fleet(const std::vector<std::string>& files, Request request) {
    if (std::ranges::count(files, "-") +
            (resolve(Setting::overlay, request.overlay) == "-" ? 1 : 0) >
        1)
        throw Error(EINVAL, "standard input can be read only once, and not for two files");
    read_overlay_once(request);
    check_settings(request);
    Fleet fleet;
    std::vector<Variant> variants = read_variants(files, std::move(request), fleet.unread);
    if (variants.empty()) return fleet;
    std::vector<ComparedGroup> groups = compare_with_largest(group_variants(std::move(variants)));
    std::ranges::stable_sort(groups, std::greater{}, [](const ComparedGroup& group) {
        return std::pair(group.differences.empty(), group.files.size());
    });
    for (auto& [found, places] : groups) {
        std::ranges::sort(places);
        FleetGroup& group = fleet.groups.emplace_back(FleetGroup{.differences = std::move(found)});
        for (const std::size_t place : places) group.files.push_back(files[place]);
    }
    return fleet;
}

Json fleet_json(const Fleet& fleet) {
    Json groups = Json::array();
    for (const auto& [files, found] : fleet.groups)
        groups.push_back({{"files", files}, {"differences", differences_json(found)}});
    Json unread = Json::array();
    for (const auto& [file, error] : fleet.unread)
        unread.push_back({{"file", file}, {"error", error}});
    return {{"groups", groups}, {"unread", unread}};
}

}  // namespace ft
