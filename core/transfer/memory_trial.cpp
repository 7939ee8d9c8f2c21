#include "core/transfer/memory_trial.hpp"

#include <memory>
#include <optional>

#include <rdma/fi_endpoint.h>

#include "hmem/device_memory.hpp"
#include "hmem/endpoint_options.hpp"
#include "topo/base/error.hpp"
#include "topo/model/registration_table.hpp"

namespace ft {
namespace {

struct CloseEndpoint {
    void operator()(fid_ep* endpoint) const noexcept { fi_close(&endpoint->fid); }
};

/// The trial changes an endpoint's options, so the caller's is left alone. Only efa has those
/// options, and under other providers an endpoint may be scarce. Null if none is opened.
std::unique_ptr<fid_ep, CloseEndpoint> open_trial_endpoint(const Target& target) {
    fid_ep* endpoint = nullptr;
    if (registration_row(*target.info).demands_sync == DemandsSync::never ||
        target.domain->ops->endpoint == nullptr ||
        fi_endpoint(target.domain, const_cast<fi_info*>(target.info), &endpoint, nullptr) != 0)
        return nullptr;
    return {endpoint, CloseEndpoint()};
}

}  // namespace

Way try_accelerator_memory(const Topology& topology, const Runtimes& runtimes,
                           AcceleratorId accelerator, MemoryKind kind, const RailDomain& domain) {
    if (kind != MemoryKind::device && kind != MemoryKind::vmm)
        throw Error(EINVAL, "only device and vmm memory can be tried");
    // Whole pages of the largest size that a runtime exports, and for VMM two pieces.
    const std::size_t length = std::size_t{kind == MemoryKind::vmm ? 4U : 2U} << 20U;
    const Accelerator& owner = topology.machine.accelerators[accelerator];
    // This answer needs no runtime, so none is started for it.
    if ((domain.target.info->caps & FI_HMEM) == 0) {
        throw Error(EOPNOTSUPP, "{}",
                    diagnose({.iface = iface_of(owner.vendor)}, {domain.target.info}));
    }
    const MrOptions options{.dmabuf = dmabuf_policy_setting(iface_of(owner.vendor)),
                            .may_stay_unbound = true};
    std::optional<DeviceMemory> memory;
    try {
        memory.emplace(runtimes, accelerator, kind, length);
    } catch (const Error& error) {
        throw Error(ENODATA, "cannot try the memory of {}: {}; register a buffer of yours instead",
                    owner.pci.text(), error.what());
    }
    const Range range = classify(runtimes, memory->data(), length);
    Target target = target_for(topology, range, domain);
    const auto endpoint = open_trial_endpoint(target);
    if (endpoint) target.endpoint = endpoint.get();
    try {
        const Way way = Registrar(range, options).register_on(target).way;
        return endpoint && !require_direct_access(endpoint.get()) ? Way::staged : way;
    } catch (const Error& error) {
        throw Error(EOPNOTSUPP, "{}", error.what());
    }
}

Way try_accelerator_memory(const Topology& topology, const Runtimes& runtimes,
                           AcceleratorId accelerator, const RailDomain& domain) {
    const Way way =
        try_accelerator_memory(topology, runtimes, accelerator, MemoryKind::device, domain);
    try {
        try_accelerator_memory(topology, runtimes, accelerator, MemoryKind::vmm, domain);
    } catch (const Error& error) {
        if (error.code() == ENODATA) return way;
        throw Error(EOPNOTSUPP,
                    "ordinary device memory works, but VMM, as in PyTorch's expandable segments, "
                    "does not: {}",
                    error.what());
    }
    return way;
}

}  // namespace ft
