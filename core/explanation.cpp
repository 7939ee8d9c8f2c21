#include "core/explanation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/details.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

std::string place_name(const Tree& tree, NodeId place) {
    const Node& node = tree[place];
    const std::string address = node.address ? " " + node.address->text() : "";
    switch (node.kind) {
        case NodeKind::machine:
            return "the machine as a whole";
        case NodeKind::package:
            return "its CPU package";
        case NodeKind::numa:
            return fmt::format("NUMA node {}", node.os_index.value_or(0));
        case NodeKind::host_bridge:
            return "its host bridge";
        case NodeKind::port:
            return "the PCIe port" + address;
        case NodeKind::pci_switch:
            return "the PCIe switch" + address;
        case NodeKind::function:
            break;
    }
    return "its own PCI function";
}

class Explainer {
public:
    Explainer(const Topology& topology, AcceleratorId id)
        : topology_(topology),
          machine_(topology.machine),
          plan_(topology.plan),
          id_(id),
          accelerator_(machine_.accelerators[id]),
          own_(plan_.accelerators[id]) {}

    [[nodiscard]] std::vector<std::string> paragraphs() const {
        if (!plan_.fabric)
            return {identity(), "It has no rails, because the machine has no usable NIC."};
        std::vector<std::string> list{
            identity(), fabric() + side_nics() + allocation() + " " + choice() + data_direct(),
            rate()};
        std::erase(list, "");
        return list;
    }

    /// `others` are the NIC's users.
    [[nodiscard]] std::string remark(NicId nic, std::vector<AcceleratorId> others) const {
        std::erase(others, id_);
        if (!plan_.nics[nic].usable()) return plan_.nics[nic].reason;
        const auto known_path = path_to(machine_, accelerator_.node, nic);
        const char* const path = known_path ? name_of(*known_path) : "?";
        if (std::ranges::binary_search(own_.rails, nic)) {
            return fmt::format("path {}, {}, {}", path, speed(nic), claim(others));
        }
        if (group().is_pinned) return "the pin does not name it";
        if (!std::ranges::binary_search(group().closest, nic)) {
            const auto pinner = std::ranges::find_if(
                others, [&](AcceleratorId user) { return plan_.is_pinned(user); });
            if (pinner != others.end()) return "it is pinned to " + accelerators({*pinner});
            return fmt::format("it is farther away, outside {} (path {})",
                               place_name(machine_.tree, group().home), path);
        }
        return others.empty() ? "it is as close, but the accelerator would be no faster with it"
                              : "it is as close, but it serves " + accelerators(others);
    }

private:
    [[nodiscard]] const Group& group() const {
        return plan_.groups[*plan_.accelerators[id_].group];
    }

    [[nodiscard]] std::string accelerators(const std::vector<AcceleratorId>& ids) const {
        if (ids.size() > 3) return counted(ids.size(), "other accelerator");
        std::vector<std::string> names;
        for (const AcceleratorId id : ids) names.push_back(machine_.accelerators[id].pci.text());
        return in_words(names);
    }

    /// How it stands to the other users of one of its rails.
    [[nodiscard]] std::string claim(const std::vector<AcceleratorId>& others) const {
        if (plan_.is_giving_way(id_)) return "but an integrated GPU does not count as its user";
        if (!plan_.serves(id_))
            return "but an accelerator that this process may not open does not count as its user";
        return others.empty() ? "not shared" : "shared with " + accelerators(others);
    }

    [[nodiscard]] std::string identity() const {
        const char* const model = model_of(machine_.tree[accelerator_.node].identity);
        const auto numa = machine_.tree.numa_of(accelerator_.node);
        std::string text = fmt::format(
            "{} (#{}) is {}'s {} on {}. Its memory is registered as {}.", accelerator_.pci.text(),
            id_, title_of(accelerator_.vendor), model != nullptr ? model : "accelerator",
            numa ? fmt::format("NUMA node {}", *numa) : "an unknown NUMA node",
            name_of(iface_of(accelerator_.vendor)));
        if (accelerator_.partitions > 1)
            text += fmt::format(" Its {} partitions share its rails.", accelerator_.partitions);
        return text;
    }

    [[nodiscard]] std::string fabric() const {
        return fmt::format("The rails are on {}, through provider {}.",
                           title_of(plan_.fabric->network), name_of(plan_.fabric->provider));
    }

    [[nodiscard]] std::string side_nics() const {
        std::string text;
        for (const bool by_survey : {true, false}) {
            std::vector<NicId> side;
            for (NicId nic = 0; nic < plan_.nics.size(); ++nic) {
                const NicUse& use = plan_.nics[nic];
                if (use.verdict == Verdict::side && (use.evidence == Evidence::survey) == by_survey)
                    side.push_back(nic);
            }
            if (side.empty()) continue;
            text += fmt::format(
                " The plan leaves out {} ({}), {}.", counted(side.size(), "side NIC"),
                join(topology_.labels(side), ", "),
                by_survey ? "as the survey says"
                          : "since by its PCIe position and model such a NIC probably leads to "
                            "a front-end or storage network");
        }
        return text;
    }

