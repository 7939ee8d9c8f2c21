/* The writer does what its stripe says. */
#include "engine.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rdma/fi_rma.h>

enum { WRITES = 4096 };

/* The way from one of our NICs to the buffer on one of the target's. */
struct route {
    int is_known;
    fi_addr_t peer;
    uint64_t key, address;
};

static struct fabtopo_stripe* stripe;
static struct route* routes; /* by the target's NIC, then by ours */
/* The provider owns a write's context until it completes, even if the stripe has given it up. */
static struct write {
    struct fi_context context;
    uint64_t id; /* 0 if it is free */
} writes[WRITES];

/* Reads one message. An offer makes the stripe, or is news for it. */
static struct message hear_message(struct side* side) {
    static char offer[FABTOPO_OFFER_MAX];
    struct message message;
    hear(side, &message, sizeof message);
    if (message.word != OFFER) return message;
    if (message.number >= sizeof offer) die(side, "read", "the other process is no stripe");
    hear(side, offer, message.number);
    offer[message.number] = '\0';
    check(side, "pairing",
          stripe == NULL ? fabtopo_stripe_open(make_offer(side, NULL), offer, &stripe)
                         : fabtopo_stripe_update(stripe, NULL, offer, NULL, 0));
    return message;
}

static struct message ask(struct side* side, enum word word, size_t id) {
    struct message message = {.word = word, .number = id};
    tell(side, &message, sizeof message);
    do message = hear_message(side);
    while (message.word == OFFER);
    return message;
}

/* Returns 0, or what to report. */
static int post(struct side* side, const struct fabtopo_step* step) {
    const struct fabtopo_region* region = region_on(side, step->local);
    const struct rail* rail = &side->rails[step->local];
    struct route* route = &routes[step->remote * side->nics + step->local];
    if (region != NULL && !route->is_known) {
        const struct message target = ask(side, ADDRESS, step->remote);
        *route = (struct route){.key = target.key, .address = target.address};
        route->is_known =
            target.is_open && fi_av_insert(rail->av, target.name, 1, &route->peer, 0, NULL) == 1;
    }
    if (region == NULL || !route->is_known) return -FI_EHOSTUNREACH;

    struct write* write = writes;
    while (write < writes + WRITES && write->id != 0) write++;
    if (write == writes + WRITES) return -FI_EAGAIN;
    const ssize_t status = fi_write(
        rail->endpoint, (char*)side->buffer.range.iov_base + step->offset, step->length,
        fi_mr_desc(region->mr), route->peer, route->address + step->offset, route->key, write);
    if (status == 0) write->id = step->id;
    return (int)status;
}

static void report_news(struct side* side) {
    for (size_t id = 0; id < side->nics; id++) {
        for (struct fid_cq* cq = side->rails[id].cq; cq != NULL;) {
            /* It has room for what API 1.20 adds to older headers. */
            struct fi_cq_err_entry entry[2] = {{0}};
            const ssize_t count = fi_cq_read(cq, entry, 1);
            if (count != 1 && (count != -FI_EAVAIL || fi_cq_readerr(cq, entry, 0) != 1)) break;
            struct write* write = entry->op_context;
            if (write == NULL) continue;
            fabtopo_stripe_report(stripe, write->id, count == 1 ? 0 : -FI_EIO, now_ns());
            write->id = 0;
        }
    }
    if (is_readable(side->in)) hear_message(side);
    check(side, "watching", fabtopo_watch_read(side->watch, side->up, side->nics));
    check(side, "watching", fabtopo_stripe_update(stripe, NULL, NULL, side->up, side->nics));
}

/* Returns the number of pieces. */
static size_t write_buffer(struct side* side) {
    check(side, "writing", fabtopo_stripe_add(stripe, NULL, 0, side->length));
    for (size_t pieces = 0;; report_news(side)) {
        struct fabtopo_step step;
        do {
            check(side, "writing", fabtopo_stripe_next(stripe, now_ns(), &step));
            if (step.action == FABTOPO_DONE) return pieces;
            if (step.action == FABTOPO_WRITE) {
                const int status = post(side, &step);
                if (status != 0) fabtopo_stripe_report(stripe, step.id, status, now_ns());
                pieces += status == 0 && step.length > 0;
            } else if (step.action == FABTOPO_FENCE) {
                ask(side, FENCE, step.remote);
                memset(&routes[step.remote * side->nics], 0, side->nics * sizeof *routes);
                fabtopo_stripe_report(stripe, step.id, 0, now_ns());
                printf("writer: the target has fenced its NIC %zu\n", step.remote);
                /* In a write, rxm would find the connection closed and its last message unread. */
                report_news(side);
            }
        } while (step.action != FABTOPO_WAIT);
        sched_yield();
    }
}

/*
 * rxm of libfabric 1.17 can crash if a connection is closed while it is being made. It refuses
 * writes until the connection stands, so this waits until each route has taken one.
 */
static void finish_connecting(struct side* side, size_t route_count) {
    const uint64_t end = now_ns() + 3000000000U;
    for (size_t i = 0; i < route_count; i++) {
        const struct fabtopo_step probe = {
            .id = UINT64_MAX, .local = i % side->nics, .remote = i / side->nics};
        while (routes[i].is_known && post(side, &probe) == -FI_EAGAIN && now_ns() < end)
            report_news(side);
    }
    for (const uint64_t start = now_ns(); now_ns() - start < 50000000;) report_news(side);
}

static void print_pairs(const struct side* side) {
    struct fabtopo_pair pairs[FABTOPO_PAIRS_MAX];
    size_t count = FABTOPO_PAIRS_MAX;
    check(side, "listing the pairs", fabtopo_stripe_pairs(stripe, pairs, &count));
    printf("writer: %s memory, %s rails", fabtopo_memory_name(side->buffer.kind),
           fabtopo_provider(side->topology));
    for (const struct fabtopo_pair* pair = pairs; pair < pairs + count; pair++)
        printf(" %s (%.0f%%)", fabtopo_nic_at(side->topology, pair->local)->name,
               100 * pair->weight);
    printf("\n");
}

void run_writer(struct side* side, int loops) {
    size_t remote_nics = 0;
    tell(side, &side->length, sizeof side->length);
    open_side(side);
    hear(side, &remote_nics, sizeof remote_nics);
    routes = allocate(side, remote_nics, side->nics * sizeof *routes);
    hear_message(side);
    print_pairs(side);
    uint64_t round = 0;
    do {
        fill(side, ++round);
        report_news(side);
        const uint64_t start = now_ns();
        const size_t pieces = write_buffer(side);
        const double mbps = (double)side->length * 8e3 / (double)(now_ns() - start);
        ask(side, VERIFY, 0);
        print_pairs(side);
        printf("writer: all %zu bytes of %zu pieces are right, at %.0f Mb/s\n", side->length,
               pieces, mbps);
    } while (loops && !is_readable(STDIN_FILENO));
    finish_connecting(side, remote_nics * side->nics);
    fabtopo_stripe_close(stripe);
    close_side(side);
    free(routes);
}
