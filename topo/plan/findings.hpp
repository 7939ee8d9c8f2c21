// What a stored survey says of this machine's NICs, as far as it still holds.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "topo/model/survey.hpp"
#include "topo/plan/speeds.hpp"

namespace ft {

/// What a survey found wrong with a rail NIC, from the least to the worst.
enum class SurveyFault { none, slow, dead };

struct NicFinding {
    // These hold for as long as the card does.
    Reached reached = Reached::not_tried;
    std::optional<bool> was_rail{};
    // These hold until its link trains again.
    SurveyFault fault = SurveyFault::none;
    std::optional<Bandwidth> rate{};
    bool is_either_end = false;  ///< The fault may be that of the other host.
};

/// Which survey it is.
struct SurveyTitle {
    std::chrono::sys_seconds time{};
    Provider provider = Provider::tcp;
    Network network = Network::ip;
    std::optional<std::string> host{};  ///< Nothing if this host is not in it.
};

struct Findings {
    SurveyTitle title{};
    std::optional<Wiring> wiring{};
    std::vector<NicFinding> nics{};  ///< By NIC. Empty if this host is not in the survey.
    std::vector<std::string> warnings{};
};

/// What a recording tells of a NIC's hardware: all but its address.
NicHardware hardware_of(const Machine& machine, NicId id);

/// Whether the link of a NIC has that mark now.
using HasLinkMark = std::function<bool(NicId, const std::string&)>;

/// Matches the entries of the survey's first host, if it has one, to the machine's NICs.
/// `hardware` is by NIC.
Findings match_survey(const Machine& machine, const std::vector<NicHardware>& hardware,
                      const Survey& survey, const HasLinkMark& has_mark);

/// By NIC, the rates with which to plan the NICs `rails`. Nothing where the line rate stands.
///  - Measured rates within 15% of each other become equal.
///  - A rail without one gets that of its twins, so that it is not the one fast rail under tcp.
Speeds surveyed_rates(const Machine& machine, const std::vector<NicFinding>& findings,
                      const std::vector<NicId>& rails);

}  // namespace ft
