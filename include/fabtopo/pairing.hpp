// C++17 over <fabtopo/pairing.h>, whose comments are the reference.
#ifndef FABTOPO_PAIRING_HPP
#define FABTOPO_PAIRING_HPP

#include <cstddef>
#include <string>
#include <vector>

#include <fabtopo/memory.h>
#include <fabtopo/pairing.h>
#include <fabtopo/topology.hpp>

namespace fabtopo_cxx {

using Pair = fabtopo_pair;

// Where memory is. An accelerator or a looked-up buffer can be passed in its place.
struct Location {
    // Host memory, on that NUMA node or anywhere.
    static Location host(int node = FABTOPO_NUMA_UNKNOWN) noexcept { return {nullptr, node}; }

    Location(const Accelerator* owner, int node) noexcept : accelerator(owner), numa(node) {}
    Location(const Accelerator& owner) noexcept : Location(&owner, owner.numa) {}
    Location(const fabtopo_buffer& buffer) noexcept : Location(buffer.accelerator, buffer.numa) {}

    const Accelerator* accelerator;
    int numa;
};

// `parts` must have room for a weight for each rail. It allocates nothing.
inline void weights(const Topology& topology, Location location, const Rails& rails,
                    double* parts) {
    detail::check(
        fabtopo_weights(topology.get(), location.accelerator, location.numa, rails.get(), parts));
}

inline std::vector<double> weights(const Topology& topology, Location location,
                                   const Rails& rails) {
    std::vector<double> parts(rails.size());
    weights(topology, location, rails, parts.data());
    return parts;
}

inline Rails backups(const Topology& topology, Location location) {
    return detail::view_of(detail::call<const fabtopo_rails*>(fabtopo_backups, topology.get(),
                                                              location.accelerator, location.numa));
}

inline std::string offer(const Topology& topology, Location location, const Rails& rails) {
    std::vector<char> text(FABTOPO_OFFER_MAX);
    std::size_t length = text.size();
    detail::check(fabtopo_offer(topology.get(), location.accelerator, location.numa, rails.get(),
                                text.data(), &length));
    return text.data();
}

inline std::vector<Pair> pair_offers(const std::string& local, const std::string& remote,
                                     unsigned flags = 0) {
    return detail::list_of<Pair>(FABTOPO_PAIRS_MAX, fabtopo_pair_offers, local.c_str(),
                                 remote.c_str(), flags);
}

// Empty if there are pairs.
inline std::string why_no_pairs(const std::string& local, const std::string& remote,
                                unsigned flags = 0) {
    return pair_offers(local, remote, flags).empty() ? fabtopo_last_error() : "";
}

}  // namespace fabtopo_cxx

#endif
