// Step 1: tells the rail NICs from the front-end and storage NICs, whose link layer and speed they
// often share. A port that is down counts like the others, so a loss changes no role.
#pragma once

#include <string>
#include <vector>

#include "topo/plan/plan.hpp"

namespace ft {

struct NicRole {
    Role role = Role::side;
    Evidence evidence = Evidence::network;
    bool is_close_guess = false;
    bool has_main_kind = false;
};

struct Roles {
    Network network = Network::ip;  ///< That of the rails.
    std::vector<NicRole> nics{};    ///< By NIC.
    std::string main_kind{};        ///< "8 ports of 15b3:1021 at 400 Gb/s", if there are side NICs.
};

/// Management or an accelerator's own, where the hardware says so. Otherwise nothing.
std::optional<Role> role_by_hardware(const Machine& machine, NicId id);

/// Why a port probably reaches no other host over `network`. Null if it is sound.
const char* why_isolated(const Nic& nic, Network network);

/// Judges `candidates`, which are in order and not empty, as ports of their RDMA networks or as IP
/// interfaces. All other NICs are side NICs.
///  1. Sort the physical ports into kinds, by network, PCI id and line rate.
///  2. The main kind has the most bandwidth, with ports on an accelerator's switch counted twice.
///     Its network is the fabric.
///  3. Guess by place and kind which ports of that network are side NICs, apart from those that
///     fill a hole among the rails.
///  4. Take back those that the network shows to meet the rails.
///  5. Let a survey of that network overrule both.
Roles find_roles(const Machine& machine, const std::vector<NicId>& candidates, bool over_ip,
                 const Findings& findings);

}  // namespace ft
