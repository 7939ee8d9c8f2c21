/* Pairing this side's rails with the peer's, at the start and after every change. */
#include "engine.h"

#include <sched.h>
#include <stdlib.h>

static void read_links(struct side* side) {
    unsigned char* now = side->up + side->nics;
    check(side, "watching", fabtopo_watch_read(side->watch, now, side->nics));
    for (size_t id = 0; id < side->nics; id++) {
        if (now[id] == side->up[id]) continue;
        side->up[id] = now[id];
        side->rails[id].faulty = 0;
        side->changed = 1;
        close_rail(side, id);
    }
}

/* The buffer's rails that work, else the best backup that does. */
static void make_offer(const struct side* side, char* offer, size_t* length) {
    const struct fabtopo_buffer* buffer = &side->buffer;
    const struct fabtopo_rails* backups = NULL;
    check(side, "finding backups",
          fabtopo_backups(side->topology, buffer->accelerator, buffer->numa, &backups));
    const struct fabtopo_nic** nics = allocate(side, side->nics, sizeof(struct fabtopo_nic*));
    struct fabtopo_rails working = {0, nics};
    for (size_t i = 0; i < buffer->rails->count; i++) {
        const struct fabtopo_nic* nic = buffer->rails->nics[i];
        if (side->up[nic->id] && !side->rails[nic->id].faulty) nics[working.count++] = nic;
    }
    for (size_t i = 0; i < backups->count && working.count == 0; i++) {
        const struct fabtopo_nic* nic = backups->nics[i];
        if (side->up[nic->id] && !side->rails[nic->id].faulty) nics[working.count++] = nic;
    }
    size_t faulty = 0;
    for (size_t id = 0; id < side->nics; id++) faulty += (size_t)side->rails[id].faulty;
    if (faulty == buffer->rails->count + backups->count)
        die(side, "pairing", "every rail is faulty");
    check(
        side, "making an offer",
        fabtopo_offer(side->topology, buffer->accelerator, buffer->numa, &working, offer, length));
    free(nics);
}

void pair_up(struct side* side) {
    static char own[FABTOPO_OFFER_MAX];
    static char other[FABTOPO_OFFER_MAX];
    size_t length = sizeof own;
    read_links(side);
    side->changed = 0;
    make_offer(side, own, &length);
    tell(side, &length, sizeof length);
    tell(side, own, length);
    hear(side, &length, sizeof length);
    if (length >= sizeof other) die(side, "pairing", "the other process is no stripe");
    hear(side, other, length);
    side->pair_count = FABTOPO_PAIRS_MAX;
    check(side, "pairing", fabtopo_pair_offers(own, other, 0, side->pairs, &side->pair_count));
}

void progress(struct side* side) {
    for (size_t id = 0; id < side->nics; id++) {
        struct fid_cq* cq = side->rails[id].cq;
        struct fi_cq_entry entry;
        struct fi_cq_err_entry error[2] = {{0}}; /* room for what API 1.20 adds to older headers' */
        const ssize_t count = cq != NULL ? fi_cq_read(cq, &entry, 1) : 0;
        if (count == 1) {
            ((struct write*)entry.op_context)->serial = 0;
            side->unfinished--;
        } else if (count < 0 && count != -FI_EAGAIN) {
            fail_rail(side, id, fi_cq_readerr(cq, error, 0) == 1 ? error->err : (int)-count);
        }
    }
    if (is_readable(side->events)) read_links(side);
    sched_yield();
}
