#include "core/export/nccl_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include <pugixml.hpp>

#include "core/export/efa_groups.hpp"
#include "core/export/guest.hpp"
#include "core/export/nccl_variables.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/nccl_attributes.hpp"
#include "topo/model/data_direct.hpp"

namespace ft {
namespace {

/// From each library's src/graph/xml.h and topo.h.
struct Parser {
    const char* name;
    int version;
    std::size_t max_elements;
    std::size_t max_children;
};

constexpr Parser nccl_parser{"NCCL", 1, 255, 640};
constexpr Parser rccl_parser{"RCCL", 2, 8191, 512};

const Parser& parser_of(Dialect dialect) {
    return dialect == Dialect::rccl ? rccl_parser : nccl_parser;
}

constexpr std::size_t longest_value = 253;
constexpr std::size_t elements_of_a_gpu = 20;  // <gpu>, <c2c> and up to 18 <nvlink>

constexpr std::uint16_t host_bridge_class = 0x0600;
constexpr std::uint16_t bridge_class = 0x0604;
constexpr std::uint16_t data_direct_class = 0x0801;
constexpr unsigned functions_of_a_slot = 8;

struct LinkShape {
    double gigatransfers;
    unsigned lanes;

    [[nodiscard]] double gbps() const { return Bandwidth::pcie(gigatransfers, lanes)->in_gbps(); }
};

/// The model keeps only the product, which is also all that NCCL uses.
LinkShape shape_of(Bandwidth link) {
    const auto error = [&](LinkShape shape) { return std::abs(shape.gbps() - link.in_gbps()); };
    LinkShape best{32, 16};
    for (const unsigned lanes : {16U, 8U, 4U, 2U, 1U, 32U, 12U}) {
        for (const double gigatransfers : {64.0, 32.0, 16.0, 8.0, 5.0, 2.5}) {
            if (error({gigatransfers, lanes}) < error(best) - 0.01) best = {gigatransfers, lanes};
        }
    }
    return best;
}

void set_text(pugi::xml_node element, const char* key, const std::string& value) {
    element.append_attribute(key) = value.c_str();
}

void set_link(pugi::xml_node pci, LinkShape shape) {
    set_text(pci, "link_speed", fmt::format("{:.1f} GT/s PCIe", shape.gigatransfers));
    pci.append_attribute("link_width") = shape.lanes;
}

/// An idle GPU drops to 2.5 or 5 GT/s. Left to itself, NCCL asks how fast the link can be.
bool is_busy(std::optional<Bandwidth> link) { return link && shape_of(*link).gigatransfers >= 8; }

void set_busy_link(pugi::xml_node pci, std::optional<Bandwidth> link) {
    if (is_busy(link)) set_link(pci, shape_of(link.value()));
}

/// The link of an EFA that stands for `size` of them. As in aws-ofi-nccl, it doubles until it holds
/// them all or is as fast as the accelerator's, and an unknown one starts as 8 lanes of 16 GT/s.
LinkShape joined_link(std::optional<Bandwidth> own, unsigned size,
                      std::optional<Bandwidth> accelerator) {
    LinkShape shape = own ? shape_of(*own) : LinkShape{16, 8};
    for (unsigned held = 1; held < size; held *= 2) {
        // The margin covers the encodings, which differ between generations.
        if (is_busy(accelerator) && 2 * shape.gbps() > 1.05 * accelerator.value().in_gbps()) break;
        // Older versions of NCCL take 64 GT/s for 8.
        if (shape.gigatransfers >= 8 && shape.gigatransfers < 32) {
            shape.gigatransfers *= 2;
        } else {
            shape.lanes *= 2;
        }
    }
    return shape;
}

/// aws-ofi-nccl brings files of its own for the flat virtual machines, and ours would replace them.
void require_placed_on_efa(const Machine& machine) {
    const auto is_unplaced = [&](const Accelerator& one) {
        return !machine.tree.numa_of(one.node);
    };
    if (std::ranges::count(machine.nics, Network::efa, &Nic::network) == 0 ||
        std::ranges::none_of(machine.accelerators, is_unplaced))
        return;
    throw Error(ENODATA,
                "the NUMA node of some accelerators is unknown, and on EFA this file would replace "
                "the one in which aws-ofi-nccl tells it; leave NCCL_TOPO_FILE unset, or give "
                "--overlay");
}

class NcclWriter {
public:
    NcclWriter(const Machine& machine, const Plan& plan, const Parser& parser, bool all_nics)
        : machine_(machine),
          tree_(machine.tree),
          plan_(plan),
          parser_(parser),
          efa_groups_(efa_groups(machine)),
          grouped_below_(tree_.size()),
          elements_(tree_.size()) {
        for (NodeId node = 0; node < tree_.size(); ++node) {
            const Node& self = tree_[node];
            if (self.address) real_.insert(*self.address);
            if (!self.identity.device) continue;
            auto& best = best_links_[{self.identity.vendor, self.identity.device}];
            best = std::max(best, self.link);
        }
        for (const Group& group : plan.groups) homes_.insert(group.home);
        const auto tally = [&](NodeId place) { ++grouped_below_[place]; };
        for (const Accelerator& accelerator : machine.accelerators) {
            tree_.walk_up(accelerator.node, tally);
            written_.insert(accelerator.pci);
        }
        // A slow NIC is no rail, but it bears on the others' speeds, and NCCL may well use it.
        for (NicId id = 0; id < plan.nics.size(); ++id) {
            const Nic& nic = machine.nics[id];
            if (plan.nics[id].usable()) tree_.walk_up(nic.accelerator_side(), tally);
            // Any EFA of a group may be the one that stands for it, whatever our filters say.
            if (!all_nics && !plan.nics[id].usable() && plan.nics[id].verdict != Verdict::slow &&
                !efa_groups_.contains(id))
                continue;
            nics_.push_back(id);
            if (nic.pci) written_.insert(*nic.pci);
            if (nic.data_direct) data_direct_.insert(*nic.data_direct);
        }
        for (NodeId node = 0; node < tree_.size() && all_nics; ++node) {
            if (tree_[node].kind == NodeKind::function &&
                is_data_direct_function(tree_[node].identity))
                data_direct_.insert(node);
        }
        for (const NodeId node : data_direct_) written_.insert(tree_[node].address.value());
    }

