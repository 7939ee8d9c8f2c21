#include "topo/plan/fabric.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include <fmt/core.h>

namespace ft {
namespace {

constexpr std::uint64_t slow_percent = 40;

/// A fabric with the NICs that it would have.
struct Candidate {
    Fabric fabric;
    std::vector<NicId> nics{};
    std::map<NicId, NicId> duplicates{};  ///< Each with the NIC that stands for its port.
};

std::string label(const Nic& nic) {
    return nic.name.empty() && nic.pci ? nic.pci->text() : nic.name;
}

class Chooser {
public:
    Chooser(const Machine& machine, const Filters& filters, Plan& plan)
        : machine_(machine), filters_(filters), plan_(plan) {}

    void run() {
        plan_.nics.reserve(machine_.nics.size());
        for (const Nic& nic : machine_.nics) plan_.nics.push_back(first_look(nic));
        warn_of_idle_filters();
        std::optional<Candidate> chosen = best_rdma_fabric();
        if (!chosen) chosen = best_ip_fabric();
        if (chosen) plan_.fabric = chosen->fabric;

        std::vector<NicId> everyone(machine_.nics.size());
        for (NicId id = 0; id < everyone.size(); ++id) everyone[id] = id;
        set_bandwidths(everyone);
        for (const NicId id : everyone) {
            if (plan_.nics[id].usable() &&
                !(chosen && std::ranges::binary_search(chosen->nics, id)))
                leave_out(id, chosen);
        }
        if (!chosen) return;
        for (const NicId id : chosen->nics)
            reach_by(plan_.nics[id], machine_.nics[id], chosen->fabric);
        set_bandwidths(chosen->nics);
        const auto main = main_speed(chosen->nics);
        if (!main) return;
        // A slow port leaves its part of the link to the others, which may then be fast enough.
        for (const NicId id : chosen->nics) drop_if_slow(id, machine_.nics[id].line_rate, *main);
        set_bandwidths(plan_.rails());
        for (const NicId id : plan_.rails()) drop_if_slow(id, plan_.nics[id].bandwidth, *main);
        set_bandwidths(plan_.rails());
    }

private:
    static void reach_by(NicUse& use, const Nic& nic, Fabric fabric) {
        use.provider = fabric.provider;
        use.network = fabric.network;
        use.name = fabric.network == Network::ip && !nic.netdev.empty() ? nic.netdev : nic.name;
        use.subnet = fabric.network == Network::ip ? nic.ip_subnet : nic.subnet;
    }

    static void reject(NicUse& use, Verdict verdict, std::string reason) {
        use.verdict = verdict;
        use.reason = std::move(reason);
    }

    /// The provider that would drive the NIC on `network`, if the filter lets any.
    [[nodiscard]] std::optional<Provider> allowed_provider(const Nic& nic, Network network) const {
        for (const Provider provider : providers_of(network)) {
            if (filters_.provider.allows(provider) && nic.reachable(network, provider))
                return provider;
        }
        return std::nullopt;
    }

    [[nodiscard]] NicUse first_look(const Nic& nic) const {
        NicUse use;
        reach_by(use, nic,
                 {nic.network,
                  allowed_provider(nic, nic.network).value_or(providers_of(nic.network).front())});
        if (filters_.exclude.match(nic)) {
            reject(use, Verdict::filtered, "the exclude filter names it");
        } else if (!filters_.include.empty() && !filters_.include.match(nic)) {
            reject(use, Verdict::filtered, "the include filter does not name it");
        } else if (nic.state == PortState::down) {
            reject(use, Verdict::down, "its port is down");
        } else if (nic.state == PortState::initializing) {
            reject(use, Verdict::down, "its port is down: it waits for a subnet manager");
        }
        return use;
    }

    void warn_of_idle_filters() {
        for (const auto& [kind, patterns] :
             {std::pair("include", &filters_.include), std::pair("exclude", &filters_.exclude)}) {
            for (const std::string& pattern : patterns->unmatched(machine_.nics)) {
                plan_.warnings.push_back(
                    fmt::format("the {} filter '{}' matches no NIC", kind, pattern));
            }
        }
        const auto allowed = [&](const Nic& nic) {
            return allowed_provider(nic, nic.network) || allowed_provider(nic, Network::ip);
        };
        if (!filters_.provider.text().empty() && std::ranges::none_of(machine_.nics, allowed)) {
            plan_.warnings.push_back(
                fmt::format("the provider filter '{}' matches no NIC", filters_.provider.text()));
        }
    }

    /// Of the NICs on one physical port, the one nearest the hardware stands for it. A physical
    /// function comes before its virtual ones in PCI order.
    [[nodiscard]] std::optional<Candidate> candidate(Fabric fabric, Backing least_real) const {
        if (!filters_.provider.allows(fabric.provider)) return std::nullopt;
        std::vector<NicId> members;
        for (NicId id = 0; id < machine_.nics.size(); ++id) {
            const Nic& nic = machine_.nics[id];
            if (plan_.nics[id].usable() && nic.backing <= least_real &&
                nic.reachable(fabric.network, fabric.provider)) {
                members.push_back(id);
            }
        }
        if (members.empty()) return std::nullopt;
        std::ranges::stable_sort(members, {}, [&](NicId id) { return machine_.nics[id].backing; });
        Candidate result{fabric};
        std::map<std::string_view, NicId> first_on_port;
        for (const NicId id : members) {
            const std::string& port = machine_.nics[id].physical_port;
            const NicId first =
                port.empty() ? id : first_on_port.try_emplace(port, id).first->second;
            if (first == id) {
                result.nics.push_back(id);
            } else {
                result.duplicates.emplace(id, first);
            }
        }
        std::ranges::sort(result.nics);
        return result;
    }

