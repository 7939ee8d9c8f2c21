/* The buffer: where it lives, and the pattern that it holds. */
#include "engine.h"

#include <stdio.h>
#include <stdlib.h>

/* This process's accelerator, else the first that a runtime shows. NULL if there is none. */
static const struct fabtopo_device* find_device(const struct side* side) {
    const struct fabtopo_accelerator* own = NULL;
    int partition = 0;
    if (fabtopo_process_accelerator(side->topology, &own, &partition) != 0)
        say(side, "choosing a device", fabtopo_last_error());
    const enum fabtopo_runtime runtimes[] = {FABTOPO_RUNTIME_CUDA, FABTOPO_RUNTIME_HIP};
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++) {
        const struct fabtopo_device* device = NULL;
        const int status = own != NULL
                               ? fabtopo_device_by_accelerator(side->topology, runtimes[i], own,
                                                               partition, &device)
                               : fabtopo_device_by_ordinal(side->topology, runtimes[i], 0, &device);
        if (status == 0 && device->accelerator != NULL) return device;
    }
    return NULL;
}

/* Whether any of its rails takes its memory. An engine would use bounce buffers otherwise. */
static int is_reachable(struct side* side, const struct fabtopo_accelerator* accelerator) {
    const struct fabtopo_rails* rails = NULL;
    check(side, "finding rails",
          fabtopo_rails_by_accelerator(side->topology, accelerator, FABTOPO_SHARE, &rails));
    for (size_t i = 0; i < rails->count; i++) {
        const char* failure = open_endpoint(side, rails->nics[i], 1);
        const struct fabtopo_domain domain = domain_of(&side->rails[rails->nics[i]->id]);
        enum fabtopo_way way = FABTOPO_WAY_PLAIN;
        if (failure == NULL &&
            fabtopo_can_register_kind(side->topology, accelerator, side->kind, &domain, &way))
            failure = fabtopo_last_error();
        if (failure != NULL) say(side, accelerator->pci, failure);
        if (way == FABTOPO_WAY_STAGED) say(side, accelerator->pci, "it is copied through the host");
        close_rail(side, rails->nics[i]->id);
        if (failure == NULL) return 1;
    }
    return 0;
}

void open_side(struct side* side) {
    check(side, "reading the machine", fabtopo_open(NULL, &side->topology));
    side->nics = fabtopo_nic_count(side->topology);
    side->rails = allocate(side, side->nics, sizeof *side->rails);
    side->up = allocate(side, side->nics, 1);
    int descriptor = -1; /* for an engine that sleeps; this one polls */
    check(side, "watching", fabtopo_watch_open(side->topology, &side->watch, &descriptor));
    check(side, "watching", fabtopo_watch_read(side->watch, side->up, side->nics));

    side->host = allocate(side, side->length, 1);
    side->host[0] = 1; /* a page has no NUMA node until it is written */
    const struct fabtopo_device* device = find_device(side);
    if (device != NULL && is_reachable(side, device->accelerator))
        check(side, "allocating",
              fabtopo_alloc_kind(side->topology, device, side->kind, side->length, &side->device));
    side->buffer.size = sizeof side->buffer;
    check(side, "looking up the buffer",
          fabtopo_lookup(side->topology, side->device != NULL ? side->device : side->host,
                         side->length, &side->buffer, NULL));
    if (side->buffer.rails->count == 0) die(side, "no NIC is usable", "`fabtopo map -v` says why");
    open_rails(side);
}

void close_side(struct side* side) {
    for (size_t id = 0; id < side->nics; id++) close_rail(side, id);
    check(side, "deregistering", fabtopo_deregister(side->registration));
    if (side->device != NULL) check(side, "freeing", fabtopo_free(side->topology, side->device));
    fabtopo_watch_close(side->watch);
    fabtopo_close(side->topology);
    free(side->host);
    free(side->up);
    free(side->rails);
}

/* Words differ from each other, so a piece that lands in the wrong place shows. */
static uint64_t pattern(size_t word, uint64_t round) {
    return ((uint64_t)word + round * UINT64_C(0x10000000001)) * UINT64_C(0x9e3779b97f4a7c15);
}

void fill(const struct side* side, uint64_t round) {
    for (size_t i = 0; i < side->length / 8; i++) side->host[i] = pattern(i, round);
    if (side->device != NULL)
        check(side, "copying",
              fabtopo_copy(side->topology, side->device, side->host, side->length));
}

void verify(const struct side* side, uint64_t round) {
    if (side->device != NULL)
        check(side, "copying",
              fabtopo_copy(side->topology, side->host, side->device, side->length));
    for (size_t i = 0; i < side->length / 8; i++) {
        if (side->host[i] == pattern(i, round)) continue;
        (void)fprintf(stderr, "stripe: the word at byte %zu is wrong\n", 8 * i);
        exit(1);
    }
}