    NcclFile write() && {
        require_placed_on_efa(machine_);
        system_ = document_.append_child(nccl::root_element);
        system_.append_attribute("version") = parser_.version;
        for (const Accelerator& accelerator : machine_.accelerators) add_accelerator(accelerator);
        for (const NicId id : nics_) add_nic(id);
        for (const NodeId node : data_direct_) add_data_direct(node);
        const bool has_separate_slots = needs_separate_slots(machine_, nics_);
        if (has_separate_slots) add_first_slots();
        if (cpus_.empty()) cpu_of(Tree::root);
        for (const auto& [numa, cpu] : cpus_) system_.append_move(cpu);

        NcclFile file;
        check_limits(file.warnings);
        for (const auto& [node, pci] : made_up_) set_link(pci, lanes_below(node));
        const auto is_unplaced = [&](const Accelerator& one) { return !tree_.numa_of(one.node); };
        if (std::ranges::any_of(machine_.accelerators, is_unplaced)) {
            file.warnings.emplace_back(
                "the NUMA node of some accelerators is unknown, so the file cannot tell it; "
                "--overlay can supply it");
        }
        if (has_separate_slots) {
            file.warnings.emplace_back(
                "NCCL finds these NICs in the file only with NCCL_IB_MERGE_VFS=0; `fabtopo run` "
                "sets that, or put it into nccl.conf beside NCCL_TOPO_FILE");
        }
        // The parser takes neither a declaration nor tabs.
        std::ostringstream text;
        document_.save(text, "  ", pugi::format_indent | pugi::format_no_declaration);
        file.xml = text.str();
        return file;
    }

private:
    /// The best link of the devices with the same PCI id.
    [[nodiscard]] std::optional<Bandwidth> usual_link(const Node& node) const {
        const auto best = best_links_.find({node.identity.vendor, node.identity.device});
        return best != best_links_.end() && node.link ? best->second : node.link;
    }

