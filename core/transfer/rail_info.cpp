#include "core/transfer/rail_info.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>
#include <utility>

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include "core/transfer/rail_watch.hpp"
#include "topo/base/error.hpp"
#include "topo/base/loaded_function.hpp"
#include "topo/base/mr_abi.hpp"
#include "topo/system/subnets.hpp"

namespace ft {
namespace {

/// The newest version keeps all members of the hints, whichever headers the caller has: libfabric's
/// structs only grow, and fi_allocinfo() allocates them whole.
template <typename Signature>
Signature* callers_libfabric(const char* name) {
    auto* const function = loaded_function<Signature>("libfabric.so.1", name);
    if (function == nullptr)
        throw Error(ENOSYS, "this process has not loaded libfabric; link the program with it");
    return function;
}

OwnedInfo own_info(fi_info* info) {
    return {info, callers_libfabric<decltype(fi_freeinfo)>("fi_freeinfo")};
}

/// Of one entry, without those that follow it. Null gives an empty one.
OwnedInfo copy_of_info(const fi_info* info) {
    OwnedInfo copy = own_info(callers_libfabric<decltype(fi_dupinfo)>("fi_dupinfo")(info));
    if (!copy) throw std::bad_alloc();
    return copy;
}

OwnedInfo list_infos(std::uint32_t version, const fi_info* hints) {
    fi_info* list = nullptr;
    const int status = callers_libfabric<decltype(fi_getinfo)>("fi_getinfo")(
        version, nullptr, nullptr, 0, hints, &list);
    if (status != 0 && status != -FI_ENODATA)
        throw Error(-status, "fi_getinfo: {}", libfabric_error_text(-status));
    return own_info(status == 0 ? list : nullptr);
}

/// The domain's name is no use as a hint: tcp of libfabric 1.17 ignores it, opx and psm3 have
/// several for a device, and it would rule out verbs' XRC.
OwnedInfo list_for_provider(Provider provider, std::uint32_t version, const fi_info* hints) {
    // Empty hints would pass over every provider that demands a mode.
    if (hints == nullptr) return list_infos(version, nullptr);
    const OwnedInfo copy = copy_of_info(hints);
    if (copy->domain_attr != nullptr) std::free(std::exchange(copy->domain_attr->name, nullptr));
    if (copy->fabric_attr != nullptr && copy->fabric_attr->prov_name == nullptr) {
        copy->fabric_attr->prov_name = strdup(name_of(provider));
        if (OwnedInfo list = list_infos(version, copy.get())) return list;
        // With FI_PROVIDER='efa;ofi_fabtopo', the hint "efa" matches nothing.
        std::free(std::exchange(copy->fabric_attr->prov_name, nullptr));
    }
    return list_infos(version, copy.get());
}

/// Null if the entry has no IP address, or none of this host's.
const InterfaceAddress* source_among(const std::vector<InterfaceAddress>& all,
                                     const fi_info& info) {
    const bool is_socket = info.addr_format == FI_SOCKADDR || info.addr_format == FI_SOCKADDR_IN ||
                           info.addr_format == FI_SOCKADDR_IN6;
    const auto source = is_socket ? ip_address_of(info.src_addr, info.src_addrlen) : std::nullopt;
    const auto found = std::ranges::find(
        all, source, [](const InterfaceAddress& entry) { return std::optional(entry.address); });
    return found == all.end() ? nullptr : &*found;
}

}  // namespace

std::uint32_t usable_api_version(std::uint32_t wanted) {
    return std::min(wanted != 0 ? wanted : dmabuf_api_version,
                    callers_libfabric<decltype(fi_version)>("fi_version")());
}

bool is_on_other_port(const Topology& topology, const fi_info& info, NicId id) {
    const Nic& nic = topology.machine.nics[id];
    return std::ranges::any_of(topology.machine.nics, [&](const Nic& other) {
        if (other.port == nic.port || other.name != nic.name || other.netdev == nic.netdev)
            return false;
        const std::vector<InterfaceAddress> addresses = list_addresses();
        const InterfaceAddress* const source = source_among(addresses, info);
        return source != nullptr && source->interface == other.netdev;
    });
}

OwnedInfo info_of_nic(const Topology& topology, NicId id, std::uint32_t version,
                      const fi_info* hints) {
    const NicUse& use = topology.plan.nics[id];
    const OwnedInfo list = list_for_provider(use.provider, usable_api_version(version), hints);
    const std::vector<InterfaceAddress> addresses = list_addresses();
    const fi_info* first = nullptr;
    for (const fi_info* info = list.get(); info != nullptr; info = info->next) {
        if (!topology.is_on(*info, id) || is_on_other_port(topology, *info, id)) continue;
        if (first == nullptr) first = info;
        // libfabric's order chooses the stack. That has an entry for each address of the NIC, and
        // peers expect the one in the subnet that the plan names.
        const InterfaceAddress* const source = source_among(addresses, *info);
        if (source != nullptr && source->subnet == topology.machine.nics[id].ip_subnet &&
            std::strcmp(info->fabric_attr->prov_name, first->fabric_attr->prov_name) == 0)
            return copy_of_info(info);
    }
    if (first != nullptr) return copy_of_info(first);
    const bool wants_hmem = hints != nullptr && (hints->caps & FI_HMEM) != 0;
    std::string why =
        use.verdict == Verdict::unopenable ? use.reason : "FI_LOG_LEVEL=info says why";
    if (is_link_down_now(topology, id)) why = "its link is down";
    throw Error(ENODATA, "{} offers nothing on {} that meets the hints{}; {}",
                name_of(use.provider), topology.label(id),
                wants_hmem ? ", which ask for FI_HMEM" : "", why);
}

}  // namespace ft
