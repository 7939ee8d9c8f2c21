#include "api/pairing.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "api/handle.hpp"
#include "api/status.hpp"
#include "topo/base/error.hpp"
#include "topo/base/log.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace {

static_assert(FABTOPO_OFFER_MAX == ft::cluster::max_record_bytes + 1);
static_assert(FABTOPO_PAIRS_MAX == 2 * ft::cluster::max_rails);

std::atomic_flag has_warned_of_flags;

/// Neither end can see the other's flags, and ends that disagree hang. So unlike a topology's log,
/// this line is written unless the user turns it off.
void warn_once_of_flags(const char* function, const ft::cluster::Ends& ends, ft::Wiring flags) {
    if (has_warned_of_flags.test() || !depends_on_flags(ends, flags) ||
        has_warned_of_flags.test_and_set() ||
        ft::lower(ft::trim(ft::resolve(ft::Setting::log))) == "off")
        return;
    ft::Log(ft::LogLevel::warn)
        .write(ft::LogLevel::warn,
               "{}: a peer that does not pass the same flags gets other pairs. Set "
               "FABTOPO_WIRING={} in their place, which both ends see",
               function, name_of(flags));
}

}  // namespace

ft::cluster::RailOffer ft::read_offer(const char* which, const char* text) {
    return about(which, [&] {
        return cluster::parse_offer({text, strnlen(text, FABTOPO_OFFER_MAX)});
    });
}

std::vector<ft::cluster::RailPair> ft::pair_for_caller(const char* function,
                                                       const cluster::Ends& ends, unsigned flags) {
    if ((flags & ~(FABTOPO_PAIR_ROUTED | FABTOPO_PAIR_ISOLATED)) != 0)
        throw Error(FI_EBADFLAGS, "{}: unknown flags {:#x}", function, flags);
    const Wiring said{(flags & FABTOPO_PAIR_ROUTED) != 0, (flags & FABTOPO_PAIR_ISOLATED) != 0};
    warn_once_of_flags(function, ends, said);
    auto pairs = agreed_pairs(ends, said);
    if (pairs.empty()) {
        fail(0, "no NICs meet: {}",
             why_no_pairs(ends, said,
                          {"this end", "the peer", "pass FABTOPO_PAIR_ROUTED at both ends"}));
    }
    return pairs;
}

void ft::count_pairs(const std::vector<cluster::RailPair>& pairs, std::size_t room,
                     std::size_t& count) {
    count = pairs.size();
    if (count > room) throw Error(FI_ETOOSMALL, "there are {} pairs", count);
}

int fabtopo_weights(const fabtopo* topology, const fabtopo_accelerator* accelerator, int numa,
                    const fabtopo_rails* rails, double* weights) {
    if (const int status = ft::require_arguments(__func__, topology, rails)) return status;
    ft::RailOwner owner;
    if (const int status = topology->find_owner(accelerator, numa, owner)) return status;
    if (const int status = topology->check_set(*rails)) return status;
    if (rails->count == 0) return 0;
    if (const int status = ft::require_arguments(__func__, weights)) return status;
    topology->rail_sets.weigh(
        owner, [rails](size_t at) { return static_cast<ft::NicId>(rails->nics[at]->id); },
        {weights, rails->count});
    return 0;
}

int fabtopo_backups(const fabtopo* topology, const fabtopo_accelerator* accelerator, int numa,
                    const fabtopo_rails** backups) {
    if (const int status = ft::begin_call(__func__, backups, topology)) return status;
    ft::RailOwner owner;
    if (const int status = topology->find_owner(accelerator, numa, owner)) return status;
    *backups = &topology->backups_of(owner);
    return 0;
}

int fabtopo_offer(const fabtopo* topology, const fabtopo_accelerator* accelerator, int numa,
                  const fabtopo_rails* rails, char* text, size_t* length) {
    const size_t room = length != nullptr && text != nullptr ? *length : 0;
    if (const int status = ft::begin_call(__func__, length, topology, rails)) return status;
    ft::RailOwner owner;
    if (const int status = topology->find_owner(accelerator, numa, owner)) return status;
    if (const int status = topology->check_set(*rails)) return status;
    return ft::guarded([&] {
        const std::string line = topology->rail_sets.offer(owner, topology->ids_of(*rails));
        *length = line.size() + 1;
        if (*length > room) throw ft::Error(FI_ETOOSMALL, "the offer takes {} bytes", *length);
        std::memcpy(text, line.c_str(), *length);
    });
}

int fabtopo_pair_offers(const char* local, const char* remote, unsigned flags, fabtopo_pair* pairs,
                        size_t* count) {
    const size_t room = count != nullptr && pairs != nullptr ? *count : 0;
    if (const int status = ft::begin_call(__func__, count, local, remote)) return status;
    return ft::guarded([&] {
        const ft::cluster::RailOffer ours = ft::read_offer("the local offer", local);
        const ft::cluster::RailOffer theirs = ft::read_offer("the remote offer", remote);
        const auto found = ft::pair_for_caller("fabtopo_pair_offers", ends_of(ours, theirs), flags);
        ft::count_pairs(found, room, *count);
        std::ranges::transform(found, pairs, [&](const ft::cluster::RailPair& pair) {
            return fabtopo_pair{*ours[pair.local].id, *theirs[pair.remote].id, pair.weight};
        });
    });
}
