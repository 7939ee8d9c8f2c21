#include "core/compare/inventory.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/compare/properties.hpp"
#include "core/surveyed.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/anonymize.hpp"
#include "topo/model/path.hpp"
#include "topo/model/pcie_link.hpp"
#include "topo/plan/ways.hpp"
#include "topo/system/nvml.hpp"

namespace ft {
namespace {

void know(Subject& subject, std::string property, std::string value,
          Nature nature = Nature::setting, std::uint64_t amount = 0) {
    if (!value.empty())
        subject.facts.push_back({std::move(property), std::move(value), nature, amount});
}

/// A setting of which some values are good, and the others bad.
void know_setting(Subject& subject, std::string property, std::string value, bool is_good) {
    know(subject, std::move(property), std::move(value), Nature::setting, is_good ? 1U : 0U);
}

void lack(Subject& subject, std::string property, Obstacle obstacle) {
    subject.facts.push_back({.property = std::move(property), .value = "", .obstacle = obstacle});
}

void know_rate(Subject& subject, std::string property, std::optional<Bandwidth> rate) {
    if (!rate) return;
    subject.facts.push_back(
        {std::move(property), rate->gbps_text() + " Gb/s", Nature::amount, rate->in_mbps()});
}

void know_whether(Subject& subject, std::string property, std::optional<bool> holds,
                  Nature nature = Nature::setting) {
    if (!holds) return;
    subject.facts.push_back({std::move(property), *holds ? "yes" : "no", nature, *holds ? 1U : 0U});
}

/// The register as setpci shows it, and the bits that decide where traffic goes.
void know_acs(Subject& subject, std::uint16_t control) {
    const bool requests = (control & PciControls::acs_request_redirect) != 0;
    const bool completions = (control & PciControls::acs_completion_redirect) != 0;
    const char* redirected = completions ? "completions" : "nothing";
    if (requests) redirected = completions ? "requests and completions" : "requests";
    know_setting(subject, "acs", fmt::format("{:04x} (redirects {})", control, redirected),
                 !requests && !completions);
}

/// systemd's default is a part of the memory, which differs a little between hosts of one kind.
Fact memlock_fact(std::uint64_t bytes) {
    constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30U;
    if (bytes == Health::unlimited) return {memlock_limit, "unlimited", Nature::amount, bytes};
    if (bytes < gibibyte)
        return {memlock_limit, fmt::format("{} KiB", bytes / 1024), Nature::amount, bytes};
    const std::uint64_t whole = (bytes / (gibibyte / 2) + 1) / 2;
    return {memlock_limit, fmt::format("{} GiB", whole), Nature::amount,
            std::min(whole, gibibyte) * gibibyte};
}

/// The one that programs choose: routable before link-local, then v2 before v1, and IPv4 first.
void know_best_gid(Subject& subject, const std::vector<RoceGid>& gids) {
    const auto worth = [](const RoceGid& gid) {
        return (gid.address == GidAddress::link_local ? 1U : 3U) + (gid.roce_version > 1 ? 1U : 0U);
    };
    const auto best = std::ranges::max_element(gids, {}, [&](const RoceGid& gid) {
        return std::pair(worth(gid), gid.address == GidAddress::ipv4);
    });
    if (best == gids.end()) {
        know(subject, "gid", "none", Nature::agreement);
        return;
    }
    constexpr std::array addresses{"IPv4", "IPv6", "link-local"};  // by GidAddress
    know(subject, "gid",
         fmt::format("index {} (v{} {})", best->index, best->roce_version,
                     addresses.at(static_cast<std::size_t>(best->address))),
         Nature::agreement, worth(*best));
}

/// A bond's neighbours count as one, whichever member leads to which.
void know_neighbours(Subject& subject, const std::vector<Neighbour>& neighbours) {
    std::map<std::string, std::string> switches;  // each value, with its text
    std::map<std::string, std::string> ports;
    for (const auto& [interface, id, name, port] : neighbours) {
        if (is_placeholder(id)) {
            lack(subject, switch_property, Obstacle::placeholder);
            return;
        }
        const std::string& called = name.empty() ? id : name;
        switches[id] = called;
        ports[fmt::format("{} {}", id, port)] = fmt::format("{} of {}", port, called);
    }
    for (const auto& [property, entries] :
         {std::pair(switch_property, &switches), std::pair(switch_port_property, &ports)}) {
        std::vector<std::string> values;
        std::vector<std::string> texts;
        for (const auto& [value, text] : *entries) {
            values.push_back(value);
            texts.push_back(text);
        }
        subject.facts.push_back(
            {property, join(values, "\n"), Nature::connection, 0, in_words(texts)});
    }
}

/// Links of 2.5 and 5 GT/s, the speeds of an idle GPU, carry whole multiples of 2 Gb/s.
bool is_idle_rate(std::optional<Bandwidth> link) {
    constexpr Bandwidth gen2_x16 = Bandwidth::mbps(64'000);
    return link && *link <= gen2_x16 && link->speed_class().in_mbps() % 2000 == 0;
}

class InventoryTaker {
public:
    InventoryTaker(const Topology& topology, std::string_view host_name)
        : topology_(topology),
          machine_(topology.machine),
          tree_(machine_.tree),
          anonymous_nics_(anonymize(machine_, host_name).nics) {
        for (const Nic& nic : machine_.nics) {
            for (const NodeId entry : {nic.node, nic.accelerator_side()})
                tree_.walk_up(entry, [&](NodeId above) { leads_to_nic_.insert(above); });
        }
    }

    Inventory take() && {
        const auto& fabric = topology_.plan.fabric;
        Subject& whole = add(SubjectKind::machine, "", {"machine", "host"});
        const unsigned worth = fabric ? 1U + (fabric->network != Network::ip ? 1U : 0U) : 0U;
        know(whole, "network", fabric ? name_of(fabric->network) : "none", Nature::setting, worth);
        know(whole, "provider", fabric ? name_of(fabric->provider) : "none", Nature::setting,
             worth);
        if (machine_.health) {
            add_health(whole, *machine_.health);
        } else {
            lack(whole, "settings such as acs", Obstacle::no_health);
        }
        for (NicId id = 0; id < machine_.nics.size(); ++id) add_nic(id);
        for (AcceleratorId id = 0; id < machine_.accelerators.size(); ++id) add_accelerator(id);
        add_interconnect(topology_.interconnect());
        for (std::size_t index = 0; index < machine_.numa_nodes.size(); ++index) {
            const std::string id = std::to_string(machine_.numa_nodes[index].id);
            add_rails(add(SubjectKind::numa_node, id, {"NUMA node " + id, "NUMA node " + id}),
                      topology_.plan.numa_nodes[index].rails);
        }
        return std::move(subjects_);
    }

private:
    Subject& add(SubjectKind kind, const std::string& id, SubjectLabel label) {
        return subjects_.try_emplace({kind, id}, Subject{std::move(label)}).first->second;
    }

    /// Sources disagree on which bridges there are, and the paths tell what matters of that.
    Subject& add_bridge(SubjectKind kind, PciAddress address) {
        const std::string title = fmt::format("{} {}", name_of(kind), address.text());
        Subject& subject = add(kind, address.text(), {title, title, address});
        subject.missed = false;
        return subject;
    }

    Subject& accelerator_at(PciAddress address) {
        const std::string id = address.text();
        Subject& subject = add(SubjectKind::accelerator, id, {"accelerator " + id, id, address});
        subject.is_rail = true;
        return subject;
    }

    [[nodiscard]] const PciHealth* facts_of(std::optional<PciAddress> address) const {
        if (!machine_.health || !address) return nullptr;
        const auto found = machine_.health->pci.find(*address);
        return found == machine_.health->pci.end() ? nullptr : &found->second;
    }

    /// What a link carries under load. One that leads only to accelerators slows down while they
    /// are idle, but keeps its lanes. A speed between the idle ones and its top may be either.
    void add_loaded_link(Subject& subject, const char* property, NodeId node) const {
        std::optional<Bandwidth> recorded = tree_[node].link;
        const PciHealth* const facts = facts_of(tree_[node].address);
        PcieLink link = facts != nullptr ? facts->current : PcieLink();
        const bool slows_down = !leads_to_nic_.contains(node);
        if (slows_down && facts != nullptr && rate_of(link) && facts->most.megatransfers) {
            auto top = facts->most.megatransfers;
            if (const PciHealth* const port = facts_of(facts->upstream);
                port != nullptr && port->most.megatransfers)
                top = std::min(top, port->most.megatransfers);
            if (link.megatransfers > idle_megatransfers && link.megatransfers < top &&
                link.lanes >= facts->most.lanes)
                return lack(subject, property, Obstacle::may_be_idle);
            if (link.megatransfers < top || is_idle_rate(recorded)) {
                link.megatransfers = top;
                recorded.reset();
            }
        }
        if (slows_down && is_idle_rate(recorded)) return;
        const std::optional<Bandwidth> rate = lower_known(recorded, rate_of(link));
        if (!rate) return;
        know_rate(subject, property, rate);
        if (rate_of(link) && rate_of(link)->gbps_text() == rate->gbps_text())
            subject.facts.back().shown = pcie_text(link);
    }

    void add_place(Subject& subject, NodeId node) {
        // An unknown node is a difference: losing it is what flattens a virtual machine.
        const auto numa = tree_.numa_of(node);
        know_setting(subject, "numa", numa ? std::to_string(*numa) : "unknown", numa.has_value());
        if (tree_[node].kind == NodeKind::function) {
            const PciIdentity& identity = tree_[node].identity;
            if (identity.vendor && identity.device)
                know(subject, "device",
                     fmt::format("{:04x}:{:04x}", *identity.vendor, *identity.device));
            add_loaded_link(subject, "pcie", node);
        }
        tree_.walk_up(node, [&](NodeId above) {
            if (tree_[above].kind != NodeKind::pci_switch || !tree_[above].address) return;
            Subject& bridge = add_bridge(SubjectKind::pci_switch, *tree_[above].address);
            if (bridge.facts.empty()) add_loaded_link(bridge, "pcie", above);
        });
        if (const PciHealth* const facts = facts_of(subject.label.pci)) {
            know_setting(subject, "iommu", facts->iommu,
                         facts->iommu == "none" || facts->iommu == "identity");
            if (!facts->controls) {
                lack(subject, "ats", Obstacle::needs_root);
            } else if (facts->controls->ats) {
                const bool is_on = (*facts->controls->ats & PciControls::ats_enable) != 0;
                know_setting(subject, "ats", is_on ? "on" : "off", is_on);
            }
            know(subject, "firmware", facts->firmware, Nature::agreement);
            know(subject, "driver version", facts->driver_version, Nature::agreement);
        }
    }

    void add_health(Subject& whole, const Health& health) {
        std::vector<std::string> modules = health.peer_memory;
        std::ranges::sort(modules);
        know_setting(whole, "peer memory", modules.empty() ? "none" : join(modules, " "),
                     !modules.empty());
        if (health.memlock_bytes) whole.facts.push_back(memlock_fact(*health.memlock_bytes));
        if (health.virtual_machine)
            know(whole, "virtual machine", *health.virtual_machine ? "yes" : "no");
        know_whether(whole, "dma-buf import", health.rdma_dmabuf);
        for (const auto& [vendor, takes] : health.libfabric_takes)
            know_whether(whole, fmt::format("libfabric {}", name_of(iface_of(vendor))), takes);
        for (const auto& [address, below] : health.pci) {
            const PciHealth* const port = facts_of(below.upstream);
            if (port == nullptr || (port->controls && !port->controls->acs)) continue;
            Subject& subject = add_bridge(SubjectKind::pci_port, *below.upstream);
            if (!subject.facts.empty()) continue;
            if (port->controls) {
                know_acs(subject, *port->controls->acs);
            } else {
                lack(subject, "acs", Obstacle::needs_root);
            }
        }
    }

    const std::string& add_nic_key(const Nic& nic) {
        // Made-up addresses shift when a NIC is missing.
        const bool by_name = !nic.pci || (machine_.made_up_addresses && !nic.name.empty());
        std::string key = by_name ? nic.name : nic.pci->text();
        if (nic.port != 1) key += fmt::format("/{}", nic.port);
        if (!by_name && (nic.backing != Backing::hardware || keys_.contains(key)))
            key += "/" + nic.name;
        keys_.insert(key);
        return nic_keys_.emplace_back(std::move(key));
    }

    void add_nic(NicId id) {
        const Nic& nic = machine_.nics[id];
        const NicUse& use = topology_.plan.nics[id];
        const std::string& key = add_nic_key(anonymous_nics_[id]);
        const std::string name = topology_.label(id);
        const bool has_address = nic.pci && !machine_.made_up_addresses && !use.name.empty();
        Subject& subject = add(SubjectKind::nic, key,
                               {has_address ? fmt::format("NIC {} ({})", name, key) : "NIC " + name,
                                name, nic.pci, use.verdict == Verdict::filtered});
        // The interfaces of containers come and go.
        subject.missed = use.usable() || nic.backing < Backing::software;
        subject.is_rail = use.role == Role::rail;
        if (!is_placeholder(anonymous_nics_[id].name))
            know(subject, "name", anonymous_nics_[id].name, Nature::name);
        know(subject, "network", name_of(nic.network));
        constexpr std::array states{"up", "up", "down", "initializing"};  // by PortState
        const bool up = nic.state <= PortState::up;
        subject.facts.push_back({port_state, states.at(static_cast<std::size_t>(nic.state)),
                                 Nature::amount, up ? 1U : 0U});
        know_whether(subject, usability, use.usable(), Nature::amount);
        if (!use.usable()) subject.facts.back().shown = "no (" + use.reason + ")";
        if (up) know_rate(subject, "speed", nic.line_rate);  // else it is a driver's default
        if (!nic.partition_keys.empty())
            know_setting(subject, "partition membership",
                         nic.is_limited_member() ? "limited" : "full", !nic.is_limited_member());
        if (nic.data_direct) {
            know(subject, "data direct", tree_[*nic.data_direct].address.value().text());
            add_loaded_link(subject, "data direct pcie", *nic.data_direct);
        }
        add_place(subject, nic.node);
        add_connection(subject, nic, use);
    }

    /// What decides whether, and how fast, it meets another host's NIC.
    void add_connection(Subject& subject, const Nic& nic, const NicUse& use) const {
        if (is_configured_subnet(use.subnet, use.network)) {
            know(subject, subnet_property, use.subnet, Nature::connection);
            if (is_placeholder(use.subnet)) subject.facts.back().obstacle = Obstacle::placeholder;
        }
        if (!machine_.health) return;
        const NicHealth* const facts = machine_.health->find_nic(nic.name, nic.port);
        if (facts != nullptr && !facts->neighbours.empty()) {
            know_neighbours(subject, facts->neighbours);
        } else if (subject.is_rail && nic.pci && nic.network != Network::ip &&
                   !row_of(nic.network).all_nics_meet) {
            lack(subject, switch_property, Obstacle::no_neighbour);
        }
        if (facts == nullptr) return;
        for (const auto& [property, bytes] :
             {std::pair("mtu", facts->mtu_bytes), std::pair("rdma mtu", facts->rdma_mtu_bytes)}) {
            if (bytes) know(subject, property, std::to_string(*bytes), Nature::agreement, *bytes);
        }
        if (facts->gids) know_best_gid(subject, *facts->gids);
    }

    void add_rails(Subject& subject, const std::vector<NicId>& rails) {
        std::vector<std::string> keys;
        keys.reserve(rails.size());
        for (const NicId id : rails) keys.push_back(nic_keys_[id]);
        subject.facts.push_back({"rails", rails.empty() ? "none" : join(keys, " "),
                                 Nature::consequence, 0, join(topology_.labels(rails), " ")});
    }

    /// A GPU that fails often stays on the bus. Nothing if its vendor's driver was not read.
    [[nodiscard]] std::optional<bool> has_driver(const Accelerator& accelerator) const {
        std::optional<bool> found;
        for (const DriverDevice& device : machine_.driver_devices) {
            const auto id = machine_.find_accelerator(device.pci);
            if (!id || machine_.accelerators[*id].vendor != accelerator.vendor) continue;
            found =
                device.pci == accelerator.pci && (device.accessible || !device.device_node.empty());
            if (*found) break;
        }
        return found;
    }

    void add_accelerator(AcceleratorId id) {
        const Accelerator& accelerator = machine_.accelerators[id];
        const std::vector<NicId>& rails = topology_.plan.accelerators[id].rails;
        Subject& subject = accelerator_at(accelerator.pci);
        know(subject, "vendor", name_of(accelerator.vendor));
        know_whether(subject, driver_listing, has_driver(accelerator), Nature::amount);
        if (const PciHealth* const facts = facts_of(accelerator.pci))
            know_setting(subject, "driver", facts->driver, facts->driver != "none");
        know(subject, "partitions", std::to_string(accelerator.partitions));
        add_place(subject, accelerator.node);
        add_rails(subject, rails);
        std::optional<Path> longest;
        for (const NicId rail : rails)
            longest = std::max(longest, path_to(machine_, accelerator.node, rail));
        if (longest) know(subject, "path", name_of(*longest), Nature::consequence);
        if (machine_.health && machine_.health->exports_dmabuf.contains(accelerator.pci))
            know_whether(subject, "dma-buf export",
                         machine_.health->exports_dmabuf.at(accelerator.pci));
    }

    static void add_membership(Subject& subject, const FabricMembership& membership) {
        constexpr std::array states{"pending", "failed", "ready"};  // by FabricState
        const bool ready = membership.state == FabricState::ready;
        subject.facts.push_back({"fabric", states.at(static_cast<std::size_t>(membership.state)),
                                 Nature::amount, ready ? 1U : 0U, "", "none"});
        if (!ready) return;
        know(subject, "fabric id",
             fmt::format("{:02x}/{}", fmt::join(membership.id.id, ""), membership.id.clique),
             Nature::connection);
        if (!membership.health_mask) return;
        auto [faults, limitations] = faults_in_health_mask(*membership.health_mask);
        faults.insert(faults.end(), limitations.begin(), limitations.end());
        subject.facts.push_back({"fabric health", faults.empty() ? "good" : in_words(faults),
                                 Nature::amount, faults.empty() ? 1U : 0U});
    }

    void add_interconnect(const Interconnect& interconnect) {
        for (const Link& link : interconnect.links) {
            Subject& subject = accelerator_at(link.from);
            const std::string name =
                fmt::format("{} to {}", name_of(link.kind), link.to ? link.to->text() : "switches");
            subject.facts.push_back({name, "linked", Nature::amount, 1, "", "none"});
            if (link.count) {
                subject.facts.push_back(
                    {name + " count", std::to_string(*link.count), Nature::amount, *link.count});
            }
            know_rate(subject, name + " speed", link.bandwidth);
        }
        for (const auto& [address, membership] : interconnect.fabrics)
            add_membership(accelerator_at(address), membership);
        for (const auto& [pair, allowed] : interconnect.peer_access) {
            know_whether(accelerator_at(pair.first), "access to " + pair.second.text(), allowed,
                         Nature::amount);
        }
    }

    const Topology& topology_;
    const Machine& machine_;
    const Tree& tree_;
    const std::vector<Nic> anonymous_nics_;
    std::set<NodeId> leads_to_nic_;
    Inventory subjects_;
    std::vector<std::string> nic_keys_;  // by NIC
    std::set<std::string> keys_;
};

}  // namespace

const Fact* Subject::find(const std::string& property) const {
    const auto fact = std::ranges::find(facts, property, &Fact::property);
    return fact == facts.end() ? nullptr : &*fact;
}

const char* name_of(SubjectKind kind) noexcept {
    constexpr std::array names{"machine", "accelerator", "nic", "switch", "port", "numa_node"};
    return names[static_cast<std::size_t>(kind)];
}

Inventory inventory_of(const Topology& topology, std::string_view host_name) {
    // The machine that it is compared with has no survey.
    if (topology.plan.survey) return inventory_of(without_survey(topology), host_name);
    return InventoryTaker(topology, host_name).take();
}

}  // namespace ft
