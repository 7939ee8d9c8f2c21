#include "core/export/picture.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "core/export/picture_marks.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

using Lines = std::vector<std::string>;

/// Light enough for black text, and none of them grey. Neighbours differ most.
constexpr std::array palette{"#8ecae6", "#ffb866", "#95d5a0", "#f5a3a3", "#c3aef0", "#f4e06d",
                             "#6fd6cc", "#f2a7d8", "#a5b4fc", "#d9b38c", "#c7e86b", "#ff9478",
                             "#d9c2d9", "#fff2b3", "#c2f0f0", "#ffd6e0"};
constexpr std::size_t label_columns = 26;
constexpr std::size_t most_names = 8;

/// Graphviz reads backslashes and HTML entities even in a quoted label.
std::string dot_label(const Lines& lines) {
    std::string label;
    for (const std::string& line : lines) {
        if (!label.empty()) label += "\\n";
        for (const char letter : printable(line)) {
            if (letter == '"' || letter == '\\') label += '\\';
            label += letter;
            if (letter == '&') label += "amp;";
        }
    }
    return "label=\"" + label + "\"";
}

void add_wrapped(Lines& lines, const Lines& words) {
    const std::size_t first = lines.size();
    for (const std::string& word : words) {
        if (lines.size() == first || lines.back().size() + 1 + word.size() > label_columns) {
            lines.push_back(fmt::format("{:.80}", printable(word)));
        } else {
            lines.back() += " " + word;
        }
    }
}

/// "#0 #2-5".
std::string numbered(const std::set<AcceleratorId>& ids) {
    Lines runs;
    for (const AcceleratorId id : ids) {
        if (id > 0 && ids.contains(id - 1)) continue;
        AcceleratorId last = id;
        while (ids.contains(last + 1)) ++last;
        runs.push_back(last == id ? fmt::format("#{}", id) : fmt::format("#{}-{}", id, last));
    }
    return join(runs, " ");
}

class Painter {
public:
    Painter(const Topology& topology, std::span<const doctor::Finding> findings, bool detail)
        : topology_(topology),
          machine_(topology.machine),
          tree_(machine_.tree),
          marks_(topology, findings),
          detail_(detail),
          users_(machine_.nics.size()),
          places_(tree_.size()) {}

    std::string paint() && {
        for (AcceleratorId id = 0; id < machine_.accelerators.size(); ++id) {
            for (const NicId rail : topology_.plan.accelerators[id].rails) users_[rail].insert(id);
            occupy(machine_.accelerators[id].node).accelerators.push_back(id);
        }
        for (NicId id = 0; id < machine_.nics.size(); ++id) {
            const Nic& nic = machine_.nics[id];
            if (detail_ || nic.backing < Backing::software || topology_.plan.nics[id].usable() ||
                !marks_.of_nic(id).empty()) {
                occupy(nic.node).nics.push_back(id);
                if (nic.data_direct) occupy(*nic.data_direct).data_direct.push_back(id);
            }
        }
        text_ =
            "graph fabtopo {\n"
            "  graph [rankdir=LR, nodesep=0.12, ranksep=0.25, pad=0.15,\n"
            "         fontname=Helvetica, fontsize=13];\n"
            "  node [shape=box, style=filled, fillcolor=white, color=\"#555555\", height=0.3,\n"
            "        margin=\"0.1,0.05\", fontname=Helvetica, fontsize=10];\n"
            "  edge [color=\"#777777\", fontcolor=\"#444444\", fontname=Helvetica, fontsize=9, "
            "tailport=e,\n"
            "        headport=w];\n";
        Lines bare;
        std::vector<NumaNode> drawn;
        for (const NumaNode& numa : machine_.numa_nodes) {
            if (places_[numa.node].occupied) {
                drawn.push_back(numa);
            } else {
                bare.push_back(std::to_string(numa.id));
            }
        }
        if (places_[Tree::root].occupied) drawn.emplace_back();
        // In pairs, back to back like the sockets of a board. dot stacks them from the bottom up.
        for (std::size_t row = (drawn.size() + 1) / 2; row-- > 0;) {
            const bool paired = 2 * row + 1 < drawn.size();
            const std::size_t left = add_cluster(drawn[2 * row], paired);
            if (!paired) continue;
            const std::size_t right = add_cluster(drawn[2 * row + 1], false);
            text_ += fmt::format("  n{} -- n{} [style=invis];\n", left, right);
        }
        if (!bare.empty()) {
            Lines lines{bare.size() == 1 ? "No devices on NUMA node" : "No devices on NUMA nodes"};
            add_wrapped(lines, bare);
            add_box(lines, "style=\"rounded,dashed\", ");
        }
        if (!marks_.elsewhere().empty()) add_box({"Also found by doctor"}, "", marks_.elsewhere());
        return text_ + "}\n";
    }

private:
    /// Functions and ports are not drawn: what they hold hangs on the place above them.
    struct Place {
        bool occupied = false;
        std::vector<NodeId> bridges{};
        std::vector<AcceleratorId> accelerators{};
        std::vector<NicId> nics{};
        std::vector<NicId> data_direct{};  ///< The NICs whose data-direct functions are here.
    };

