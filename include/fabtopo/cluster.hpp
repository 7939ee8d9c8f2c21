// RAII over <fabtopo/cluster.h>, whose comments are the reference. C++17.
#ifndef FABTOPO_CLUSTER_HPP
#define FABTOPO_CLUSTER_HPP

#include <array>
#include <cstddef>
#include <exception>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fabtopo/cluster.h>
#include <fabtopo/topology.hpp>

namespace fabtopo_cxx {

using Coordinates = std::array<int, 3>;

struct RecordOptions : fabtopo_record_options {
    RecordOptions() : fabtopo_record_options() { size = sizeof(fabtopo_record_options); }
};

struct RailPair {
    std::size_t local;
    std::size_t remote;
};

// A view of ranks that a Cluster holds, ascending.
class Ranks {
public:
    using value_type = int;
    using const_iterator = const int*;

    Ranks(const int* ranks, std::size_t size) noexcept : ranks_(ranks), size_(size) {}

    [[nodiscard]] const int* data() const noexcept { return ranks_; }
    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    int operator[](std::size_t index) const noexcept { return ranks_[index]; }
    [[nodiscard]] const int* begin() const noexcept { return ranks_; }
    [[nodiscard]] const int* end() const noexcept { return ranks_ + size_; }

private:
    const int* ranks_;
    std::size_t size_;
};

// A view of the ranks at one tier from one rank, ascending.
class Peers {
public:
    class Iterator;
    using value_type = int;
    using const_iterator = Iterator;

    Peers(const fabtopo_cluster* cluster, int rank, fabtopo_tier tier)
        : cluster_(cluster),
          rank_(rank),
          tier_(tier),
          size_(detail::call<std::size_t>(fabtopo_cluster_peer_count, cluster, rank, tier)) {}

    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
    int operator[](std::size_t index) const {
        return detail::call<int>(fabtopo_cluster_peer_at, cluster_, rank_, tier_, index);
    }
    [[nodiscard]] Iterator begin() const noexcept;
    [[nodiscard]] Iterator end() const noexcept;

private:
    const fabtopo_cluster* cluster_;
    int rank_;
    fabtopo_tier tier_;
    std::size_t size_;
};

class Peers::Iterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = int;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = int;

    Iterator(const Peers& peers, std::size_t index) noexcept : peers_(peers), index_(index) {}

    int operator*() const { return peers_[index_]; }
    Iterator& operator++() noexcept {
        ++index_;
        return *this;
    }
    Iterator operator++(int) noexcept { return {peers_, index_++}; }
    bool operator==(const Iterator& other) const noexcept { return index_ == other.index_; }
    bool operator!=(const Iterator& other) const noexcept { return index_ != other.index_; }

private:
    Peers peers_;
    std::size_t index_;
};

inline Peers::Iterator Peers::begin() const noexcept { return {*this, 0}; }
inline Peers::Iterator Peers::end() const noexcept { return {*this, size_}; }

namespace detail {

// Lets a C function call `work`, and brings its exception past the C frames.
template <typename Work>
struct Callback {
    Work& work;
    std::exception_ptr thrown{};

    template <typename... Args>
    static int run(void* context, Args... args) noexcept {
        auto& self = *static_cast<Callback*>(context);
        try {
            self.work(args...);
            return 0;
        } catch (...) {
            self.thrown = std::current_exception();
            return -1;
        }
    }

    void check(int status) const {
        if (thrown) std::rethrow_exception(thrown);
        detail::check(status);
    }
};

}  // namespace detail

inline std::string record(const Topology& topology, int rank, int ranks = 0,
                          const RecordOptions& options = {}) {
    std::vector<char> text(FABTOPO_RECORD_MAX);
    std::size_t length = text.size();
    detail::check(
        fabtopo_cluster_record(topology.get(), &options, rank, ranks, text.data(), &length));
    return text.data();
}

class Cluster {
public:
    // Calls allgather(unsigned round, const void* mine, void* all, std::size_t length), which
    // throws if it fails. A rank that could not open its topology passes null.
    template <typename AllGather>
    static Cluster gather(const Topology* topology, int rank, int ranks, AllGather allgather,
                          const RecordOptions& options = {}) {
        using Callback = detail::Callback<AllGather>;
        Callback callback{allgather};
        fabtopo_cluster* handle = nullptr;
        callback.check(fabtopo_cluster_gather(
            topology != nullptr ? topology->get() : nullptr, &options, rank, ranks,
            Callback::template run<unsigned, const void*, void*, std::size_t>, &callback, &handle));
        return Cluster(handle);
    }
    static Cluster parse(std::string_view records) {
        return Cluster(
            detail::call<fabtopo_cluster*>(fabtopo_cluster_parse, records.data(), records.size()));
    }
    static Cluster read(const char* path) {
        return Cluster(detail::call<fabtopo_cluster*>(fabtopo_cluster_read, path));
    }

    // For the C functions.
    [[nodiscard]] const fabtopo_cluster* get() const noexcept { return handle_.get(); }

