// Measures the rails of two hosts whose contacts are known.
#pragma once

#include "core/survey/meeting.hpp"
#include "core/survey/parties.hpp"

namespace ft::survey {

/// Adds to the meeting as it goes:
///  1. Each port of the rails' networks alone, with its counterpart or else another contact.
///  2. A pair that stalled or is much slower than its twins again, and then each of its ports with
///  a port that
///     did well, which tells the slow end.
///  3. All pairs together.
///
/// `interfaces` has each port's, if the kernel's counters are to show where the bytes went.
void measure_rails(Parties& parties, MeetingRecord& record,
                   const std::optional<Ends<std::vector<std::string>>>& interfaces,
                   const Progress& progress);

}  // namespace ft::survey
