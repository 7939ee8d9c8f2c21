#include "tools/helper/runtime_facts.hpp"

#include <vector>

#include <rdma/fi_errno.h>

#include "core/doctor/checks.hpp"
#include "tools/helper/open_domain.hpp"
#include "topo/base/error.hpp"

namespace ft::helper {
namespace {

/// A rail may offer no FI_HMEM for reasons of the kernel's. The providers that every build has
/// then tell about the build alone; `sockets` does not, as it takes any interface.
OpenDomain domain_to_ask(const Topology& topology) {
    try {
        if (doctor::has_rdma_fabric(topology.plan))
            return OpenDomain::on_rail(topology, topology.plan.usable_nics().front(), true);
    } catch (const Error&) {
        // The next ones will do.
    }
    try {
        return OpenDomain::of_provider("shm");
    } catch (const Error&) {
        return OpenDomain::of_provider("tcp");
    }
}

}  // namespace

/// The FI_HMEM capability does not tell. A registration fails with -FI_ENOSYS for an interface
/// that is missing, before the memory is looked at.
bool libfabric_takes(const Topology& topology, Vendor vendor) {
    const OpenDomain domain = domain_to_ask(topology);
    std::vector<char> page(4096);
    const iovec range{page.data(), page.size()};
    fi_mr_attr attributes{};
    attributes.mr_iov = &range;
    attributes.iov_count = 1;
    attributes.access = FI_SEND;
    attributes.iface = static_cast<fi_hmem_iface>(iface_of(vendor));
    fid_mr* region = nullptr;
    const int status = fi_mr_regattr(domain.get(), &attributes, 0, &region);
    if (status == 0) fi_close(&region->fid);
    return status != -FI_ENOSYS;
}

std::map<PciAddress, bool> dmabuf_exports(const Runtimes& runtimes, Vendor vendor) {
    const auto kind = lowest_runtime_of(vendor);
    if (!kind) return {};
    Runtime& runtime = runtimes.load(*kind);
    std::map<PciAddress, bool> exports;
    int ordinal = 0;
    for (const RuntimeDevice& device : runtime.devices()) {
        if (const auto can = runtime.can_export(ordinal++); can && device.accelerator)
            exports[runtimes.machine().accelerators[*device.accelerator].pci] = *can;
    }
    return exports;
}

}  // namespace ft::helper
