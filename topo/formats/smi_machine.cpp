// Devices that the matrix joins by PIX share a switch, those that it joins by PXB a switch above
// that, and so on up to the NUMA node.
#include "topo/formats/smi_machine.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "topo/base/text.hpp"
#include "topo/formats/smi_nics.hpp"

namespace ft::smi {
namespace {

constexpr std::uint32_t made_up_domain = 0xffff;
constexpr std::uint32_t most_nvlinks_of_a_gpu = 18;

/// For each column, the lowest column of its group.
using Groups = std::vector<std::size_t>;

PciAddress address_of_column(std::size_t column) {
    return {made_up_domain, static_cast<std::uint8_t>(column), 0, 0};
}

void unite(Groups& groups, std::size_t a, std::size_t b) {
    const auto [kept, dropped] = std::minmax({groups[a], groups[b]});
    if (kept != dropped) std::ranges::replace(groups, dropped, kept);
}

/// Devices that paths of at most `longest` join, directly or by way of others. NVLinks hide the
/// path between two GPUs, so those often meet by way of a NIC.
Groups groups_within(const std::vector<Device>& devices, Path longest) {
    Groups groups(devices.size());
    std::iota(groups.begin(), groups.end(), 0);
    for (std::size_t row = 0; row < devices.size(); ++row) {
        for (std::size_t column = 0; column < devices.size(); ++column) {
            const auto path = devices[row].cells[column].path;
            if (path && *path <= longest) unite(groups, row, column);
        }
    }
    return groups;
}

/// Finds each device's NUMA node.
class NumaFinder {
public:
    explicit NumaFinder(const std::vector<Device>& devices)
        : devices_(devices), nodes_(devices.size()) {
        for (std::size_t at = 0; at < devices.size(); ++at) nodes_[at] = stated(devices[at]);
        for (const Path longest : {Path::pxb, Path::phb, Path::node})
            spread(groups_within(devices, longest));
        if (cpus_differ() || has_path(Path::node) || has_path(Path::sys)) number_the_rest();
    }

    [[nodiscard]] std::optional<std::uint32_t> of(std::size_t column) const {
        return nodes_[column];
    }
    [[nodiscard]] bool made_up_numbers() const { return made_up_numbers_; }

private:
    /// On Grace a GPU lists its CPU's node and then those of GPUs' memory. In a flat virtual
    /// machine all GPUs list all nodes, which tells nothing.
    [[nodiscard]] std::optional<std::uint32_t> stated(const Device& device) const {
        const std::string_view list = device.numa_nodes;
        const std::string_view first = list.substr(0, list.find_first_of("-,"));
        const auto starts_otherwise = [&](const Device& other) {
            const std::string_view its = other.numa_nodes;
            return first.size() < its.size() && its.substr(0, its.find_first_of("-,")) != first;
        };
        if (first != list && std::ranges::none_of(devices_, starts_otherwise)) return std::nullopt;
        return parse_integer<std::uint32_t>(first);
    }

    /// Gives each group's node to those of its devices that have none, if it has just one.
    void spread(const Groups& groups) {
        std::map<std::size_t, std::set<std::uint32_t>> known;
        for (std::size_t at = 0; at < nodes_.size(); ++at) {
            if (nodes_[at]) known[groups[at]].insert(*nodes_[at]);
        }
        for (std::size_t at = 0; at < nodes_.size(); ++at) {
            if (!nodes_[at] && known[groups[at]].size() == 1)
                nodes_[at] = *known[groups[at]].begin();
        }
    }

    [[nodiscard]] bool cpus_differ() const {
        return std::ranges::any_of(devices_, [&](const Device& device) {
            return device.is_gpu && device.cpus != devices_[0].cpus;
        });
    }

    [[nodiscard]] bool has_path(Path path) const {
        return std::ranges::any_of(devices_, [&](const Device& device) {
            return std::ranges::find(device.cells, path, &Cell::path) != device.cells.end();
        });
    }

    /// Older drivers print no NUMA node, and some containers get "N/A".
    void number_the_rest() {
        Groups groups = groups_within(devices_, Path::node);
        const bool cpus_tell = cpus_differ() || !has_path(Path::sys);
        // Equal CPUs mean one node, unless a hypervisor gives every GPU all of them.
        for (std::size_t a = 0; a < devices_.size() && cpus_tell; ++a) {
            for (std::size_t b = 0; b < a && !devices_[a].cpus.empty(); ++b) {
                if (devices_[a].cpus == devices_[b].cpus) unite(groups, a, b);
            }
        }
        spread(groups);
        for (std::size_t at = 0; at < devices_.size(); ++at) {
            if (!devices_[at].is_gpu || nodes_[at]) continue;
            std::uint32_t id = 0;
            while (std::ranges::find(nodes_, id) != nodes_.end()) ++id;
            for (std::size_t other = 0; other < nodes_.size(); ++other) {
                if (groups[other] == groups[at] && !nodes_[other]) nodes_[other] = id;
            }
            made_up_numbers_ = true;
        }
    }

