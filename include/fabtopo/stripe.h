/*
 * A stripe divides the transfers to one peer among pairs of NICs. It starts from the plan's
 * weights, follows what the pairs really carry, and sends a piece again if its pair fails or falls
 * silent. The caller does all the writing: no byte passes through a stripe, and it starts no
 * thread. <fabtopo/fabtopo.h> has the conventions, and transfer.md walks through a use. From
 * version 1.3.
 *
 * One thread at a time may use a stripe. `now_ns` is the time in nanoseconds on a clock that does
 * not jump, such as CLOCK_MONOTONIC.
 */
#ifndef FABTOPO_STRIPE_H
#define FABTOPO_STRIPE_H

#include <fabtopo/pairing.h>

#ifdef __cplusplus
extern "C" {
#endif

struct fabtopo_stripe;

/*
 * Makes a stripe from this end's offer and the peer's; see fabtopo_offer(). Only the end that
 * writes needs one. It uses the pairs of fabtopo_pair_offers(). Where those fail it tries others,
 * so both ends must be ready to open any NIC of their offers, backups too. It fails as that call
 * does, and in one more way.
 *   -FI_EHOSTUNREACH  no two NICs can meet; the message says why
 */
int fabtopo_stripe_open(const char* local, const char* remote, struct fabtopo_stripe** stripe);

/* Accepts NULL. Pieces that are under way may still land. */
void fabtopo_stripe_close(struct fabtopo_stripe* stripe);

/*
 * Gives it news. `local` and `remote` are new offers, and `up` has `count` entries from
 * fabtopo_watch_read(). Each may be NULL if it has not changed. The pieces on a NIC that is down or
 * no longer offered are given up at once. After a failure nothing has changed.
 */
int fabtopo_stripe_update(struct fabtopo_stripe* stripe, const char* local, const char* remote,
                          const unsigned char* up, size_t count);

/*
 * Adds a transfer: `length` bytes from `offset` on, in whatever `context` stands for. Its pieces
 * are parts of that range, and are cut in multiples of 4 KiB from its start. Any number of
 * transfers may wait. They are done in the order in which they were added, but their pieces land in
 * any order.
 *   -FI_EINVAL  the range ends beyond SIZE_MAX
 */
int fabtopo_stripe_add(struct fabtopo_stripe* stripe, void* context, size_t offset, size_t length);

enum fabtopo_action {
    /* Nothing, until the next report, addition or news, or until `wake_ns`. */
    FABTOPO_WAIT,
    /*
     * Write `length` bytes at `offset` of `context` from the NIC `local` to the peer's NIC
     * `remote`, and report `id` when they have landed, as FI_DELIVERY_COMPLETE tells. A piece of
     * length 0 tries the pair out. It has no context, and any write or read that changes nothing
     * will do for it.
     */
    FABTOPO_WRITE,
    /*
     * Pieces that were given up may still arrive at the peer's NIC `remote`. Have the peer make
     * sure that no earlier write of this stripe can land through that NIC, and report `id` when it
     * has answered. transfer.md tells how. The other NICs carry on meanwhile. A pair that stays
     * silent is fenced now and then too, since that gives it a new connection.
     */
    FABTOPO_FENCE,
    /* All bytes of `context` have landed, and none can land later. The peer may reuse them. */
    FABTOPO_DONE
};

/* Members that its action does not name are 0. Callers allocate it, so it never grows. */
struct fabtopo_step {
    enum fabtopo_action action;
    uint64_t id;   /* never 0, and never used again */
    size_t local;  /* fabtopo_nic.id in this end's topology */
    size_t remote; /* fabtopo_nic.id in the peer's topology */
    void* context;
    size_t offset;
    size_t length;
    uint64_t wake_ns; /* UINT64_MAX if nothing is due */
};

/*
 * Tells what to do next. Call it until it says FABTOPO_WAIT. Report the completions that have come
 * first, or their pieces may be taken for overdue. A pair has at most 8 pieces of up to 4 MiB under
 * way. It allocates nothing and makes no system call.
 *   -FI_ETIMEDOUT  no byte has landed for 30 s. The stripe goes on trying if it is called again
 */
int fabtopo_stripe_next(struct fabtopo_stripe* stripe, uint64_t now_ns, struct fabtopo_step* step);

/*
 * Reports a write or a fence. `status` is 0 if it is done, -FI_EAGAIN if the provider did not take
 * the write, and any other code if it failed. Report a piece however late it ends: one that was
 * fenced meanwhile is passed over. It allocates nothing and makes no system call.
 */
int fabtopo_stripe_report(struct fabtopo_stripe* stripe, uint64_t id, int status, uint64_t now_ns);

/*
 * The pairs that it uses now, with weights that follow what they have carried. Until one has
 * answered, they are the planned ones.
 * `*count` holds the room at `pairs`, and receives the number of pairs.
 *   -FI_ETOOSMALL  they do not fit; `pairs` may be NULL to ask
 */
int fabtopo_stripe_pairs(const struct fabtopo_stripe* stripe, struct fabtopo_pair* pairs,
                         size_t* count);

#ifdef __cplusplus
}
#endif

#endif
