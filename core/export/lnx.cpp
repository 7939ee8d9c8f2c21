// The link with which libfabric's lnx provider joins shared memory and a task's rails.
#include <algorithm>
#include <utility>

#include "core/export/formats.hpp"
#include "core/export/target.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

constexpr std::size_t most_linked_nics = 14;  // lnx takes 15 domains, and one is shm's

/// lnx links only providers that have FI_PEER, which are cxi and ofi_rxm.
std::string stack_for_lnx(Provider provider, std::vector<std::string>& warnings) {
    if (takes_rxm(provider)) return std::string(name_of(provider)) + ";ofi_rxm";
    if (provider == Provider::efa) {
        warnings.emplace_back(
            "up to libfabric 2.6, efa lacks FI_PEER, so lnx offers nothing for this link; MPICH "
            "uses several EFAs under `fabtopo run --per-rank`");
    } else if (provider != Provider::cxi) {
        throw Error(ENODEV, "lnx cannot link the provider {}", name_of(provider));
    }
    return name_of(provider);
}

std::vector<std::string> domains_for_lnx(const Topology& topology,
                                         const std::vector<NicId>& rails) {
    std::vector<std::string> domains;
    for (const NicId id : rails) {
        const char* const domain = topology.domain(id, Endpoint::rdm);
        if (domain == nullptr)
            throw Error(ENODATA, "lnx needs domains' names, and {} has none here",
                        topology.label(id));
        const std::string name = domain;
        if (name.find_first_of("|+:,") != std::string::npos ||
            name.find("lnx") != std::string::npos)
            throw Error(EINVAL, "lnx would read the name {} as its own syntax", name);
        if (std::ranges::find(domains, name) == domains.end()) domains.push_back(name);
    }
    if (domains.size() > most_linked_nics) {
        throw Error(E2BIG, "lnx links {} NICs at most, and this task has {}; name fewer GPUs",
                    most_linked_nics, domains.size());
    }
    return domains;
}

}  // namespace

Export export_lnx(const Topology& topology, const ExportRequest& request) {
    LaunchTarget target = find_target(topology, request.gpu);
    if (target.rails.empty()) {
        throw Error(
            ENODEV, "there is nothing for lnx to link: {}",
            topology.plan.usable_nics().empty() ? "no NIC is usable" : "no accelerator is visible");
    }
    Variables variables;
    const std::string stack =
        stack_for_lnx(topology.plan.fabric.value().provider, variables.warnings);
    variables.list = {
        {lnx_links,
         fmt::format("shm+{}:{}", stack, join(domains_for_lnx(topology, target.rails), ","))},
        // By default Open MPI asks for another kind of address vector, which lnx refuses.
        {open_mpi_address_vector, "table"}};
    target.variables = {};
    // The other libraries stay on their rails. libfabric's own choice could hide the link's NICs.
    return export_of_variables(topology, std::move(variables), target_json(topology, target),
                               [](const std::string& name) { return !name.starts_with("FI_"); });
}

}  // namespace ft