    [[nodiscard]] NodeId drawn_place(NodeId node) const {
        for (; node != Tree::root; node = tree_[node].parent) {
            const NodeKind kind = tree_[node].kind;
            if (kind == NodeKind::numa || kind == NodeKind::host_bridge ||
                kind == NodeKind::pci_switch)
                break;
        }
        return node;
    }

    Place& occupy(NodeId node) {
        const NodeId place = drawn_place(node);
        if (!places_[place].occupied) {
            places_[place].occupied = true;
            if (tree_[place].kind > NodeKind::numa)
                occupy(tree_[place].parent).bridges.push_back(place);
        }
        return places_[place];
    }

    std::size_t add_box(Lines lines, std::string style, const Mark& mark = {}) {
        for (const std::string& line : mark.lines()) add_wrapped(lines, split(line, ' '));
        if (!mark.empty()) style += fmt::format("penwidth=3, color=\"{}\", ", mark.colour());
        text_ += fmt::format("    n{} [{}{}];\n", boxes_, style, dot_label(lines));
        return boxes_++;
    }

    void add_edge(std::size_t from, std::size_t to, std::optional<Bandwidth> link) {
        if (leftwards_) std::swap(from, to);
        text_ += fmt::format("    n{} -- n{}{};\n", from, to,
                             link ? " [" + dot_label({link->gbps_text() + " Gb/s"}) + "]" : "");
    }

    /// Returns the box of its CPUs.
    std::size_t add_cluster(const NumaNode& numa, bool leftwards) {
        leftwards_ = leftwards;
        const NodeId node = numa.node;
        const std::string title =
            "NUMA node " + (node == Tree::root ? "unknown" : std::to_string(numa.id));
        text_ += fmt::format(
            "  subgraph cluster_{} {{\n    graph [{}, labeljust=l, style=\"rounded,filled\", "
            "color=\"#9aa5b1\", fillcolor=\"#f7f9fb\"];\n",
            node, dot_label({title}));
        Lines lines{node == Tree::root ? "host" : "CPUs"};
        add_wrapped(lines, split(numa.cpus, ','));
        if (lines.size() > most_names / 2) lines.resize(1);  // as with CPUs numbered in turns
        const std::size_t box = add_box(lines, "style=\"rounded,filled\", ");
        add_contents(node, box);
        text_ += "  }\n";
        return box;
    }

