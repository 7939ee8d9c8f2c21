#include "core/export/mpich.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "core/transfer/backups.hpp"

namespace ft {
namespace {

/// Whether no rail is faster than about what one core copies.
bool is_worth_copying(const Plan& plan) {
    constexpr double copying_gbps = 100;
    double fastest = 0;
    for (const NicUse& use : plan.nics) {
        if (use.role == Role::rail)
            fastest = std::max(fastest, use.bandwidth.value_or(Bandwidth()).in_gbps());
    }
    return fastest > 0 && fastest <= copying_gbps;
}

bool selects_for_libfabric(const Variable& variable) {
    const std::string_view name = variable.name;
    return name.starts_with("FI_") || name == row_of(Provider::psm3).selector.variable;
}

}  // namespace

std::size_t nics_for_mpich(const Plan& plan) {
    const auto rails =
        static_cast<std::size_t>(std::ranges::count(plan.nics, Role::rail, &NicUse::role));
    const std::size_t accelerators =
        plan.accelerators.size() -
        static_cast<std::size_t>(std::ranges::count(plan.gives_way, true));
    if (!plan.fabric || accelerators == 0) return 1;
    const SelectorSyntax syntax = row_of(plan.fabric->provider).selector.syntax;
    if (syntax == SelectorSyntax::first_name || syntax == SelectorSyntax::unit_number) return 1;
    // Rounded, so that a NIC which has left the bus changes nothing.
    return std::max<std::size_t>((rails + accelerators / 2) / accelerators, 1);
}

std::vector<NicId> with_spares_for_mpich(const Topology& topology, NodeId from,
                                         std::vector<NicId> rails) {
    const std::size_t wanted = nics_for_mpich(topology.plan);
    if (rails.empty() || rails.size() >= wanted) return rails;
    std::array<Backup, max_backups> backups{};
    const std::size_t found =
        BackupOrder(topology.machine, topology.plan).best(from, rails, backups);
    for (std::size_t at = 0; at < found && rails.size() < wanted; ++at)
        rails.push_back(backups.at(at).nic);
    std::ranges::sort(rails);
    return rails;
}

void add_mpich_variables(const Plan& plan, Variables& variables) {
    const std::size_t nics = nics_for_mpich(plan);
    if (nics < 2) return;
    if (std::ranges::any_of(variables.list, selects_for_libfabric))
        variables.list.push_back({"MPIR_CVAR_CH4_OFI_MAX_NICS", std::to_string(nics)});
    // That is all that MPICH 4 needs.
    variables.list.push_back({"MPIR_CVAR_CH4_OFI_ENABLE_MULTI_NIC_STRIPING", "1"});
    // MPICH 5.0 stripes only within its own rendezvous. Of those protocols, `read` and `write` give
    // wrong bytes or hang with several NICs, and the default picks them for some messages.
    variables.list.push_back({"MPIR_CVAR_CH4_OFI_RNDV_PROTOCOL", "pipeline"});
    constexpr const char* threshold = "MPIR_CVAR_CH4_OFI_EAGER_THRESHOLD";
    if (is_worth_copying(plan)) {
        variables.list.push_back({threshold, "2097152"});  // two of the pipeline's pieces
    } else {
        variables.notes.push_back(std::string(threshold) +
                                  ", with which MPICH 5 would stripe, makes it copy each message, "
                                  "and these NICs may be faster than a copy");
    }
    if (const std::size_t left = plan.usable_nics().size(); left < nics) {
        variables.host_warnings.push_back(fmt::format(
            "only {} of {} rails work, and MPICH 5.0 fails as it ends if other hosts have more; "
            "set MPIR_CVAR_CH4_OFI_MAX_NICS={} for the whole job",
            left, nics, left));
    }
}

}  // namespace ft
