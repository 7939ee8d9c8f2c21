#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "topo/model/machine.hpp"
#include "topo/model/path.hpp"

namespace ft {

/// How one accelerator reaches another, best first. `unknown` is the PCIe route of two
/// accelerators whose links the source does not tell.
enum class PeerReach { same_device, direct, switched, indirect, pcie, unknown };

/// "same", "direct", "switch", "indirect", "pcie" or "unknown".
const char* name_of(PeerReach reach) noexcept;

struct Route {
    PeerReach reach = PeerReach::pcie;
    std::optional<LinkKind> kind{};        ///< Of its first link.
    std::uint32_t hops = 0;                ///< Links in a row; under PCIe, the PCIe links.
    std::optional<std::uint32_t> count{};  ///< Links side by side, at the narrowest hop.
    std::optional<Bandwidth> bandwidth{};  ///< At the narrowest hop.
    std::optional<bool> peer_access{};
    std::optional<Path> path{};          ///< The PCIe path, whether it is taken or not.
    std::optional<AcceleratorId> via{};  ///< The first accelerator on an indirect route.
};

/// The routes between a machine's accelerators. Both arguments must outlive it.
class Router {
public:
    Router(const Machine& machine, const Interconnect& interconnect);

    /// To each accelerator: by the fewest hops, then the most bandwidth. UALink comes before xGMI.
    [[nodiscard]] std::vector<Route> from(AcceleratorId source) const;

private:
    /// Accelerators come first, then one vertex for each set of switches.
    struct Edge {
        std::uint32_t to;
        const Link* link;
    };

    [[nodiscard]] bool is_switch(std::uint32_t vertex) const noexcept {
        return vertex >= machine_.accelerators.size();
    }
    [[nodiscard]] Route extended(const Route& route, std::uint32_t at, const Edge& edge) const;
    [[nodiscard]] std::vector<std::optional<Route>> search(AcceleratorId source) const;
    [[nodiscard]] std::optional<bool> peer_access(AcceleratorId a, AcceleratorId b,
                                                  PeerReach reach) const;

    const Machine& machine_;
    const Interconnect& interconnect_;
    std::vector<std::vector<Edge>> edges_;
    std::set<Vendor> told_;  // the source tells of their links
};

}  // namespace ft
