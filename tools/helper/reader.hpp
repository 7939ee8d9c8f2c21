// Reads a peer's buffer by RDMA, and checks what arrives. A read ends when its bytes have landed,
// so the reader alone can time it.
#pragma once

#include <chrono>
#include <deque>
#include <functional>

#include "hmem/region.hpp"
#include "tools/helper/buffers.hpp"
#include "tools/helper/rdm_endpoint.hpp"

namespace ft::helper {

/// A peer's buffer, which holds pattern_of(seed).
struct Source {
    fi_addr_t peer;
    std::uint64_t address;
    std::uint64_t key;
    std::uint64_t seed;
};

/// A buffer that is registered on an endpoint, and holds a pattern of its own.
struct FilledBuffer {
    FilledBuffer(const Runtimes& runtimes, std::uint8_t* start, const OpenDomain& domain,
                 const RdmEndpoint& endpoint, std::uint64_t access);

    [[nodiscard]] Source as_source(fi_addr_t peer) const {
        return {peer, region.remote_address, fi_mr_key(region.mr.get()), seed};
    }

    std::uint8_t* data;
    std::uint64_t seed;
    Region region;
};

struct Rate {
    double gbps;
    std::uint64_t bytes;  ///< All that moved, also before the clock started.
};

/// Its calls throw an Error: EBADMSG for wrong bytes, and ETIMEDOUT if nothing arrives for as long
/// as its patience lasts.
class Reader {
public:
    using Clock = std::chrono::steady_clock;

    Reader(const Runtimes& runtimes, RdmEndpoint& endpoint, CompletionQueue& queue,
           const FilledBuffer& sink, Clock::duration patience);

    /// Tries a small read from each, in their order and several at once, and tells which worked.
    std::vector<bool> reach(std::span<const Source> sources);

    /// In one read.
    void read_whole(const Source& source);

    /// Finds a size of read that keeps the rail busy, and then reads for 0.3 s or 2 GiB. It checks
    /// the first and the last reads. `under_load` is called once, while the last are under way.
    Rate measure(const Source& source, const std::function<void()>& under_load = {});

private:
    /// It is never freed, since a provider may complete a read that was given up.
    struct Read {
        fi_context2 context;
        std::size_t to;
        std::size_t from;
        std::size_t length;
    };

    /// False if the provider is not ready for it.
    bool post(const Source& source, Read& read);
    /// Keeps a read under way in each of `slots` while `wants_more`, and waits for all. Returns how
    /// many bytes moved.
    std::uint64_t run(const Source& source, std::span<Read*> slots, std::size_t length,
                      const std::function<bool(std::uint64_t)>& wants_more);
    void verify(std::span<Read*> slots, const std::vector<std::uint8_t>& pattern);
    std::vector<Read*> new_slots(std::size_t count);

    const Runtimes& runtimes_;
    RdmEndpoint& endpoint_;
    CompletionQueue& queue_;
    const FilledBuffer& sink_;
    Clock::duration patience_;
    std::deque<Read> reads_;
    std::size_t posted_ = 0;
    bool may_get_late_bytes_ = false;
};

}  // namespace ft::helper
