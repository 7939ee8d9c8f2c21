// A survey of many hosts: who meets whom, and how the first host learns of it.
#pragma once

#include "core/survey/meeting.hpp"
#include "core/survey/station.hpp"

namespace ft::survey {

/// The hosts that `host` meets, by round. It meets its two neighbours, which probably share its
/// switches, and one half way around, so that a faulty rack does not vouch for itself. That takes
/// three rounds for any number of hosts, and gives each at least two partners where there are three
/// hosts.
std::array<std::optional<std::size_t>, 3> partners_of(std::size_t host, std::size_t count);

struct Letter {
    std::size_t sender;
    std::string text;
};

/// Carries letters between hosts, in order. No call waits.
class Post {
public:
    virtual ~Post() = default;

    virtual void send(std::size_t host, std::string text) = 0;
    virtual std::optional<Letter> take() = 0;
    /// Whether all that was sent has left. take() moves it on.
    [[nodiscard]] virtual bool has_sent_all() const = 0;
};

struct Gathered {
    Observations observations{};
    bool has_silent_host = false;  ///< It never said that it had finished.
};

/// Every host calls it, and none waits for a silent one longer than twice its station's limit. Only
/// host 0 gets the observations, and only there does `names` matter.
Gathered survey_in_rounds(Post& post, Station& station, std::size_t host,
                          const std::vector<std::string>& names, const Progress& progress);

}  // namespace ft::survey