    const std::vector<Device>& devices_;
    std::vector<std::optional<std::uint32_t>> nodes_;
    bool made_up_numbers_ = false;
};

class TreeMaker {
public:
    TreeMaker(const std::vector<Device>& devices, const NumaFinder& numa, Machine& machine)
        : devices_(devices),
          numa_(numa),
          machine_(machine),
          pix_(groups_within(devices, Path::pix)),
          pxb_(groups_within(devices, Path::pxb)),
          phb_(groups_within(devices, Path::phb)),
          node_(groups_within(devices, Path::node)) {}

    NodeId add_function(std::size_t column, const PciIdentity& identity) {
        NodeId place = numa_place(column);
        place = shared(NodeKind::host_bridge, place, phb_[column]);
        if (size_of(pxb_, column) > size_of(pix_, column))
            place = shared(NodeKind::pci_switch, place, pxb_[column]);
        if (size_of(pxb_, column) > 1) place = shared(NodeKind::pci_switch, place, pix_[column]);
        return machine_.tree.add({.kind = NodeKind::function,
                                  .parent = place,
                                  .address = address_of_column(column),
                                  .identity = identity});
    }

private:
    static std::ptrdiff_t size_of(const Groups& groups, std::size_t column) {
        return std::ranges::count(groups, groups[column]);
    }

    /// The one place below `parent` for that group.
    NodeId shared(NodeKind kind, NodeId parent, std::size_t group) {
        const auto [entry, is_new] = places_.try_emplace({kind, parent, group});
        if (is_new) entry->second = machine_.tree.add({.kind = kind, .parent = parent});
        return entry->second;
    }

    /// A NIC that is SYS from every GPU is on some other node, whose number the matrix lacks.
    /// Packages keep it apart from the others.
    NodeId numa_place(std::size_t column) {
        if (const auto id = numa_.of(column)) {
            const NodeId package = shared(NodeKind::package, Tree::root, devices_.size() + *id);
            const NodeId place = machine_.ensure_numa_node(*id, package);
            std::string& cpus = std::ranges::find(machine_.numa_nodes, *id, &NumaNode::id)->cpus;
            if (cpus.empty()) cpus = devices_[column].cpus;
            return place;
        }
        const bool near_a_gpu = devices_[node_[column]].is_gpu;
        return near_a_gpu ? Tree::root : shared(NodeKind::package, Tree::root, node_[column]);
    }

