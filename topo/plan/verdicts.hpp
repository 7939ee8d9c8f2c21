// Says in words why a NIC is unused. fabric.hpp decides which are.
#pragma once

#include <optional>
#include <string>

#include "topo/plan/plan.hpp"
#include "topo/plan/roles.hpp"

namespace ft {

/// Gives a NIC the provider, network, name and subnet that it has on that fabric.
void reach_by(NicUse& use, const Nic& nic, Fabric fabric);

void reject(NicUse& use, Verdict verdict, std::string reason);
void reject_as_slow(NicUse& use, Bandwidth speed, Bandwidth main);
/// For its `survey_fault`.
void reject_as_surveyed(NicUse& use);

/// A NIC as its hardware, its port's state and the filters leave it, before any fabric is chosen.
NicUse first_look(const Machine& machine, const Filters& filters, NicId id);

void warn_of_idle_filters(const Machine& machine, const Filters& filters, Plan& plan);

/// What the choice of the fabric rested on.
struct Grounds {
    const Roles& roles;
    std::optional<Bandwidth> main_speed;
    bool may_use_loopback;
};

/// Rejects a NIC that passed the first look, but was not chosen for the plan's fabric.
void leave_out(const Machine& machine, const Filters& filters, const Grounds& grounds, NicId id,
               Plan& plan);

}  // namespace ft
