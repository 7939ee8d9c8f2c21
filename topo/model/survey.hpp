// What a survey of the network found, as plain data. docs/survey.md tells how a plan uses it.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "topo/model/bandwidth.hpp"
#include "topo/model/pci_address.hpp"
#include "topo/model/provider.hpp"
#include "topo/model/wiring.hpp"

namespace ft {

/// Whom a NIC reached on the other hosts.
enum class Reached {
    not_tried,
    nobody,
    other_network,    ///< Only NICs of another network than the rails'.
    rails_by_router,  ///< The rails' network, but only through a router.
    rails,            ///< The rails' network, without a router.
};

/// What tells a NIC from every other, and from the card that replaces it.
struct NicHardware {
    std::string name{};  ///< Nic::name.
    std::optional<PciAddress> pci{};
    std::uint32_t port = 1;
    std::string model{};    ///< Its PCI id, as "15b3:1021". Empty if unknown.
    std::string address{};  ///< Its node GUID, else its MAC address. Empty if unknown.

    bool operator==(const NicHardware&) const = default;
};

struct SurveyedNic {
    // describe_for_survey() in core/surveyed.hpp fills these three.
    NicHardware hardware{};
    std::string link_mark{};  ///< It changes when the link trains again. Empty if unknown.
    /// Whether the plan took it for a rail NIC. Nothing where the user's settings decided that.
    std::optional<bool> was_rail{};

    Reached reached = Reached::not_tried;
    std::optional<Bandwidth> rate{};  ///< What it carried alone, with its best partner.
    bool from_device_memory = false;  ///< Of `rate`. Otherwise the bytes were in host memory.
    bool is_slow = false;             ///< It was much slower than its twins.
    /// No partner showed whether this NIC or the one at the other end caused its failure.
    bool is_either_end = false;

    bool operator==(const SurveyedNic&) const = default;
};

struct SurveyedHost {
    std::string name{};  ///< Several hosts may have one name; their NICs' addresses differ.
    std::vector<SurveyedNic> nics{};

    bool operator==(const SurveyedHost&) const = default;
};

struct Survey {
    std::chrono::sys_seconds time{};
    Provider provider = Provider::tcp;  ///< The one that carried the traffic.
    Network network = Network::ip;      ///< The rails'. Under tcp that is IP, also on RoCE ports.
    std::optional<Wiring> wiring{};
    std::vector<SurveyedHost> hosts{};

    bool operator==(const Survey&) const = default;
};

}  // namespace ft