    const std::vector<Device>& devices_;
    const NumaFinder& numa_;
    Machine& machine_;
    Groups pix_;
    Groups pxb_;
    Groups phb_;
    Groups node_;
    std::map<std::tuple<NodeKind, NodeId, std::size_t>, NodeId> places_;
};

/// The matrix does not show NVSwitches. They give a GPU all of its links to each peer, which is
/// more in sum than any GPU has.
void add_nvlinks(const Matrix& matrix, std::size_t gpus, Interconnect& interconnect) {
    for (std::size_t row = 0; row < gpus; ++row) {
        std::vector<Link> links;
        std::uint32_t sum = 0;
        std::uint32_t most = 0;
        for (std::size_t column = 0; column < gpus; ++column) {
            const std::uint32_t count = matrix.devices[row].cells[column].nvlinks;
            if (count == 0) continue;
            links.push_back(
                {address_of_column(row), address_of_column(column), LinkKind::nvlink, count});
            sum += count;
            most = std::max(most, count);
        }
        if (sum > most_nvlinks_of_a_gpu && links.size() > 1)
            links = {{address_of_column(row), std::nullopt, LinkKind::nvlink, most}};
        interconnect.links.insert(interconnect.links.end(), links.begin(), links.end());
    }
    interconnect.complete = matrix.shows_nvlinks;
    interconnect.normalize();
}

/// nvidia-smi can print paths that no tree has.
void warn_of_other_paths(const std::vector<Device>& devices, const std::vector<NodeId>& functions,
                         Machine& machine) {
    std::size_t count = 0;
    std::string first;
    for (std::size_t gpu = 0; gpu < machine.accelerators.size(); ++gpu) {
        for (std::size_t nic = machine.accelerators.size(); nic < devices.size(); ++nic) {
            const auto printed = devices[gpu].cells[nic].path;
            const auto built = path_between(machine.tree, functions[gpu], functions[nic]);
            // Some drivers print SYS between the host bridges of one NUMA node.
            if (!printed || printed == built || (printed == Path::sys && built == Path::node))
                continue;
            if (count++ > 0) continue;
            first = fmt::format("{} to {:.60} is {} there and {} here", devices[gpu].label,
                                devices[nic].label, name_of(*printed),
                                built ? name_of(*built) : "unknown");
        }
    }
    if (count > 0) {
        machine.warnings.push_back(fmt::format(
            "no tree has all of the matrix's paths, so {} between GPUs and NICs changed: {}",
            counted(count, "path"), first));
    }
}

/// A virtual machine shows one path everywhere. Some drivers print SYS within a NUMA node, and a
/// NIC has no affinity that would tell its node.
void warn_if_no_nic_is_nearer(const std::vector<Device>& devices, std::size_t gpus,
                              Machine& machine) {
    if (devices.size() < gpus + 2) return;
    std::set<std::optional<Path>> paths;
    std::vector<bool> has_neighbour(devices.size());
    for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
        for (std::size_t nic = gpus; nic < devices.size(); ++nic) {
            const auto path = devices[gpu].cells[nic].path;
            paths.insert(path);
            if (path != Path::sys) has_neighbour[gpu] = has_neighbour[nic] = true;
        }
    }
    const Path path = paths.begin()->value_or(Path::sys);
    if (paths.size() == 1 && (path == Path::sys || (gpus > 1 && path >= Path::phb))) {
        machine.warnings.push_back(
            fmt::format("every NIC is {} from every GPU, so the matrix cannot tell which NIC is "
                        "near which GPU, and the choice of rails is arbitrary",
                        name_of(path)));
        return;
    }
    std::vector<std::string> lone_gpus;
    std::vector<std::string> lone_nics;
    for (std::size_t at = 0; at < devices.size(); ++at) {
        if (!has_neighbour[at])
            (at < gpus ? lone_gpus : lone_nics).push_back(printable(devices[at].label));
    }
    if (lone_gpus.empty() || lone_nics.empty()) return;
    machine.warnings.push_back(
        fmt::format("the matrix cannot tell whether {} and {} share a NUMA node: it has only SYS "
                    "between these and any NIC or GPU",
                    join(lone_gpus, ", "), join(lone_nics, ", ")));
}

}  // namespace

Machine machine_of(const Matrix& matrix, const ReportedPorts& ports) {
    const std::vector<Device>& devices = matrix.devices;
    Machine machine;
    const NumaFinder numa(devices);
    TreeMaker maker(devices, numa, machine);
    const MatrixNics nics(devices, ports);
    std::vector<NodeId> functions;
    for (std::size_t column = 0; column < devices.size(); ++column) {
        const Device& device = devices[column];
        const PciAddress address = address_of_column(column);
        if (device.is_gpu) {
            functions.push_back(maker.add_function(column, {row_of(Vendor::nvidia).pci_id}));
            machine.accelerators.push_back({address, functions.back(), Vendor::nvidia});
            continue;
        }
        functions.push_back(maker.add_function(column, nics.identity(column)));
        for (Nic& nic : nics.ports(column)) {
            nic.node = functions.back();
            nic.pci = address;
            machine.nics.push_back(std::move(nic));
        }
    }
    machine.normalize();
    add_nvlinks(matrix, machine.accelerators.size(), *machine.interconnect);

    machine.made_up_addresses = true;
    machine.warnings.push_back(fmt::format(
        "nvidia-smi's matrix has no PCI addresses, so they are made up (the first GPU is {}){}",
        address_of_column(0).text(),
        ports.empty() ? ". Nor has it the NICs' speeds, states or link layers: add the output of "
                        "`ibstat` to the text, or run `fabtopo capture`"
                      : ""));
    std::ranges::copy(matrix.warnings, std::back_inserter(machine.warnings));
    nics.warn_of_gaps(machine.warnings);
    if (numa.made_up_numbers())
        machine.warnings.emplace_back("the matrix lacks NUMA nodes' numbers, so they are made up");
    if (machine.nics.empty())
        machine.warnings.emplace_back("the matrix has no NIC; nvidia-smi lists only some makes");
    warn_if_no_nic_is_nearer(devices, machine.accelerators.size(), machine);
    warn_of_other_paths(devices, functions, machine);
    return machine;
}

}  // namespace ft::smi
