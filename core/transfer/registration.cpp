#include "core/transfer/registration.hpp"

#include <iterator>
#include <utility>
#include <vector>

#include "topo/base/error.hpp"

namespace ft {

Registration::Registration(const Topology& topology, std::span<const fabtopo_nic> nics,
                           const Range& range, const PoolOptions& options)
    : topology_(topology), nics_(nics), pool_(topology, range, options), regions_(nics) {}

void Registration::register_on_domain(const Target& target) {
    regions_.add(pool_.add(sole_domain(topology_, target), 0, std::nullopt));
}

void Registration::register_on_rails(std::span<const NicId> rails, const DomainList& domains) {
    std::vector<RailFailure> failures;
    for (RailRegions& rail : pool_.register_on_rails(rails, domains, failures))
        regions_.add(std::move(rail));
    for (const RailFailure& failure : failures) note_failure(failure);
}

void Registration::add(NicId nic, const DomainList& domains) {
    if (regions_.is_half_closed(nic))
        throw Error(EALREADY, "{} keeps regions open; repeat its drop first", topology_.label(nic));
    std::size_t own_regions = 0;
    std::optional<NicId> taker;
    for (const fabtopo_region* const region : regions_.all()) {
        if (region->nic == &nics_[nic]) {
            ++own_regions;
        } else if (region->nic != nullptr && !taker) {
            taker = static_cast<NicId>(region->nic->id);
        }
    }
    RailRegions added;
    try {
        added = pool_.add(domain_on_rail(topology_, nic, domains), own_regions, taker);
    } catch (const Error& error) {
        note_failure({nic, error.code(), error.what()});
        throw;
    }
    if (added.regions.empty())
        throw Error(EALREADY, "{} holds as much of the buffer as it can", topology_.label(nic));
    regions_.add(std::move(added));
    forget_failure(nic);
}

int Registration::drop(NicId nic) noexcept {
    pool_.drop(nic);
    return regions_.close(nic);
}

const fabtopo_failure* Registration::failure_at(std::size_t index) const noexcept {
    if (index >= failures_.size()) return nullptr;
    return &std::next(failures_.begin(), static_cast<std::ptrdiff_t>(index))->published;
}

void Registration::note_failure(const RailFailure& failure) {
    forget_failure(failure.nic);
    Failure& kept = failures_.emplace_back(
        Failure{{&nics_[failure.nic], nullptr, -failure.code}, failure.message});
    kept.published.message = kept.message.c_str();
}

void Registration::forget_failure(NicId nic) {
    failures_.remove_if([&](const Failure& failure) { return failure.published.nic->id == nic; });
}

Region register_as_requested(const Topology& topology, const Range& range, const Target& target,
                             const fi_mr_attr& request, std::uint64_t flags) {
    const RailDomain domain = sole_domain(topology, target);
    Registrar registrar(
        range, {.flags = flags, .dmabuf = dmabuf_policy_setting(range.iface), .request = &request});
    return registrar.register_on(target_for(topology, range, domain));
}

}  // namespace ft
