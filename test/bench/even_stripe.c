/*
 * Linked into the example, these take the place of the library's stripe. They give pieces of 256
 * KiB to the pairs in turn, as NIXL stripes, and know no failure.
 */
#include <fabtopo/fabtopo.h>

enum { PIECE = 256 * 1024, WINDOW = 8 };

struct fabtopo_stripe {
    struct fabtopo_pair pairs[FABTOPO_PAIRS_MAX];
    size_t under_way[FABTOPO_PAIRS_MAX];
    size_t count, turn, offset, end, unfinished;
};

int fabtopo_stripe_open(const char* local, const char* remote, struct fabtopo_stripe** stripe) {
    static struct fabtopo_stripe only = {.count = FABTOPO_PAIRS_MAX};
    *stripe = &only;
    return fabtopo_pair_offers(local, remote, 0, only.pairs, &only.count);
}

void fabtopo_stripe_close(struct fabtopo_stripe* stripe) { (void)stripe; }

int fabtopo_stripe_update(struct fabtopo_stripe* stripe, const char* local, const char* remote,
                          const unsigned char* up, size_t count) {
    (void)stripe, (void)local, (void)remote, (void)up, (void)count;
    return 0;
}

int fabtopo_stripe_add(struct fabtopo_stripe* stripe, void* context, size_t offset, size_t length) {
    (void)context;
    stripe->offset = offset;
    stripe->end = offset + length;
    stripe->unfinished = length / PIECE;
    return 0;
}

int fabtopo_stripe_next(struct fabtopo_stripe* stripe, uint64_t now_ns, struct fabtopo_step* step) {
    const size_t at = stripe->turn % stripe->count;
    (void)now_ns;
    *step = (struct fabtopo_step){.action = stripe->unfinished == 0 ? FABTOPO_DONE : FABTOPO_WAIT};
    if (stripe->offset == stripe->end || stripe->under_way[at] == WINDOW) return 0;
    *step = (struct fabtopo_step){.action = FABTOPO_WRITE,
                                  .id = at + 1,
                                  .local = stripe->pairs[at].local,
                                  .remote = stripe->pairs[at].remote,
                                  .offset = stripe->offset,
                                  .length = PIECE};
    stripe->offset += PIECE;
    stripe->under_way[at]++;
    stripe->turn++;
    return 0;
}

/* A refusal is always of the piece that was given out last. */
int fabtopo_stripe_report(struct fabtopo_stripe* stripe, uint64_t id, int status, uint64_t now_ns) {
    (void)now_ns;
    if (id > stripe->count) return 0;
    stripe->under_way[id - 1]--;
    if (status == 0) {
        stripe->unfinished--;
    } else {
        stripe->offset -= PIECE;
        stripe->turn--;
    }
    return 0;
}

int fabtopo_stripe_pairs(const struct fabtopo_stripe* stripe, struct fabtopo_pair* pairs,
                         size_t* count) {
    for (*count = 0; *count < stripe->count; ++*count) pairs[*count] = stripe->pairs[*count];
    return 0;
}
