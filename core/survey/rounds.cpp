#include "core/survey/rounds.hpp"

#include <deque>
#include <map>
#include <set>
#include <thread>

#include "core/survey/wire.hpp"
#include "topo/base/text.hpp"

namespace ft::survey {
namespace {

/// A letter's first character.
enum class LetterKind : char {
    line = 'l',      ///< Of the meeting between the two hosts.
    coming = 'c',    ///< The sender is alive, and has yet to finish its meeting with the receiver.
    working = 'w',   ///< To host 0: the sender is alive.
    record = 'r',    ///< To host 0: a MeetingRecord.
    finished = 'f',  ///< To host 0.
};

/// One host's side. As a Channel it leads to the present partner.
class Rounds : public Channel {
public:
    Rounds(Post& post, Station& station, std::size_t host, const std::vector<std::string>& names,
           const Progress& progress)
        : post_(post), station_(station), host_(host), count_(names.size()), progress_(progress) {
        for (const auto partner : partners_of(host, count_)) {
            if (partner) partners_.push_back(*partner);
        }
        if (host != 0) return;
        for (std::size_t other = 0; other < count_; ++other) {
            gathered_.observations.hosts.push_back({names[other]});
            for (const auto partner : partners_of(other, count_))
                planned_meetings_ += partner > other ? 1U : 0U;
        }
    }

    Gathered run() {
        for (; !partners_.empty() && !is_interrupted(); partners_.pop_front()) meet();
        write(0, LetterKind::finished);
        heard_from_any_ = Clock::now();
        while ((host_ == 0 ? finished_.size() < count_ : !post_.has_sent_all()) &&
               !is_interrupted() && Clock::now() - heard_from_any_ < 2 * station_.limit())
            sort_letters();
        gathered_.has_silent_host = host_ == 0 && finished_.size() < count_;
        gathered_.observations.was_interrupted = is_interrupted();
        return std::move(gathered_);
    }

private:
    using Clock = std::chrono::steady_clock;

    void send(const std::string& line) override {
        write(partners_.front(), LetterKind::line, line);
    }

    /// A partner may still be in an earlier meeting, and spend a whole step there without a word.
    std::string receive() override {
        const std::size_t partner = partners_.front();
        heard_[partner] = Clock::now();
        while (lines_[partner].empty()) {
            throw_if_interrupted();
            if (Clock::now() - heard_[partner] > 2 * station_.limit()) {
                throw Error(ETIMEDOUT, "it did not answer within {:g} s",
                            std::chrono::duration<double>(2 * station_.limit()).count());
            }
            sort_letters();
        }
        std::string line = std::move(lines_[partner].front());
        lines_[partner].pop_front();
        return line;
    }

    void meet() {
        const std::size_t partner = partners_.front();
        MeetingRecord record;
        if (host_ < partner) {
            record = lead_meeting(station_, *this, station_.wishes(), [](const std::string&) {});
        } else {
            try {
                while (station_.serve(*this)) {
                }
                return;
            } catch (const Error& error) {
                station_.close();
                if (error.code() == EINTR) return;
                record.meeting = {.failure = error.what(), .failed_end = 0};
            }
        }
        record.meeting.hosts = {std::min(host_, partner), std::max(host_, partner)};
        write(0, LetterKind::record, pack(record));
    }

    void write(std::size_t host, LetterKind kind, const std::string& text = {}) {
        std::string letter = static_cast<char>(kind) + text;
        if (host == host_) return read({host_, std::move(letter)});
        post_.send(host, std::move(letter));
    }

    void sort_letters() {
        if (Clock::now() - last_sign_of_life_ > station_.limit() / 3) {
            last_sign_of_life_ = Clock::now();
            for (const std::size_t partner : partners_) write(partner, LetterKind::coming);
            if (host_ != 0) write(0, LetterKind::working);
        }
        if (const auto letter = post_.take()) return read(*letter);
        std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }

    void read(const Letter& letter) {
        heard_from_any_ = Clock::now();
        const auto kind = static_cast<LetterKind>(letter.text.at(0));
        if (kind == LetterKind::line || kind == LetterKind::coming)
            heard_[letter.sender] = heard_from_any_;
        if (kind == LetterKind::line) lines_[letter.sender].push_back(letter.text.substr(1));
        if (kind == LetterKind::finished) finished_.insert(letter.sender);
        if (kind == LetterKind::record) keep(unpack<MeetingRecord>(letter.text.substr(1)));
    }

    /// A host's description is complete once its ports have been opened.
    void keep(MeetingRecord record) {
        auto& [hosts, meetings, was_interrupted] = gathered_.observations;
        for (const std::size_t end : both_ends) {
            Host& host = hosts.at(record.meeting.hosts[end]);
            if (record.hosts[end].name.empty() ||
                (record.meeting.sight == Sight::none && !host.ports.empty()))
                continue;
            record.hosts[end].name = host.name;
            host = std::move(record.hosts[end]);
        }
        meetings.push_back(std::move(record.meeting));
        constexpr std::size_t most_lines = 12;
        if (meetings.size() % (planned_meetings_ / most_lines + 1) == 0 &&
            meetings.size() <= planned_meetings_)
            progress_(fmt::format("{} of {} pairs of hosts", meetings.size(), planned_meetings_));
    }

    Post& post_;
    Station& station_;
    std::size_t host_;
    std::size_t count_;
    const Progress& progress_;
    std::deque<std::size_t> partners_;  // the present one first
    std::map<std::size_t, std::deque<std::string>> lines_;
    std::map<std::size_t, Clock::time_point> heard_;
    Clock::time_point last_sign_of_life_ = Clock::now();

    // Only host 0 uses these.
    Clock::time_point heard_from_any_;
    std::set<std::size_t> finished_;
    std::size_t planned_meetings_ = 0;
    Gathered gathered_;
};

}  // namespace

std::array<std::optional<std::size_t>, 3> partners_of(std::size_t host, std::size_t count) {
    const bool is_even = host % 2 == 0;
    const std::size_t half = (count + 1) / 2;
    // With an odd count, one host sits out in each round.
    const std::size_t before = host == 0 && count % 2 == 0 ? count - 1 : host - 1;
    const std::size_t after = host + 1 == count && count % 2 == 0 ? 0 : host + 1;
    const std::array wanted{is_even ? after : before, is_even ? before : after,
                            host < half ? host + half : host - half};
    std::array<std::optional<std::size_t>, 3> partners;
    for (std::size_t round = 0; round < partners.size(); ++round) {
        if (wanted[round] < count && std::ranges::count(partners, wanted[round]) == 0)
            partners[round] = wanted[round];
    }
    return partners;
}

Gathered survey_in_rounds(Post& post, Station& station, std::size_t host,
                          const std::vector<std::string>& names, const Progress& progress) {
    return Rounds(post, station, host, names, progress).run();
}

}  // namespace ft::survey
