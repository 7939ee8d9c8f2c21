#include "api/details.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "api/handle.hpp"
#include "api/status.hpp"
#include "core/details.hpp"
#include "core/explanation.hpp"
#include "core/launch/cpus.hpp"
#include "topo/base/text.hpp"

namespace {

/// Null for an empty text.
const char* publish(std::deque<std::string>& strings, std::string text) {
    return text.empty() ? nullptr : strings.emplace_back(std::move(text)).c_str();
}

const char* publish(std::deque<std::string>& strings, std::optional<ft::PciAddress> address) {
    return address ? publish(strings, address->text()) : nullptr;
}

std::unique_ptr<ft::PublishedDetails> publish_details(const ft::Topology& topology) {
    auto all = std::make_unique<ft::PublishedDetails>();
    auto& strings = all->strings;
    for (const ft::AcceleratorDetails& details : ft::accelerator_details(topology)) {
        all->accelerators.push_back(
            {.cpus = publish(strings, details.cpus),
             .uuid = publish(strings, details.uuid),
             .device_node = publish(strings, details.device_node),
             .root_bus = publish(strings, ft::root_bus_name(details.root_bus)),
             .accessible = details.accessible ? 1 : 0,
             .pinned = details.pinned ? 1 : 0});
    }
    for (ft::NicId id = 0; id < topology.machine.nics.size(); ++id) {
        const ft::NicDetails details = ft::nic_details(topology, id);
        all->nics.push_back({.label = publish(strings, topology.label(id)),
                             .interface_name = publish(strings, topology.machine.nics[id].netdev),
                             .device_node = publish(strings, details.device_node),
                             .root_bus = publish(strings, ft::root_bus_name(details.root_bus)),
                             .data_direct_pci = publish(strings, details.data_direct),
                             .flow_bps = details.flow_rate.value_or(ft::Bandwidth()).in_bps(),
                             .pcie_rate_only = details.pcie_rate_only ? 1 : 0});
    }
    return all;
}

std::unique_ptr<ft::PublishedSplits> publish_splits(const fabtopo& handle) {
    const ft::Topology& topology = handle.topology;
    auto all = std::make_unique<ft::PublishedSplits>();
    all->entries.resize(handle.accelerators.size());
    const auto bottlenecks = ft::Flow::bottlenecks(topology.machine, topology.plan);
    for (std::size_t index = 0; index < all->entries.size(); ++index) {
        const ft::AcceleratorRails& own = topology.plan.accelerators[index];
        ft::PublishedSplits::Entry& entry = all->entries[index];
        if (const auto& limit = bottlenecks[index]) {
            entry.bottleneck = {
                .text = publish(all->strings, ft::describe(topology, *limit)),
                .nic = limit->nic ? &handle.nics[*limit->nic] : nullptr,
                .pci = publish(all->strings, ft::address_of(topology.machine, *limit)),
                .is_pcie = limit->link ? 1 : 0,
                .capacity_bps = limit->capacity.in_bps()};
        }
        entry.split = {.nics = &std::get<FABTOPO_SHARE>(handle.accelerator_rails[index]),
                       .weights = own.weights.data(),
                       .expected_bps = own.expected.value_or(ft::Bandwidth()).in_bps(),
                       .bottleneck = bottlenecks[index] ? &entry.bottleneck : nullptr};
    }
    return all;
}

const ft::PublishedDetails& details_of(const fabtopo& handle) {
    return *handle.details.get([&] { return publish_details(handle.topology); });
}

const ft::PublishedSplits& splits_of(const fabtopo& handle) {
    return *handle.splits.get([&] { return publish_splits(handle); });
}

std::vector<int> cpus_of(const fabtopo& handle, const fabtopo_accelerator* accelerator,
                         const fabtopo_nic* nic, fabtopo_scope scope) {
    const ft::Machine& machine = handle.topology.machine;
    if (nic != nullptr) {
        handle.require_own(nic);
        return numbers_in(ft::NearCpus(machine).of(machine.nics[nic->id].node));
    }
    handle.require_own(accelerator);
    if (scope == FABTOPO_CLOSEST)
        return numbers_in(ft::NearCpus(machine).of(machine.accelerators[accelerator->index].node));
    const auto* const shares = handle.cpu_shares.get([&] {
        return std::make_unique<std::vector<std::vector<int>>>(ft::cpu_shares(handle.topology));
    });
    return (*shares)[accelerator->index];
}

}  // namespace

int fabtopo_split_by_accelerator(const fabtopo* topology, const fabtopo_accelerator* accelerator,
                                 const fabtopo_split** split) {
    if (const int status = ft::begin_call(__func__, split, topology, accelerator)) return status;
    return ft::guarded([&] {
        topology->require_own(accelerator);
        *split = &splits_of(*topology).entries[accelerator->index].split;
    });
}

int fabtopo_describe_accelerator(const fabtopo* topology, const fabtopo_accelerator* accelerator,
                                 const fabtopo_accelerator_details** details) {
    if (const int status = ft::begin_call(__func__, details, topology, accelerator)) return status;
    return ft::guarded([&] {
        topology->require_own(accelerator);
        *details = &details_of(*topology).accelerators[accelerator->index];
    });
}

int fabtopo_describe_nic(const fabtopo* topology, const fabtopo_nic* nic,
                         const fabtopo_nic_details** details) {
    if (const int status = ft::begin_call(__func__, details, topology, nic)) return status;
    return ft::guarded([&] {
        topology->require_own(nic);
        *details = &details_of(*topology).nics[nic->id];
    });
}

int fabtopo_cpus(const fabtopo* topology, const fabtopo_accelerator* accelerator,
                 const fabtopo_nic* nic, fabtopo_scope scope, int* cpus, size_t* count) {
    static_assert(FABTOPO_CPUS_MAX == ft::IndexSet::limit);
    const size_t room = count != nullptr && cpus != nullptr ? *count : 0;
    if (const int status = ft::begin_call(__func__, count, topology)) return status;
    if ((accelerator == nullptr) == (nic == nullptr))
        return ft::fail(FI_EINVAL, "{}: give either an accelerator or a NIC", __func__);
    if (static_cast<unsigned>(scope) > FABTOPO_CLOSEST)
        return ft::fail(FI_EINVAL, "the scope must be FABTOPO_SHARE or FABTOPO_CLOSEST");
    return ft::guarded([&] {
        const std::vector<int> found = cpus_of(*topology, accelerator, nic, scope);
        *count = found.size();
        if (*count > room) throw ft::Error(FI_ETOOSMALL, "there are {} CPUs", *count);
        std::ranges::copy(found, cpus);
    });
}

int fabtopo_explain(const fabtopo* topology, const fabtopo_accelerator* accelerator,
                    const fabtopo_nic* nic, const char** text) {
    if (const int status = ft::begin_call(__func__, text, topology, accelerator)) return status;
    return ft::guarded([&] {
        topology->require_own(accelerator);
        if (nic != nullptr) topology->require_own(nic);
        const auto id = static_cast<ft::AcceleratorId>(accelerator->index);
        const ft::PublishedExplanation& published = *topology->explanations[id].get([&] {
            ft::Explanation explanation = ft::explain(topology->topology, id);
            return std::make_unique<ft::PublishedExplanation>(ft::PublishedExplanation{
                ft::join(explanation.paragraphs, " "), std::move(explanation.remarks)});
        });
        *text = (nic != nullptr ? published.remarks[nic->id] : published.text).c_str();
    });
}
