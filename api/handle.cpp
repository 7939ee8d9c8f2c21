#include "api/handle.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "api/status.hpp"
#include "topo/base/fork.hpp"

namespace {

using ft::HmemIface;
using ft::Vendor;
using ft::Verdict;

template <typename Ours, typename Theirs>
constexpr bool same_value(Ours ours, Theirs theirs) {
    return static_cast<int>(ours) == static_cast<int>(theirs);
}

static_assert(same_value(HmemIface::cuda, FI_HMEM_CUDA) &&
              same_value(HmemIface::rocr, FI_HMEM_ROCR) && same_value(HmemIface::ze, FI_HMEM_ZE) &&
              same_value(HmemIface::neuron, FI_HMEM_NEURON));
#if FI_MAJOR_VERSION > 1 || FI_MINOR_VERSION >= 16
static_assert(same_value(HmemIface::synapseai, FI_HMEM_SYNAPSEAI));
#endif
static_assert(same_value(Vendor::nvidia, FABTOPO_VENDOR_NVIDIA) &&
              same_value(Vendor::amd, FABTOPO_VENDOR_AMD) &&
              same_value(Vendor::intel, FABTOPO_VENDOR_INTEL) &&
              same_value(Vendor::aws, FABTOPO_VENDOR_AWS) &&
              same_value(Vendor::habana, FABTOPO_VENDOR_HABANA));
static_assert(same_value(Verdict::usable, FABTOPO_NIC_USABLE) &&
              same_value(Verdict::filtered, FABTOPO_NIC_FILTERED) &&
              same_value(Verdict::down, FABTOPO_NIC_DOWN) &&
              same_value(Verdict::unopenable, FABTOPO_NIC_UNOPENABLE) &&
              same_value(Verdict::other_fabric, FABTOPO_NIC_OTHER_FABRIC) &&
              same_value(Verdict::duplicate, FABTOPO_NIC_DUPLICATE) &&
              same_value(Verdict::slow, FABTOPO_NIC_SLOW) &&
              same_value(Verdict::side, FABTOPO_NIC_SIDE) &&
              same_value(Verdict::isolated, FABTOPO_NIC_ISOLATED));
static_assert(same_value(ft::Role::rail, FABTOPO_ROLE_RAIL) &&
              same_value(ft::Role::side, FABTOPO_ROLE_SIDE) &&
              same_value(ft::Role::management, FABTOPO_ROLE_MANAGEMENT) &&
              same_value(ft::Role::own, FABTOPO_ROLE_OWN));
static_assert(same_value(ft::Evidence::user, FABTOPO_EVIDENCE_USER) &&
              same_value(ft::Evidence::network, FABTOPO_EVIDENCE_NETWORK) &&
              same_value(ft::Evidence::guess, FABTOPO_EVIDENCE_GUESS) &&
              same_value(ft::Evidence::survey, FABTOPO_EVIDENCE_SURVEY));

const char* text_or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

std::uint64_t bps_or_zero(std::optional<ft::Bandwidth> bandwidth) {
    return bandwidth ? bandwidth->in_bps() : 0;
}

}  // namespace

fabtopo::fabtopo(ft::Topology source) : topology(std::move(source)) {
    const ft::Machine& machine = topology.machine;
    const ft::Plan& plan = topology.plan;
    nics.reserve(machine.nics.size());
    for (ft::NicId id = 0; id < machine.nics.size(); ++id) nics.push_back(describe(id));

    all_rails.fill(keep(plan.usable_nics()));
    std::vector<fabtopo_rails> closest;
    for (const ft::Group& group : plan.groups) closest.push_back(keep(group.closest));
    for (std::size_t index = 0; index < machine.accelerators.size(); ++index) {
        const ft::Accelerator& accelerator = machine.accelerators[index];
        accelerator_keys.push_back(accelerator.pci.key());
        accelerators.push_back(
            {.index = index,
             .pci = keep(accelerator.pci),
             .model = ft::model_of(machine.tree[accelerator.node].identity),
             .vendor = static_cast<fabtopo_vendor>(accelerator.vendor),
             .iface = static_cast<fi_hmem_iface>(ft::iface_of(accelerator.vendor)),
             .numa = ft::number_or_minus_one(machine.tree.numa_of(accelerator.node)),
             .partitions = accelerator.partitions});
        const ft::AcceleratorRails& own = plan.accelerators[index];
        accelerator_rails.push_back(
            {keep(own.rails), own.group ? closest[*own.group] : fabtopo_rails{}});
    }
    for (std::size_t index = 0; index < machine.numa_nodes.size(); ++index) {
        numa_nodes.push_back({static_cast<int>(machine.numa_nodes[index].id)});
        numa_rails.push_back(
            {keep(plan.numa_nodes[index].rails), keep(plan.numa_nodes[index].closest)});
    }
    backups_ = std::vector<BackupList>(accelerators.size() + numa_nodes.size());
    backup_room_.resize(backups_.size() * std::min(all_rails[0].count, ft::max_backups));
}

