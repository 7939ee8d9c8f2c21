/*
 * Striping over a set of rails: its weights, its backups, and which of its NICs talks to which of a
 * peer's. <fabtopo/fabtopo.h> has the conventions. Any thread may call these.
 *
 * The memory in question is `accelerator`'s. If that is NULL, it is host memory on the NUMA node
 * `numa`, or anywhere for FABTOPO_NUMA_UNKNOWN. So those two members of a struct fabtopo_buffer can
 * be passed as they are. Neuron's runtime does not tell a buffer's accelerator, so name it with
 * fabtopo_lookup_on(), or the answers are those for host memory.
 *
 * A set is any struct fabtopo_rails: one from the library, or one that the caller fills with NICs
 * of this topology in any order, such as "my rails without the one that failed". It may be empty,
 * and may hold NICs that the plan does not use.
 *
 * The calls that take a topology fail with
 *   -FI_EINVAL  the accelerator or a NIC is not from this topology, or a set has a NIC twice
 *   -FI_ENODEV  there is no such NUMA node
 */
#ifndef FABTOPO_PAIRING_H
#define FABTOPO_PAIRING_H

#include <fabtopo/topology.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- One end ---- */

/*
 * Sets weights[I] to the part of the memory's traffic that rails->nics[I] should carry. Each is
 * above 0, and they sum to 1. For the memory's rails, in any order, they are the plan's
 * weights. Otherwise they follow the NICs' rates, and NICs behind one full PCIe link divide
 * that link. A NIC of unknown speed counts as the fastest. It allocates nothing and takes no lock.
 */
int fabtopo_weights(const struct fabtopo* topology, const struct fabtopo_accelerator* accelerator,
                    int numa, const struct fabtopo_rails* rails, double* weights);

/*
 * The usable NICs outside the memory's share, best first, and at most 256. Nearer NICs come first,
 * then faster ones, then those that fewer accelerators use. Neighbours start at different NICs.
 * NICs that a narrow link makes slow come late, and those pinned to another accelerator last. Host
 * memory that may be anywhere has none, since its share is every usable NIC.
 *
 * The list lives until fabtopo_close(). It allocates nothing; a memory's first call takes a lock.
 */
int fabtopo_backups(const struct fabtopo* topology, const struct fabtopo_accelerator* accelerator,
                    int numa, const struct fabtopo_rails** backups);

/* ---- Two ends ---- */

/* No offer is longer, with its NUL. Most are below 1 KiB. */
#define FABTOPO_OFFER_MAX 65536

/*
 * Writes an offer: a line of printable ASCII, with a NUL, that tells a peer of the set. It holds
 * each NIC's id, network, subnet and weighted rate, the site's wiring, and the best of the
 * memory's backups whose links are up now. It holds no endpoint address, so
 * send those beside it, by NIC id. The order of the set changes nothing. Offers carry their
 * format's version, and later versions of the library read earlier offers.
 *
 * `*length` holds the room at `text`, and receives the room that the offer takes. That grows if a
 * backup comes up between two calls.
 *   -FI_ETOOSMALL  it does not fit; `text` may be NULL to ask
 *   -FI_EMSGSIZE   the set has more than 256 NICs
 */
int fabtopo_offer(const struct fabtopo* topology, const struct fabtopo_accelerator* accelerator,
                  int numa, const struct fabtopo_rails* rails, char* text, size_t* length);

/* Two NICs that talk to each other. Callers allocate these, so it never grows. */
struct fabtopo_pair {
    size_t local;  /* fabtopo_nic.id in this end's topology */
    size_t remote; /* fabtopo_nic.id in the peer's topology */
    double weight; /* its part of the traffic; above 0, and all pairs' sum to 1 */
};

/* Two ends never have more pairs. */
#define FABTOPO_PAIRS_MAX 512

/*
 * Flags that say what the network joins. Both ends must pass the same, so prefer the wiring of
 * struct fabtopo_options or of a survey, which offers carry. If either offer has it, flags count
 * only with a peer of API 1.2 or earlier. Where flags change the pairs and the wiring could take
 * their place, one line in each process says so on standard error, unless FABTOPO_LOG is "off".
 */

/* Routers join the subnets, so NICs in different ones may pair. */
#define FABTOPO_PAIR_ROUTED 1U
/*
 * Only NICs with equal ids reach each other. It is for isolated rails that subnets do not tell
 * apart: those that share one InfiniBand prefix, or, with FABTOPO_PAIR_ROUTED, those where each
 * port has a subnet of its own.
 */
#define FABTOPO_PAIR_ISOLATED 2U

/*
 * Pairs this end's offer with a peer's. The peer, which passes them the other way round, gets the
 * same pairs with the same weights in the same order. It needs no topology, and it allocates.
 *
 * Pairs stay within a network and, unless the wiring is routed, a subnet. If it is unknown and the
 * ends share no subnet, NICs with equal ids pair as if routed. Pairs join EFAs that are the same
 * function of their cards, else NICs with equal ids, and load the end with fewer NICs by their
 * rates. A NIC that can meet none is in no pair. Weights follow what the slower end of each pair
 * can carry, so fast NICs pair with each other across ids where the network surely joins them.
 *
 * If no NIC of one set meets any of the other, as for two GPUs on isolated rails, the ends meet
 * through their backups. So be ready for a `local` that is not in your set but among
 * fabtopo_backups(). If the backups do not meet either, there are no pairs: the call succeeds,
 * and fabtopo_last_error() says why.
 *
 * `*count` holds the room at `pairs`, and receives the number of pairs.
 *   -FI_ETOOSMALL  they do not fit; `pairs` may be NULL to ask
 *   -FI_EINVAL     an offer is cut or bad; the message says which, and how
 *   -FI_EMSGSIZE   an offer is longer than FABTOPO_OFFER_MAX
 *   -FI_ENOSYS     an offer has a newer format
 *   -FI_EBADFLAGS  an unknown flag
 */
int fabtopo_pair_offers(const char* local, const char* remote, unsigned flags,
                        struct fabtopo_pair* pairs, size_t* count);

#ifdef __cplusplus
}
#endif

#endif
