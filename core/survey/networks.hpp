// Which networks the contacts of one meeting show, and which of those are the rails'.
#pragma once

#include "core/survey/observations.hpp"
#include "topo/model/survey.hpp"

namespace ft::survey {

/// By end and port, the other end's port in the same place: that of the same PCI address, else of
/// the same name, else of the same subnet, else of the same rank among the rails or the side NICs.
/// One of these rules holds for all ports.
Ends<std::vector<std::optional<std::size_t>>> counterparts_of(const Host& first,
                                                              const Host& second);

/// A network is a set of ports that contacts join. Its width is the most ports that one host has in
/// it.
///  1. Candidates are the networks in which both hosts have a port that is taken for a rail.
///  2. The usual width is the median over those ports.
///  3. The rails' networks are the candidates that are over half and under twice as wide as usual,
///     with the benefit of the doubt for rails that met nobody.
class Networks {
public:
    /// The hosts must outlive it.
    Networks(const Host& first, const Host& second, const Meeting& meeting);

    [[nodiscard]] std::optional<std::size_t> counterpart(std::size_t end, std::size_t port) const {
        return counterparts_[end][port];
    }
    [[nodiscard]] bool have_met(PortPair ports) const {
        return met_[ports[0] * counterparts_[1].size() + ports[1]];
    }
    /// Whether a port has met its counterpart, or any port if the counterpart met nobody.
    [[nodiscard]] bool is_in_place(std::size_t end, std::size_t port) const;
    [[nodiscard]] Reached reached(std::size_t end, std::size_t port) const {
        return reached_[end][port];
    }
    /// A router may join any networks, so across one the plan's guess stands.
    [[nodiscard]] bool is_on_rails(std::size_t end, std::size_t port) const {
        return reached(end, port) >=
               (hosts_[end]->ports[port].is_rail ? Reached::rails_by_router : Reached::rails);
    }
    /// Whether a port's host has more ports in its network than is usual.
    [[nodiscard]] bool is_crowded(std::size_t end, std::size_t port) const {
        return widths_[end][port] > usual_width_;
    }
    /// Nothing if the meeting cannot tell.
    [[nodiscard]] std::optional<Wiring> wiring() const { return wiring_; }

private:
    class JoinedPorts;

    void find_wiring(const Meeting& meeting, const JoinedPorts& joined);

    Ends<const Host*> hosts_;
    Ends<std::vector<std::optional<std::size_t>>> counterparts_;
    std::vector<bool> met_;
    Ends<std::vector<Reached>> reached_;
    Ends<std::vector<std::size_t>> widths_;  // of each port's network, on its own host
    std::size_t usual_width_ = 1;
    std::optional<Wiring> wiring_;
};

/// A pair from one end's point of view.
inline PortPair pair_from(std::size_t end, std::size_t own, std::size_t other) {
    return end == 0 ? PortPair{own, other} : PortPair{other, own};
}

}  // namespace ft::survey
