// Judges what a survey saw, in time that grows with the number of hosts. No figure is typed: a port
// fails against the other hosts' ports in its place, and against its twins.
#pragma once

#include "core/survey/observations.hpp"
#include "topo/model/survey.hpp"

namespace ft::survey {

enum class FindingKind {
    // Faults.
    down,
    dead,
    miscabled,
    detour,
    corrupt,
    slow,
    // Warnings.
    untested,
    unreliable,
    not_a_rail,
    fewer_rails,
    slow_together,
    slow_accelerator,
    host_memory,
    under_calculated,
    no_cables,
    // The survey is not complete.
    unfinished,
};

const char* name_of(FindingKind kind) noexcept;
constexpr bool is_fault(FindingKind kind) noexcept { return kind <= FindingKind::slow; }

struct Finding {
    FindingKind kind;
    std::optional<std::size_t> host;  ///< Nothing for what holds of the whole survey.
    std::optional<std::size_t> port;
    std::string what;
    /// No partner shows which end is at fault, so the other end has this finding too.
    bool is_either_end = false;
};

struct PortVerdict {
    Reached reached = Reached::not_tried;
    bool is_rail = false;          ///< It is one, or would be if it worked.
    std::optional<double> gbps{};  ///< Alone, with its best partner.
    std::optional<double> together_gbps{};
    PcieLink accelerator_link{};  ///< The best that it had under load.
    bool is_slow = false;
    bool is_faulty = false;
    bool is_either_end = false;  ///< Of its fault.
};

struct SurveyVerdict {
    std::vector<std::vector<PortVerdict>> ports{};  ///< By host and port.
    std::vector<Finding> findings{};  ///< By kind, then host. A port has at most one fault.
    std::optional<Wiring> wiring{};

    [[nodiscard]] bool has_fault() const {
        return !findings.empty() && is_fault(findings.front().kind);
    }
    [[nodiscard]] bool is_complete() const {
        return findings.empty() || findings.back().kind != FindingKind::unfinished;
    }

    /// It passes over a further finding about a faulty port.
    void add(Finding finding);
};

SurveyVerdict judge(const Observations& seen);

/// What `survey -o` stores. It has the hosts whose reach is known. A file is of one network
/// and provider, so hosts that are on another than most are left out.
Survey survey_to_store(const Observations& seen, const SurveyVerdict& verdict);

}  // namespace ft::survey