bool fabtopo::owns(const fabtopo_accelerator* accelerator) const noexcept {
    return accelerator->index < accelerators.size() &&
           accelerator == &accelerators[accelerator->index];
}

bool fabtopo::owns(const fabtopo_nic* nic) const noexcept {
    return nic->id < nics.size() && nic == &nics[nic->id];
}

int fabtopo::find_accelerator(const char* pci, std::size_t& index) const noexcept {
    const auto address = ft::PciAddress::parse(pci);
    if (!address) return ft::fail(FI_EINVAL, "'{}' is not a PCI address such as 0000:53:00.0", pci);
    const std::uint64_t key = address->key();
    const auto found = std::ranges::lower_bound(accelerator_keys, key);
    if (found == accelerator_keys.end() || *found != key)
        return ft::fail(FI_ENODEV, "no accelerator has the address {}", pci);
    index = static_cast<std::size_t>(found - accelerator_keys.begin());
    return 0;
}

int fabtopo::find_numa(int numa, std::size_t& index) const noexcept {
    const auto found = std::ranges::find(numa_nodes, numa, &fabtopo_numa_node::id);
    if (found == numa_nodes.end()) return ft::fail(FI_ENODEV, "there is no NUMA node {}", numa);
    index = static_cast<std::size_t>(found - numa_nodes.begin());
    return 0;
}

int fabtopo::find_owner(const fabtopo_accelerator* accelerator, int numa,
                        ft::RailOwner& owner) const noexcept {
    if (accelerator != nullptr) {
        owner.accelerator = static_cast<ft::AcceleratorId>(accelerator->index);
        return check_own(accelerator);
    }
    return numa == FABTOPO_NUMA_UNKNOWN ? 0 : find_numa(numa, owner.numa_index.emplace());
}

const fabtopo_rails& fabtopo::backups_of(const ft::RailOwner& owner) const {
    static constexpr fabtopo_rails none{};
    if (!owner.accelerator && !owner.numa_index) return none;
    const std::size_t index =
        owner.accelerator ? *owner.accelerator : accelerators.size() + *owner.numa_index;
    BackupList& list = backups_[index];
    if (list.ready.load(std::memory_order_acquire)) return list.rails;
    const ft::ForkDelay delay;
    const std::lock_guard lock(mutex_);
    if (list.ready) return list.rails;
    std::array<ft::Backup, ft::max_backups> best;
    const std::size_t count = rail_sets.backups(owner, best);
    const auto** const room = backup_room_.data() + index * (backup_room_.size() / backups_.size());
    for (std::size_t at = 0; at < count; ++at) room[at] = &nics[best[at].nic];
    list.rails = {count, room};
    list.ready.store(true, std::memory_order_release);
    return list.rails;
}

int fabtopo::check_set(const fabtopo_rails& rails) const noexcept {
    if (rails.count > 0 && rails.nics == nullptr)
        return ft::fail(FI_EINVAL, "a set of {} rails has no array of NICs", rails.count);
    // Sets of one NIC, and those in the order of their ids, need no search.
    std::size_t above_all = 0;
    for (std::size_t at = 0; at < rails.count; ++at) {
        const fabtopo_nic* const nic = rails.nics[at];
        if (nic == nullptr || !owns(nic))
            return ft::fail(FI_EINVAL, "the rails are not from this topology");
        if (nic->id < above_all && std::find(rails.nics, rails.nics + at, nic) != rails.nics + at)
            return ft::fail(FI_EINVAL, "the set has NIC {} twice", nic->id);
        above_all = std::max(above_all, nic->id + 1);
    }
    return 0;
}

