// Opens two machines that are to be compared.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/compare/differences.hpp"
#include "core/topology.hpp"

namespace ft {

struct ComparedMachines {
    Topology a;
    Topology b;
    Comparison comparison{};
    std::vector<std::string> unfinished{};  ///< The steps of reading `b` that timed out or crashed.
};

/// Opens `file` with the settings of `other`, and leaves the overlay in `other`, so that it is read
/// once for both.
Topology open_beside(const std::string& file, Request& other);

/// Whether it is worth asking another machine for its switches, to compare them with these.
bool names_switches(const Machine& machine);

/// Compares the machine in the file `a` with that of `b`. `host_name` is the live machine's.
ComparedMachines compare_machines(const std::string& a, Request b, std::string_view host_name);

}  // namespace ft
