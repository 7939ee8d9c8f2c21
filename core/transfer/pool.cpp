#include "core/transfer/pool.hpp"

#include <algorithm>
#include <fstream>
#include <set>
#include <utility>

#include "core/transfer/rail_owner.hpp"
#include "hmem/host_memory.hpp"
#include "hmem/host_pool.hpp"
#include "topo/base/error.hpp"
#include "topo/system/verbs_device.hpp"

namespace ft {
namespace {

/// NVIDIA's smallest page for RDMA. Other accelerators' are no smaller.
constexpr std::size_t accelerator_page_size = std::size_t{64} << 10U;
/// No NIC takes less in a region, or in all its regions.
constexpr std::size_t below_any_limit = std::size_t{1} << 30U;
/// A caller's limit on a region's length must not make millions of them.
constexpr std::size_t most_regions_per_rail = 65536;

const NetworkRow& network_row_of(const Topology& topology, NicId nic) {
    return row_of(topology.plan.nics[nic].network);
}

/// libfabric does not pass this limit on, so the device is asked.
std::size_t device_region_limit(const Topology& topology, NicId nic) {
    if (!network_row_of(topology, nic).has_verbs_devices) return unlimited_bytes;
    const auto device = VerbsDevice::open(topology.machine.nics[nic].name);
    return device ? device->max_region_length().value_or(unlimited_bytes) : unlimited_bytes;
}

std::size_t page_size_of(const Range& range) {
    if (range.iface != HmemIface::system) return accelerator_page_size;
    std::ifstream smaps("/proc/self/smaps");
    return smallest_page_size(smaps, range.address, range.length);
}

/// Whether that many bytes could be too many pages. Finding the true page size is slow.
bool may_exceed(std::size_t page_budget, std::size_t length) {
    return length / page_size() > page_budget;
}

std::vector<NicId> rails_of_nodes(const Topology& topology, const NodeSet& nodes, bool closest) {
    std::set<NicId> rails;
    for (std::size_t index = 0; index < topology.machine.numa_nodes.size(); ++index) {
        if (!nodes.contains(topology.machine.numa_nodes[index].id)) continue;
        for (const NicId nic : rails_of(topology.plan, {.numa_index = index}, closest))
            rails.insert(nic);
    }
    return {rails.begin(), rails.end()};
}

/// Those of the caller's set that are the nodes' share, else their closest NICs.
std::vector<NicId> rails_of_nodes_among(const Topology& topology, const NodeSet& nodes,
                                        std::span<const NicId> set) {
    std::vector<NicId> rails;
    for (const bool closest : {false, true}) {
        if (rails.empty()) rails = rails_of_nodes(topology, nodes, closest);
        std::erase_if(rails, [&](NicId nic) { return std::ranges::find(set, nic) == set.end(); });
    }
    return rails;
}

const RailFailure* failure_among(std::span<const RailFailure> failures,
                                 std::span<const NicId> rails) {
    const auto found = std::ranges::find_first_of(failures, rails, {}, &RailFailure::nic);
    return found == failures.end() ? nullptr : &*found;
}

/// The parts, each held by those of its rails that have not failed. Throws the failure of a rail
/// whose part is left with none.
std::vector<PoolPart> without_failed_rails(std::vector<PoolPart> parts,
                                           std::span<const RailFailure> failures) {
    for (PoolPart& part : parts) {
        part.holders = part.rails;
        for (const RailFailure& failure : failures) std::erase(part.holders, failure.nic);
        if (!part.holders.empty()) continue;
        if (const RailFailure* const failure = failure_among(failures, part.rails))
            throw Error(failure->code, "{}", failure->message);
        throw Error(ENODEV, "the buffer has no rail, since no NIC is usable or its set is empty");
    }
    return parts;
}

}  // namespace

BufferPool::BufferPool(const Topology& topology, const Range& range, const PoolOptions& options)
    : topology_(topology),
      range_(range),
      options_(options),
      layout_{.address = range.address,
              .page_size = range.iface == HmemIface::system ? page_size() : accelerator_page_size} {
    if (range.length / options.max_region_length > most_regions_per_rail) {
        throw Error(EINVAL, "a max_region_length of {} would cut {} bytes into over {} regions",
                    options.max_region_length, range.length, most_regions_per_rail);
    }
}

std::vector<PoolPart> BufferPool::parts_for(std::span<const NicId> rails) const {
    const std::vector<NicId> given(rails.begin(), rails.end());
    if (options_.cut != Cut::by_numa || range_.iface != HmemIface::system)
        return {{{0, range_.length}, given}};
    const std::vector<NumaExtent> extents =
        kernel_has_one_node() ? std::vector<NumaExtent>{{{0, range_.length}, {0}}}
                              : numa_extents(range_.address, range_.length, numa_nodes_of);
    std::vector<PoolPart> parts;
    for (const auto& [extent, nodes] : extents) {
        const std::vector<NicId> own = options_.own_set
                                           ? rails_of_nodes_among(topology_, nodes, rails)
                                           : rails_of_nodes(topology_, nodes, options_.closest);
        parts.push_back({extent, own.empty() ? given : own});
    }
    return parts;
}

void BufferPool::respect_page_limit(NicId nic) {
    const auto page_budget = network_row_of(topology_, nic).page_budget;
    if (options_.cut == Cut::never || layout_.bytes_per_nic != unlimited_bytes || !page_budget ||
        !may_exceed(*page_budget, range_.length))
        return;
    layout_.page_size = page_size_of(range_);
    layout_.bytes_per_nic = *page_budget * layout_.page_size;
}

std::string BufferPool::limit_advice(NicId nic, std::span<const Extent> regions, int code) const {
    std::size_t total = 0;
    for (const Extent& region : regions) total += region.length;
    const bool cuts = options_.cut != Cut::never;
    const NetworkRow& network = network_row_of(topology_, nic);
    const auto page_budget = network.page_budget;
    if (page_budget && may_exceed(*page_budget, total) &&
        total / page_size_of(range_) > *page_budget) {
        return fmt::format(
            "; each {} NIC holds only about {} million pages, so use huge pages or {}",
            network.title, *page_budget / 1'000'000,
            cuts ? "more rails" : "set fabtopo_mr_options.cut");
    }
    if (total <= below_any_limit) return {};
    const std::size_t limit = cuts ? unlimited_bytes : device_region_limit(topology_, nic);
    if (total > limit) {
        return fmt::format(
            "; the NIC takes at most {} bytes in a region, so set fabtopo_mr_options.cut", limit);
    }
    if (code != ENOMEM || !page_budget) return {};
    return fmt::format(
        "; but first count its other large regions, since each {} NIC holds only about {} million "
        "pages "
        "in all",
        network.title, *page_budget / 1'000'000);
}

RailRegions BufferPool::register_rail(Registrar& registrar, const RailDomain& domain,
                                      std::span<const Extent> extents,
                                      std::span<const Target> others) const {
    std::size_t longest = options_.max_region_length;
    // Asking opens the device, which takes longer than a small registration.
    if (options_.cut != Cut::never && domain.nic && range_.length > below_any_limit)
        longest = std::min(longest, device_region_limit(topology_, *domain.nic));
    const bool is_one_region = extents.size() == 1 && extents.front().length <= longest;
    const std::vector<Extent> cut =
        is_one_region ? std::vector<Extent>() : layout_.regions_of(extents, longest);
    const std::span<const Extent> regions = is_one_region ? extents : cut;
    try {
        return {domain,
                registrar.register_on(target_for(topology_, range_, domain), regions, others)};
    } catch (const Error& error) {
        throw Error(error.code(), "{}{}", error.what(),
                    domain.nic ? limit_advice(*domain.nic, regions, error.code()) : "");
    }
}

std::vector<RailRegions> BufferPool::register_layout(std::span<const RailDomain> domains,
                                                     std::vector<RailFailure>& failures) {
    std::vector<Target> targets;
    for (const RailDomain& domain : domains)
        targets.push_back(target_for(topology_, range_, domain));
    Registrar registrar(range_, options_.mr);
    std::vector<RailRegions> registered;
    for (const RailDomain& domain : domains) {
        const std::vector<Extent> extents = layout_.held_by(*domain.nic);
        if (extents.empty()) continue;
        try {
            registered.push_back(register_rail(registrar, domain, extents, targets));
        } catch (const Error& error) {
            if (!options_.best_effort) throw;
            failures.push_back({*domain.nic, error.code(), error.what()});
            layout_.drop(*domain.nic);
        }
    }
    return registered;
}

std::vector<RailRegions> BufferPool::register_on_rails(std::span<const NicId> rails,
                                                       const DomainList& domains,
                                                       std::vector<RailFailure>& failures) {
    const std::vector<PoolPart> parts = parts_for(rails);
    std::vector<RailDomain> on_rails;
    std::set<NicId> seen;
    for (const PoolPart& part : parts) {
        for (const NicId nic : part.rails) {
            if (!seen.insert(nic).second) continue;
            try {
                on_rails.push_back(domain_on_rail(topology_, nic, domains));
                respect_page_limit(nic);
            } catch (const Error& error) {
                if (!options_.best_effort || error.code() != ENODEV) throw;
                failures.push_back({nic, error.code(), error.what()});
            }
        }
    }
    // If a rail that fails was the only holder of some bytes, the others must share them anew.
    for (;;) {
        layout_.parts = without_failed_rails(parts, failures);
        layout_.spread();
        std::vector<RailRegions> registered = register_layout(on_rails, failures);
        if (std::ranges::none_of(layout_.parts,
                                 [](const PoolPart& part) { return part.holders.empty(); }))
            return registered;
    }
}

RailRegions BufferPool::add(const RailDomain& domain, std::size_t own_regions,
                            std::optional<NicId> taker) {
    MrOptions options = options_.mr;
    if (options.key != 0) options.key += own_regions;
    Registrar registrar(range_, options,
                        taker ? std::optional(topology_.label(*taker)) : std::nullopt);
    if (domain.nic) respect_page_limit(*domain.nic);
    if (layout_.parts.empty()) {
        const Extent whole{0, range_.length};
        return register_rail(registrar, domain, {&whole, own_regions == 0 ? 1U : 0U}, {});
    }
    PoolLayout grown = layout_;
    RailRegions added = register_rail(registrar, domain, grown.add(*domain.nic), {});
    layout_ = std::move(grown);
    return added;
}

}  // namespace ft