    void add_contents(NodeId node, std::size_t box) {
        const Place& place = places_[node];
        std::vector<std::function<void()>> steps;
        for (const AcceleratorId id : place.accelerators) {
            steps.emplace_back([=, this] {
                add_edge(box, add_accelerator(id), link_of(machine_.accelerators[id].node));
            });
        }
        for (const NicId id : place.data_direct) {
            steps.emplace_back([=, this] {
                add_edge(box, add_data_direct(id), link_of(machine_.nics[id].accelerator_side()));
            });
        }
        for (const std::vector<NicId>& alike : bundles(place.nics)) {
            steps.emplace_back([=, this] {
                add_edge(box, add_nics(alike), link_of(machine_.nics[alike.front()].node));
            });
        }
        for (const NodeId bridge : place.bridges)
            steps.emplace_back([=, this] { add_bridge(bridge, box); });
        // dot fills a tree that grows to the right from the bottom up.
        if (!leftwards_) std::ranges::reverse(steps);
        for (const auto& step : steps) step();
    }

    /// The narrowest link from a place up to the box that it hangs on.
    [[nodiscard]] std::optional<Bandwidth> link_of(NodeId node) const {
        auto link = tree_[node].link;
        for (NodeId above = drawn_place(tree_[node].parent); is_skipped(above);
             above = drawn_place(tree_[above].parent))
            link = lower_known(link, tree_[above].link);
        return link;
    }

    /// A bridge that leads to one thing only says nothing but its speed.
    [[nodiscard]] bool is_skipped(NodeId node) const {
        const Place& place = places_[node];
        return !detail_ && tree_[node].kind > NodeKind::numa && marks_.of_place(node).empty() &&
               place.bridges.size() + place.accelerators.size() + place.nics.size() +
                       place.data_direct.size() ==
                   1;
    }

    void add_bridge(NodeId node, std::size_t parent) {
        if (is_skipped(node)) return add_contents(node, parent);
        const Node& bridge = tree_[node];
        Lines lines{bridge.kind == NodeKind::pci_switch ? "switch" : "host bridge"};
        if (bridge.address && bridge.kind == NodeKind::pci_switch)
            lines.push_back(bridge.address->text());
        const std::size_t box = add_box(lines, "", marks_.of_place(node));
        add_edge(parent, box, link_of(node));
        add_contents(node, box);
    }

    std::size_t add_accelerator(AcceleratorId id) {
        const Accelerator& accelerator = machine_.accelerators[id];
        const char* const model = model_of(tree_[accelerator.node].identity);
        Lines lines{
            fmt::format("#{}  {}", id, model != nullptr ? model : title_of(accelerator.vendor)),
            accelerator.pci.text()};
        if (accelerator.partitions > 1)
            lines.front() += ", " + counted(accelerator.partitions, "partition");
        add_links(lines, accelerator.pci);
        return add_box(lines,
                       fmt::format("width=1.7, penwidth=2, fillcolor=\"{}\", ", colour_of(id)),
                       marks_.of_place(accelerator.node));
    }

    /// The second function through which a NIC reaches accelerators' memory. A line to the NIC's
    /// own box would cross the picture, so the two name each other.
    std::size_t add_data_direct(NicId id) {
        const NodeId function = machine_.nics[id].accelerator_side();
        Lines lines{"data direct"};
        add_wrapped(lines, {"of", topology_.label(id)});
        if (const auto& address = tree_[function].address) lines.push_back(address->text());
        return add_box(lines, style_of_nic(id), marks_.of_place(function));
    }

    /// In words: as edges, the 28 links of eight GPUs would bury the tree.
    void add_links(Lines& lines, PciAddress from) const {
        std::map<std::string, std::set<AcceleratorId>> peers;
        for (const Link& link : topology_.interconnect().links) {
            if (link.from != from) continue;
            std::string what = title_of(link.kind);
            if (link.bandwidth) {
                what += fmt::format(" {} Gb/s", link.bandwidth->gbps_text());
            } else if (link.count > 1U) {
                what += fmt::format(" x{}", *link.count);
            }
            if (!link.to) {
                lines.push_back(what + " to switches");
            } else if (const auto peer = machine_.find_accelerator(*link.to)) {
                peers[what].insert(*peer);
            }
        }
        for (const auto& [what, ids] : peers)
            add_wrapped(lines, split(what + " to " + numbered(ids), ' '));
    }