    /// Nothing for a link below that, which may be mended before the file is used, and may be sound
    /// on the next host. NCCL then asks the device, as it does without a file.
    [[nodiscard]] std::optional<Bandwidth> lasting_link(const Node& node) const {
        return node.link == usual_link(node) ? node.link : std::nullopt;
    }

    /// With nothing but its number, so that NCCL fills in the processor of the host that it is on.
    pugi::xml_node cpu_of(NodeId node) {
        const auto numa = tree_.numa_of(node);
        const auto [entry, is_new] = cpus_.try_emplace(numa);
        if (is_new) {
            entry->second = system_.append_child("cpu");
            set_text(entry->second, "numaid", numa ? std::to_string(*numa) : "-1");
        }
        return entry->second;
    }

    pugi::xml_node add_pci(pugi::xml_node parent, PciAddress address, const PciIdentity& identity,
                           std::uint16_t class_code) {
        pugi::xml_node pci = parent.append_child("pci");
        ++pci_count_;
        set_text(pci, "busid", address.text());
        set_text(pci, "class", fmt::format("0x{:04x}00", class_code));
        if (identity.vendor) set_text(pci, "vendor", fmt::format("0x{:04x}", *identity.vendor));
        if (identity.device) set_text(pci, "device", fmt::format("0x{:04x}", *identity.device));
        return pci;
    }

    /// The format has no ports and no host bridges. One is written as a switch only where a group
    /// would dissolve without it, since NCCL takes a switch as leave for peer-to-peer traffic.
    [[nodiscard]] bool needs_switch(NodeId node) const {
        if (tree_[node].kind == NodeKind::pci_switch) return true;
        const NodeId around = tree_.enclosing(node, NodeKind::numa).value_or(Tree::root);
        return homes_.contains(node) && grouped_below_[node] != grouped_below_[around];
    }

    /// The element in which what lies below `node` belongs.
    pugi::xml_node place(NodeId node) {
        const Node& self = tree_[node];
        if (self.kind < NodeKind::host_bridge) return cpu_of(node);
        if (!elements_[node].empty()) return elements_[node];
        const pugi::xml_node parent = place(self.parent);
        if (!needs_switch(node)) return parent;

        const bool real = self.kind == NodeKind::pci_switch && self.address &&
                          written_.insert(*self.address).second;
        const pugi::xml_node pci = add_pci(parent, real ? *self.address : unused_address(),
                                           real ? self.identity : PciIdentity{}, bridge_class);
        if (real) {
            set_busy_link(pci, lasting_link(self));
        } else if (self.link) {
            set_link(pci, shape_of(*self.link));
        } else {
            made_up_.emplace(node, pci);
        }
        return elements_[node] = pci;
    }

    PciAddress unused_address() {
        for (;;) {
            const std::uint32_t serial = serial_++;
            const PciAddress address{0xffff - serial / 0x2000,
                                     static_cast<std::uint8_t>(0xff - serial / 0x20 % 0x100),
                                     static_cast<std::uint8_t>(serial % 0x20), 0};
            if (!real_.contains(address) && written_.insert(address).second) return address;
        }
    }

    /// Enough for all the links below a made-up switch: NCCL would assume 8 GT/s and 16 lanes.
    [[nodiscard]] LinkShape lanes_below(NodeId bridge) const {
        double gbps = 0;
        for (NodeId node = 0; node < tree_.size(); ++node) {
            if (tree_[node].parent == bridge)
                gbps += usual_link(tree_[node]).value_or(Bandwidth()).in_gbps();
        }
        const auto slots = static_cast<unsigned>(std::ceil(gbps / LinkShape{32, 16}.gbps() - 0.01));
        return {32, 16 * std::max(slots, 1U)};
    }

