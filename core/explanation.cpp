#include "core/explanation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/details.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/plan/rates.hpp"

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
    Explainer(const Topology& topology, AcceleratorId id, const Split& split)
        : topology_(topology),
          machine_(topology.machine),
          plan_(topology.plan),
          id_(id),
          accelerator_(machine_.accelerators[id]),
          share_(plan_.accelerators[id].share),
          split_(split),
          users_(plan_.users()) {
        for (std::vector<AcceleratorId>& users : users_) std::erase(users, id);
    }

    [[nodiscard]] std::vector<std::string> paragraphs() const {
        if (!plan_.fabric)
            return {identity(), "It has no rails, because the machine has no usable NIC."};
        std::vector<std::string> list{
            identity(), fabric() + side_nics() + allocation() + " " + choice() + data_direct(),
            split()};
        std::erase(list, "");
        return list;
    }

    [[nodiscard]] std::string remark(NicId nic) const {
        if (!plan_.nics[nic].usable()) return plan_.nics[nic].reason;
        const auto known_path = path_to(machine_, accelerator_.node, nic);
        const char* const path = known_path ? name_of(*known_path) : "?";
        if (std::ranges::binary_search(share_, nic)) {
            return fmt::format(
                "path {}, {}, {}", path, speed(nic),
                users_[nic].empty() ? "not shared" : "shared with " + accelerators(users_[nic]));
        }
        if (group().sharing == Sharing::pinned) return "the pin does not name it";
        if (!machine_.tree.within(entry_of(machine_, nic, MemoryOf::accelerator), group().home)) {
            const auto pinner = std::ranges::find_if(users_[nic], [&](AcceleratorId user) {
                return plan_.groups[*plan_.accelerators[user].group].sharing == Sharing::pinned;
            });
            if (pinner != users_[nic].end()) return "it is pinned to " + accelerators({*pinner});
            return fmt::format("it is farther away, outside {} (path {})",
                               place_name(machine_.tree, group().home), path);
        }
        if (users_[nic].empty())
            return "it is as close, but the accelerator has its share without it";
        const bool reserved = !std::ranges::binary_search(group().closest, nic);
        return (reserved ? "it is pinned to " : "it is as close, but it serves ") +
               accelerators(users_[nic]);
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
        return fmt::format("The plan's fabric is {}, through provider {}.",
                           title_of(plan_.fabric->network), name_of(plan_.fabric->provider));
    }

    [[nodiscard]] std::string side_nics() const {
        std::vector<NicId> side;
        for (NicId nic = 0; nic < plan_.nics.size(); ++nic) {
            if (plan_.nics[nic].verdict == Verdict::side) side.push_back(nic);
        }
        if (side.empty()) return "";
        return fmt::format(
            " It leaves out {} ({}): a NIC of a rare kind that is no accelerator's nearest "
            "probably "
            "leads to a front-end or storage network.",
            counted(side.size(), "side NIC"), join(topology_.labels(side), ", "));
    }

    [[nodiscard]] std::string allocation() const {
        if (plan_.is_giving_way(id_))
            return " It is an integrated GPU beside a discrete accelerator, so it has no claim on "
                   "its rails.";
        if (plan_.outside_allocation.empty()) return "";
        return std::string(
                   " This process may open only some of the fabric's NICs, so they go to the "
                   "accelerators that it may open") +
               (plan_.serves(id_) ? "."
                                  : ". This is not one of them, and has no claim on its rails.");
    }

    [[nodiscard]] std::string choice() const {
        if (group().sharing == Sharing::pinned)
            return fmt::format("A pin gives it {}.", in_words(topology_.labels(share_)));
        return home() + " " + sharing();
    }

    [[nodiscard]] std::string data_direct() const {
        std::string text;
        for (const NicId nic : share_) {
            const auto function = nic_details(topology_, nic).data_direct;
            if (!function) continue;
            text += fmt::format(
                " Its data enters {} through the data-direct function {}, so that function's place "
                "counts and not the NIC's own.",
                topology_.label(nic), function->text());
        }
        return text;
    }

    [[nodiscard]] std::string split() const {
        std::vector<std::string> sentences;
        if (split_.expected) {
            sentences.push_back(fmt::format(
                "When all accelerators send at once, it can expect {} Gb/s{}. That is calculated "
                "from the links' rates, and traffic through a CPU may do worse.",
                split_.expected->gbps_text(),
                split_.bottleneck ? ", limited by " + describe(topology_, *split_.bottleneck)
                                  : ""));
        }
        if (!split_.follows_rails) {
            sentences.push_back(
                fmt::format("Whole rails would be uneven, so its split, the best way to divide its "
                            "traffic, is {}.",
                            in_words(describe(topology_, split_.parts))));
        } else if (split_.expected) {
            sentences.emplace_back(
                "Its split, the best way to divide its traffic, keeps to its rails.");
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
        if (details.flow_rate && details.flow_rate < rate)
            text += fmt::format(" ({} for one flow)", details.flow_rate->gbps_text());
        return text;
    }

    [[nodiscard]] std::string home() const {
        return fmt::format(
            "Going up from the accelerator, the first place with a usable NIC{} is {}, which has "
            "{}.",
            plan_.accelerators[id_].has_wider_home ? " that this allocation would not use otherwise"
                                                   : "",
            place_name(machine_.tree, group().home), group().closest.size());
    }

    [[nodiscard]] std::string sharing() const {
        std::vector<AcceleratorId> peers = group().accelerators;
        std::erase(peers, id_);
        const std::string rails = counted(share_.size(), "rail");
        const std::string company =
            peers.empty()
                ? ""
                : fmt::format("That is also the closest place for {}. ", accelerators(peers));
        if (group().sharing == Sharing::whole)
            return company + "The scope is closest, so it gets all that is there.";
        if (group().sharing == Sharing::shared) {
            return company + fmt::format(
                                 "There are fewer NICs than accelerators, so each takes {}: the "
                                 "fewest that load all NICs alike.",
                                 rails);
        }
        if (group().sharing == Sharing::borrowed) {
            return company + fmt::format(
                                 "Nearer accelerators have first claim, and leave too few. So it "
                                 "takes the {} with the least "
                                 "load, as many as the best served of them has.",
                                 rails);
        }
        if (!peers.empty())
            return company +
                   fmt::format("The free NICs are dealt out evenly by bandwidth, and it gets {}.",
                               rails);
        return share_.size() == group().closest.size()
                   ? "No other accelerator is as close, so it gets all that is there."
                   : fmt::format("It gets the {} that nearer accelerators left free.", rails);
    }

    const Topology& topology_;
    const Machine& machine_;
    const Plan& plan_;
    AcceleratorId id_;
    const Accelerator& accelerator_;
    const std::vector<NicId>& share_;
    const Split& split_;
    std::vector<std::vector<AcceleratorId>> users_;  // by NIC, apart from this accelerator
};

}  // namespace

Explanation explain(const Topology& topology, AcceleratorId id, const Split& split) {
    const Explainer explainer(topology, id, split);
    Explanation explanation{explainer.paragraphs()};
    for (NicId nic = 0; nic < topology.machine.nics.size(); ++nic)
        explanation.remarks.push_back(explainer.remark(nic));
    return explanation;
}

}  // namespace ft
