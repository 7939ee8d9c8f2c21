/* Messages, and the channel to the other process. A failure here ends the process, and the peer
 * sees its socket close. */
#include "engine.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void say(const struct side* side, const char* what, const char* why) {
    (void)fprintf(stderr, "stripe: %s: %s: %s\n", side->role, what, why);
}

void die(const struct side* side, const char* what, const char* why) {
    say(side, what, why);
    exit(1);
}

void check(const struct side* side, const char* what, int status) {
    if (status != 0) die(side, what, fabtopo_last_error());
}

void* allocate(const struct side* side, size_t count, size_t size) {
    void* memory = calloc(count + 1, size);
    if (memory == NULL) die(side, "calloc", "out of memory");
    return memory;
}

void tell(const struct side* side, const void* data, size_t size) {
    if (write(side->out, data, size) != (ssize_t)size)
        die(side, "write", "the other process has ended");
}

void hear(const struct side* side, void* data, size_t size) {
    for (ssize_t count = 0; size > 0; size -= (size_t)count, data = (char*)data + count) {
        count = read(side->in, data, size);
        if (count <= 0) die(side, "read", "the other process has ended");
    }
}

int is_readable(int descriptor) {
    struct pollfd entry = {.fd = descriptor, .events = POLLIN};
    return poll(&entry, 1, 0) > 0;
}

uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
