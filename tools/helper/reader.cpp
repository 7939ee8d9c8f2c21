#include "tools/helper/reader.hpp"

#include <algorithm>
#include <random>
#include <thread>

#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include "hmem/registration.hpp"
#include "topo/base/error.hpp"

namespace ft::helper {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t slot_count = 8;
constexpr std::size_t largest_read = buffer_bytes / slot_count;
constexpr std::size_t smallest_read = 1024;
constexpr std::uint64_t most_measured_bytes = std::uint64_t{2} << 30U;

std::uint64_t random_number() {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
}

double seconds_in(Reader::Clock::duration time) {
    return std::chrono::duration<double>(time).count();
}

}  // namespace

FilledBuffer::FilledBuffer(const Runtimes& runtimes, std::uint8_t* start, const OpenDomain& domain,
                           const RdmEndpoint& endpoint, std::uint64_t access)
    : data(start), seed(random_number()) {
    const Range range = classify(runtimes, data, buffer_bytes);
    Registrar registrar(range, {.access = access, .dmabuf = dmabuf_policy_setting(range.iface)});
    region = registrar.register_on({domain.get(), domain.info(), endpoint.get()});
    copy_memory(runtimes, data, pattern_of(seed).data(), buffer_bytes);
}

Reader::Reader(const Runtimes& runtimes, RdmEndpoint& endpoint, CompletionQueue& queue,
               const FilledBuffer& sink, Clock::duration patience)
    : runtimes_(runtimes), endpoint_(endpoint), queue_(queue), sink_(sink), patience_(patience) {}

std::vector<Reader::Read*> Reader::new_slots(std::size_t count) {
    std::vector<Read*> slots;
    for (std::size_t at = 0; at < count; ++at)
        slots.push_back(&reads_.emplace_back(Read{{}, at % slot_count * largest_read, 0, 0}));
    return slots;
}

bool Reader::post(const Source& source, Read& read) {
    const ssize_t status = fi_read(endpoint_.get(), sink_.data + read.to, read.length,
                                   fi_mr_desc(sink_.region.mr.get()), source.peer,
                                   source.address + read.from, source.key, &read.context);
    if (status != -FI_EAGAIN) require_fi("fi_read", status);
    return status == 0;
}

/// While a provider connects it asks to be called again, and after a failure each call connects
/// anew, so the calls grow rarer. Older providers block in them, hence the second limit.
std::vector<bool> Reader::reach(std::span<const Source> sources) {
    enum class State { unposted, posted, failed, met };
    std::vector<State> states(sources.size());
    const std::vector<Read*> slots = new_slots(sources.size());
    const Clock::time_point start = Clock::now();
    const auto is_late = [&] { return Clock::now() - start > 2 * patience_; };
    Clock::time_point last_news = start;
    Clock::time_point next_try = start;
    while (std::ranges::any_of(states, [](State state) { return state < State::failed; })) {
        const bool tries = Clock::now() >= next_try;
        for (std::size_t at = 0; tries && at < sources.size() && !is_late(); ++at) {
            try {
                slots[at]->length = sizeof(std::uint64_t);
                if (states[at] == State::unposted && post(sources[at], *slots[at])) {
                    states[at] = State::posted;
                    last_news = Clock::now();
                }
            } catch (const Error&) {
                states[at] = State::failed;
            }
        }
        if (tries) next_try = Clock::now() + (Clock::now() - start) / 8;
        if (const auto done = queue_.wait(2)) {
            const auto slot = std::ranges::find(slots, done->context);
            if (slot == slots.end()) continue;
            states[static_cast<std::size_t>(slot - slots.begin())] =
                done->failure.empty() ? State::met : State::failed;
        } else if (Clock::now() - last_news > patience_ * 2 / 3 || is_late()) {
            break;
        }
    }
    std::vector<bool> met;
    for (const State state : states) met.push_back(state == State::met);
    return met;
}

