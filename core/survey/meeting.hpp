// Leads the meeting of two hosts: who reaches whom, and then what each rail carries.
#pragma once

#include <functional>

#include "core/survey/channel.hpp"
#include "core/survey/steps.hpp"

namespace ft::survey {

/// Gets a line for each step that is done.
using Progress = std::function<void(const std::string&)>;

struct MeetingRecord {
    Ends<Host> hosts{};  ///< One that never described itself has no name.
    Meeting meeting{};

    static auto members(auto& self) { return std::tie(self.hosts, self.meeting); }
};

/// It ends early, with what it has found, if an end fails or this process is interrupted.
MeetingRecord lead_meeting(Channel& own, Channel& other, const Wishes& wishes,
                           const Progress& progress);

}  // namespace ft::survey
