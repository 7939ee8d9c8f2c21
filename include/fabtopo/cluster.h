/*
 * Many hosts: does a peer need a NIC at all, and which rails meet? <fabtopo/fabtopo.h> has the
 * conventions.
 *
 * Each rank makes a record of itself, and a cluster is made from all ranks' records. It never
 * changes, any number of threads may query it, and it needs no topology once it is made. What the
 * queries point to lives until fabtopo_cluster_close(). Unless they say otherwise they take no lock
 * and allocate nothing, and give -FI_EINVAL for a rank, tier, group or index that does not exist.
 */
#ifndef FABTOPO_CLUSTER_H
#define FABTOPO_CLUSTER_H

#include <fabtopo/pairing.h>
#include <fabtopo/topology.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- This rank's record ---- */

/* Zero it and set `size`. */
struct fabtopo_record_options {
    size_t size; /* sizeof(struct fabtopo_record_options) */
    /* NULL: as fabtopo_process_accelerator() says, with its partition. There may be none. */
    const struct fabtopo_accelerator* accelerator;
    int partition;            /* of `accelerator`; a negative one counts as 0 */
    enum fabtopo_scope scope; /* which of its rails to list */
    const char* host_id;      /* NULL: FABTOPO_HOST_ID. Empty, or neither: the kernel's boot id */
};

/* No record is longer, with its NUL. Most are below 2 KiB. */
#define FABTOPO_RECORD_MAX 65536

/*
 * Writes the record as one line of JSON, with a NUL and no newline. `options` may be NULL. `ranks`
 * is the size of the job, or 0 if it is unknown. `*length` holds the room at `text`, and receives
 * the room that the record takes.
 *   -FI_ETOOSMALL  it does not fit; `text` may be NULL to ask
 */
int fabtopo_cluster_record(const struct fabtopo* topology,
                           const struct fabtopo_record_options* options, int rank, int ranks,
                           char* text, size_t* length);

/* ---- Making a cluster ---- */

struct fabtopo_cluster;

/*
 * Puts the `length` bytes at `mine` of each rank R at `all` + R * `length`, in every rank, and
 * returns 0: MPI_Allgather() of MPI_BYTE. `length` is the same in all ranks, and below 65536. The
 * bytes are printable ASCII. `round` counts the calls of one gather from 0, to make a store's keys
 * unique.
 */
typedef int (*fabtopo_allgather_fn)(void* context, unsigned round, const void* mine, void* all,
                                    size_t length);

/*
 * Exchanges the records. All ranks must call it, even one that could not open its topology: that
 * passes NULL. Whatever is wrong with one rank's topology, options or record, it still takes part,
 * and then all ranks fail. Only a bad `rank`, `ranks` or `allgather`, or a lack of 8 bytes a rank,
 * keeps it from the first round. While it runs it holds the longest record once for each rank.
 *   -FI_ECANCELED  another rank failed; the message names it and its cause
 *   -FI_EIO        `allgather` failed, or returned something that no rank sent
 *   -FI_ENOSYS     a rank's record has a newer format
 */
int fabtopo_cluster_gather(const struct fabtopo* topology,
                           const struct fabtopo_record_options* options, int rank, int ranks,
                           fabtopo_allgather_fn allgather, void* context,
                           struct fabtopo_cluster** cluster);

/*
 * From records, one a line and in any order: in memory, or in a file ("-" is standard input). The
 * message of a failure names the line or the rank.
 *   -FI_EINVAL    a record is cut or bad, or a rank is missing or repeated
 *   -FI_ENOSYS    a record has a newer format
 *   -FI_EMSGSIZE  a line is too long, or there are more than 16,777,216
 */
int fabtopo_cluster_parse(const char* text, size_t length, struct fabtopo_cluster** cluster);
int fabtopo_cluster_read(const char* path, struct fabtopo_cluster** cluster);

/* Accepts NULL. */
void fabtopo_cluster_close(struct fabtopo_cluster* cluster);

/* ---- What it holds ---- */

struct fabtopo_cluster_info {
    int ranks;
    int hosts;
    int domains;        /* the fabrics, and one for each host that has ranks outside them */
    int fabrics;        /* multi-node NVLink or UALink domains */
    int accelerators;   /* physical ones, however many ranks share each */
    int devices;        /* the same, but each partition counts */
    int shape[3];       /* domains, hosts in each, devices in each; zeros if it is uneven */
    const char* uneven; /* why there is no shape, as a clause; NULL if there is one */
};

/* NULL only for NULL. */
const struct fabtopo_cluster_info* fabtopo_cluster_describe(const struct fabtopo_cluster* cluster);

/* A string is NULL where it is unknown, here and below. */
struct fabtopo_rank {
    size_t size;         /* sizeof(struct fabtopo_rank); the query fills the rest */
    int host;            /* hosts and domains are numbered by their lowest rank */
    int domain;          /* in the whole cluster, as `host` is */
    const char* host_id; /* never NULL */
    const char* hostname;
    const char* platform; /* "cuda" */
    const char* platform_version;
    const char* model;
    char pci[20]; /* "" for a rank without an accelerator */
    int partition;
    uint8_t fabric_id[16]; /* all zero outside any fabric */
    uint32_t clique;
    size_t rails;
};

int fabtopo_cluster_rank(const struct fabtopo_cluster* cluster, int rank,
                         struct fabtopo_rank* info);

struct fabtopo_rank_rail {
    size_t size; /* sizeof(struct fabtopo_rank_rail); the query fills the rest */
    int id;      /* fabtopo_nic.id on its own machine; -1 if unknown */
    const char* name;
    const char* network;
    const char* subnet;
    uint64_t bandwidth_bps;
};

