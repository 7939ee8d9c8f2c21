#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/details.hpp"
#include "core/explanation.hpp"
#include "core/nic_explanation.hpp"
#include "core/surveyed.hpp"
#include "core/wording.hpp"
#include "tools/describe.hpp"
#include "tools/layout.hpp"
#include "tools/map_json.hpp"
#include "tools/subcommands.hpp"
#include "topo/base/text.hpp"
#include "topo/plan/ways.hpp"

namespace ft::tools {
namespace {

constexpr std::size_t most_names_per_reason = 6;

void print_summary(const Topology& topology) {
    const Machine& machine = topology.machine;
    std::vector<std::string> vendors;
    for (const Vendor vendor : all_vendors) {
        if (const std::size_t count = machine.count_accelerators(vendor)) {
            vendors.push_back(
                fmt::format("{} {} ({})", count, title_of(vendor), name_of(iface_of(vendor))));
        }
    }
    if (vendors.empty()) vendors.emplace_back(machine.missing_devices.empty() ? "none" : "unknown");
    print_wrapped(join(vendors, ", "), "Accelerators: ");
    const auto& fabric = topology.plan.fabric;
    const std::string usable = fmt::format("{} of {} usable", topology.plan.usable_nics().size(),
                                           counted(machine.nics.size(), "NIC"));
    print_wrapped(fabric ? fmt::format("{} through provider {}, {}", title_of(fabric->network),
                                       name_of(fabric->provider), usable)
                         : "none, " + usable,
                  "Fabric:       ");
    if (const auto& wiring = topology.plan.wiring)
        print_wrapped(name_of(*wiring), "Wiring:       ");
    if (const auto& survey = topology.plan.survey)
        print_wrapped(describe(*survey), "Survey:       ");
}

class RailTable {
public:
    explicit RailTable(const Topology& topology)
        : topology_(topology),
          machine_(topology.machine),
          users_(topology.plan.users()),
          details_(accelerator_details(topology)) {}

    void print() {
        if (machine_.numa_nodes.empty() && machine_.accelerators.empty()) return;
        table_.add_row({"#", "Gb/s", "MEMORY OF", "MODEL", "PATH", "RAILS"});
        for (const std::size_t index : populated_numa_nodes(machine_)) {
            const NumaNode& numa = machine_.numa_nodes[index];
            add_section(fmt::format("NUMA node {}", numa.id), numa.id, numa.cpus);
            const HostRails& host = topology_.plan.numa_nodes[index];
            add_row({"", "host", ""}, numa.node, host,
                    total_rate(machine_, topology_.plan, numa.node, host.rails), nullptr);
        }
        const auto is_unplaced = [&](const Accelerator& accelerator) {
            return !machine_.tree.numa_of(accelerator.node);
        };
        if (std::ranges::any_of(machine_.accelerators, is_unplaced))
            add_section("NUMA node unknown (--overlay can supply it)", std::nullopt, "");
        fmt::print("\n");
        table_.print();
        const bool has_rates = std::ranges::any_of(
            topology_.plan.accelerators, [](const auto& own) { return own.expected.has_value(); });
        if (!paths_.empty() || !legend_.empty()) fmt::print("\n");
        if (has_rates)
            fmt::print(
                "An accelerator's Gb/s is calculated, for when all accelerators send at once.\n");
        for (const Path path : paths_) fmt::print("{}: {}\n", name_of(path), meaning_of(path));
        for (const auto& [sign, meaning] : legend_) print_wrapped(meaning, std::string{sign, ' '});
    }

private:
    /// Returns the sign, and has the legend explain it.
    std::string mark(const Sign& sign, std::string_view detail = {}) {
        legend_[sign.letter] = sign.legend(detail);
        return {sign.letter};
    }

    /// A heading with the CPUs, and the accelerators of that NUMA node below it.
    void add_section(std::string heading, std::optional<std::uint32_t> numa, std::string cpus) {
        std::vector<AcceleratorId> ids;
        for (AcceleratorId id = 0; id < machine_.accelerators.size(); ++id) {
            if (machine_.tree.numa_of(machine_.accelerators[id].node) == numa) ids.push_back(id);
        }
        if (numa && !ids.empty()) cpus = details_[ids.front()].cpus;
        if (!cpus.empty()) heading += ", CPUs " + cpus;
        table_.add_heading(std::move(heading));
        for (const AcceleratorId id : ids) add_accelerator(id);
    }

    void add_accelerator(AcceleratorId id) {
        const Accelerator& accelerator = machine_.accelerators[id];
        std::string model = model_name(machine_, accelerator);
        if (accelerator.partitions > 1) model += fmt::format(" ({} parts)", accelerator.partitions);
        std::string number = std::to_string(id);
        if (!details_[id].accessible) number += mark(closed_sign);
        if (topology_.plan.is_giving_way(id)) number += mark(integrated_sign);
        if (details_[id].pinned) number += mark(pinned_sign);
        const AcceleratorRails& own = topology_.plan.accelerators[id];
        add_row({number, accelerator.pci.text(), model}, accelerator.node, own, own.expected,
                topology_.plan.serves(id) ? &own : nullptr);
    }

