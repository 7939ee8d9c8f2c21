#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "core/details.hpp"
#include "core/matrix.hpp"
#include "core/wording.hpp"
#include "tools/describe.hpp"
#include "tools/json.hpp"
#include "tools/layout.hpp"
#include "tools/peers.hpp"
#include "tools/subcommands.hpp"
#include "topo/plan/reach.hpp"

namespace ft::tools {
namespace {

std::vector<NicId> all_nics(const Topology& topology) {
    std::vector<NicId> ids(topology.machine.nics.size());
    std::iota(ids.begin(), ids.end(), 0);
    return ids;
}

void print_matrix_json(const Topology& topology) {
    const Machine& machine = topology.machine;
    const Router router = router_of(topology);
    const auto row_of = [&](std::size_t index) -> Json {
        const auto id = static_cast<AcceleratorId>(index);
        Json nics = rails_json(topology, machine.accelerators[id].node, all_nics(topology));
        for (NicId nic = 0; nic < nics.size(); ++nic) {
            nics[nic]["usable"] = topology.plan.nics[nic].usable();
            nics[nic]["rail"] = nic_cell(topology, id, nic).is_rail;
        }
        return {{"pci", machine.accelerators[id].pci.text()},
                {"nics", std::move(nics)},
                {"peers", peers_json(machine, router.from(id))}};
    };
    print_json({"accelerators", machine.accelerators.size(), row_of},
               {{"warnings", topology.warnings}});
}

/// "#3", or "#3!" if this process may not open it.
std::string number_of(AcceleratorId id, const std::vector<bool>& closed) {
    return fmt::format("#{}{}", id, closed[id] ? std::string{closed_sign.letter} : "");
}

/// NICs are the rows, since machines have more of them.
void print_block(const Topology& topology, const std::vector<NicId>& nics,
                 const std::vector<bool>& closed, AcceleratorId first) {
    const AcceleratorId end =
        std::min(static_cast<AcceleratorId>(closed.size()), first + accelerators_per_block);
    Table table;
    std::vector<std::string> heads{"NIC"};
    for (AcceleratorId id = first; id < end; ++id)
        heads.push_back(fmt::format("{:<5}", number_of(id, closed)));
    table.add_row(heads);
    for (const NicId nic : nics) {
        std::vector<std::string> cells{topology.plan.nics[nic].usable()
                                           ? topology.label(nic)
                                           : "(" + topology.label(nic) + ")"};
        for (AcceleratorId id = first; id < end; ++id) {
            const NicCell cell = nic_cell(topology, id, nic);
            cells.push_back(cell.is_rail ? "[" + text_of(cell.path) + "]" : text_of(cell.path));
        }
        table.add_row(cells);
    }
    table.print();
    fmt::print("\n");
}

void print_legend(const Machine& machine, const std::vector<bool>& closed, bool with_unused) {
    Table accelerators;
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
        const Accelerator& accelerator = machine.accelerators[id];
        accelerators.add_row({number_of(id, closed), accelerator.pci.text(),
                              model_name(machine, accelerator),
                              "NUMA node " + text_of(machine.tree.numa_of(accelerator.node))});
    }
    accelerators.print();
    fmt::print("\n");
    Table words;
    words.add_row({"[ ]", "one of the accelerator's rails"});
    if (with_unused) words.add_row({"( )", "an unused NIC"});
    for (const Path path : {Path::pix, Path::pxb, Path::phb, Path::node, Path::sys})
        words.add_row({name_of(path), meaning_of(path)});
    if (std::ranges::count(closed, true) > 0)
        words.add_row({{closed_sign.letter}, closed_sign.legend()});
    words.add_row({{unknown_sign.letter}, unknown_sign.legend()});
    words.print();
}

class MatrixCommand : public Subcommand {
    int run(const Invocation& invocation) override {
        Topology topology = open(invocation);
        // Reading the links may warn, as when NVML is missing, and that changes what the table
        // means.
        if (!topology.log.wants(LogLevel::warn)) {
            topology.log = Log(LogLevel::warn,
                               [](LogLevel, const std::string& line) { print_warnings({line}); });
        }
        const auto count = static_cast<AcceleratorId>(topology.machine.accelerators.size());
        if (invocation.json) {
            print_matrix_json(topology);
        } else if (count == 0) {
            print_no_accelerators(topology.machine);
        } else {
            const std::vector<NicId> nics =
                invocation.verbose ? all_nics(topology) : topology.plan.usable_nics();
            const std::vector<bool> closed = closed_accelerators(topology.machine);
            if (nics.empty()) fmt::print("This machine has no usable NIC.\n\n");
            for (AcceleratorId first = 0; first < count && !nics.empty();
                 first += accelerators_per_block) {
                print_block(topology, nics, closed, first);
            }
            print_peers(topology);
            print_legend(topology.machine, closed, invocation.verbose);
        }
        return exit_done;
    }
};

}  // namespace

std::unique_ptr<Subcommand> make_matrix_command() { return std::make_unique<MatrixCommand>(); }

}  // namespace ft::tools
