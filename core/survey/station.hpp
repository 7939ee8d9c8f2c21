// This host's part in meetings. The traffic runs in a helper process, which lasts for one meeting.
#pragma once

#include <memory>

#include "core/survey/channel.hpp"
#include "core/survey/steps.hpp"
#include "core/topology.hpp"
#include "topo/load/helper_process.hpp"

namespace ft::survey {

/// As a Channel, it answers the last question that it was sent.
class Station : public Channel {
public:
    /// It opens the live machine when it is first asked to describe it. What `request` and `limit`
    /// leave open then follows the leader's wishes.
    Station(Request request, std::optional<std::chrono::milliseconds> limit);

    void send(const std::string& line) override;
    std::string receive() override;

    [[nodiscard]] Wishes wishes() const;
    [[nodiscard]] std::chrono::milliseconds limit() const { return limit_.value_or(usual_limit); }

    /// Answers the leader's next question. Returns false if that was the end of the meeting.
    bool serve(Channel& leader);
    /// Closes all endpoints.
    void close() { helper_.reset(); }

private:
    std::string answer();
    void describe(const Wishes& wishes);

    Request request_;
    std::optional<std::chrono::milliseconds> limit_;
    std::optional<Topology> topology_;
    Host host_;
    Opening opening_;
    StepQuestion question_;
    std::optional<helper::Process> helper_;
};

/// Equal for two processes that share their NICs.
std::string host_identity();

/// Answers the leader on standard input and output, until it closes the meeting. Throws an Error if
/// it ends or falls silent before that.
void serve_standard_streams(Station& station);

}  // namespace ft::survey
