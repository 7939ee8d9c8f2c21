// A fact that one capture does not know is no difference, so "alike" is not transitive, and pairs
// of captures are too many to compare. Each is described instead by where it departs from its
// model's most common values:
//  1. Captures with the very same facts, apart from their connections, become one variant.
//  2. The variants of a model vote on each fact that they know.
//  3. Those with the same devices and the same departures from the vote form a group. The largest
//     is the majority, which knows whatever one of its members knows.
//  4. Each variant is compared with the majority, and each host's connections with its rack's.
#include "core/compare/fleet.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "core/compare/connections.hpp"
#include "core/compare/models.hpp"
#include "core/compare/properties.hpp"
#include "core/compare/votes.hpp"
#include "core/doctor/report.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"

namespace ft {
namespace {

/// What is kept of each capture besides its variant.
struct FleetHost {
    HostConnections connections{};
    std::vector<std::size_t> problems{};  ///< Places in Captures::problems.
};

struct Captures {
    std::vector<Variant> variants{};
    std::vector<FleetHost> hosts{};  ///< By file.
    std::vector<doctor::Finding> problems{};
    std::vector<UnreadFile> unread{};
};

std::string key_of(const SubjectKey& subject, std::string_view property) {
    std::string key;
    add_to_key(key, {name_of(subject.kind), subject.id, property});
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
            if (!counts(key, fact)) continue;
            add_to_key(description, {key, fact.value});
            if (fact.obstacle)
                description += std::to_string(static_cast<int>(*fact.obstacle)) + "?";
        }
    }
    return description;
}

/// Takes out what tells one healthy host from the next. The inventory still tells which of the
/// connections are known.
HostConnections take_connections(Inventory& inventory) {
    std::erase_if(inventory, [](const Inventory::value_type& entry) {
        return entry.first.kind == SubjectKind::nic && !entry.second.missed;
    });
    HostConnections connections = connections_of(inventory);
    for (auto& [id, subject] : inventory) {
        for (Fact& fact : subject.facts) {
            if (fact.nature == Nature::connection) fact.value = fact.shown = "";
        }
    }
    return connections;
}

