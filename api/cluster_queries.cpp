#include <algorithm>
#include <cstring>

#include <fabtopo/cluster.h>

#include "api/cluster_handle.hpp"
#include "api/pairing.hpp"
#include "api/sized.hpp"
#include "api/status.hpp"
#include "topo/cluster/pairing.hpp"
#include "topo/cluster/report.hpp"

namespace {

using ft::cluster::Rank;
using ft::cluster::Tier;

static_assert(static_cast<int>(Tier::rdma) == FABTOPO_TIER_RDMA);

/// A negative number becomes one that is too large for any list.
Rank unsigned_of(int number) noexcept { return static_cast<Rank>(number); }

int check_below(const char* noun, int number, size_t count) noexcept {
    if (unsigned_of(number) < count) return 0;
    return ft::fail(FI_EINVAL, "there is no {} {}, but {} in all", noun, number, count);
}

int check_rank(const fabtopo_cluster* cluster, int rank) noexcept {
    return check_below("rank", rank, cluster->cluster.size());
}

int check_tier(fabtopo_tier tier) noexcept {
    return check_below("tier", static_cast<int>(tier), ft::cluster::all_tiers.size());
}

int check_shape(const fabtopo_cluster* cluster) noexcept {
    if (cluster->cluster.shape()) return 0;
    return ft::fail(FI_ENODATA, "there are no coordinates, since {}", cluster->info.uneven);
}

const char* unless_empty(std::string_view text) noexcept {
    return text.empty() ? nullptr : text.data();
}

int begin_list(const char* function, const fabtopo_cluster* cluster, const int** ranks,
               size_t* count) noexcept {
    if (count != nullptr) *count = 0;
    return ft::begin_call(function, ranks, cluster, count);
}

int give_list(ft::cluster::Ranks members, const int** ranks, size_t* count) noexcept {
    *ranks = reinterpret_cast<const int*>(members.data());
    *count = members.size();
    return 0;
}

int give_group(const char* noun, const ft::cluster::Groups& groups, int group, const int** ranks,
               size_t* count) noexcept {
    if (const int status = check_below(noun, group, groups.size())) return status;
    return give_list(groups[unsigned_of(group)], ranks, count);
}

}  // namespace

const fabtopo_cluster_info* fabtopo_cluster_describe(const fabtopo_cluster* cluster) {
    return cluster != nullptr ? &cluster->info : nullptr;
}

int fabtopo_cluster_rank(const fabtopo_cluster* cluster, int rank, fabtopo_rank* info) {
    fabtopo_rank result{};
    if (const int status = ft::begin_call(__func__, &result, cluster, info)) return status;
    if (const int status = check_rank(cluster, rank)) return status;
    const ft::cluster::RankTable& rank_table = cluster->cluster.rank_table();
    const auto entry = rank_table[unsigned_of(rank)];
    result.host = static_cast<int>(cluster->cluster.hosts().of(unsigned_of(rank)));
    result.domain = static_cast<int>(cluster->cluster.domains().of(unsigned_of(rank)));
    result.host_id = rank_table.texts()[entry.host].data();
    result.hostname = unless_empty(rank_table.texts()[entry.hostname]);
    result.platform = unless_empty(rank_table.texts()[entry.platform]);
    result.platform_version = unless_empty(rank_table.texts()[entry.platform_version]);
    result.model = unless_empty(rank_table.texts()[entry.model]);
    if (const auto pci = entry.pci) {
        // PciAddress::text() would allocate for a wide domain.
        fmt::format_to_n(result.pci, sizeof result.pci - 1, "{:04x}:{:02x}:{:02x}.{:x}",
                         pci->domain, pci->bus, pci->device, pci->function);
    }
    result.partition = static_cast<int>(entry.partition);
    const ft::FabricId fabric = rank_table.fabric(unsigned_of(rank));
    std::ranges::copy(fabric.id, result.fabric_id);
    result.clique = fabric.clique;
    result.rails = entry.rail_count;
    return ft::guarded([&] { ft::write_sized(result, *info, "fabtopo_rank"); });
}

int fabtopo_cluster_rail(const fabtopo_cluster* cluster, int rank, size_t index,
                         fabtopo_rank_rail* rail) {
    fabtopo_rank_rail result{};
    if (const int status = ft::begin_call(__func__, &result, cluster, rail)) return status;
    if (const int status = check_rank(cluster, rank)) return status;
    const ft::cluster::RankTable& rank_table = cluster->cluster.rank_table();
    if (index >= rank_table[unsigned_of(rank)].rail_count)
        return ft::fail(FI_EINVAL, "rank {} has no rail at index {}", rank, index);
    const ft::cluster::RailView found = rank_table.rail(unsigned_of(rank), index);
    result.id = found.id ? static_cast<int>(*found.id) : -1;
    result.name = unless_empty(found.name);
    result.network = unless_empty(found.network);
    result.subnet = unless_empty(found.subnet);
    result.bandwidth_bps = found.bandwidth ? found.bandwidth->in_bps() : 0;
    return ft::guarded([&] { ft::write_sized(result, *rail, "fabtopo_rank_rail"); });
}

