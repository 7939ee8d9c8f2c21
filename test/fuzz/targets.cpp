#include "test/fuzz/targets.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <stdexcept>

#include "core/export/presets.hpp"
#include "core/export/selection.hpp"
#include "hmem/device_lists.hpp"
#include "topo/base/error.hpp"
#include "topo/cluster/agreement.hpp"
#include "topo/cluster/oddities.hpp"
#include "topo/cluster/reader.hpp"
#include "topo/discover/lldp.hpp"
#include "topo/discover/pci_config.hpp"
#include "topo/formats/address_map.hpp"
#include "topo/formats/kfd_properties.hpp"
#include "topo/formats/other_files.hpp"
#include "topo/formats/overlay.hpp"
#include "topo/formats/port_reports.hpp"
#include "topo/formats/smi_paste.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/formats/survey_file.hpp"
#include "topo/formats/survey_search.hpp"
#include "topo/load/cache.hpp"
#include "topo/load/input.hpp"
#include "topo/model/builder.hpp"
#include "topo/model/route.hpp"
#include "topo/plan/flow.hpp"
#include "topo/plan/plan.hpp"

namespace ft::test {
namespace {

void require(bool holds, const char* claim) {
    if (!holds) throw std::logic_error(claim);
}

void use_machine(const Machine& machine, const std::optional<Findings>& findings = {}) {
    const Plan plan = make_plan(machine, {}, findings);
    for (const AcceleratorRails& own : plan.accelerators) {
        require(own.rails.empty() == plan.usable_nics().empty(), "each accelerator has a rail");
        const double sum = std::accumulate(own.weights.begin(), own.weights.end(), 0.0);
        require(own.rails.empty() || (sum > 0.999 && sum < 1.001), "the weights sum to 1");
    }
    require(Flow::bottlenecks(machine, plan).size() == plan.accelerators.size(),
            "each accelerator has a bottleneck or none");
    if (!machine.accelerators.empty() && machine.interconnect)
        require(
            Router(machine, *machine.interconnect).from(0).size() == machine.accelerators.size(),
            "each accelerator has a route");
}

void fuzz_address(std::string_view bytes) {
    const auto address = PciAddress::parse(bytes);
    if (!address) throw Error(EINVAL, "no address");
    require(PciAddress::parse(address->text()) == address, "an address reads back");
}

void fuzz_visibility(std::string_view bytes) {
    static const std::vector<std::string> uuids{"GPU-aaaa000000000001", "GPU-aaaa000000000002",
                                                "GPU-b", "MIG-c"};
    const std::array<std::function<Picks()>, 3> readers{
        [&] { return pick_as_hip(bytes, uuids, {}); }, [&] { return pick_as_rocr(bytes, uuids); },
        [&] { return pick_as_cuda(bytes, uuids, 3, true); }};
    const Picks picks = readers.at(bytes.size() % readers.size())();
    const std::set distinct(picks.begin(), picks.end());
    require(distinct.size() == picks.size() && (picks.empty() || *distinct.rbegin() < uuids.size()),
            "picks are distinct devices");
}

void fuzz_nccl(std::string_view bytes) {
    if (bytes.find("<topology") != std::string_view::npos)
        throw Error(EINVAL, "that is for another target");
    const Machine machine = read_recording(bytes, bytes.size() % 8 == 0 ? "0" : "");
    use_machine(machine);
    use_machine(apply_overlay(machine, bytes));
}

void fuzz_nvidia_smi(std::string_view bytes) {
    const std::vector<smi::Matrix> matrices = smi::find_matrices(bytes);
    if (matrices.empty()) {
        refuse_other_file(bytes);
        throw Error(EINVAL, "no matrix");
    }
    try {
        const Machine machine = smi::machine_in(bytes, matrices, matrices.size() - 1);
        require(machine.functions().size() == matrices.back().devices.size(),
                "each column is a device");
        use_machine(read_snapshot(write_snapshot(machine)));
    } catch (const Error& error) {
        throw std::logic_error(std::string("a matrix that was read is refused: ") + error.what());
    }
}

/// The bytes follow a sound matrix, so that all mutations go to the reports on its ports.
void fuzz_port_reports(std::string_view bytes) {
    const std::string matrix = "GPU0 mlx5_0 mlx5_1 CPU Affinity\nGPU0 X PIX NODE 0-3\n";
    std::vector<std::string> warnings;
    if (find_port_reports(bytes, warnings).empty()) throw Error(EINVAL, "no report");
    fuzz_nvidia_smi(matrix + std::string(bytes));
}

void fuzz_address_map(std::string_view bytes) {
    std::set<PciAddress> guests;
    const AddressMap map = read_address_map(bytes);
    for (const auto& [host, guest] : map.devices)
        require(guests.insert(guest).second, "the guest's addresses differ");
}

void fuzz_hwloc(std::string_view bytes) { use_machine(read_recording(edited_hwloc_xml(bytes))); }

/// No mutation gets past an entry's checksum, so entries are also made from what was read.
void fuzz_snapshot(std::string_view bytes) {
    if (!looks_like_snapshot(bytes)) use_machine(unpack_entry(bytes, "print").machine);
    const Machine machine = read_snapshot(bytes);
    use_machine(machine);
    try {
        const std::string entry = pack_entry("print", {machine, true});
        require(pack_entry("print", unpack_entry(entry, "print")) == entry,
                "the cache loses nothing");
        use_machine(read_snapshot(write_snapshot(machine)));
    } catch (const Error& error) {
        throw std::logic_error(std::string("what we wrote is refused: ") + error.what());
    }
}

/// Two GPUs on a switch with the NICs of the first input, n0 and n1.
Machine surveyed_server() {
    MachineBuilder builder;
    const NodeId place = builder.pci_switch(builder.host_bridge(builder.numa_node(0)), 0x11, {});
    for (std::uint8_t bus = 0x13; bus < 0x17; ++bus) {
        if (bus < 0x15) {
            builder.accelerator(
                builder.function(place, {0, bus, 0, 0}, {0x10de, 0x2330, 0x0302}, {}));
        } else {
            builder.nic(builder.function(place, {0, bus, 0, 0}, {0x15b3, 0x1021, 0x0207}, {}),
                        Network::infiniband, fmt::format("n{}", bus - 0x15),
                        Bandwidth::mbps(400'000));
        }
    }
    return builder.build();
}

void fuzz_survey(std::string_view bytes) {
    const Survey survey = find_in_survey(bytes, {"node1", {"0200:0000:0001:0000"}});
    for (const SurveyedHost& host : survey.hosts)
        require(read_surveyed_host(write_surveyed_host(host)) == host, "a host reads back");
    const Machine machine = surveyed_server();
    const Findings findings =
        match_survey(machine, {hardware_of(machine, 0), hardware_of(machine, 1)}, survey,
                     [](NicId, const std::string&) { return true; });
    require(!make_plan(machine, {}, findings).usable_nics().empty(), "no survey takes all rails");
    use_machine(machine, findings);
}

/// A file such as nccl.conf or ucx.conf, and the lists of NICs in it.
void fuzz_library_conf(std::string_view bytes) {
    const Nic nic{.name = "mlx5_1", .netdev = "ib1"};
    for (const Assignments& file : {read_plain_conf(bytes), read_ini_conf(bytes)}) {
        if (file.empty()) throw Error(EINVAL, "it sets nothing");
        for (const auto& [name, preset] : file) {
            require((name + preset.value).find('\n') == std::string::npos, "a setting is one line");
            if (name != "NCCL_IB_HCA" || preset.value.starts_with('^')) {
                static_cast<void>(selects(name, preset.value, nic));
            } else if (const auto is_taken = selects(name, preset.value, nic)) {
                require(selects(name, "^" + preset.value, nic) == !*is_taken, "^ negates a list");
            }
        }
    }
}

void fuzz_kfd(std::string_view bytes) {
    const KfdProperties properties(bytes);
    require(properties.need("simd_count") == properties["simd_count"], "a value is kept");
}

void fuzz_lldp(std::string_view bytes) {
    if (read_lldp_neighbours(bytes, {}).empty()) throw Error(EINVAL, "it has no neighbour");
}

void fuzz_pci_config(std::string_view bytes) {
    if (!parse_pci_controls(bytes)) throw Error(EINVAL, "it does not tell");
}

void fuzz_records(std::string_view bytes) {
    const cluster::Cluster world = cluster::parse_cluster(bytes);
    static_cast<void>(cluster::find_oddities(world));
    for (cluster::Rank rank = 0; rank < world.size(); ++rank) {
        std::size_t peers = 0;
        for (const auto tier : {cluster::Tier::node, cluster::Tier::fabric, cluster::Tier::rdma})
            peers += world.peers(rank, tier).size();
        require(peers == world.size(), "the peers cover the world");
        require(agreed_pairs(ends_of(world.rank_table(), 0, rank), {}).size() ==
                    agreed_pairs(ends_of(world.rank_table(), rank, 0), {}).size(),
                "both sides pair alike");
    }
}

/// Two offers, with a newline between them.
void fuzz_offers(std::string_view bytes) {
    const std::size_t middle = std::min(bytes.find('\n'), bytes.size());
    const cluster::RailOffer ours = cluster::parse_offer(bytes.substr(0, middle));
    const cluster::RailOffer theirs =
        middle + 1 < bytes.size() ? cluster::parse_offer(bytes.substr(middle)) : ours;
    const Wiring flags{bytes.size() % 4 == 1, bytes.size() % 3 == 1};
    const auto pairs = agreed_pairs(ends_of(ours, theirs), flags);
    auto mirrored = agreed_pairs(ends_of(theirs, ours), flags);
    for (cluster::RailPair& pair : mirrored) std::swap(pair.local, pair.remote);
    require(pairs == mirrored, "both ends get the same pairs");
    if (pairs.empty()) {
        require(!why_no_pairs(ends_of(ours, theirs), flags, {"a", "b", "c"}).empty(),
                "no pair has a cause");
    }
    double sum = 0;
    for (const cluster::RailPair& pair : pairs) {
        require(pair.weight > 0 && ours[pair.local].id && theirs[pair.remote].id,
                "a pair has a weight and two ids");
        sum += pair.weight;
    }
    require(pairs.empty() || (sum > 0.999 && sum < 1.001), "the pairs' weights sum to 1");
}

}  // namespace

const std::map<std::string, FuzzTarget>& fuzz_targets() {
    static const std::map<std::string, FuzzTarget> targets{{"address", fuzz_address},
                                                           {"hwloc", fuzz_hwloc},
                                                           {"kfd", fuzz_kfd},
                                                           {"library-conf", fuzz_library_conf},
                                                           {"lldp", fuzz_lldp},
                                                           {"nccl", fuzz_nccl},
                                                           {"offers", fuzz_offers},
                                                           {"pci-config", fuzz_pci_config},
                                                           {"port-reports", fuzz_port_reports},
                                                           {"records", fuzz_records},
                                                           {"snapshot", fuzz_snapshot},
                                                           {"survey", fuzz_survey},
                                                           {"nvidia-smi", fuzz_nvidia_smi},
                                                           {"address-map", fuzz_address_map},
                                                           {"visibility", fuzz_visibility}};
    return targets;
}

bool run_target(FuzzTarget target, std::string_view bytes) {
    try {
        target(bytes);
        return true;
    } catch (const Error&) {
        return false;
    }
}

}  // namespace ft::test