    /// Gives each of `nics` its bandwidth as if they were all that their cards carry. They are in
    /// the order of their ids, where a card's ports are neighbours.
    void set_bandwidths(const std::vector<NicId>& nics) {
        const auto card_of = [&](NicId id) {
            return machine_.nics[id].pci ? std::optional(machine_.nics[id].pci->slot())
                                         : std::nullopt;
        };
        for (auto first = nics.begin(); first != nics.end();) {
            const auto card = card_of(*first);
            const auto end = std::find_if(first + 1, nics.end(),
                                          [&](NicId id) { return !card || card_of(id) != card; });
            const auto ports = static_cast<std::uint64_t>(
                std::count_if(first, end, [&](NicId id) { return plan_.nics[id].usable(); }));
            for (; first != end; ++first) {
                const Nic& nic = machine_.nics[*first];
                NicUse& use = plan_.nics[*first];
                use.link_share = machine_.tree[nic.node].link;
                if (use.link_share && use.usable()) use.link_share = *use.link_share / ports;
                use.bandwidth = lower_known(nic.line_rate, use.link_share);
            }
        }
    }

    /// NICs of unknown speed count as much as the others do on average.
    [[nodiscard]] std::optional<Bandwidth> estimate_total(const Candidate& candidate) {
        set_bandwidths(candidate.nics);
        Bandwidth total;
        std::uint64_t known = 0;
        for (const NicId id : candidate.nics) {
            total += plan_.nics[id].bandwidth.value_or(Bandwidth());
            known += plan_.nics[id].bandwidth ? 1U : 0U;
        }
        return known == 0 ? std::nullopt : std::optional(total * candidate.nics.size() / known);
    }

    [[nodiscard]] std::optional<Candidate> best_rdma_fabric() {
        std::vector<std::pair<Candidate, std::optional<Bandwidth>>> rated;
        for (const Network network : rdma_networks) {
            for (const Provider provider : providers_of(network)) {
                if (const auto found = candidate({network, provider}, Backing::loopback)) {
                    rated.emplace_back(*found, estimate_total(*found));
                    break;
                }
            }
        }
        if (rated.empty()) return std::nullopt;
        const bool by_speed =
            std::ranges::all_of(rated, [](const auto& entry) { return entry.second.has_value(); });
        // Whole Gb/s, so that the rounding of a split link cannot break a tie.
        const auto size = [&](const auto& entry) {
            return by_speed ? (entry.second->in_mbps() + 500) / 1000 : entry.first.nics.size();
        };
        return std::ranges::max_element(rated, {}, size)->first;
    }

    /// A container bridge leads nowhere, so it serves only where no interface has hardware.
    [[nodiscard]] std::optional<Candidate> best_ip_fabric() const {
        for (const Backing least_real : {Backing::stacked, Backing::software, Backing::loopback}) {
            for (const Provider provider : providers_of(Network::ip)) {
                if (auto found = candidate({Network::ip, provider}, least_real)) return found;
            }
        }
        return std::nullopt;
    }

    void leave_out(NicId id, const std::optional<Candidate>& chosen) {
        const Nic& nic = machine_.nics[id];
        NicUse& use = plan_.nics[id];
        if (chosen && chosen->duplicates.contains(id)) {
            reject(use, Verdict::duplicate,
                   "it is the same physical port as " +
                       label(machine_.nics[chosen->duplicates.at(id)]));
        } else if (!nic.fault.empty()) {
            reject(use, Verdict::unopenable, nic.fault);
        } else if (!chosen || !allowed_provider(nic, nic.network)) {
            reject(use, Verdict::filtered,
                   fmt::format("the provider filter '{}' leaves it out", filters_.provider.text()));
        } else {
            reject(use, Verdict::other_fabric, why_other_fabric(nic, chosen->fabric));
        }
    }

    static std::string why_other_fabric(const Nic& nic, Fabric fabric) {
        if (nic.network != fabric.network) {
            return fmt::format("it is on {}, and the plan's fabric is {}", title_of(nic.network),
                               title_of(fabric.network));
        }
        if (nic.offer(fabric.provider) == nullptr)
            return fmt::format("the plan's provider, {}, does not offer it",
                               name_of(fabric.provider));
        return nic.backing == Backing::loopback
                   ? "loopback is used only when nothing else is"
                   : "it is a virtual interface, and others have hardware";
    }

    /// The speed that carries most of their bandwidth.
    [[nodiscard]] std::optional<Bandwidth> main_speed(const std::vector<NicId>& nics) const {
        std::map<Bandwidth, Bandwidth, std::greater<>> carried;  // a tie goes to the faster
        for (const NicId id : nics) {
            if (const auto speed = plan_.nics[id].bandwidth)
                carried[speed->speed_class()] += speed->speed_class();
        }
        if (carried.empty()) return std::nullopt;
        return std::ranges::max_element(carried, {}, [](const auto& entry) { return entry.second; })
            ->first;
    }

    void drop_if_slow(NicId id, std::optional<Bandwidth> speed, Bandwidth main) {
        if (!speed || *speed * 100 >= main * slow_percent) return;
        reject(plan_.nics[id], Verdict::slow,
               fmt::format("it is slow: {} Gb/s is under {}% of the fabric's {} Gb/s",
                           speed->gbps_text(), slow_percent, main.gbps_text()));
    }

    const Machine& machine_;
    const Filters& filters_;
    Plan& plan_;
};

}  // namespace

void choose_fabric(const Machine& machine, const Filters& filters, Plan& plan) {
    Chooser(machine, filters, plan).run();
}

}  // namespace ft
