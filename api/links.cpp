#include <algorithm>
#include <memory>
#include <vector>

#include <fabtopo/fabtopo.h>

#include "api/handle.hpp"
#include "api/status.hpp"
#include "core/matrix.hpp"

namespace {

static_assert(static_cast<int>(ft::PeerReach::pcie) == FABTOPO_REACH_PCIE);
static_assert(static_cast<int>(ft::LinkKind::ualink) + FABTOPO_LINK_NVLINK == FABTOPO_LINK_UALINK);

std::unique_ptr<std::vector<fabtopo_route>> routes_from(const fabtopo& handle, size_t source) {
    auto routes = std::make_unique<std::vector<fabtopo_route>>();
    for (const ft::Route& route :
         ft::router_of(handle.topology).from(static_cast<ft::AcceleratorId>(source))) {
        routes->push_back(
            {.reach = static_cast<fabtopo_reach>(std::min(route.reach, ft::PeerReach::pcie)),
             .link = static_cast<fabtopo_link>(ft::number_or_minus_one(route.kind) +
                                               FABTOPO_LINK_NVLINK),
             .hops = route.hops,
             .links = route.count.value_or(0),
             .bandwidth_bps = route.bandwidth.value_or(ft::Bandwidth()).in_bps(),
             .peer_access = ft::number_or_minus_one(route.peer_access),
             .path =
                 static_cast<fabtopo_path>(ft::number_or_minus_one(route.path) + FABTOPO_PATH_PIX),
             .via = handle.accelerator_or_null(route.via),
             .links_unknown = route.reach == ft::PeerReach::unknown ? 1 : 0});
    }
    return routes;
}

}  // namespace

int fabtopo_route_between(const fabtopo* topology, const fabtopo_accelerator* from,
                          const fabtopo_accelerator* to, const fabtopo_route** route) {
    if (const int status = ft::begin_call(__func__, route, topology, from, to)) return status;
    return ft::guarded([&] {
        topology->require_own(from);
        topology->require_own(to);
        *route = &topology->routes[from->index]
                      .get([&] { return routes_from(*topology, from->index); })
                      ->at(to->index);
    });
}

const char* fabtopo_reach_name(fabtopo_reach reach) {
    return static_cast<unsigned>(reach) <= FABTOPO_REACH_PCIE
               ? ft::name_of(static_cast<ft::PeerReach>(reach))
               : nullptr;
}

const char* fabtopo_link_name(fabtopo_link link) {
    const size_t index = static_cast<size_t>(link) - FABTOPO_LINK_NVLINK;
    return index < ft::all_link_kinds.size() ? ft::name_of(ft::all_link_kinds[index]) : nullptr;
}