const char* fabtopo_tier_name(fabtopo_tier tier) {
    return static_cast<unsigned>(tier) <= FABTOPO_TIER_RDMA ? name_of(static_cast<Tier>(tier))
                                                            : nullptr;
}

int fabtopo_cluster_tier(const fabtopo_cluster* cluster, int a, int b, fabtopo_tier* tier) {
    if (const int status = ft::begin_call(__func__, tier, cluster)) return status;
    *tier = FABTOPO_TIER_RDMA;
    if (const int status = check_rank(cluster, a)) return status;
    if (const int status = check_rank(cluster, b)) return status;
    *tier = static_cast<fabtopo_tier>(cluster->cluster.tier(unsigned_of(a), unsigned_of(b)));
    return 0;
}

int fabtopo_cluster_peer_count(const fabtopo_cluster* cluster, int rank, fabtopo_tier tier,
                               size_t* count) {
    if (const int status = ft::begin_call(__func__, count, cluster)) return status;
    if (const int status = check_rank(cluster, rank)) return status;
    if (const int status = check_tier(tier)) return status;
    *count = cluster->cluster.peers(unsigned_of(rank), static_cast<Tier>(tier)).size();
    return 0;
}

int fabtopo_cluster_peer_at(const fabtopo_cluster* cluster, int rank, fabtopo_tier tier,
                            size_t index, int* peer) {
    if (const int status = ft::begin_call(__func__, peer, cluster)) return status;
    if (const int status = check_rank(cluster, rank)) return status;
    if (const int status = check_tier(tier)) return status;
    const auto peers = cluster->cluster.peers(unsigned_of(rank), static_cast<Tier>(tier));
    if (index >= peers.size()) {
        return ft::fail(FI_EINVAL, "rank {} has no {} peer at index {}", rank,
                        fabtopo_tier_name(tier), index);
    }
    *peer = static_cast<int>(peers[index]);
    return 0;
}

int fabtopo_cluster_group_count(const fabtopo_cluster* cluster, fabtopo_tier tier) {
    if (cluster == nullptr || fabtopo_tier_name(tier) == nullptr) return 0;
    return static_cast<int>(cluster->cluster.groups(static_cast<Tier>(tier)).size());
}

int fabtopo_cluster_group_of(const fabtopo_cluster* cluster, fabtopo_tier tier, int rank,
                             int* group, int* position) {
    if (const int status = ft::begin_call(__func__, group, cluster)) return status;
    if (const int status = check_rank(cluster, rank)) return status;
    if (const int status = check_tier(tier)) return status;
    const auto& groups = cluster->cluster.groups(static_cast<Tier>(tier));
    if (groups.size() == 0) return ft::fail(FI_ENODATA, "no rank is in a fabric");
    *group = static_cast<int>(groups.of(unsigned_of(rank)));
    if (position != nullptr) *position = static_cast<int>(groups.position(unsigned_of(rank)));
    return 0;
}

int fabtopo_cluster_group_ranks(const fabtopo_cluster* cluster, fabtopo_tier tier, int group,
                                const int** ranks, size_t* count) {
    if (const int status = begin_list(__func__, cluster, ranks, count)) return status;
    if (const int status = check_tier(tier)) return status;
    return give_group("group", cluster->cluster.groups(static_cast<Tier>(tier)), group, ranks,
                      count);
}

int fabtopo_cluster_host_ranks(const fabtopo_cluster* cluster, int host, const int** ranks,
                               size_t* count) {
    if (const int status = begin_list(__func__, cluster, ranks, count)) return status;
    return give_group("host", cluster->cluster.hosts(), host, ranks, count);
}

int fabtopo_cluster_domain_ranks(const fabtopo_cluster* cluster, int domain, const int** ranks,
                                 size_t* count) {
    if (const int status = begin_list(__func__, cluster, ranks, count)) return status;
    return give_group("domain", cluster->cluster.domains(), domain, ranks, count);
}

int fabtopo_cluster_coords(const fabtopo_cluster* cluster, int rank, int coords[3]) {
    if (const int status = ft::begin_call(__func__, coords, cluster)) return status;
    if (const int status = check_rank(cluster, rank)) return status;
    if (const int status = check_shape(cluster)) return status;
    std::ranges::copy(*cluster->cluster.coordinates(unsigned_of(rank)), coords);
    return 0;
}