    /// `served` is null for host memory, and for an accelerator that has no claim on its rails.
    void add_row(std::vector<std::string> cells, NodeId from, const MemoryRails& memory,
                 std::optional<Bandwidth> total, const AcceleratorRails* served) {
        if (memory.rails.empty()) {
            cells.insert(cells.begin() + 1, "-");
            cells.insert(cells.end(), {"-", "none"});
            return table_.add_row(std::move(cells));
        }
        const auto [least, most] = std::ranges::minmax(memory.weights);
        const bool shows_weights =
            most - least > 0.005 || (served != nullptr && !served->added.empty() && most < 1);
        std::set<std::optional<Path>> paths;
        std::vector<std::string> names;
        bool pcie_only = false;
        for (std::size_t at = 0; at < memory.rails.size(); ++at) {
            const NicId id = memory.rails[at];
            paths.insert(path_to(machine_, from, id));
            std::string& name = names.emplace_back(topology_.label(id));
            if (served != nullptr && users_[id].size() > 1) name += mark(shared_sign);
            if (direct_way(machine_, topology_.plan, from, id)) name += mark(data_direct_sign);
            if (shows_weights)
                name += fmt::format("({:.0f}{})", 100 * memory.weights[at], mark(weight_sign));
            pcie_only = pcie_only || is_pcie_rate_only(machine_, topology_.plan, id);
        }
        std::vector<std::string> words;
        for (const auto path : paths) {
            words.push_back(path ? text_of(path) : mark(unknown_sign));
            if (path) paths_.insert(*path);
        }
        std::string rate = total ? text_of(total) : mark(unknown_sign);
        if (total && pcie_only)
            rate += mark(pcie_only_sign, "a NIC's line rate is unknown, and may be lower");
        if (total && is_surveyed(topology_.plan, memory)) rate += mark(surveyed_sign);
        cells.insert(cells.begin() + 1, rate);
        cells.insert(cells.end(), {join(words, ","), join(names, " ")});
        table_.add_row(std::move(cells));
    }

    const Topology& topology_;
    const Machine& machine_;
    std::vector<std::vector<AcceleratorId>> users_;
    std::vector<AcceleratorDetails> details_;
    std::set<Path> paths_;
    std::map<char, std::string> legend_;
    Table table_;
};

void print_unused(const Topology& topology) {
    const NicsByRemark unused = unused_nics(topology.plan);
    if (!unused.entries().empty()) fmt::print("\nUnused NICs\n");
    for (const auto& [reason, ids] : unused.entries()) {
        std::vector<std::string> names = topology.labels(ids);
        if (names.size() > most_names_per_reason) {
            names.resize(most_names_per_reason / 2);
            names.push_back(fmt::format("and {} more (-v lists them)", ids.size() - names.size()));
        }
        print_wrapped(fmt::format("{}: {}", join(names, " "), said_of(ids.size(), reason)), "  - ");
    }
}

void print_nic(const Topology& topology, NicId id) {
    const Tree& tree = topology.machine.tree;
    const Nic& nic = topology.machine.nics[id];
    const NicUse& use = topology.plan.nics[id];
    std::vector<std::string> domains;
    for (const Endpoint endpoint : all_endpoints) {
        if (const char* const domain = topology.domain(id, endpoint))
            domains.push_back(fmt::format("{} {}", name_of(endpoint), domain));
    }
    const auto known = [](const std::string& text) { return text.empty() ? unknown : text; };
    Table table;
    table.add_heading(fmt::format("NIC {}: {}", id, topology.label(id)));
    table.add_row({"role:", fmt::format("{}, {}", name_of(use.role), evidence_text(use))});
    table.add_row({"status:", use.usable() ? "usable" : "unused, because " + use.reason});
    table.add_row({"address:", fmt::format("{}, port {}, NUMA node {}", text_of(nic.pci), nic.port,
                                           text_of(tree.numa_of(nic.node)))});
    table.add_row({"provider:", fmt::format("{} on {}, subnet {}", name_of(use.provider),
                                            title_of(use.network), known(use.subnet))});
    table.add_row({"domains:", known(join(domains, ", "))});
    table.add_row({"Gb/s:", fmt::format("{}{} (line rate {}, PCIe link {})", text_of(use.bandwidth),
                                        survey_remark(use), text_of(nic.line_rate),
                                        text_of(tree[nic.node].link))});
    table.add_row({"root port:", fmt::format("{}, {} Gb/s", text_of(tree.uplink(nic.node).address),
                                             text_of(tree.uplink(nic.node).link))});
    const NicDetails details = nic_details(topology, id);
    if (details.flow_rate) table.add_row({"one flow:", text_of(details.flow_rate) + " Gb/s"});
    if (details.data_direct) table.add_row({"data direct:", text_of(details.data_direct)});
    if (!details.device_node.empty()) table.add_row({"device:", details.device_node});
    table.print();
}

class MapCommand : public Subcommand {
    int run(const Invocation& invocation) override {
        const Topology topology = open(invocation);
        if (invocation.json) {
            print_map_json(topology);
            return exit_done;
        }
        print_summary(topology);
        RailTable(topology).print();
        if (invocation.verbose) {
            for (NicId id = 0; id < topology.machine.nics.size(); ++id) print_nic(topology, id);
        } else {
            print_unused(topology);
        }
        if (topology.machine.accelerators.empty()) {
            fmt::print("\n");
            print_no_accelerators(topology.machine);
        }
        return exit_done;
    }
};

}  // namespace

std::unique_ptr<Subcommand> make_map_command() { return std::make_unique<MapCommand>(); }

}  // namespace ft::tools
