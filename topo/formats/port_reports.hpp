// What `ibstat`, `ibstatus`, `ibv_devinfo` and `ibdev2netdev` say of ports, anywhere in a text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "topo/model/nic.hpp"

namespace ft {

struct PortFacts {
    std::optional<PortState> state{};
    std::optional<Network> link_layer{};  ///< InfiniBand, or RoCE for Ethernet.
    std::optional<Bandwidth> rate{};
    std::optional<std::uint16_t> mellanox_id{};  ///< The PCI device id of a ConnectX or BlueField.
    std::string netdev{};
};

/// What one command says of one port.
struct PortReport {
    const char* command;
    std::size_t line;  ///< Where it starts.
    std::string device;
    std::uint32_t port = 1;
    PortFacts facts{};
    /// Of a bond or a multi-plane port, where the command tells it. It then counts as the rate.
    std::optional<Bandwidth> effective_rate{};
    std::optional<bool> netdev_is_up{};
};

/// Warns of lines that belong to a port whose heading is missing. Throws an Error past a limit.
std::vector<PortReport> find_port_reports(std::string_view text,
                                          std::vector<std::string>& warnings);

/// By device and port.
using ReportedPorts = std::map<std::string, std::map<std::uint32_t, PortFacts>>;

/// Joins the reports of each port. A fact on which they differ stays unknown, with a warning.
ReportedPorts merge_port_reports(std::span<const PortReport> reports,
                                 std::vector<std::string>& warnings);

}  // namespace ft
