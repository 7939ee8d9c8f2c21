#include "topo/formats/smi_nics.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "topo/base/text.hpp"
#include "topo/formats/device_names.hpp"

namespace ft::smi {
namespace {

/// Nothing for a name such as mlx5_0, which fits InfiniBand and RoCE.
std::optional<Network> network_told_by_name(std::string_view name) {
    if (name.starts_with("ib") || name.starts_with("mlx5_ib")) return Network::infiniband;
    const auto network = network_by_device_name(name);
    return network == Network::infiniband ? std::nullopt : network;
}

}  // namespace

MatrixNics::MatrixNics(const std::vector<Device>& devices, const ReportedPorts& reported)
    : devices_(devices), reported_(reported), networks_(devices.size()) {
    for (std::size_t column = 0; column < devices.size(); ++column) {
        if (devices[column].is_gpu) continue;
        columns_.push_back(column);
        const PortFacts& first = ports_of(column).begin()->second;
        networks_[column] = network_told_by_name(devices[column].name);
        // Omni-Path calls its link layer InfiniBand.
        if (first.link_layer && networks_[column] != Network::omnipath)
            networks_[column] = first.link_layer;
        has_all_ids_ = has_all_ids_ && first.mellanox_id;
    }
    follow_reported_twins();
    // The plan would prefer InfiniBand, so that guess must not oust NICs that are known to be RoCE.
    if (most_gpus_have_roce_nearest() || most_untold_nics_are_beside_a_bond())
        untold_ = Network::roce;
}

const MatrixNics::Ports& MatrixNics::ports_of(std::size_t column) const {
    const auto found = reported_.find(devices_[column].name);
    return found == reported_.end() ? unreported_ : found->second;
}

std::optional<Path> MatrixNics::path_to_nearest_gpu(std::size_t column) const {
    std::optional<Path> nearest;
    for (const Device& gpu : devices_) {
        const auto path = gpu.cells[column].path;
        if (gpu.is_gpu && path && (!nearest || path < nearest)) nearest = path;
    }
    return nearest;
}

/// People often paste the report of one NIC for all that are as near to a GPU.
void MatrixNics::follow_reported_twins() {
    std::map<std::optional<Path>, std::set<std::optional<Network>>> seen;
    for (const std::size_t column : columns_) {
        if (ports_of(column).begin()->second.link_layer)
            seen[path_to_nearest_gpu(column)].insert(networks_[column]);
    }
    for (const std::size_t column : columns_) {
        const auto& networks = seen[path_to_nearest_gpu(column)];
        if (!networks_[column] && networks.size() == 1) networks_[column] = *networks.begin();
    }
}

bool MatrixNics::most_gpus_have_roce_nearest() const {
    const std::size_t gpus = devices_.size() - columns_.size();
    std::size_t count = 0;
    for (const Device& gpu : std::span(devices_).first(gpus)) {
        std::optional<std::tuple<Path, bool, Network>> nearest;
        for (const std::size_t column : columns_) {
            const auto path = gpu.cells[column].path;
            if (!path) continue;
            const Network network = networks_[column].value_or(Network::infiniband);
            const std::tuple nic(*path, network != Network::infiniband, network);
            nearest = std::min(nic, nearest.value_or(nic));
        }
        if (nearest && std::get<Path>(*nearest) <= Path::pxb &&
            std::get<Network>(*nearest) == Network::roce)
            ++count;
    }
    return 2 * count > gpus;
}

/// Those are the bonds' virtual functions.
bool MatrixNics::most_untold_nics_are_beside_a_bond() const {
    std::size_t untold = 0;
    std::size_t beside = 0;
    for (const std::size_t column : columns_) {
        if (networks_[column]) continue;
        ++untold;
        const auto is_its_bond = [&](const Device& other) {
            return other.name.starts_with("mlx5_bond_") && other.cells[column].path == Path::pix;
        };
        if (std::ranges::any_of(devices_, is_its_bond)) ++beside;
    }
    return 2 * beside > untold;
}

PciIdentity MatrixNics::identity(std::size_t column) const {
    constexpr std::uint16_t mellanox = 0x15b3;
    if (!has_all_ids_) return {};
    return {.vendor = mellanox, .device = ports_of(column).begin()->second.mellanox_id};
}

std::vector<Nic> MatrixNics::ports(std::size_t column) const {
    std::vector<Nic> nics;
    for (const auto& [port, facts] : ports_of(column)) {
        Nic nic{.name = devices_[column].name,
                .netdev = facts.netdev,
                .port = port,
                .network = networks_[column].value_or(untold_),
                .state = facts.state.value_or(PortState::unknown),
                .line_rate = facts.rate};
        // The two ports of one ConnectX-3 may differ.
        if (facts.link_layer && nic.network != Network::omnipath) nic.network = *facts.link_layer;
        assume_provider_entries(nic, nic.name);
        nics.push_back(std::move(nic));
    }
    return nics;
}

void MatrixNics::warn_of_gaps(std::vector<std::string>& warnings) const {
    if (reported_.empty() || columns_.empty()) return;
    std::map<std::string, std::vector<std::string>> lacking;  // names, by what they lack
    for (const std::size_t column : columns_) {
        const PortFacts& facts = ports_of(column).begin()->second;
        std::vector<std::string> gaps;
        if (!facts.state) gaps.emplace_back("state");
        if (!facts.rate && facts.state != PortState::down) gaps.emplace_back("rate");
        if (!facts.link_layer) gaps.emplace_back("link layer");
        const Device& device = devices_[column];
        if (!gaps.empty())
            lacking[in_words(gaps)].push_back(device.name.empty() ? device.label : device.name);
    }
    for (const auto& [gaps, names] : lacking) {
        warnings.push_back(fmt::format("the text lacks the {} of {}; add the output of `ibstat`",
                                       gaps, printable(in_few_words(names))));
    }
    std::vector<std::string> strangers;
    for (const auto& [name, ports] : reported_) {
        if (std::ranges::count(devices_, name, &Device::name) == 0) strangers.push_back(name);
    }
    if (!strangers.empty()) {
        warnings.push_back(
            fmt::format("the text reports on {}, which the matrix does not name and the map "
                        "leaves out; check that both are of one host",
                        printable(in_few_words(strangers))));
    }
}

}  // namespace ft::smi