std::vector<std::size_t> list_problems(const Topology& topology, const std::set<std::string>& skip,
                                       KeyedList<doctor::Finding>& known) {
    std::vector<std::size_t> places;
    for (doctor::Finding& finding : doctor::examine(topology)) {
        if (finding.diagnosis.status != doctor::Status::problem || skip.contains(finding.check))
            continue;
        std::string key;
        add_to_key(key, {finding.check, finding.device.name, finding.diagnosis.what});
        places.push_back(known.place_of(std::move(key)));
        known.at(places.back()) = std::move(finding);
    }
    return places;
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

Captures read_captures(const std::vector<std::string>& files, Request request,
                       const std::set<std::string>& skip) {
    Captures captures{.hosts = std::vector<FleetHost>(files.size())};
    KeyedList<Variant> variants;
    KeyedList<doctor::Finding> problems;
    for (std::size_t at = 0; at < files.size(); ++at) {
        try {
            if (files[at].empty()) throw Error(EINVAL, "a file's name is empty");
            request.input = files[at];
            const Topology topology = open_topology(request);
            Inventory inventory = inventory_of(topology);
            drop_skipped(inventory, skip);
            captures.hosts[at] = {take_connections(inventory),
                                  list_problems(topology, skip, problems)};
            Variant& variant = variants[describe_variant(
                inventory, [](const std::string&, const Fact&) { return true; })];
            if (variant.files.empty()) variant.inventory = std::move(inventory);
            variant.files.push_back(at);
        } catch (const Error& error) {
            const std::string cause = error.what();
            const bool named = files[at] == "-" || cause.starts_with(files[at]);
            captures.unread.push_back({files[at], named ? cause : files[at] + ": " + cause});
        }
    }
    captures.variants = std::move(variants).take();
    captures.problems = std::move(problems).take();
    return captures;
}

/// By the key of a fact.
std::unordered_map<std::string, std::string> most_common_values(
    const std::vector<Variant>& variants) {
    std::unordered_map<std::string, Votes<std::string>> votes;
    for (const auto& [inventory, files] : variants) {
        for (const auto& [id, subject] : inventory) {
            for (const Fact& fact : subject.facts) {
                if (!fact.obstacle) votes[key_of(id, fact.property)].add(fact.value, files.size());
            }
        }
    }
    std::unordered_map<std::string, std::string> common;
    for (const auto& [key, values] : votes) common[key] = values.winner();
    return common;
}

void learn_from(Inventory& majority, const Inventory& member) {
    for (const auto& [id, subject] : member) {
        std::vector<Fact>& facts = majority.try_emplace(id, subject).first->second.facts;
        for (const Fact& fact : subject.facts) {
            const auto known = std::ranges::find(facts, fact.property, &Fact::property);
            if (known == facts.end()) {
                facts.push_back(fact);
            } else if (known->obstacle && !fact.obstacle) {
                *known = fact;
            }
        }
    }
}

Inventory majority_of(const std::vector<Variant>& variants) {
    const auto common = most_common_values(variants);
    const auto departs = [&](const std::string& key, const Fact& fact) {
        return !fact.obstacle && (fact.otherwise != nullptr || fact.value != common.at(key));
    };
    KeyedList<std::vector<const Variant*>> groups;
    Votes<std::size_t> sizes;
    for (const Variant& variant : variants) {
        const std::size_t group = groups.place_of(describe_variant(variant.inventory, departs));
        groups.at(group).push_back(&variant);
        sizes.add(group, variant.files.size());
    }
    Inventory majority;
    for (const Variant* const member : groups.at(sizes.winner()))
        learn_from(majority, member->inventory);
    return majority;
}

/// Puts the soundest first, since that one wins a tie. It has the fewest problems, then the most
/// devices, and then the fewest facts in which another variant is better.
void sort_by_soundness(std::vector<Variant>& variants, const std::vector<FleetHost>& hosts) {
    const auto for_each_amount = [&](const auto& visit) {
        for (const auto& [inventory, files] : variants) {
            for (const auto& [id, subject] : inventory) {
                for (const Fact& fact : subject.facts) {
                    if (!fact.obstacle) visit(files[0], key_of(id, fact.property), fact.amount);
                }
            }
        }
    };
    std::unordered_map<std::string, std::uint64_t> best;
    for_each_amount([&](std::size_t, const std::string& key, std::uint64_t amount) {
        best[key] = std::max(best[key], amount);
    });
    std::unordered_map<std::size_t, std::size_t> shortfalls;  // by a variant's first file
    for_each_amount([&](std::size_t file, const std::string& key, std::uint64_t amount) {
        if (amount < best[key]) ++shortfalls[file];
    });
    std::ranges::sort(variants, {}, [&](const Variant& variant) {
        const std::size_t file = variant.files[0];
        return std::tuple(hosts[file].problems.size(), -std::ssize(variant.inventory),
                          shortfalls[file], file);
    });
}

/// Judges the hosts of one model.
class ModelJudge {
public:
    ModelJudge(const std::vector<std::string>& files, Captures& captures)
        : files_(files), captures_(captures) {}

    FleetModel judge(std::vector<Variant> variants) && {
        sort_by_soundness(variants, captures_.hosts);
        const Inventory majority = majority_of(variants);
        std::vector<Comparison> of_variants;
        std::vector<std::pair<std::size_t, std::size_t>> members;  // a file and its variant
        for (const auto& [inventory, files] : variants) {
            for (const std::size_t file : files) members.emplace_back(file, of_variants.size());
            Comparison& comparison = of_variants.emplace_back(compare(majority, inventory));
            drop_repeats(comparison.gaps);
        }
        std::ranges::sort(members);
        std::vector<HostConnections> connections;
        connections.reserve(members.size());
        for (const auto& [file, variant] : members)
            connections.push_back(std::move(captures_.hosts[file].connections));
        std::vector<Comparison> of_hosts = compare_connections_with_racks(connections);
        for (std::size_t at = 0; at < members.size(); ++at)
            add_host(members[at].first, of_variants[members[at].second], std::move(of_hosts[at]));

        model_.size = members.size();
        model_.odd = std::move(groups_).take();
        std::ranges::stable_sort(model_.odd, std::greater{},
                                 [](const FleetGroup& group) { return group.files.size(); });
        model_.gaps = std::move(gaps_).take();
        model_.problems = shared_problems();
        return std::move(model_);
    }

private:
    static void drop_repeats(std::vector<Gap>& gaps) {
        std::set<std::pair<Obstacle, std::string>> seen;
        std::erase_if(
            gaps, [&](const Gap& gap) { return !seen.emplace(gap.obstacle, gap.property).second; });
    }

    void add_host(std::size_t file, const Comparison& of_variant, Comparison own) {
        own.differences.insert(own.differences.end(), of_variant.differences.begin(),
                               of_variant.differences.end());
        own.gaps.insert(own.gaps.end(), of_variant.gaps.begin(), of_variant.gaps.end());
        for (SummedGap& gap : sum_up(own.gaps)) {
            FleetGap& listed = gaps_[gap_text(gap)];
            listed.gap = std::move(gap);
            listed.files.push_back(files_[file]);
        }
        for (const std::size_t problem : captures_.hosts[file].problems) {
            files_with_[problem].push_back(files_[file]);
            if (own.differences.empty()) unrevealed_.insert(problem);
        }
        if (own.differences.empty()) {
            model_.usual.push_back(files_[file]);
            return;
        }
        std::string key;
        for (const Difference& one : own.differences)
            add_to_key(key, {key_of(one.subject, one.property), one.a, one.b});
        FleetGroup& group = groups_[std::move(key)];
        group.differences = std::move(own.differences);
        group.files.push_back(files_[file]);
    }

    std::vector<FleetProblems> shared_problems() {
        KeyedList<FleetProblems> by_files;
        for (const std::size_t problem : unrevealed_) {
            std::string key;
            for (const std::string& file : files_with_.at(problem)) add_to_key(key, {file});
            FleetProblems& shared = by_files[std::move(key)];
            shared.files = std::move(files_with_.at(problem));
            shared.findings.push_back(captures_.problems[problem]);
        }
        return std::move(by_files).take();
    }

    const std::vector<std::string>& files_;
    Captures& captures_;
    FleetModel model_;
    KeyedList<FleetGroup> groups_;
    KeyedList<FleetGap> gaps_;
    std::unordered_map<std::size_t, std::vector<std::string>> files_with_;  // by problem
    std::set<std::size_t> unrevealed_;  // the problems of hosts that are not odd
};

}  // namespace

