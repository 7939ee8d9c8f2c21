#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "core/doctor/check_context.hpp"
#include "core/doctor/nic_roles.hpp"
#include "topo/base/text.hpp"
#include "topo/model/data_direct.hpp"
#include "topo/model/path.hpp"

namespace ft::doctor {
namespace {

Diagnosis diagnose_access(const CheckContext& context, const Losses& losses, NicId id) {
    const std::string& fault = context.machine.nics[id].fault;
    const RdmaHealth* const facts = context.rdma_facts(id);
    if (fault.empty())
        return context.health != nullptr ? Diagnosis{Status::ok, "it can be opened"}
                                         : not_recorded();
    if (context.machine.nics[id].name.empty()) {
        Diagnosis diagnosis = losses.of(
            id, fault,
            "modprobe efa, mlx5_ib, hfi1 or the cxi modules; in a container, pass the device in");
        if (has_rdma_fabric(context.plan))  // a pod may have only some
            diagnosis.status = std::min(diagnosis.status, Status::warning);
        return diagnosis;
    }
    if (facts == nullptr || facts->access == NodeAccess::granted) {
        return losses.of(id, fault,
                         "install its rdma-core driver and a libfabric with its provider; "
                         "`ibv_devinfo` and `fi_info` should both list it");
    }
    if (facts->device_node.empty())
        return losses.of(id, "the kernel has no verbs device for it", "modprobe ib_uverbs");
    const std::string node = "/dev/infiniband/" + facts->device_node;
    const bool missing = facts->access == NodeAccess::missing;
    Diagnosis diagnosis =
        missing ? losses.of(id, node + " is missing", "pass that device into the container")
                : losses.of(id, node + " may not be opened",
                            "give this user, and the container's device cgroup, access to it");
    // A container may be given all accelerators and only some of the NICs.
    if (has_rdma_fabric(context.plan))
        diagnosis.status = std::min(diagnosis.status, Status::warning);
    return diagnosis;
}

Diagnosis diagnose_down_port(const CheckContext& context, const Losses& losses, NicId id) {
    const Nic& nic = context.machine.nics[id];
    if (nic.state == PortState::initializing) {
        return losses.of(id, "no subnet manager has configured its port; its link is up",
                         "start a subnet manager, such as opensm, or see the running one's log");
    }
    std::string physical;
    if (const RdmaHealth* const facts = context.rdma_facts(id)) {
        const auto port = std::ranges::find(facts->ports, nic.port, &PortHealth::number);
        if (port != facts->ports.end()) physical = port->physical_state;
    }
    return losses.of(id, "its port is down" + (physical.empty() ? "" : " (" + physical + ")"),
                     physical == "Disabled"
                         ? "bring the port or its interface up, then check the cable"
                         : "check the cable and the switch's port");
}

/// One chip comes on boards for several rates, which their subsystem id or PCIe link tells apart.
auto board_of(const CheckContext& context, NicId id) {
    const Nic& nic = context.machine.nics[id];
    const Node& function = context.machine.tree[nic.node];
    const PciHealth* const facts = context.pci_facts(nic.pci);
    const PcieLink most = facts != nullptr ? facts->most : PcieLink();
    return std::tuple(context.model_at(nic.node), function.identity.subsystem_device, nic.network,
                      most.megatransfers, most.lanes,
                      facts != nullptr ? std::nullopt : function.link);
}

/// Of a bond or a multi-plane port: its links that are down, or slower than another.
std::vector<std::string> weak_members(const Nic& nic) {
    std::optional<Bandwidth> fastest;
    for (const NicMember& member : nic.members) fastest = std::max(fastest, member.line_rate);
    std::vector<std::string> weak;
    for (std::size_t at = 0; at < nic.members.size(); ++at) {
        const NicMember& member = nic.members[at];
        const std::string name = member.name.empty() ? std::to_string(at) : member.name;
        if (member.state == PortState::down) {
            weak.push_back(fmt::format("its link {} is down", name));
        } else if (member.line_rate && member.line_rate < fastest) {
            weak.push_back(fmt::format("its link {} runs at {} Gb/s instead of {}", name,
                                       member.line_rate->gbps_text(), fastest->gbps_text()));
        }
    }
    return weak;
}

/// What may be another host's fault must not drain this one.
Diagnosis diagnose_survey_fault(const NicUse& use) {
    const bool is_dead = use.survey_fault == SurveyFault::dead;
    return {is_dead && !use.may_be_peers_fault ? Status::problem : Status::warning,
            survey_fault_text(use),
            !use.usable() ? "no accelerator uses this NIC"
            : is_dead     ? "traffic on that rail may be lost"
                          : "that rail is slower",
            "check the cable and the switch's port, then run `fabtopo survey` again"};
}

/// A site may run some of its ports at half the rate, but not one among many, nor any much slower.
Status grade_slow_port(Bandwidth rate, Bandwidth best, const std::vector<Bandwidth>& alike) {
    constexpr std::ptrdiff_t many = 3;
    const auto faster =
        std::ranges::count_if(alike, [&](Bandwidth other) { return other >= rate * 2; });
    const bool is_outnumbered = faster >= many && 2 * faster > std::ssize(alike);
    return is_outnumbered || rate * 4 <= best ? Status::problem : Status::warning;
}

/// `alike` has the rates of the rails on boards like its own. Nothing where there is nothing to
/// say.
std::optional<Diagnosis> diagnose_port(const CheckContext& context, const Losses& losses, NicId id,
                                       const std::vector<Bandwidth>& alike) {
    const Nic& nic = context.machine.nics[id];
    const NicUse& use = context.plan.nics[id];
    const char* const cost = use.usable() ? "that rail is slower" : "no accelerator uses this NIC";
    if (is_down(nic)) return diagnose_down_port(context, losses, id);
    if (use.survey_fault != SurveyFault::none) return diagnose_survey_fault(use);
    if (use.verdict == Verdict::isolated && nic.is_link_local(nic.network))
        return losses.of(id, "it has only link-local addresses", "give its interface an address");
    if (const auto weak = weak_members(nic); !weak.empty()) {
        return Diagnosis{Status::warning, in_words(weak), cost,
                         "check that link's cable and the switch's port"};
    }
    const Bandwidth best = alike.empty() ? Bandwidth() : std::ranges::max(alike);
    if (nic.line_rate && *nic.line_rate < best && (use.usable() || !losses.is_spare(id))) {
        return Diagnosis{grade_slow_port(*nic.line_rate, best, alike),
                         fmt::format("its port runs at {} Gb/s, but others at {}",
                                     nic.line_rate->gbps_text(), best.gbps_text()),
                         cost,
                         "check the cable and the switch's port, unless that rate is intended"};
    }
    if (nic.state == PortState::up) return Diagnosis{Status::ok, "its port is up"};
    if (context.health == nullptr) return not_recorded();
    if (nic.backing > Backing::stacked) return std::nullopt;
    return Diagnosis{Status::unknown, "its driver does not give the port's state",
                     "it counts as up, even if it is not", "try it with --probe"};
}

Diagnosis diagnose_partitions(const CheckContext& context, const Losses& losses, NicId id) {
    const Nic& nic = context.machine.nics[id];
    if (!nic.is_limited_member()) return {Status::ok, "it is a full member of a partition"};
    std::vector<std::string> keys;
    keys.reserve(nic.partition_keys.size());
    for (const std::uint16_t key : nic.partition_keys) keys.push_back(fmt::format("{:#06x}", key));
    std::string what = fmt::format("it has only a limited partition key ({})", join(keys, ", "));
    std::string mend = "have the subnet manager make the port a full member of the job's partition";
    if (!context.plan.nics[id].usable()) return losses.of(id, std::move(what), std::move(mend));
    // A host without accelerators may need to reach only its storage, which is a full member.
    return {context.accelerators.empty() ? Status::warning : Status::problem, std::move(what),
            "it cannot reach other ports that are limited members", std::move(mend)};
}

/// Of an IP rail that shares its subnet with another.
Diagnosis diagnose_route(const CheckContext& context, NicId id) {
    if (context.health == nullptr) return not_recorded();
    const Nic& nic = context.machine.nics[id];
    const NicHealth* const facts = context.health->find_nic(nic.name, nic.port);
    const char* const mend =
        "give each rail a subnet of its own; or give each a routing table, an `ip rule from "
        "ADDRESS` that leads to it, and the sysctl arp_filter=1";
    if (facts == nullptr || !facts->routes_own_address) {
        return {Status::unknown, "it shares its subnet, and its route is unknown",
                "Linux may send the traffic of all those rails through one", mend};
    }
    if (*facts->routes_own_address)
        return {Status::ok, "it carries the traffic of its own address"};
    return {Status::warning, "its traffic leaves by another NIC of its subnet",
            "the rails of that subnet together carry only what one NIC does", mend};
}

bool share_a_switch(const Tree& tree, NodeId a, NodeId b) {
    return path_between(tree, a, b).value_or(Path::sys) <= Path::pxb;
}

Diagnosis diagnose_data_direct(const CheckContext& context, AcceleratorId id, NodeId function) {
    const Node& place = context.machine.tree[function];
    const std::string cost = "traffic takes the longer way through the CPU";
    const std::string mend =
        "install an mlx5 kernel driver and an rdma-core that support data direct";
    bool all_told = true;
    for (const NicId rail : context.plan.accelerators[id].rails) {
        const RdmaHealth* const facts = context.rdma_facts(rail);
        if (context.machine.nics[rail].data_direct == function && facts != nullptr &&
            !facts->data_direct) {
            return {Status::unknown,
                    "its rail has a data-direct function on its switch, but rdma-core does not "
                    "report it",
                    "traffic may take the longer way through the CPU", mend};
        }
        if (context.machine.nics[rail].data_direct == function ||
            (facts != nullptr && facts->data_direct_function == place.address)) {
            return {Status::ok,
                    "its rail has a data-direct function on its switch, for libraries that use it"};
        }
        all_told = all_told && facts != nullptr && facts->data_direct.has_value();
    }
    if (context.health == nullptr) return not_recorded();
    const auto owner =
        std::ranges::find(context.health->rdma, place.address, &RdmaHealth::data_direct_function);
    if (owner != context.health->rdma.end()) {
        return {
            Status::warning,
            fmt::format("the data-direct function on its switch belongs to {}, which is not its "
                        "rail",
                        owner->name),
            cost, "`fabtopo map -v` says whether that NIC is unused or serves another accelerator"};
    }
    return {all_told ? Status::warning : Status::unknown,
            all_told
                ? "its switch has a data-direct function that no NIC claims"
                : "its switch has a data-direct function, and rdma-core cannot say whose it is",
            all_told ? cost : "traffic may take the longer way through the CPU", mend};
}

}  // namespace

void check_access(const CheckContext& context) {
    const Losses losses(context);
    for (const NicId id : nics_that_matter(context)) {
        const RdmaHealth* const facts = context.rdma_facts(id);
        // libfabric offers no port that is down, which the port's own finding explains.
        const bool explained = is_down(context.machine.nics[id]) &&
                               (facts == nullptr || facts->access == NodeAccess::granted);
        if (context.plan.nics[id].network != Network::ip && !explained)
            context.report_nic(id, diagnose_access(context, losses, id));
    }
}

void check_ports(const CheckContext& context) {
    std::map<decltype(board_of(context, 0)), std::vector<Bandwidth>> rates;
    for (const NicId id : context.plan.usable_nics()) {
        const Nic& nic = context.machine.nics[id];
        if (has_rdma_fabric(context.plan) && nic.pci && nic.line_rate)
            rates[board_of(context, id)].push_back(*nic.line_rate);
    }
    const Losses losses(context);
    for (const NicId id : nics_that_matter(context)) {
        if (auto diagnosis = diagnose_port(context, losses, id, rates[board_of(context, id)]))
            context.report_nic(id, std::move(*diagnosis));
    }
}

void check_partitions(const CheckContext& context) {
    const Losses losses(context);
    for (const NicId id : nics_that_matter(context)) {
        const Nic& nic = context.machine.nics[id];
        // A port has only the default key until a subnet manager has configured it.
        if (context.plan.nics[id].network == Network::infiniband && !nic.partition_keys.empty() &&
            !is_down(nic))
            context.report_nic(id, diagnose_partitions(context, losses, id));
    }
}

void check_routes(const CheckContext& context) {
    // RDMA traffic is bound to its NIC, but IP traffic follows the routing table.
    if (has_rdma_fabric(context.plan)) return;
    const std::vector<NicId> rails = context.plan.usable_nics();
    std::map<std::string, std::size_t> counts;
    for (const NicId id : rails) ++counts[context.plan.nics[id].subnet];
    for (const NicId id : rails) {
        const std::string& subnet = context.plan.nics[id].subnet;
        if (!subnet.empty() && counts[subnet] > 1)
            context.report_nic(id, diagnose_route(context, id));
    }
}

void check_data_direct(const CheckContext& context) {
    if (!has_rdma_fabric(context.plan)) return;
    const Tree& tree = context.machine.tree;
    std::vector<NodeId> functions;
    for (NodeId node = 0; node < tree.size(); ++node) {
        if (is_data_direct_function(tree[node].identity) && tree[node].address)
            functions.push_back(node);
    }
    for (const AcceleratorId id : context.accelerators) {
        std::optional<Diagnosis> best;
        for (const NodeId function : functions) {
            if (!share_a_switch(tree, context.machine.accelerators[id].node, function)) continue;
            Diagnosis diagnosis = diagnose_data_direct(context, id, function);
            if (!best || diagnosis.status < best->status) best = std::move(diagnosis);
        }
        if (best) context.report_accelerator(id, std::move(*best));
    }
}

}  // namespace ft::doctor