    /// Without a <gpu>, whose number and links NCCL would believe over the driver's.
    void add_accelerator(const Accelerator& accelerator) {
        const Node& node = tree_[accelerator.node];
        const bool amd = accelerator.vendor == Vendor::amd;
        const std::uint16_t usual_class = amd ? 0x0380 : 0x0302;
        const std::uint16_t class_code =
            node.identity.vendor ? node.identity.class_code.value_or(usual_class) : usual_class;
        const pugi::xml_node parent = place(node.parent);
        // RCCL knows a partition by an address with its index in the function bits.
        const auto end = static_cast<std::uint8_t>(std::min(
            accelerator.pci.function + (amd ? accelerator.partitions : 1U), functions_of_a_slot));
        for (PciAddress alias = accelerator.pci; alias.function < end; ++alias.function) {
            if (alias != accelerator.pci && !written_.insert(alias).second) continue;
            const pugi::xml_node pci = add_pci(parent, alias, node.identity, class_code);
            set_busy_link(pci, lasting_link(node));
            functions_.emplace(alias, pci);
        }
    }

    pugi::xml_node function_of(NicId id) {
        const Nic& nic = machine_.nics[id];
        if (!nic.pci) return cpu_of(nic.node);
        const auto [entry, is_new] = functions_.try_emplace(*nic.pci);
        if (is_new) {
            const Node& node = tree_[nic.node];
            const bool own = node.kind == NodeKind::function;
            entry->second = add_pci(place(own ? node.parent : nic.node), *nic.pci,
                                    own ? node.identity : PciIdentity{},
                                    nic.network == Network::infiniband ? 0x0207 : 0x0200);
            if (const auto group = efa_groups_.find(id); group != efa_groups_.end()) {
                const Node& served = tree_[machine_.accelerators[group->second.accelerator].node];
                set_link(entry->second,
                         joined_link(usual_link(node), group->second.size, usual_link(served)));
            } else if (const auto link = lasting_link(node)) {
                set_link(entry->second, shape_of(*link));
            }
        }
        return entry->second;
    }

    /// In an element that NCCL skips. Once it finds a <net> by name, it fills in nothing above it
    /// and then fails on the <cpu>; and a name may mean another NIC on the next host.
    void add_nic(NicId id) {
        const Nic& nic = machine_.nics[id];
        const NicUse& use = plan_.nics[id];
        pugi::xml_node net = function_of(id).append_child(nccl::own_net_element);
        const std::string name = printable(use.name);
        const auto escaped = std::ranges::count_if(name, [](char letter) {
            return letter == '"' || letter == '&' || letter == '<' || letter == '>';
        });
        if (!name.empty() && name.size() + 5 * static_cast<std::size_t>(escaped) <= longest_value)
            set_text(net, "name", name);
        net.append_attribute("port") = use.network == Network::ip ? 0 : nic.port;
        // Read back, a link that is widened or left out would no longer tell the NIC's rate.
        const bool has_own_link =
            !efa_groups_.contains(id) && lasting_link(tree_[nic.node]) == tree_[nic.node].link;
        const auto rate = has_own_link ? nic.line_rate : use.calculated_bandwidth();
        if (nic.state == PortState::down || nic.state == PortState::initializing)
            set_text(net, nccl::own_down_attribute, "1");
        if (rate) set_text(net, "speed", std::to_string(rate->in_mbps()));
        if (nic.data_direct) {
            set_text(net, nccl::own_data_direct_attribute,
                     tree_[*nic.data_direct].address.value().text());
        }
    }