/* In the record's order, which is that of struct fabtopo_rails. */
int fabtopo_cluster_rail(const struct fabtopo_cluster* cluster, int rank, size_t index,
                         struct fabtopo_rank_rail* rail);

/* ---- Tiers, peers and groups ---- */

enum fabtopo_tier {
    FABTOPO_TIER_NODE,   /* one host */
    FABTOPO_TIER_FABRIC, /* two hosts, with equal and nonzero fabric ids and equal cliques */
    FABTOPO_TIER_RDMA    /* only NICs join them */
};

/* "node", "fabric" or "rdma". NULL for another value. */
const char* fabtopo_tier_name(enum fabtopo_tier tier);

/* In constant time. */
int fabtopo_cluster_tier(const struct fabtopo_cluster* cluster, int a, int b,
                         enum fabtopo_tier* tier);

/*
 * The ranks at that tier from `rank`, ascending. The three sets are disjoint and cover the world,
 * so a rank is one of its own node peers. No set is stored or copied: an item is computed, in time
 * that depends on the size of the rank's host and domain alone.
 */
int fabtopo_cluster_peer_count(const struct fabtopo_cluster* cluster, int rank,
                               enum fabtopo_tier tier, size_t* count);
int fabtopo_cluster_peer_at(const struct fabtopo_cluster* cluster, int rank, enum fabtopo_tier tier,
                            size_t index, int* peer);

/*
 * Groups for communicators. NODE has the hosts. FABRIC has the domains, or no group at all if there
 * is no fabric. RDMA has one, the world. The count is 0 for NULL or another tier.
 */
int fabtopo_cluster_group_count(const struct fabtopo_cluster* cluster, enum fabtopo_tier tier);

/*
 * A rank's group and its place in it: the colour and key for MPI_Comm_split(). `position` may be
 * NULL.
 *   -FI_ENODATA  the tier has no groups
 */
int fabtopo_cluster_group_of(const struct fabtopo_cluster* cluster, enum fabtopo_tier tier,
                             int rank, int* group, int* position);

/* The ranks of a group, host or domain, ascending, as MPI_Group_incl() takes them. */
int fabtopo_cluster_group_ranks(const struct fabtopo_cluster* cluster, enum fabtopo_tier tier,
                                int group, const int** ranks, size_t* count);
int fabtopo_cluster_host_ranks(const struct fabtopo_cluster* cluster, int host, const int** ranks,
                               size_t* count);
int fabtopo_cluster_domain_ranks(const struct fabtopo_cluster* cluster, int domain,
                                 const int** ranks, size_t* count);

/* ---- Coordinates ---- */

/*
 * The domain, the host in that domain, and the device in that host, by address and partition.
 * Ranks that share a device share coordinates.
 *   -FI_ENODATA  the cluster is uneven; the message says how
 */
int fabtopo_cluster_coords(const struct fabtopo_cluster* cluster, int rank, int coords[3]);
int fabtopo_cluster_ranks_at(const struct fabtopo_cluster* cluster, const int coords[3],
                             const int** ranks, size_t* count);

/* ---- Rail pairing ---- */

/*
 * The weighted pairs of two ranks, as fabtopo_pair_offers() gives them for two offers, with the
 * same flags and the same use of `pairs` and `*count`. A rank's record has its backups and the
 * wiring too. Where there is no pair, fabtopo_last_error() says why.
 *   -FI_ENODATA  a record names a paired rail without its id
 */
int fabtopo_cluster_pairs(const struct fabtopo_cluster* cluster, int local, int remote,
                          unsigned flags, struct fabtopo_pair* pairs, size_t* count);

/*
 * Those of the same pairs that name no backup, without their weights: pair I is local_rails[I] and
 * remote_rails[I], as indices for fabtopo_cluster_rail(). There are none if no two of the ranks'
 * own rails can meet, and fabtopo_last_error() then says why.
 *
 * `*count` holds the room in each array, and receives the number of pairs. The sum of the two
 * ranks' rails is always enough. It allocates.
 *   -FI_ETOOSMALL  they do not fit; the arrays may be NULL to ask
 */
int fabtopo_cluster_pair_rails(const struct fabtopo_cluster* cluster, int local, int remote,
                               unsigned flags, size_t* local_rails, size_t* remote_rails,
                               size_t* count);

/* ---- Odd hosts and reports ---- */

/* One way in which a host differs from the majority. No string is NULL. */
struct fabtopo_oddity {
    int host; /* -1 if the hosts differ with no majority; the texts are then the two commonest */
    const char* aspect; /* "accelerators", "rails", "speeds", "subnets" or "platform" */
    const char* has;    /* for people: "7 H100" */
    const char* usual;  /* "8 H100" */
};

/* By host. Past the last it gives NULL and succeeds. The first call compares all hosts. */
int fabtopo_cluster_oddity(const struct fabtopo_cluster* cluster, size_t index,
                           const struct fabtopo_oddity** oddity);

enum fabtopo_report {
    FABTOPO_REPORT_SUMMARY, /* for people, with long lists cut short */
    FABTOPO_REPORT_DETAILS, /* the same in full */
    FABTOPO_REPORT_JSON,    /* as `fabtopo cluster --json` */
    FABTOPO_REPORT_RECORDS  /* for fabtopo_cluster_read() */
};

/* Takes the next piece, which has no NUL. Anything but 0 ends the report with -FI_EIO. */
typedef int (*fabtopo_write_fn)(void* context, const char* text, size_t length);

/* It allocates. */
int fabtopo_cluster_report(const struct fabtopo_cluster* cluster, enum fabtopo_report report,
                           fabtopo_write_fn write, void* context);

#ifdef __cplusplus
}
#endif

#endif