    [[nodiscard]] std::string allocation() const {
        if (plan_.is_giving_way(id_))
            return " It is an integrated GPU beside a discrete accelerator, so it takes no NIC "
                   "from "
                   "the others.";
        if (plan_.outside_allocation.empty()) return "";
        return std::string(
                   " This process may open only some of the fabric's NICs, so they go to the "
                   "accelerators that it may open") +
               (plan_.serves(id_) ? "."
                                  : ". This is not one of them, so it takes no NIC from those.");
    }

    [[nodiscard]] std::string choice() const {
        if (group().is_pinned)
            return fmt::format("A pin gives it {}.", in_words(topology_.labels(own_.rails)));
        return home() + " " + sharing();
    }

    [[nodiscard]] std::string data_direct() const {
        std::string text;
        for (const NicId nic : own_.rails) {
            const auto way = direct_way(machine_, plan_, accelerator_.node, nic);
            if (!way) continue;
            text += fmt::format(
                " {} counts as near because of its data-direct function {}, through which NCCL, "
                "UCX and NVSHMEM reach it{}. libfabric does not use data direct, so the paths and "
                "rates here are those of the NIC's own function.",
                topology_.label(nic), nic_details(topology_, nic).data_direct.value().text(),
                way->rate ? fmt::format(" at {} Gb/s", way->rate->gbps_text()) : "");
        }
        return text;
    }

    [[nodiscard]] std::string rate() const {
        std::vector<std::string> sentences;
        if (own_.rails.size() > 1)
            sentences.push_back(
                fmt::format("It divides its traffic so: {}.", in_words(describe(topology_, own_))));
        if (own_.expected) {
            const auto bottleneck = Flow::bottlenecks(machine_, plan_)[id_];
            sentences.push_back(fmt::format(
                "When all accelerators send at once, it can expect {} Gb/s{}. That is calculated "
                "from {}, and traffic through a CPU may do worse.",
                own_.expected->gbps_text(),
                bottleneck ? ", limited by " + describe(topology_, *bottleneck) : "",
                is_surveyed(plan_, own_) ? "the rates that the survey measured for each NIC alone"
                                         : "the links' rates"));
        }
        return join(sentences, " ");
    }

    [[nodiscard]] std::string speed(NicId nic) const {
        const auto rate = rail_rate(machine_, plan_, accelerator_.node, nic);
        if (!rate) return "unknown speed";
        const NicDetails details = nic_details(topology_, nic);
        std::string text = rate->gbps_text() + " Gb/s";
        if (details.pcie_rate_only) {
            text += " by its PCIe link (its line rate is unknown)";
        } else if (rate < plan_.nics[nic].bandwidth) {
            text += " through the narrowest link on the way";
        }
        text += survey_remark(plan_.nics[nic]);
        if (details.flow_rate && details.flow_rate < rate)
            text += fmt::format(" ({} for one flow)", details.flow_rate->gbps_text());
        return text;
    }

    [[nodiscard]] std::string home() const {
        return fmt::format(
            "Going up the PCIe tree from the accelerator, the first place with a usable NIC is "
            "{}{} {}.",
            place_name(machine_.tree, group().home),
            group().takes_idle_nics ? ". With the NICs of its NUMA node that this allocation would "
                                      "not use otherwise, it has"
                                    : ", which has",
            counted(group().closest.size(), "NIC"));
    }

    [[nodiscard]] std::string sharing() const {
        std::vector<AcceleratorId> peers = group().accelerators;
        std::erase(peers, id_);
        std::string text = peers.empty() ? ""
                                         : fmt::format("That is also the closest place for {}. ",
                                                       accelerators(peers));
        if (own_.added.size() == own_.rails.size())
            return text +
                   "The accelerator has no working NIC of its own, so it shares those that have "
                   "bandwidth to spare.";
        if (!own_.added.empty()) {
            return text +
                   fmt::format(
                       "The accelerator can send more than its own NICs carry, so it also uses {}.",
                       in_words(topology_.labels(own_.added)));
        }
        if (own_.rails.size() == group().closest.size())
            return text + "The accelerator uses every NIC there.";
        return text + fmt::format(
                          "The NICs are divided evenly by bandwidth, and this accelerator gets {}.",
                          counted(own_.rails.size(), "rail"));
    }

    const Topology& topology_;
    const Machine& machine_;
    const Plan& plan_;
    AcceleratorId id_;
    const Accelerator& accelerator_;
    const AcceleratorRails& own_;
};

}  // namespace

std::string survey_remark(const NicUse& use) {
    if (use.measured) return fmt::format(" (measured: {:.3g})", use.measured->in_gbps());
    return use.surveyed_rate ? " (not measured; taken from NICs like it)" : "";
}

std::vector<std::string> remarks_on_nic(const Topology& topology, NicId nic) {
    const auto users = topology.plan.users();
    std::vector<std::string> remarks(topology.machine.accelerators.size());
    for (AcceleratorId id = 0; id < remarks.size(); ++id)
        remarks[id] = Explainer(topology, id).remark(nic, users[nic]);
    return remarks;
}

Explanation explain(const Topology& topology, AcceleratorId id) {
    const Explainer explainer(topology, id);
    Explanation explanation{explainer.paragraphs()};
    for (const auto& users : topology.plan.users()) {
        const auto nic = static_cast<NicId>(explanation.remarks.size());
        explanation.remarks.push_back(explainer.remark(nic, users));
    }
    return explanation;
}

}  // namespace ft
