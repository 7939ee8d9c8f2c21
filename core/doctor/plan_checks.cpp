#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/doctor/check_context.hpp"
#include "core/doctor/nic_roles.hpp"
#include "topo/base/text.hpp"
#include "topo/model/path.hpp"
#include "topo/plan/ways.hpp"
#include "topo/system/sysfs.hpp"

namespace ft::doctor {
namespace {

constexpr double even_enough = 0.9;

/// For an accelerator whose rails are few or far.
std::string mend_for_rails(const CheckContext& context) {
    const Losses losses(context);
    std::vector<NicId> lost = nics_that_matter(context);
    std::erase_if(lost,
                  [&](NicId id) { return context.plan.nics[id].usable() || losses.is_spare(id); });
    const char* const see_why = "`fabtopo explain ADDRESS` says why it has these rails";
    if (lost.empty()) {
        return fmt::format(
            "{}; if a NIC has vanished, --expect with a good machine's capture names it", see_why);
    }
    return fmt::format("bring {} back into use; {}", in_words(context.topology.labels(lost)),
                       see_why);
}

/// The path to the nearest NIC of the rails' network that a pod or a job was not given.
std::optional<Path> nearest_withheld(const CheckContext& context, AcceleratorId id) {
    std::optional<Path> nearest;
    for (NicId other = 0; context.is_in_allocation && other < context.machine.nics.size();
         ++other) {
        const Nic& nic = context.machine.nics[other];
        if (!is_withheld(nic) || context.plan.nics[other].role != Role::rail ||
            nic.network != context.plan.fabric->network)
            continue;
        const auto path = path_to(context.machine, context.machine.accelerators[id].node, other);
        if (path && (!nearest || path < nearest)) nearest = path;
    }
    return nearest;
}

/// By the better way into each NIC. Nothing without rails, or if the path to one is unknown.
std::optional<Path> farthest_path(const CheckContext& context, AcceleratorId id) {
    std::optional<Path> farthest;
    for (const NicId rail : context.plan.accelerators[id].rails) {
        const NodeId from = context.machine.accelerators[id].node;
        const auto direct = direct_way(context.machine, context.plan, from, rail);
        const auto path = direct ? direct->path : path_to(context.machine, from, rail);
        if (!path) return std::nullopt;
        farthest = std::max(farthest, path);
    }
    return farthest;
}

bool takes_idle_nics(const Plan& plan, AcceleratorId id) {
    const auto group = plan.accelerators[id].group;
    return group && plan.groups[*group].takes_idle_nics;
}

/// Many accelerators that are just one NIC short of equal shares have probably lost it.
bool is_one_nic_short(const Group& group) {
    constexpr std::size_t many = 4;
    return group.accelerators.size() >= many && group.closest.size() >= group.accelerators.size() &&
           (group.closest.size() + 1) % group.accelerators.size() == 0;
}

/// A second NIC that only a few have is a surplus, and no fault of the others.
double usual_gbps(const Plan& plan, const std::vector<AcceleratorId>& twins) {
    std::vector<double> rates;
    double best_single = 0;
    for (const AcceleratorId id : twins) {
        rates.push_back(plan.accelerators[id].rate.in_gbps());
        if (plan.accelerators[id].rails.size() == 1)
            best_single = std::max(best_single, rates.back());
    }
    return std::max(best_single, reached_by_half(std::move(rates)));
}

/// A machine with one rail for every two or four accelerators is built so, and has not lost any.
bool shares_rails_by_design(const Plan& plan) {
    const auto users = plan.users();
    const std::vector<NicId> rails = plan.usable_nics();
    return rails.size() > 1 && users[rails[0]].size() > 1 &&
           std::ranges::all_of(
               rails, [&](NicId id) { return users[id].size() == users[rails[0]].size(); });
}

/// `twins` has the known paths of the accelerators of its model, in order.
Diagnosis diagnose_distance(std::optional<Path> path, const std::vector<Path>& twins,
                            bool by_design, const std::string& see_why) {
    if (!path) {
        return {Status::unknown, "the path to its rails is unknown",
                "traffic may cross between sockets", "supply the locality with --overlay"};
    }
    if (*path == Path::sys) {
        return {Status::warning, "its rails are on another NUMA node (SYS)",
                "traffic crosses between NUMA nodes, often far below the NIC's rate", see_why};
    }
    if (*path > Path::pxb && twins.front() <= Path::pxb && !by_design) {
        return {Status::warning,
                fmt::format("its rails are beyond the CPU ({}), while others have theirs on a "
                            "switch",
                            name_of(*path)),
                "traffic shares the switch's uplink, and is slower than its peers'", see_why};
    }
    if (const Path of_most = twins[twins.size() / 2]; *path > of_most && !by_design) {
        return {Status::warning,
                fmt::format("it lacks the near NIC that most of its model have: its rails are at "
                            "{}, and theirs at {}",
                            name_of(*path), name_of(of_most)),
                "its traffic shares links with its neighbours'", see_why};
    }
    return {Status::ok, fmt::format("its rails are no farther than {}", name_of(*path))};
}

}  // namespace

void check_dropped(const CheckContext& context) {
    for (const PciAddress address : context.machine.dropped) {
        context.report({address.text(), address},
                       {Status::problem, "hwloc dropped it, because its PCI domain exceeds 16 bits",
                        "an accelerator gets no rails, and a NIC has no known place",
                        "capture the machine again"});
    }
    const Machine& machine = context.machine;
    if (machine.missing_devices == hidden_sysfs_text) {
        context.report({"host"},
                       {Status::problem, machine.missing_devices,
                        "the rails may be wrong, and a fault of such a device would go unseen",
                        "mount all of sysfs in the container or sandbox"});
    } else if (!machine.missing_devices.empty()) {
        context.report({"host"}, {Status::unknown, machine.missing_devices,
                                  "a fault of such a device would go unseen", not_recorded().mend});
    } else if (machine.ip_addresses_unknown) {
        context.report({"host"}, {Status::unknown, "the IP addresses could not be listed",
                                  "no interface can be a rail, and subnets are unknown",
                                  "let the process use netlink"});
    } else if (machine.dropped.empty()) {
        context.report({"host"}, {Status::ok, "no accelerator or NIC is hidden from fabtopo"});
    }
}

void check_locality(const CheckContext& context) {
    const auto diagnose = [&](NodeId node) -> Diagnosis {
        if (context.machine.tree.numa_of(node)) return {Status::ok, "its NUMA node is known"};
        return {Status::warning, "its NUMA node is unknown",
                "rails are chosen by PCI order, so traffic may cross between sockets",
                "give --overlay or FABTOPO_OVERLAY the platform's NCCL topology file, or have the "
                "hypervisor or firmware report NUMA nodes"};
    };
    for (const AcceleratorId id : context.accelerators)
        context.report_accelerator(id, diagnose(context.machine.accelerators[id].node));
    // With one node there is nothing to choose for host memory.
    if (context.machine.accelerators.empty() && context.machine.numa_nodes.size() < 2) return;
    for (const NicId id : context.plan.usable_nics()) {
        if (context.machine.nics[id].pci)
            context.report_nic(id, diagnose(context.machine.nics[id].node));
    }
}

void check_rails(const CheckContext& context) {
    Diagnosis diagnosis{Status::problem, "it has no rail", "its memory cannot leave this host",
                        "`fabtopo map` says why each NIC is unused"};
    if (has_rdma_fabric(context.plan)) {
        diagnosis = {Status::ok,
                     fmt::format("it has {} rails", title_of(context.plan.fabric->network))};
    } else if (context.plan.fabric) {
        diagnosis.status = Status::warning;
        diagnosis.what = "its rails are IP interfaces, without RDMA";
        diagnosis.cost = "its data is copied through host memory and the kernel";
    }
    for (const AcceleratorId id : context.accelerators) {
        const bool needs_none = diagnosis.status != Status::ok && context.own_ports_up(id) > 0;
        context.report_accelerator(
            id, needs_none ? Diagnosis{Status::ok, "it has RDMA ports of its own"} : diagnosis);
    }
}

void check_balance(const CheckContext& context) {
    const Plan& plan = context.plan;
    if (!has_rdma_fabric(plan) || context.accelerators.size() < 2) return;
    const std::string see_why = mend_for_rails(context);
    for (const std::vector<AcceleratorId>& twins : context.twins()) {
        const double usual = usual_gbps(plan, twins);
        for (const AcceleratorId id : twins) {
            const AcceleratorRails& own = plan.accelerators[id];
            const double gbps = own.rate.in_gbps();
            if (const Group& group = plan.groups[own.group.value()]; is_one_nic_short(group)) {
                context.report_accelerator(
                    id, {Status::warning,
                         fmt::format("it is one of {} accelerators that share {} NICs, so a NIC is "
                                     "probably missing",
                                     group.accelerators.size(), group.closest.size()),
                         "each has less bandwidth than on a complete host", see_why});
                continue;
            }
            if (gbps >= even_enough * usual) {
                context.report_accelerator(id, {Status::ok, "it has an even share of the rails"});
                continue;
            }
            context.report_accelerator(
                id,
                {Status::warning,
                 own.expected ? fmt::format("its rails give it {:.4g} Gb/s, but others get {:.4g}",
                                            gbps, usual)
                              : fmt::format("its share of the rails is {:.0f}% of another's",
                                            100 * gbps / usual),
                 "a collective runs at the pace of its slowest member", see_why});
        }
    }
}

void check_distance(const CheckContext& context) {
    if (!has_rdma_fabric(context.plan)) return;
    const std::string see_why = mend_for_rails(context);
    const bool by_design = shares_rails_by_design(context.plan);
    const bool has_data_direct = std::ranges::any_of(context.plan.usable_nics(), [&](NicId id) {
        return context.machine.nics[id].data_direct.has_value();
    });
    for (const std::vector<AcceleratorId>& twins : context.twins()) {
        std::vector<Path> paths;
        for (const AcceleratorId id : twins) {
            if (const auto path = farthest_path(context, id)) paths.push_back(*path);
        }
        std::ranges::sort(paths);
        for (const AcceleratorId id : twins) {
            const auto path = farthest_path(context, id);
            // Such an accelerator has the near NICs of its allocation, and far ones besides.
            const bool takes_idle = takes_idle_nics(context.plan, id);
            Diagnosis diagnosis = diagnose_distance(path, paths, by_design || takes_idle, see_why);
            if (const auto nearest = nearest_withheld(context, id);
                nearest && nearest < path && !takes_idle) {
                diagnosis = {Status::warning,
                             fmt::format("it was given NICs at {}, not its own at {}",
                                         name_of(*path), name_of(*nearest)),
                             "traffic takes a longer way, and shares links with its neighbours'",
                             "have the scheduler give out an accelerator with the NICs of its own "
                             "PCIe switch"};
            }
            if (has_data_direct) diagnosis.what += ", for libraries that use data direct";
            context.report_accelerator(id, std::move(diagnosis));
        }
    }
}

}  // namespace ft::doctor