    /// Without NCCL_IB_MERGE_VFS=0, NCCL looks for a guest's NICs in slot 0 of their bus. Left out,
    /// that slot would be on a NUMA node of its own, and further from the GPUs than with no file.
    void add_first_slots() {
        for (const NicId id : nics_) {
            const Nic& nic = machine_.nics[id];
            if (!nic.pci) continue;
            const PciAddress first{nic.pci->domain, nic.pci->bus, 0, 0};
            if ((first.bus == 0 || real_.contains(first)) && written_.insert(first).second)
                add_pci(cpu_of(nic.node), first, {}, host_bridge_class);
        }
    }

    /// NCCL looks for a NIC that has such a function at that function's address.
    void add_data_direct(NodeId node) {
        const Node& function = tree_[node];
        if (functions_.contains(function.address.value())) return;
        const pugi::xml_node pci = add_pci(place(function.parent), *function.address,
                                           function.identity, data_direct_class);
        if (const auto link = lasting_link(function)) set_link(pci, shape_of(*link));
    }

    static std::size_t most_children(pugi::xml_node element) {
        std::size_t own = 0;
        std::size_t most = 0;
        for (const pugi::xml_node child : element.children()) {
            if (std::string_view(child.name()) != nccl::own_net_element) ++own;
            most = std::max(most, most_children(child));
        }
        return std::max(own, most);
    }

    void check_limits(std::vector<std::string>& warnings) const {
        const std::size_t elements = 1 + cpus_.size() + pci_count_;
        if (elements > parser_.max_elements || most_children(system_) > parser_.max_children) {
            throw Error(E2BIG,
                        "the file needs {} elements, and {} reads at most {}, or {} in one place; "
                        "--exclude can leave NICs out",
                        elements, parser_.name, parser_.max_elements, parser_.max_children);
        }
        if (elements + elements_of_a_gpu + 2 * nics_.size() > parser_.max_elements) {
            warnings.push_back(fmt::format(
                "{} holds {} elements, and may need more once it adds two for each NIC to the "
                "file's {}",
                parser_.name, parser_.max_elements, elements));
        }
    }

    const Machine& machine_;
    const Tree& tree_;
    const Plan& plan_;
    const Parser& parser_;
    std::map<NicId, EfaGroup> efa_groups_;
    std::vector<NicId> nics_;
    std::set<NodeId> data_direct_;
    std::set<NodeId> homes_;
    std::vector<std::size_t> grouped_below_;  // by place: its accelerators and rails
    using PciId = std::pair<std::optional<std::uint16_t>, std::optional<std::uint16_t>>;
    std::map<PciId, std::optional<Bandwidth>> best_links_;
    std::set<PciAddress> real_;
    std::set<PciAddress> written_;  // NCCL takes an address for an identity
    std::uint32_t serial_ = 1;

    pugi::xml_document document_;
    pugi::xml_node system_;
    std::map<std::optional<std::uint32_t>, pugi::xml_node> cpus_;
    std::vector<pugi::xml_node> elements_;  // by place
    std::map<PciAddress, pugi::xml_node> functions_;
    std::map<NodeId, pugi::xml_node> made_up_;
    std::size_t pci_count_ = 0;
};

}  // namespace

Dialect dialect_for(const Machine& machine) {
    const bool amd_only = machine.count_accelerators(Vendor::amd) > 0 &&
                          machine.count_accelerators(Vendor::nvidia) == 0;
    return amd_only ? Dialect::rccl : Dialect::nccl;
}

NcclFile nccl_file(const Machine& machine, const Plan& plan, Dialect dialect) {
    require_real_addresses(machine, "a topology file");
    return NcclWriter(machine, plan, parser_of(dialect), false).write();
}

NcclFile nccl_file_for_guest(const Machine& host, const AddressMap& map, Dialect dialect) {
    const Machine guest = guest_machine(host, map);
    return NcclWriter(guest, make_plan(guest, {}), parser_of(dialect), true).write();
}

}  // namespace ft
