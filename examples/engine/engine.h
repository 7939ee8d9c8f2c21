/* What the engine's files share. main.c says what the engine does. */
#ifndef ENGINE_H
#define ENGINE_H

#define _POSIX_C_SOURCE 200809L

#include <fabtopo/fabtopo.h>

enum { MIB = 1024 * 1024, MAX_MIB = 64 * 1024 };

/* The writer asks, and the target answers with the same word. An OFFER may come at any time. */
enum word { OFFER, ADDRESS, FENCE, VERIFY };

struct message {
    enum word word;
    size_t number; /* a NIC's id, or the length of the offer that follows */
    /* In the answer to ADDRESS: how to reach the buffer through that NIC, if it is open. */
    int is_open;
    char name[256];
    uint64_t key, address;
};

struct rail {
    struct fi_info* info; /* NULL while the rail is closed */
    struct fid_fabric* fabric;
    struct fid_domain* domain;
    struct fid_av* av;
    struct fid_cq* cq;
    struct fid_ep* endpoint;
    int is_refused; /* it did not take the buffer at the start, and is not offered */
};

struct side {
    const char* role;
    int in, out; /* from and to the other process */
    struct fabtopo* topology;
    size_t nics;
    struct rail* rails; /* by NIC id, as `up` is */
    struct fabtopo_watch* watch;
    unsigned char* up;

    size_t length;
    enum fabtopo_memory kind; /* of device memory to allocate */
    uint64_t* host;           /* the buffer, or its copy if that is on a device */
    void* device;
    struct fabtopo_buffer buffer;
    struct fabtopo_registration* registration;
};

/* plumbing.c */
void say(const struct side* side, const char* what, const char* why);
__attribute__((noreturn)) void die(const struct side* side, const char* what, const char* why);
void check(const struct side* side, const char* what, int status);
void* allocate(const struct side* side, size_t count, size_t size);
void tell(const struct side* side, const void* data, size_t size);
void hear(const struct side* side, void* data, size_t size);
int is_readable(int descriptor);
uint64_t now_ns(void);

/* rail.c */
struct fabtopo_domain domain_of(const struct rail* rail);
/* Returns NULL, or why it failed. */
const char* open_endpoint(struct side* side, const struct fabtopo_nic* nic, int hmem);
void close_rail(struct side* side, size_t id);
/* Opens the buffer's rails, and registers it on them. */
void open_rails(struct side* side);
/* The buffer's region on any NIC, which is opened if need be. NULL if that fails. */
const struct fabtopo_region* region_on(struct side* side, size_t id);
/* Of the rails that `up` marks, or without it of all. It lasts until the next call. */
const char* make_offer(const struct side* side, const unsigned char* up);

/* buffer.c */
void open_side(struct side* side);
void close_side(struct side* side);
/* Each round has other bytes, so that a piece which lands late shows. */
void fill(const struct side* side, uint64_t round);
void verify(const struct side* side, uint64_t round);

/* target.c */
void run_target(struct side* side);

/* writer.c */
void run_writer(struct side* side, int loops);

#endif
