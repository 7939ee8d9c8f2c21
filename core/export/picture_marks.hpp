// Where in a picture doctor's warnings and problems belong.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/doctor/checks.hpp"
#include "core/topology.hpp"

namespace ft {

/// The checks that one box fails.
struct Mark {
    std::set<std::string> problems{};
    std::set<std::string> warnings{};

    [[nodiscard]] bool empty() const noexcept { return problems.empty() && warnings.empty(); }
    [[nodiscard]] const char* colour() const noexcept {
        return problems.empty() ? "#e07000" : "#d00000";
    }
    /// "problem: acs, port" and "warning: ats".
    [[nodiscard]] std::vector<std::string> lines() const;
};

class PictureMarks {
public:
    PictureMarks(const Topology& topology, std::span<const doctor::Finding> findings);

    [[nodiscard]] const Mark& of_nic(NicId id) const { return nics_[id]; }
    /// Of an accelerator's function, a data-direct function or a switch.
    [[nodiscard]] const Mark& of_place(NodeId node) const { return places_[node]; }
    /// Of the host, and of devices that have no box.
    [[nodiscard]] const Mark& elsewhere() const { return elsewhere_; }

private:
    std::vector<Mark> nics_;
    std::vector<Mark> places_;
    Mark elsewhere_;
};

}  // namespace ft
