#include "core/survey/two_hosts.hpp"

#include "core/survey/stream_channel.hpp"
#include "topo/base/error.hpp"

namespace ft::survey {

Observations survey_two_hosts(Station& station, const std::vector<std::string>& command,
                              const Progress& progress) {
    PeerCommand peer(command, station.limit());
    auto [hosts, meeting] = lead_meeting(station, peer, station.wishes(), progress);
    if (meeting.sight == Sight::none) {
        const char* const whose = !meeting.failed_end       ? ""
                                  : meeting.failed_end == 0 ? "this host: "
                                                            : "the peer: ";
        throw Error(EIO, "{}{}", whose, meeting.failure);
    }
    if (hosts[0].name == hosts[1].name) hosts[1].name += "(peer)";
    meeting.hosts = {0, 1};
    const bool was_interrupted = is_interrupted() && !meeting.failure.empty();
    return {{std::move(hosts[0]), std::move(hosts[1])}, {std::move(meeting)}, was_interrupted};
}

}  // namespace ft::survey