    /// NICs of which the picture says the same share a box.
    [[nodiscard]] std::vector<std::vector<NicId>> bundles(const std::vector<NicId>& ids) const {
        using Looks =
            std::tuple<std::string, std::optional<Bandwidth>, Lines, std::optional<NicId>>;
        std::map<Looks, std::size_t> known;
        std::vector<std::vector<NicId>> result;
        for (const NicId id : ids) {
            const Looks looks{
                remark(id), tree_[machine_.nics[id].node].link, marks_.of_nic(id).lines(),
                detail_ || machine_.nics[id].data_direct ? std::optional(id) : std::nullopt};
            const auto [entry, is_new] = known.try_emplace(looks, result.size());
            if (is_new) result.emplace_back();
            result[entry->second].push_back(id);
        }
        std::stable_partition(result.begin(), result.end(), [&](const std::vector<NicId>& alike) {
            return !users_[alike.front()].empty();
        });
        return result;
    }

    [[nodiscard]] std::string remark(NicId id) const {
        const NicUse& use = topology_.plan.nics[id];
        if (!use.usable()) return use.reason;
        const auto rate = machine_.nics[id].line_rate;
        return (rate ? rate->gbps_text() + " Gb/s " : "") + title_of(use.network) +
               (users_[id].empty() ? "" : "\nfor " + numbered(users_[id]));
    }

    std::size_t add_nics(const std::vector<NicId>& ids) {
        const NicId first = ids.front();
        const bool usable = topology_.plan.nics[first].usable();
        Lines names = topology_.labels(ids);
        if (names.size() > most_names) {
            names.resize(most_names / 2);
            names.push_back(fmt::format("and {} more", ids.size() - names.size()));
        }
        if (const auto& pci = machine_.nics[first].pci; detail_ && pci && pci->text() != names[0])
            names.push_back(pci->text());
        Lines lines;
        add_wrapped(lines, names);
        const std::string times = usable && ids.size() > 1 ? fmt::format("{} x ", ids.size()) : "";
        for (const std::string& part : split(times + remark(first), '\n'))
            add_wrapped(lines, split(part, ' '));
        if (machine_.nics[first].data_direct) lines.emplace_back("with data direct");
        return add_box(lines, style_of_nic(first), marks_.of_nic(first));
    }

    [[nodiscard]] std::string style_of_nic(NicId id) const {
        if (!topology_.plan.nics[id].usable()) {
            return "width=1.7, style=\"filled,dashed\", fillcolor=\"#e4e4e4\", color=\"#999999\", "
                   "fontcolor=\"#666666\", ";
        }
        Lines colours;
        for (const AcceleratorId user : users_[id]) colours.emplace_back(colour_of(user));
        if (colours.empty()) return "width=1.7, ";
        colours.resize(std::min(colours.size(), palette.size()));
        return fmt::format("width=1.7, {}fillcolor=\"{}\", ",
                           colours.size() > 1 ? "style=striped, color=\"#55555530\", " : "",
                           join(colours, ":"));
    }

    static const char* colour_of(AcceleratorId id) { return palette.at(id % palette.size()); }

    const Topology& topology_;
    const Machine& machine_;
    const Tree& tree_;
    PictureMarks marks_;
    bool detail_;
    std::vector<std::set<AcceleratorId>> users_;  // by NIC
    std::vector<Place> places_;                   // by node
    std::string text_;
    std::size_t boxes_ = 0;
    bool leftwards_ = false;
};

}  // namespace

std::string picture(const Topology& topology, std::span<const doctor::Finding> findings,
                    bool detail) {
    return Painter(topology, findings, detail).paint();
}

}  // namespace ft
