#include <algorithm>

#include <fmt/core.h>

#include "tools/command.hpp"
#include "tools/describe.hpp"
#include "tools/json.hpp"
#include "tools/layout.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::tools {
namespace {

AcceleratorId find_accelerator(const Machine& machine, const std::string& word) {
    const auto address = PciAddress::parse(word);
    const auto number =
        parse_integer<AcceleratorId>(std::string_view(word).substr(word.starts_with('#') ? 1 : 0));
    if (!address && !number)
        throw Error(EINVAL, "'{}' is neither a PCI address nor a # from `fabtopo map`", word);
    if (const auto found = address ? machine.find_accelerator(*address) : number;
        found && *found < machine.accelerators.size()) {
        return *found;
    }
    throw Error(ENODEV, "there is no accelerator {}; `fabtopo map` lists this machine's {}", word,
                counted(machine.accelerators.size(), "accelerator"));
}

std::string place_name(const Tree& tree, NodeId place) {
    const Node& node = tree[place];
    switch (node.kind) {
        case NodeKind::machine:
            return "the machine as a whole";
        case NodeKind::package:
            return "its CPU package";
        case NodeKind::numa:
            return "NUMA node " + text_of(node.os_index);
        case NodeKind::host_bridge:
            return "its host bridge";
        case NodeKind::port:
            return "the PCIe port " + text_of(node.address);
        case NodeKind::pci_switch:
            return "the PCIe switch " + text_of(node.address);
        case NodeKind::function:
            break;
    }
    return "its own PCI function";
}

class Explanation {
public:
    Explanation(const Topology& topology, AcceleratorId id)
        : machine_(topology.machine),
          plan_(topology.plan),
          id_(id),
          accelerator_(machine_.accelerators[id]),
          share_(plan_.accelerators[id].share),
          users_(machine_.nics.size()) {
        for (AcceleratorId other = 0; other < plan_.accelerators.size(); ++other) {
            for (const NicId nic : plan_.accelerators[other].share) {
                if (other != id) users_[nic].push_back(other);
            }
        }
    }

    [[nodiscard]] std::vector<std::string> paragraphs() const {
        if (!plan_.fabric)
            return {identity(), "It has no rails, because the machine has no usable NIC."};
        return {identity(), fabric() + " " + home() + " " + sharing()};
    }

    /// Why the NIC is, or is not, one of its rails.
    [[nodiscard]] std::string remark(NicId nic) const {
        if (!plan_.nics[nic].usable()) return plan_.nics[nic].reason;
        const std::string path =
            text_of(path_between(machine_.tree, accelerator_.node, machine_.nics[nic].node));
        if (is_rail(nic)) {
            const auto bandwidth = plan_.nics[nic].bandwidth;
            return fmt::format(
                "path {}, {}, {}", path,
                bandwidth ? bandwidth->gbps_text() + " Gb/s" : "unknown speed",
                users_[nic].empty() ? "not shared" : "shared with " + accelerators(users_[nic]));
        }
        if (!std::ranges::binary_search(group().closest, nic)) {
            return fmt::format("it is farther away, outside {} (path {})",
                               place_name(machine_.tree, group().home), path);
        }
        return "it is as close, but it serves " + accelerators(users_[nic]);
    }

    [[nodiscard]] bool is_rail(NicId nic) const { return std::ranges::binary_search(share_, nic); }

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
        std::string text = fmt::format("{} (#{}) is {}'s {} on {}. Its memory is registered as {}.",
                                       accelerator_.pci.text(), id_, title_of(accelerator_.vendor),
                                       model != nullptr ? model : "accelerator",
                                       numa ? "NUMA node " + text_of(numa) : "an unknown NUMA node",
                                       name_of(iface_of(accelerator_.vendor)));
        if (accelerator_.partitions > 1)
            text += fmt::format(" Its {} partitions share its rails.", accelerator_.partitions);
        return text;
    }

    [[nodiscard]] std::string fabric() const {
        return fmt::format("The plan's fabric is {}, through provider {}.",
                           title_of(plan_.fabric->network), name_of(plan_.fabric->provider));
    }

    [[nodiscard]] std::string home() const {
        return fmt::format(
            "Going up from the accelerator, the first place with a usable NIC is {}, which has {}.",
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

    const Machine& machine_;
    const Plan& plan_;
    AcceleratorId id_;
    const Accelerator& accelerator_;
    const std::vector<NicId>& share_;
    std::vector<std::vector<AcceleratorId>> users_;  // by NIC, apart from this accelerator
};

void print_remarks(const Topology& topology, const char* title, const NicsByRemark& remarks) {
    if (!remarks.entries().empty()) fmt::print("\n{}\n", title);
    for (const auto& [remark, ids] : remarks.entries()) {
        print_wrapped(fmt::format("{}: {}.", join(topology.labels(ids), ", "), remark), "  - ");
    }
}

void print_explanation_json(const Topology& topology, const Accelerator& accelerator,
                            const Explanation& explanation) {
    Json nics = Json::array();
    for (NicId id = 0; id < topology.machine.nics.size(); ++id) {
        Json& nic = nics.emplace_back(rail_json(topology, accelerator.node, id));
        nic["rail"] = explanation.is_rail(id);
        nic["why"] = explanation.remark(id);
    }
    print_json({{"pci", accelerator.pci.text()},
                {"text", join(explanation.paragraphs(), " ")},
                {"nics", nics},
                {"warnings", topology.warnings}});
}

class ExplainCommand : public Subcommand {
    void declare(Options& options) override {
        options.required("accelerator", accelerator_, "TEXT",
                         "Its PCI address, or its # in the map");
    }

    int run(const Invocation& invocation) override {
        const Topology topology = open(invocation);
        const AcceleratorId id = find_accelerator(topology.machine, accelerator_);
        const Explanation explanation(topology, id);
        if (invocation.json) {
            print_explanation_json(topology, topology.machine.accelerators[id], explanation);
            return exit_done;
        }
        const char* separator = "";
        for (const std::string& paragraph : explanation.paragraphs()) {
            fmt::print("{}", std::exchange(separator, "\n"));
            print_wrapped(paragraph);
        }
        NicsByRemark rails;
        NicsByRemark others;
        for (NicId nic = 0; nic < topology.machine.nics.size(); ++nic) {
            (explanation.is_rail(nic) ? rails : others).add(explanation.remark(nic), nic);
        }
        print_remarks(topology, "Its rails:", rails);
        print_remarks(topology, "Why not the others:", others);
        return exit_done;
    }

    std::string accelerator_;
};

const bool explain_enlisted =
    enlist<ExplainCommand>(30, "explain", "Why an accelerator gets its rails");

}  // namespace
}  // namespace ft::tools
