#include "tools/helper/open_domain.hpp"

#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include <rdma/fi_errno.h>

#include "core/transfer/rail_domains.hpp"
#include "topo/base/error.hpp"

namespace ft::helper {

void require_fi(const char* call, long status) {
    const int code = static_cast<int>(-status);
    if (status < 0) throw Error(code, "{}: {}", call, fi_strerror(code));
}

OwnedInfo OpenDomain::hints_for(bool hmem) {
    OwnedInfo hints(fi_allocinfo(), fi_freeinfo);
    if (!hints) throw std::bad_alloc();
    hints->caps = FI_MSG | FI_RMA | (hmem ? FI_HMEM : 0);
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_ENDPOINT | FI_MR_HMEM;
    return hints;
}

OpenDomain::OpenDomain(OwnedInfo info)
    : info_(std::move(info)),
      fabric_(open_fid<fid_fabric>(
          "fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); })),
      domain_(open_fid<fid_domain>("fi_domain", [&](auto out) {
          return fi_domain(fabric_.get(), info_.get(), out, nullptr);
      })) {}

OpenDomain OpenDomain::on_rail(const Topology& topology, NicId id, bool hmem) {
    if (const auto [variable, value] = endpoint_selector(topology, id); variable != nullptr)
        setenv(variable, value, 1);
    try {
        return OpenDomain(info_of_nic(topology, id, 0, hints_for(hmem).get()));
    } catch (const Error& error) {
        if (error.code() != ENODATA) throw;
        throw Error(ENODATA, "{} offers no RDM endpoint with {} on it",
                    name_of(topology.plan.nics[id].provider),
                    hmem ? "FI_RMA and FI_HMEM" : "FI_RMA");
    }
}

OpenDomain OpenDomain::of_provider(const char* provider) {
    const OwnedInfo hints = hints_for(false);
    hints->fabric_attr->prov_name = strdup(provider);
    fi_info* list = nullptr;
    const int status = fi_getinfo(usable_api_version(0), nullptr, nullptr, 0, hints.get(), &list);
    if (status == -FI_ENODATA) throw Error(ENODATA, "libfabric does not offer {}", provider);
    require_fi("fi_getinfo", status);
    return OpenDomain({list, fi_freeinfo});
}

}  // namespace ft::helper