bool Fleet::has_faults() const {
    return std::ranges::any_of(models, [](const FleetModel& model) {
        return !model.odd.empty() || !model.problems.empty();
    });
}

Fleet compare_fleet(const std::vector<std::string>& files, Request request,
                    const std::set<std::string>& skip) {
    if (std::ranges::count(files, "-") +
            (resolve(Setting::overlay, request.overlay) == "-" ? 1 : 0) >
        1)
        throw Error(EINVAL, "standard input can be read only once, and not for two files");
    read_overlay_once(request);
    check_settings(request);
    Captures captures = read_captures(files, std::move(request), skip);
    Fleet fleet{.unread = std::move(captures.unread)};
    for (std::vector<Variant>& variants : sort_into_models(std::move(captures.variants)))
        fleet.models.push_back(ModelJudge(files, captures).judge(std::move(variants)));
    return fleet;
}

Json fleet_json(const Fleet& fleet) {
    Json groups = Json::array();
    Json problems = Json::array();
    Json gaps = Json::array();
    for (std::size_t at = 0; at < fleet.models.size(); ++at) {
        const FleetModel& model = fleet.models[at];
        const auto add_group = [&](const FleetGroup& group) {
            groups.push_back({{"model", at + 1},
                              {"files", group.files},
                              {"differences", differences_json(group.differences)}});
        };
        add_group({model.usual});
        std::ranges::for_each(model.odd, add_group);
        for (const auto& [files, findings] : model.problems) {
            problems.push_back({{"model", at + 1},
                                {"files", files},
                                {"findings", doctor::findings_json(findings).at("findings")}});
        }
        for (const auto& [files, gap] : model.gaps) {
            gaps.push_back(gap_json(gap));
            gaps.back()["files"] = files;
        }
    }
    Json unread = Json::array();
    for (const auto& [file, error] : fleet.unread)
        unread.push_back({{"file", file}, {"error", error}});
    return {{"groups", groups}, {"problems", problems}, {"not_compared", gaps}, {"unread", unread}};
}

}  // namespace ft
