// Opens two machines that are to be compared.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/compare/differences.hpp"
#include "core/topology.hpp"

namespace ft {

struct Comparison {
    Topology a;
    Topology b;
    std::vector<Difference> differences;
};

/// Opens `file` with the settings of `other`, and leaves the overlay in `other`, so that it is read
/// once for both.
Topology open_beside(const std::string& file, Request& other);

/// Compares the machine in the file `a` with that of `b`. If that is the live machine, the
/// stand-ins that a capture of it would have for names are no difference; `host_name` is among
/// those names.
Comparison compare_machines(const std::string& a, Request b, std::string_view host_name);

}  // namespace ft
