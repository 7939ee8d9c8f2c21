/* What the engine's files share. main.c says what the engine does. */
#ifndef ENGINE_H
#define ENGINE_H

#define _POSIX_C_SOURCE 200809L

#include <fabtopo/fabtopo.h>

enum { MIB = 1024 * 1024, MAX_MIB = 64 * 1024, PIECE = 256 * 1024, WINDOW = 8, PATIENCE = 60 };

/* The writer asks to PAIR or to VERIFY. The target answers READY, and may say CHANGED at will. */
enum word { PAIR = 'p', VERIFY = 'v', READY = 'r', CHANGED = 'c' };

/* What the writer needs in order to reach the buffer through one of the target's NICs. */
struct target {
    char name[256];
    uint64_t key;
    uint64_t address;
    uint64_t serial; /* of the endpoint, which is new each time that a rail opens; 0 if closed */
};

struct write {
    struct fi_context context;
    size_t piece;
    uint64_t serial; /* of the endpoint that it goes to; 0 if this slot is free */
};

struct rail {
    struct fi_info* info; /* NULL while the rail is closed */
    struct fid_fabric* fabric;
    struct fid_domain* domain;
    struct fid_av* av;
    struct fid_cq* cq;
    struct fid_ep* endpoint;
    uint64_t serial;
    int faulty; /* it would not open or register, and is left alone until its link changes */
    struct write writes[WINDOW];
};

/* The writer's state for one pair of NICs. */
struct lane {
    struct target target;
    fi_addr_t peer;
    double load; /* the pieces given to it, divided by its weight */
};

struct side {
    const char* role;
    int in, out; /* from and to the other process */
    struct fabtopo* topology;
    size_t nics;
    struct rail* rails; /* by NIC id, as `up` is */
    uint64_t serials;

    size_t length;
    enum fabtopo_memory kind; /* of device memory to allocate */
    unsigned char* host;      /* the buffer, or its copy if that is on a device */
    void* device;
    struct fabtopo_buffer buffer;
    struct fabtopo_registration* registration;

    struct fabtopo_watch* watch;
    int events;
    unsigned char* up;
    int changed; /* the pairs are out of date */
    struct fabtopo_pair pairs[FABTOPO_PAIRS_MAX];
    size_t pair_count;

    /* Only the writer's. */
    struct lane lanes[FABTOPO_PAIRS_MAX];
    int even;
    size_t* todo; /* a stack of the pieces that are yet to be written */
    size_t todo_count;
    size_t unfinished;
};

/* plumbing.c */
void say(const struct side* side, const char* what, const char* why);
__attribute__((noreturn)) void die(const struct side* side, const char* what, const char* why);
void check(const struct side* side, const char* what, int status);
void* allocate(const struct side* side, size_t count, size_t size);
void tell(const struct side* side, const void* data, size_t size);
void hear(const struct side* side, void* data, size_t size);
int is_readable(int descriptor);
double seconds(void);

/* rail.c */
struct fabtopo_domain domain_of(const struct rail* rail);
/* Returns NULL, or why it failed. */
const char* open_endpoint(struct side* side, const struct fabtopo_nic* nic, int hmem);
/* Closing the endpoint is the only way to cancel its writes. Their pieces are written again. */
void close_rail(struct side* side, size_t id);
/* Opens it and registers the buffer there, while the other rails carry on. */
void open_rail(struct side* side, size_t id);
void fail_rail(struct side* side, size_t id, int code);

/* buffer.c */
void open_side(struct side* side);
void close_side(struct side* side);
void fill(const struct side* side, unsigned char flipped_bits);
void verify(const struct side* side);

/* pairing.c */
/* Both ends compute the same pairs from the two offers. */
void pair_up(struct side* side);
/* Some providers move data only while their queues are read. */
void progress(struct side* side);

/* target.c */
void run_target(struct side* side);

/* writer.c */
void run_writer(struct side* side, int loops);

#endif
