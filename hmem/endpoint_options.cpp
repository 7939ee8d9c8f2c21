#include "hmem/endpoint_options.hpp"

#include <string_view>

#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include "topo/base/error.hpp"
#include "topo/base/mr_abi.hpp"
#include "topo/model/registration_table.hpp"

namespace ft {
namespace {

/// The fabric efa-direct and datagram endpoints never call CUDA, nor does any before API 1.18.
bool sets_sync_memops_in_transfers(const fi_info& info) {
    const char* const fabric = info.fabric_attr->name;
    return registration_row(info).demands_sync == DemandsSync::at_transfer &&
           info.fabric_attr->api_version >= FI_VERSION(1, 18) &&
           (fabric == nullptr || std::string_view(fabric) != "efa-direct") &&
           (info.ep_attr == nullptr || info.ep_attr->type != FI_EP_DGRAM);
}

}  // namespace

bool require_direct_access(fid_ep* endpoint) {
    // A provider that lacks the option gives another code.
    const int mode = FI_HMEM_P2P_REQUIRED;
    return fi_setopt(&endpoint->fid, FI_OPT_ENDPOINT, FI_OPT_FI_HMEM_P2P, &mode, sizeof mode) !=
           -FI_EOPNOTSUPP;
}

/// efa reads the option in each transfer, and once more in fi_enable(), where it closes the path
/// through shared memory. Set on an endpoint that is already enabled, it leaves that path open.
void allow_unsynchronized_memory(const Target& target, std::uint64_t access) {
    if (!sets_sync_memops_in_transfers(*target.info)) return;
    const bool permitted = false;
    if (target.endpoint != nullptr &&
        fi_setopt(&target.endpoint->fid, FI_OPT_ENDPOINT, cuda_api_permitted_option, &permitted,
                  sizeof permitted) != -FI_EOPNOTSUPP)
        return;
    // A region with only the peer's rights may never be in a local transfer. It gets the option all
    // the same, since efa lets a program write from one, as NIXL does.
    if (access != 0 && (access & (FI_SEND | FI_RECV | FI_READ | FI_WRITE)) == 0) return;
    constexpr const char* cause =
        "efa would fail each transfer, since it sets CUDA's SYNC_MEMOPS, which this memory refuses";
    if (target.endpoint == nullptr) {
        throw Error(FI_EINVAL,
                    "{}; give the enabled endpoint in fabtopo_domain.endpoint, and fabtopo turns "
                    "that off",
                    cause);
    }
    throw Error(FI_EOPNOTSUPP,
                "{}, and it cannot stop that because the NIC does not reach the GPU directly; "
                "see `fabtopo doctor`, or allocate with cudaMalloc, as PyTorch does under "
                "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:False",
                cause);
}

}  // namespace ft
