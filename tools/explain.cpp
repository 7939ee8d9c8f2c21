#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "core/details.hpp"
#include "core/doctor/facts.hpp"
#include "core/explanation.hpp"
#include "core/launch/process.hpp"
#include "core/nic_explanation.hpp"
#include "core/wording.hpp"
#include "tools/json.hpp"
#include "tools/layout.hpp"
#include "tools/subcommands.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/snapshot_keys.hpp"
#include "topo/model/names.hpp"

namespace ft::tools {
namespace {

bool is_rail_of(const Topology& topology, AcceleratorId accelerator, NicId nic) {
    return std::ranges::binary_search(topology.plan.accelerators[accelerator].rails, nic);
}

void print_remarks(const Topology& topology, const char* title, const NicsByRemark& remarks) {
    if (!remarks.entries().empty()) fmt::print("\n{}\n", title);
    for (const auto& [remark, ids] : remarks.entries()) {
        print_wrapped(
            fmt::format("{}: {}.", join(topology.labels(ids), ", "), said_of(ids.size(), remark)),
            "  - ");
    }
}

void print_paragraphs(const std::vector<std::string>& paragraphs) {
    const char* separator = "";
    for (const std::string& paragraph : paragraphs) {
        fmt::print("{}", std::exchange(separator, "\n"));
        print_wrapped(paragraph);
    }
}

/// `preface` says how the user's words led to this accelerator.
void print_accelerator(const Topology& topology, AcceleratorId id, const std::string& preface,
                       bool json) {
    const Machine& machine = topology.machine;
    const Explanation explanation = explain(topology, id);
    if (json) {
        Json nics = Json::array();
        for (NicId nic = 0; nic < machine.nics.size(); ++nic) {
            Json& entry =
                nics.emplace_back(rail_json(topology, machine.accelerators[id].node, nic));
            entry["rail"] = is_rail_of(topology, id, nic);
            entry["why"] = explanation.remarks[nic];
        }
        return print_json({{"pci", machine.accelerators[id].pci.text()},
                           {"index", id},
                           {"text", join(explanation.paragraphs, " ")},
                           {"nics", nics},
                           {"warnings", topology.warnings}});
    }
    if (!preface.empty()) {
        print_wrapped(preface);
        fmt::print("\n");
    }
    print_paragraphs(explanation.paragraphs);
    NicsByRemark rails;
    NicsByRemark others;
    for (NicId nic = 0; nic < machine.nics.size(); ++nic)
        (is_rail_of(topology, id, nic) ? rails : others).add(explanation.remarks[nic], nic);
    print_remarks(topology, "Its rails:", rails);
    print_remarks(topology, "Why not the other NICs:", others);
}

Json health_json(const Machine& machine, NicId id) {
    const auto [known_port, known_function] = health_of_nic(machine, machine.nics[id]);
    const NicHealth port = known_port != nullptr ? *known_port : NicHealth();
    const PciHealth function = known_function != nullptr ? *known_function : PciHealth();
    Json neighbours;
    for (const Neighbour& neighbour : port.neighbours) {
        neighbours.push_back({{"interface", json_of(neighbour.interface)},
                              {"switch_id", neighbour.switch_id},
                              {"switch_name", json_of(neighbour.switch_name)},
                              {"switch_port", neighbour.switch_port}});
    }
    Json gids = port.gids ? Json::array() : Json();
    for (const RoceGid& gid : port.gids.value_or(std::vector<RoceGid>())) {
        gids.push_back(
            {{"index", gid.index},
             {"roce_version", gid.roce_version},
             {"address", snapshot::words(gid.address).at(static_cast<std::size_t>(gid.address))},
             {"interface", gid.interface}});
    }
    return {{"neighbours", neighbours},
            {"mtu", json_of(port.mtu_bytes)},
            {"rdma_mtu", json_of(port.rdma_mtu_bytes)},
            {"gids", gids},
            {"firmware", json_of(function.firmware)},
            {"driver", json_of(function.driver)},
            {"driver_version", json_of(function.driver_version)}};
}

/// With `only`, the other accelerators are left out.
void print_nic(const Topology& topology, NicId id, std::optional<AcceleratorId> only, bool json) {
    const Explanation explanation = explain_nic(topology, id);
    Json accelerators = Json::array();
    if (!json) print_paragraphs(explanation.paragraphs);
    for (const bool rail : {true, false}) {
        const char* title =
            rail ? "\nIt is a rail of:\n" : "\nWhy the other accelerators do not use it:\n";
        for (AcceleratorId user = 0; user < explanation.remarks.size(); ++user) {
            if (is_rail_of(topology, user, id) != rail || only.value_or(user) != user) continue;
            const std::string pci = topology.machine.accelerators[user].pci.text();
            const std::string& why = explanation.remarks[user];
            accelerators.push_back({{"pci", pci}, {"index", user}, {"rail", rail}, {"why", why}});
            if (json || !topology.plan.nics[id].usable()) continue;
            fmt::print("{}", std::exchange(title, ""));
            print_wrapped(fmt::format("{} (#{}): {}.", pci, user, why), "  - ");
        }
    }
    if (!json) return;
    print_json({{"id", id},
                {"name", topology.label(id)},
                {"text", join(explanation.paragraphs, " ")},
                {"accelerators", accelerators},
                {"health", health_json(topology.machine, id)},
                {"warnings", topology.warnings}});
}

class ExplainCommand : public Subcommand {
    void declare(Options& options) override {
        options.optional("device", name_, "TEXT",
                         "A NIC, a PCI address, a UUID, or a # in the map");
        options.optional("--gpu", gpu_, "GPU",
                         "An accelerator as `run` takes it: a visible number");
    }

    int run(const Invocation& invocation) override {
        if (!name_ && !gpu_)
            throw Error(EINVAL, "a NIC or an accelerator is required (see fabtopo explain --help)");
        Topology topology = open(invocation);
        const auto choice = gpu_ ? process_accelerator(topology.machine, gpu_) : std::nullopt;
        if (gpu_ && (!choice || trim(*gpu_).empty()))
            throw Error(EINVAL, "explain takes one accelerator, and --gpu '{}' does not name one",
                        *gpu_);
        const auto chosen = choice ? std::optional(choice->slice.accelerator) : std::nullopt;
        if (!name_) {
            print_accelerator(
                topology, *chosen,
                fmt::format("--gpu {} is #{} in the map: {}.", *gpu_, *chosen, choice->why),
                invocation.json);
        } else if (const auto nic = nic_to_explain(topology, *name_)) {
            print_warnings(doctor::add_nic_facts(topology, doctor::usual_step).steps);
            print_nic(topology, *nic, chosen, invocation.json);
        } else if (chosen) {
            throw Error(
                EINVAL,
                "beside --gpu, the other word must name a NIC, and '{}' names an accelerator",
                *name_);
        } else {
            print_accelerator(topology, accelerator_named(topology.machine, *name_).value(),
                              preface_of(*name_), invocation.json);
        }
        return exit_done;
    }

    static std::string preface_of(const std::string& name) {
        if (!parse_integer<AcceleratorId>(name)) return {};
        return fmt::format(
            "{0} is taken as #{0} in the map, which counts all accelerators in PCI order. To name "
            "one by its number in CUDA or HIP, use --gpu.",
            name);
    }

    std::optional<std::string> name_;
    std::optional<std::string> gpu_;
};

}  // namespace

std::unique_ptr<Subcommand> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace ft::tools