std::uint64_t Reader::run(const Source& source, std::span<Read*> slots, std::size_t length,
                          const std::function<bool(std::uint64_t)>& wants_more) {
    constexpr std::size_t page = 4096;
    std::vector<Read*> idle(slots.begin(), slots.end());
    std::uint64_t bytes = 0;
    const bool had_late_bytes = std::exchange(may_get_late_bytes_, true);
    for (Clock::time_point last_news = Clock::now();;) {
        const bool posts = !idle.empty() && (bytes == 0 || wants_more(bytes));
        if (!posts && idle.size() == slots.size()) break;
        if (posts) {
            // Each read is of other bytes than the last one into its slot.
            const Read before = *idle.back();
            idle.back()->from = posted_ * 37 % ((buffer_bytes - length) / page + 1) * page;
            idle.back()->length = length;
            if (post(source, *idle.back())) {
                idle.pop_back();
                ++posted_;
                bytes += length;
                continue;
            }
            *idle.back() = before;
        }
        const auto done = queue_.wait(1);
        if (const auto slot = std::ranges::find(slots, done ? done->context : nullptr);
            slot != slots.end()) {
            if (!done->failure.empty()) throw Error(EIO, "{}", done->failure);
            idle.push_back(*slot);
            last_news = Clock::now();
        } else if (Clock::now() - last_news > patience_) {
            throw Error(ETIMEDOUT, "no data arrived for {:g} s", seconds_in(patience_));
        }
    }
    may_get_late_bytes_ = had_late_bytes;
    return bytes;
}

void Reader::verify(std::span<Read*> slots, const std::vector<std::uint8_t>& pattern) {
    std::vector<std::uint8_t> arrived(buffer_bytes);
    copy_memory(runtimes_, arrived.data(), sink_.data, buffer_bytes);
    for (const Read* const read : slots) {
        const auto got = std::span(arrived).subspan(read->to, read->length);
        const auto sent = std::span(pattern).subspan(read->from, read->length);
        if (std::equal(got.begin(), got.end(), sent.begin())) continue;
        if (may_get_late_bytes_) throw Error(EIO, "the bytes of an earlier transfer came late");
        throw Error(EBADMSG, "what arrived differs from what was sent, first at byte {}",
                    std::ranges::mismatch(got, sent).in1 - got.begin());
    }
}

void Reader::read_whole(const Source& source) {
    std::vector<Read*> slots = new_slots(1);
    run(source, slots, buffer_bytes, [](std::uint64_t) { return false; });
    verify(slots, pattern_of(source.seed));
}

Rate Reader::measure(const Source& source, const std::function<void()>& under_load) {
    constexpr milliseconds long_round{15};
    constexpr milliseconds warming_time{80};
    constexpr milliseconds measuring_time{300};
    const std::vector<std::uint8_t> pattern = pattern_of(source.seed);
    std::vector<Read*> slots = new_slots(slot_count);
    std::size_t length = smallest_read;
    const auto fill_slots = [&] {
        return run(source, slots, length,
                   [&](std::uint64_t bytes) { return bytes < slot_count * length; });
    };
    std::uint64_t all_bytes = fill_slots();  // which also makes the connection
    verify(slots, pattern);

    // The reads are large enough once two doublings in a row have taken clearly longer. Until then
    // latency or a busy processor may set the pace. This also uses up any token bucket's credit.
    const Clock::time_point begun = Clock::now();
    Clock::duration took{};
    for (int longer_rounds = 0; longer_rounds < 2 && took < measuring_time &&
                                all_bytes < most_measured_bytes / 4 &&
                                (length < largest_read || Clock::now() - begun < warming_time);) {
        length = std::min(2 * length, largest_read);
        const Clock::time_point start = Clock::now();
        all_bytes += fill_slots();
        const Clock::duration before = std::exchange(took, Clock::now() - start);
        longer_rounds = took > long_round && took > before * 3 / 2 ? longer_rounds + 1 : 0;
    }

    bool has_called = !under_load;
    const Clock::time_point start = Clock::now();
    const std::uint64_t bytes = run(source, slots, length, [&](std::uint64_t so_far) {
        const bool wants_more =
            so_far < most_measured_bytes && Clock::now() - start < measuring_time;
        if (!wants_more && !std::exchange(has_called, true)) under_load();
        return wants_more;
    });
    const double seconds = seconds_in(Clock::now() - start);
    verify(slots, pattern);
    return {static_cast<double>(bytes) * 8 / 1e9 / seconds, all_bytes + bytes};
}

}  // namespace ft::helper
