// Puts the leader's questions to the two ends of a meeting.
#pragma once

#include "core/survey/channel.hpp"
#include "core/survey/steps.hpp"
#include "core/survey/wire.hpp"

namespace ft::survey {

class Parties {
public:
    Parties(Channel& own, Channel& other) : channels_{&own, &other} {}

    /// The end that was asked last, and so the one that an Error is about.
    [[nodiscard]] std::size_t last_end() const { return last_end_; }

    template <typename Argument = Nothing>
    void tell(std::size_t end, Step step, const Argument& argument = {}) {
        channels_[last_end_ = end]->send(
            pack(StepQuestion{.step = step, .argument = pack(argument)}));
    }

    template <typename Answer>
    Answer hear(std::size_t end) {
        const auto reply = unpack<StepReply>(channels_[last_end_ = end]->receive());
        if (!reply.failure.empty()) throw Error(EIO, "{}", reply.failure);
        return unpack<Answer>(reply.answer);
    }

    template <typename Answer, typename Argument>
    Answer ask(std::size_t end, Step step, const Argument& argument) {
        tell(end, step, argument);
        return hear<Answer>(end);
    }

    /// The two work at the same time.
    template <typename Answer, typename Argument = Nothing>
    Ends<Answer> ask_both(Step step, const Ends<Argument>& arguments = {}) {
        tell(1, step, arguments[1]);
        auto own = ask<Answer>(0, step, arguments[0]);
        return {std::move(own), hear<Answer>(1)};
    }

private:
    Ends<Channel*> channels_;
    std::size_t last_end_ = 0;
};

/// Throws an Error if an answer does not fit its question.
inline void require_fit(bool fits) {
    if (!fits) throw Error(EPROTO, "its answer does not fit the question");
}

}  // namespace ft::survey