int fabtopo_cluster_ranks_at(const fabtopo_cluster* cluster, const int coords[3], const int** ranks,
                             size_t* count) {
    if (const int status = begin_list(__func__, cluster, ranks, count)) return status;
    if (const int status = ft::begin_call(__func__, ranks, coords)) return status;
    if (const int status = check_shape(cluster)) return status;
    const auto members = cluster->cluster.ranks_at(
        {unsigned_of(coords[0]), unsigned_of(coords[1]), unsigned_of(coords[2])});
    if (!members.empty()) return give_list(members, ranks, count);
    const int* const shape = cluster->info.shape;
    return ft::fail(FI_EINVAL, "({}, {}, {}) is outside the shape {} x {} x {}", coords[0],
                    coords[1], coords[2], shape[0], shape[1], shape[2]);
}

int fabtopo_cluster_pair_rails(const fabtopo_cluster* cluster, int local, int remote,
                               unsigned flags, size_t* local_rails, size_t* remote_rails,
                               size_t* count) {
    const size_t room = count && local_rails && remote_rails ? *count : 0;
    if (const int status = ft::begin_call(__func__, count, cluster)) return status;
    if (const int status = check_rank(cluster, local)) return status;
    if (const int status = check_rank(cluster, remote)) return status;
    return ft::guarded([&] {
        const ft::cluster::RankTable& ranks = cluster->cluster.rank_table();
        auto pairs =
            ft::pair_for_caller("fabtopo_cluster_pair_rails",
                                ends_of(ranks, unsigned_of(local), unsigned_of(remote)), flags);
        // Callers index their own rails with the result, so it must name no backup.
        const std::size_t dropped = std::erase_if(pairs, [&](const ft::cluster::RailPair& pair) {
            return pair.local >= ranks[unsigned_of(local)].rail_count ||
                   pair.remote >= ranks[unsigned_of(remote)].rail_count;
        });
        if (dropped > 0 && pairs.empty())
            ft::fail(0, "the ranks meet only through backups, which fabtopo_cluster_pairs() gives");
        ft::count_pairs(pairs, room, *count);
        std::ranges::transform(pairs, local_rails, &ft::cluster::RailPair::local);
        std::ranges::transform(pairs, remote_rails, &ft::cluster::RailPair::remote);
    });
}

int fabtopo_cluster_pairs(const fabtopo_cluster* cluster, int local, int remote, unsigned flags,
                          fabtopo_pair* pairs, size_t* count) {
    const size_t room = count != nullptr && pairs != nullptr ? *count : 0;
    if (const int status = ft::begin_call(__func__, count, cluster)) return status;
    if (const int status = check_rank(cluster, local)) return status;
    if (const int status = check_rank(cluster, remote)) return status;
    const ft::cluster::RankTable& ranks = cluster->cluster.rank_table();
    const auto id_of = [&](int rank, size_t index) {
        const auto id = ranks.rail(unsigned_of(rank), index).id;
        if (!id)
            throw ft::Error(FI_ENODATA, "the record of rank {} has a rail without an id", rank);
        return *id;
    };
    return ft::guarded([&] {
        const auto found =
            ft::pair_for_caller("fabtopo_cluster_pairs",
                                ends_of(ranks, unsigned_of(local), unsigned_of(remote)), flags);
        ft::count_pairs(found, room, *count);
        std::ranges::transform(found, pairs, [&](const ft::cluster::RailPair& pair) {
            return fabtopo_pair{id_of(local, pair.local), id_of(remote, pair.remote), pair.weight};
        });
    });
}

int fabtopo_cluster_oddity(const fabtopo_cluster* cluster, size_t index,
                           const fabtopo_oddity** oddity) {
    if (const int status = ft::begin_call(__func__, oddity, cluster)) return status;
    return ft::guarded([&] {
        const auto& structs = cluster->oddities().structs;
        if (index < structs.size()) *oddity = &structs[index];
    });
}

int fabtopo_cluster_report(const fabtopo_cluster* cluster, fabtopo_report report,
                           fabtopo_write_fn write, void* context) {
    if (cluster == nullptr || write == nullptr)
        return ft::fail(FI_EINVAL, "{}: an argument is NULL", __func__);
    if (const int status = check_below("report", report, FABTOPO_REPORT_RECORDS + 1)) return status;
    const auto writer = [&](std::string_view text) {
        if (const int status = write(context, text.data(), text.size()))
            throw ft::Error(FI_EIO, "the writer returned {}", status);
    };
    return ft::guarded([&] {
        if (report == FABTOPO_REPORT_RECORDS) {
            write_records(cluster->cluster, writer);
        } else if (report == FABTOPO_REPORT_JSON) {
            write_json(cluster->cluster, cluster->oddities().found, writer);
        } else {
            write_summary(cluster->cluster, cluster->oddities().found,
                          report == FABTOPO_REPORT_DETAILS, writer);
        }
    });
}
