/* The target tells the writer where to write, and checks what has arrived. */
#include "engine.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rdma/fi_cm.h>

static void tell_offer(const struct side* side) {
    const char* offer = make_offer(side, side->up);
    const struct message message = {.word = OFFER, .number = strlen(offer)};
    tell(side, &message, sizeof message);
    tell(side, offer, message.number);
}

static void describe_rail(struct side* side, struct message* message) {
    const struct fabtopo_region* region = region_on(side, message->number);
    size_t size = sizeof message->name;
    if (region == NULL) return;
    message->is_open =
        fi_getname(&side->rails[message->number].endpoint->fid, message->name, &size) == 0;
    message->key = fi_mr_key(region->mr);
    message->address = region->remote_address;
}

void run_target(struct side* side) {
    hear(side, &side->length, sizeof side->length);
    open_side(side);
    fill(side, 0);
    tell(side, &side->nics, sizeof side->nics);
    tell_offer(side);
    unsigned char* up = allocate(side, side->nics, 1);
    struct message message;
    for (uint64_t round = 1;; sched_yield()) {
        /* Some providers move data only while their queues are read. */
        for (size_t id = 0; id < side->nics; id++) {
            if (side->rails[id].cq != NULL) fi_cq_read(side->rails[id].cq, NULL, 0);
        }
        check(side, "watching", fabtopo_watch_read(side->watch, up, side->nics));
        if (memcmp(up, side->up, side->nics) != 0) {
            memcpy(side->up, up, side->nics);
            tell_offer(side);
        }
        if (!is_readable(side->in)) continue;
        if (read(side->in, &message, 1) != 1) break;
        hear(side, (char*)&message + 1, sizeof message - 1);
        if (message.number >= side->nics) die(side, "read", "the other process is no stripe");
        if (message.word == ADDRESS) describe_rail(side, &message);
        /* With its endpoint and its region gone, nothing that was written to the NIC can land. */
        if (message.word == FENCE) close_rail(side, message.number);
        if (message.word == VERIFY) verify(side, round++);
        tell(side, &message, sizeof message);
    }
    free(up);
    close_side(side);
}