    [[nodiscard]] const fabtopo_cluster_info& info() const noexcept {
        return *fabtopo_cluster_describe(get());
    }
    [[nodiscard]] fabtopo_rank rank(int rank) const {
        return filled<fabtopo_rank>(fabtopo_cluster_rank, rank);
    }
    [[nodiscard]] fabtopo_rank_rail rail(int rank, std::size_t index) const {
        return filled<fabtopo_rank_rail>(fabtopo_cluster_rail, rank, index);
    }

    [[nodiscard]] fabtopo_tier tier(int a, int b) const {
        return detail::call<fabtopo_tier>(fabtopo_cluster_tier, get(), a, b);
    }
    [[nodiscard]] Peers peers(int rank, fabtopo_tier tier) const { return {get(), rank, tier}; }

    [[nodiscard]] int group_count(fabtopo_tier tier) const noexcept {
        return fabtopo_cluster_group_count(get(), tier);
    }
    // Nothing if the tier has no groups.
    [[nodiscard]] std::optional<int> group_of(fabtopo_tier tier, int rank) const {
        int group = 0;
        return unless_no_data(fabtopo_cluster_group_of(get(), tier, rank, &group, nullptr), group);
    }
    [[nodiscard]] Ranks group_ranks(fabtopo_tier tier, int group) const {
        return listed(fabtopo_cluster_group_ranks, tier, group);
    }
    [[nodiscard]] Ranks host_ranks(int host) const {
        return listed(fabtopo_cluster_host_ranks, host);
    }
    [[nodiscard]] Ranks domain_ranks(int domain) const {
        return listed(fabtopo_cluster_domain_ranks, domain);
    }

    // Nothing if the cluster is uneven.
    [[nodiscard]] std::optional<Coordinates> coords(int rank) const {
        Coordinates coords{};
        return unless_no_data(fabtopo_cluster_coords(get(), rank, coords.data()), coords);
    }
    [[nodiscard]] Ranks ranks_at(const Coordinates& coords) const {
        return listed(fabtopo_cluster_ranks_at, coords.data());
    }

    [[nodiscard]] std::vector<fabtopo_pair> pairs(int local, int remote, unsigned flags = 0) const {
        return detail::list_of<fabtopo_pair>(FABTOPO_PAIRS_MAX, fabtopo_cluster_pairs, get(), local,
                                             remote, flags);
    }
    // Empty if there are pairs.
    [[nodiscard]] std::string why_no_pairs(int local, int remote, unsigned flags = 0) const {
        return pairs(local, remote, flags).empty() ? fabtopo_last_error() : "";
    }
    [[nodiscard]] std::vector<RailPair> pair_rails(int local, int remote,
                                                   unsigned flags = 0) const {
        std::size_t count = rank(local).rails + rank(remote).rails;
        std::vector<std::size_t> ours(count);
        std::vector<std::size_t> theirs(count);
        detail::check(fabtopo_cluster_pair_rails(get(), local, remote, flags, ours.data(),
                                                 theirs.data(), &count));
        std::vector<RailPair> found(count);
        for (std::size_t at = 0; at < count; ++at) found[at] = {ours[at], theirs[at]};
        return found;
    }

    // Null past the last one.
    [[nodiscard]] const fabtopo_oddity* oddity(std::size_t index) const {
        return detail::call<const fabtopo_oddity*>(fabtopo_cluster_oddity, get(), index);
    }

    // Calls write(const char* text, std::size_t length), which throws if it fails.
    template <typename Write>
    void report(fabtopo_report kind, Write write) const {
        using Callback = detail::Callback<Write>;
        Callback callback{write};
        callback.check(fabtopo_cluster_report(
            get(), kind, Callback::template run<const char*, std::size_t>, &callback));
    }
    [[nodiscard]] std::string report(fabtopo_report kind = FABTOPO_REPORT_SUMMARY) const {
        std::string text;
        report(kind, [&](const char* piece, std::size_t length) { text.append(piece, length); });
        return text;
    }

private:
    struct Close {
        void operator()(fabtopo_cluster* handle) const noexcept { fabtopo_cluster_close(handle); }
    };

    explicit Cluster(fabtopo_cluster* handle) noexcept : handle_(handle) {}

    template <typename Struct, typename Function, typename... Args>
    Struct filled(Function function, Args... args) const {
        Struct result{};
        result.size = sizeof result;
        detail::check(function(get(), args..., &result));
        return result;
    }

    template <typename Function, typename... Args>
    Ranks listed(Function function, Args... args) const {
        const int* ranks = nullptr;
        std::size_t count = 0;
        detail::check(function(get(), args..., &ranks, &count));
        return {ranks, count};
    }

    template <typename Value>
    static std::optional<Value> unless_no_data(int status, const Value& value) {
        if (status == -FI_ENODATA) return std::nullopt;
        detail::check(status);
        return value;
    }

    std::unique_ptr<fabtopo_cluster, Close> handle_;
};

}  // namespace fabtopo_cxx

#endif
