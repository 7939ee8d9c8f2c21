// Finds out which ports of two hosts reach which.
#pragma once

#include "core/survey/meeting.hpp"
#include "core/survey/parties.hpp"

namespace ft::survey {

/// Fills in the meeting's contacts and sight. The ends must have been introduced.
///
/// On IP a connection proves nothing about a cable, since Linux answers for all its addresses on
/// every interface. So each port sends datagrams that can leave only by that port, and the other
/// end tells by which port they came. On the other networks each pair tries a small read.
void find_contacts(Parties& parties, MeetingRecord& record, std::chrono::milliseconds patience);

}  // namespace ft::survey