std::vector<ft::NicId> fabtopo::ids_of(const fabtopo_rails& rails) const {
    if (rails.count > 0 && rails.nics == nullptr)
        throw ft::Error(FI_EINVAL, "a set of {} rails has no array of NICs", rails.count);
    std::vector<ft::NicId> ids;
    for (const fabtopo_nic* const nic : std::span(rails.nics, rails.count)) {
        if (nic == nullptr || !owns(nic))
            throw ft::Error(FI_EINVAL, "the rails are not from this topology");
        ids.push_back(static_cast<ft::NicId>(nic->id));
    }
    return ids;
}

const fabtopo::ScopedRails& fabtopo::rails_of(const ft::RailOwner& owner) const {
    if (!owner.attached_nic && owner.several.empty()) {
        if (owner.accelerator) return accelerator_rails[*owner.accelerator];
        return owner.numa_index ? numa_rails[*owner.numa_index] : all_rails;
    }
    const ft::ForkDelay delay;
    const std::lock_guard lock(mutex_);
    if (const auto known = combined_rails_.find(owner); known != combined_rails_.end())
        return known->second;
    const ScopedRails rails{keep(ft::rails_of(topology.plan, owner, false)),
                            keep(ft::rails_of(topology.plan, owner, true))};
    return combined_rails_[owner] = rails;
}

bool fabtopo::is_host_set(const fabtopo_rails* rails) const noexcept {
    const auto has_it = [&](const ScopedRails& lists) {
        return rails == &lists.front() || rails == &lists.back();
    };
    return has_it(all_rails) || std::ranges::any_of(numa_rails, has_it);
}

const char* fabtopo::keep(const std::optional<ft::PciAddress>& address) {
    return address ? strings_.emplace_back(address->text()).c_str() : nullptr;
}

fabtopo_rails fabtopo::keep(const std::vector<ft::NicId>& ids) const {
    std::vector<const fabtopo_nic*>& list = lists_.emplace_back();
    list.reserve(ids.size());
    for (const ft::NicId id : ids) list.push_back(&nics[id]);
    return {list.size(), list.data()};
}

fabtopo_nic fabtopo::describe(ft::NicId id) {
    const ft::Tree& tree = topology.machine.tree;
    const ft::Nic& nic = topology.machine.nics[id];
    const ft::NicUse& use = topology.plan.nics[id];
    const ft::Node& uplink = tree.uplink(nic.node);
    return {.id = id,
            .name = text_or_null(use.name),
            .pci = keep(nic.pci),
            .provider = ft::name_of(use.provider),
            .network = ft::name_of(use.network),
            .subnet = text_or_null(use.subnet),
            .reason = text_or_null(use.reason),
            .status = static_cast<fabtopo_nic_status>(use.verdict),
            .port = nic.port,
            .numa = ft::number_or_minus_one(tree.numa_of(nic.node)),
            .bandwidth_bps = bps_or_zero(use.bandwidth),
            .line_rate_bps = bps_or_zero(nic.line_rate),
            .pcie_bps = bps_or_zero(tree[nic.node].link),
            .uplink_pci = keep(uplink.address),
            .uplink_bps = bps_or_zero(uplink.link),
            .role = static_cast<fabtopo_role>(use.role),
            .evidence = static_cast<fabtopo_evidence>(use.evidence)};
}

ft::RuntimeKind ft::kind_of(fabtopo_runtime runtime) {
    static_assert(same_value(RuntimeKind::neuron, FABTOPO_RUNTIME_NEURON));
    if (static_cast<std::size_t>(runtime) >= all_runtimes.size())
        throw Error(FI_EINVAL, "{} is not a runtime", static_cast<int>(runtime));
    return static_cast<RuntimeKind>(runtime);
}

int ft::pick_scope(const fabtopo::ScopedRails& both, fabtopo_scope scope,
                   const fabtopo_rails** rails) noexcept {
    const auto index = static_cast<size_t>(scope);
    if (index >= both.size())
        return fail(FI_EINVAL, "the scope must be FABTOPO_SHARE or FABTOPO_CLOSEST");
    *rails = &both[index];
    return 0;
}
