#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "tools/command.hpp"
#include "tools/describe.hpp"
#include "tools/json.hpp"
#include "tools/layout.hpp"
#include "tools/peers.hpp"

namespace ft::tools {
namespace {

bool is_rail(const Plan& plan, AcceleratorId accelerator, NicId nic) {
    return std::ranges::binary_search(plan.accelerators[accelerator].share, nic);
}

std::vector<NicId> all_nics(const Topology& topology) {
    std::vector<NicId> ids(topology.machine.nics.size());
    std::iota(ids.begin(), ids.end(), 0);
    return ids;
}

void print_matrix_json(const Topology& topology) {
    const std::vector<Json> peers = peers_json(topology);
    Json accelerators = Json::array();
    for (AcceleratorId id = 0; id < topology.machine.accelerators.size(); ++id) {
        const Accelerator& accelerator = topology.machine.accelerators[id];
        Json nics = rails_json(topology, accelerator.node, all_nics(topology));
        for (NicId nic = 0; nic < nics.size(); ++nic) {
            nics[nic]["usable"] = topology.plan.nics[nic].usable();
            nics[nic]["rail"] = is_rail(topology.plan, id, nic);
        }
        accelerators.push_back(
            {{"pci", accelerator.pci.text()}, {"nics", nics}, {"peers", peers[id]}});
    }
    print_json({{"accelerators", accelerators}, {"warnings", topology.warnings}});
}

/// NICs are the rows, since machines have more of them.
void print_block(const Topology& topology, const std::vector<NicId>& nics, AcceleratorId first,
                 AcceleratorId end) {
    const Machine& machine = topology.machine;
    Table table;
    std::vector<std::string> heads{"NIC"};
    for (AcceleratorId id = first; id < end; ++id) heads.push_back(fmt::format("#{:<4}", id));
    table.add_row(heads);
    for (const NicId nic : nics) {
        std::vector<std::string> cells{topology.plan.nics[nic].usable()
                                           ? topology.label(nic)
                                           : "(" + topology.label(nic) + ")"};
        for (AcceleratorId id = first; id < end; ++id) {
            const auto path =
                path_between(machine.tree, machine.accelerators[id].node, machine.nics[nic].node);
            cells.push_back(text_of(path) + (is_rail(topology.plan, id, nic) ? "*" : ""));
        }
        table.add_row(cells);
    }
    table.print();
    fmt::print("\n");
}

void print_legend(const Machine& machine, bool with_unused) {
    Table accelerators;
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
        const Accelerator& accelerator = machine.accelerators[id];
        accelerators.add_row({fmt::format("#{}", id), accelerator.pci.text(),
                              model_name(machine, accelerator),
                              "NUMA node " + text_of(machine.tree.numa_of(accelerator.node))});
    }
    accelerators.print();
    fmt::print("\n  *     one of the accelerator's rails\n");
    if (with_unused) fmt::print("  ( )   an unused NIC\n");
    fmt::print(
        "  PIX   through at most one PCIe switch\n"
        "  PXB   through several switches, but no host bridge\n"
        "  PHB   through one host bridge\n"
        "  NODE  between the host bridges of a NUMA node\n"
        "  SYS   between NUMA nodes\n"
        "  ?     depends on a NUMA node that is unknown\n");
}

class MatrixCommand : public Subcommand {
    int run(const Invocation& invocation) override {
        Topology topology = open(invocation);
        // Reading the links may warn, as when NVML is missing, and that changes what the table
        // means.
        if (!topology.log.wants(LogLevel::warn)) {
            topology.log = Log(LogLevel::warn, [](LogLevel, const std::string& line) {
                fmt::print(stderr, "fabtopo: warning: {}\n", line);
            });
        }
        const auto count = static_cast<AcceleratorId>(topology.machine.accelerators.size());
        if (invocation.json) {
            print_matrix_json(topology);
        } else if (count == 0) {
            print_no_accelerators();
        } else {
            const std::vector<NicId> nics =
                invocation.verbose ? all_nics(topology) : topology.plan.rails();
            if (nics.empty()) fmt::print("This machine has no usable NIC.\n\n");
            for (AcceleratorId first = 0; first < count && !nics.empty();
                 first += accelerators_per_block) {
                print_block(topology, nics, first, std::min(count, first + accelerators_per_block));
            }
            print_peers(topology);
            print_legend(topology.machine, invocation.verbose);
        }
        return exit_done;
    }
};

const bool matrix_enlisted =
    enlist<MatrixCommand>(20, "matrix", "Each accelerator's path to each NIC and each peer");

}  // namespace
}  // namespace ft::tools
