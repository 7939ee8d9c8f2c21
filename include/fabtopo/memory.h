/*
 * From an ordinal or a pointer to a registered buffer. <fabtopo/fabtopo.h> has the conventions.
 *
 * Vendor libraries are opened when first needed. Threads may share a topology for all of these
 * calls. CUDA does not survive a fork: a child must not use a runtime that its parent started.
 */
#ifndef FABTOPO_MEMORY_H
#define FABTOPO_MEMORY_H

#include <sys/uio.h>

#include <fabtopo/topology.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Ordinals ---- */

enum fabtopo_runtime {
    FABTOPO_RUNTIME_CUDA,
    FABTOPO_RUNTIME_HIP,
    FABTOPO_RUNTIME_HSA, /* its ordinals count GPU agents alone */
    FABTOPO_RUNTIME_ZE,  /* its ordinals run through all drivers */
    FABTOPO_RUNTIME_NEURON
};

/* "cuda", "hip", "hsa", "ze" or "neuron". NULL for another value. */
const char* fabtopo_runtime_name(enum fabtopo_runtime runtime);

/* A device as one runtime shows it to this process. It lives until fabtopo_close(). */
struct fabtopo_device {
    enum fabtopo_runtime runtime;
    int ordinal;
    const struct fabtopo_accelerator* accelerator; /* NULL if the topology has none for it */
    int partition;                                 /* from 0; -1 if it cannot be told */
    uint64_t hsa_agent; /* hsa_agent_t.handle, under HIP and HSA; 0 if it cannot be told */
    const char* doubt;  /* why one of the three above is missing; NULL if none is */
};

/*
 * These three load and start the runtime. A negative `partition` takes the first of any.
 *   -FI_ENOSYS  it is unavailable: no library, a stub, a missing symbol, no device
 *   -FI_ENODEV  it has no such ordinal, or does not show that accelerator and partition
 */
int fabtopo_device_count(const struct fabtopo* topology, enum fabtopo_runtime runtime,
                         size_t* count);
int fabtopo_device_by_ordinal(const struct fabtopo* topology, enum fabtopo_runtime runtime,
                              int ordinal, const struct fabtopo_device** device);
int fabtopo_device_by_accelerator(const struct fabtopo* topology, enum fabtopo_runtime runtime,
                                  const struct fabtopo_accelerator* accelerator, int partition,
                                  const struct fabtopo_device** device);

/* ---- Pointers ---- */

enum fabtopo_memory {
    FABTOPO_MEMORY_HOST,
    FABTOPO_MEMORY_PINNED, /* host memory that a runtime allocated or locked */
    FABTOPO_MEMORY_DEVICE,
    FABTOPO_MEMORY_MANAGED, /* it migrates between host and device */
    FABTOPO_MEMORY_VMM      /* device memory that is mapped into a reserved range */
};

/* "host", "pinned", "device", "managed" or "vmm". NULL for another value. */
const char* fabtopo_memory_name(enum fabtopo_memory kind);

/* What a range of memory is. It holds while the range stays mapped. */
struct fabtopo_buffer {
    size_t size; /* sizeof(struct fabtopo_buffer); the lookup fills the rest */
    struct iovec range;
    enum fabtopo_memory kind;
    enum fi_hmem_iface iface; /* FI_HMEM_SYSTEM for host and pinned memory, and for no other */
    int device;               /* for the member of fi_mr_attr.device that goes with `iface` */
    /*
     * Of its first page or its accelerator. For an untouched page it is the node where registering
     * will put it: by its memory policy, else the calling thread's. Or FABTOPO_NUMA_UNKNOWN.
     */
    int numa;
    /* NULL for host and pinned memory, and where the runtime does not tell the owner. */
    const struct fabtopo_accelerator* accelerator;
    int partition;                     /* -1 without an accelerator, or if it cannot be told */
    const struct fabtopo_rails* rails; /* its share; under Neuron the attached EFA comes first */
    const struct fabtopo_rails* closest;
    struct {
        void* runtime;
        void* context;
        int ordinal;
    } internal;
};

/*
 * Finds what owns the range. It asks only runtimes that the process has loaded and started, and
 * remembers nothing by address. After the first lookup in a runtime it allocates nothing.
 *
 * `attr` may be NULL. Otherwise its mr_iov (which points into `buffer`), iov_count, iface and
 * device are set, and the rest is left alone.
 *   -FI_EFAULT  the range is not mapped, runs past its allocation, or spans devices
 *   -FI_ENODEV  its device is no accelerator of this topology
 */
int fabtopo_lookup(const struct fabtopo* topology, const void* address, size_t length,
                   struct fabtopo_buffer* buffer, struct fi_mr_attr* attr);

/*
 * The same for memory of an accelerator that the caller names, which is the only way for Gaudi.
 * `device` is its number in the vendor's runtime. Where a runtime knows the range, its answer
 * counts and `device` is ignored.
 *   -FI_EINVAL  a runtime says that the range is not that accelerator's
 */
int fabtopo_lookup_on(const struct fabtopo* topology, const struct fabtopo_accelerator* accelerator,
                      int device, const void* address, size_t length, struct fabtopo_buffer* buffer,
                      struct fi_mr_attr* attr);

/*
 * Only asks the runtimes what the byte is, and not the kernel, which is slow. What none of them
 * knows is FABTOPO_MEMORY_HOST, mapped or not. An address that a runtime has reserved for a device
 * is FABTOPO_MEMORY_VMM or FABTOPO_MEMORY_DEVICE even while it has no memory; its lookup fails.
 */
int fabtopo_memory_kind(const struct fabtopo* topology, const void* address,
                        enum fabtopo_memory* kind);

/*
 * For a cache of regions: a number that differs once any of the buffer's memory has been freed,
 * even if new memory has taken its addresses. It means something only for that same range, and
 * costs a few calls of the runtime for each allocation or piece in it. From version 1.3.
 *   -FI_ENODATA  it is host or pinned memory, or no runtime knows it
 *   other codes  the memory is gone, or its runtime cannot tell
 */
int fabtopo_allocation_id(const struct fabtopo_buffer* buffer, uint64_t* id);

/*
 * For callers that register by themselves: runs `work` with the buffer's CUDA context current,
 * restores the thread's own, and returns what `work` did. For other memory it just runs it.
 */
int fabtopo_call_in_context(const struct fabtopo_buffer* buffer, int (*work)(void* argument),
                            void* argument);

/* ---- Registration ---- */

/*
 * opx ignores the domain's name, and picks its card from a variable as each endpoint is enabled.
 * This gives the variable and the value to set before fi_enable(), so that the endpoint is on
 * `nic`. Both are NULL under the other providers, and live until fabtopo_close().
 *   -FI_ENODATA  the topology does not have the card's number
 */
int fabtopo_nic_selector(const struct fabtopo* topology, const struct fabtopo_nic* nic,
                         const char** variable, const char** value);

/* A domain that the caller has opened. */
struct fabtopo_domain {
    size_t size; /* sizeof(struct fabtopo_domain) */
    struct fid_domain* domain;
    const struct fi_info* info; /* what it was opened with */
    /*
     * An endpoint of the domain, after its fi_enable(). It is required in two cases. Under
     * FI_MR_ENDPOINT, regions are bound to it and enabled. Under efa, registering CUDA's VMM turns
     * its FI_OPT_CUDA_API_PERMITTED off; do that yourself for the domain's other endpoints.
     */
    struct fid_ep* endpoint;
    /*
     * Nonzero: export CUDA memory through the GPU's PCIe window, if this NIC shares a switch with
     * that GPU. Only for NICs known to take such handles: others register them and then fail.
     * Where the GPU has no such mapping, the ordinary one is used.
     */
    int pcie_mapping;
};

/* Only efa, verbs and opx take a dma-buf from their caller. No other provider is given one. */
enum fabtopo_dmabuf {
    FABTOPO_DMABUF_DEFAULT, /* as FABTOPO_DMABUF says, else auto */
    FABTOPO_DMABUF_AUTO,    /* both ways, in the order that suits the memory and the provider */
    FABTOPO_DMABUF_ALWAYS,  /* export all device memory, or fail */
    FABTOPO_DMABUF_NEVER
};

/* Whether a rail may get several regions, or only a part of the buffer, as a large pool needs. */
enum fabtopo_cut {
    FABTOPO_CUT_NEVER, /* each rail gets one region, which holds the whole buffer */
    /*
     * No region is longer than its NIC allows. Where the buffer has more pages than one EFA holds,
     * each rail gets a part of it, and each byte as many rails as there is room for.
     */
    FABTOPO_CUT_AT_LIMITS,
    /*
     * The same, and fabtopo_register_rails() gives each part of host memory the rails of the NUMA
     * node that it is on, in place of buffer->rails. Those are the node's share, or its closest
     * NICs if buffer->rails is buffer->closest. With a set of the caller's own, a part gets those
     * of the set that are near its node, or the whole set if none is.
     */
    FABTOPO_CUT_BY_NUMA
};

struct fabtopo_mr_options {
    size_t size;     /* sizeof(struct fabtopo_mr_options) */
    uint64_t access; /* 0: FI_SEND, FI_RECV, and the directions of RMA in the domain's caps */
    /* Where the provider does not choose keys; 0: any that is free. A rail's regions count up. */
    uint64_t requested_key;
    uint64_t flags; /* for fi_mr_regattr() */
    void* context;  /* of each fid_mr */
    enum fabtopo_dmabuf dmabuf;
    /* From version 1.2. */
    size_t max_region_length; /* a limit of the caller's own, which needs a `cut`; 0: none */
    enum fabtopo_cut cut;
    /* Nonzero: fabtopo_register_rails() leaves out the rails that fail, and lists them. */
    int best_effort;
};

enum fabtopo_way {
    FABTOPO_WAY_PLAIN, /* by address; the provider may have exported a dma-buf by itself */
    FABTOPO_WAY_DMABUF,
    FABTOPO_WAY_DMABUF_PCIE,
    /*
     * Only from fabtopo_can_register(): the provider registers the memory, but the NIC cannot reach
     * it, so each transfer is copied through host memory.
     */
    FABTOPO_WAY_STAGED
};

/* A buffer, or a part of it, on one domain. Close it only through its registration. */
struct fabtopo_region {
    struct fid_mr* mr;
    size_t domain;                 /* its place in the caller's array */
    const struct fabtopo_nic* nic; /* NULL if the domain is on no NIC, as under shm */
    enum fabtopo_way way;
    /* The address by which a peer reaches the region's first byte, under the domain's mr_mode. */
    uint64_t remote_address;
    size_t offset; /* of that byte in the buffer; 0 unless the buffer was cut */
    size_t length;
};

/*
 * The regions of one buffer. fabtopo keeps no cache of them: it registers whenever it is asked to.
 * Any thread may call fabtopo_region_for() at any time. No other call on a registration may run
 * while a rail is added or dropped.
 */
struct fabtopo_registration;

/*
 * Registers a buffer from a lookup on one domain, rail or not. `options` may be NULL. The code of
 * a failure is libfabric's, and the message names the cause and the cure.
 */
int fabtopo_register(const struct fabtopo* topology, const struct fabtopo_buffer* buffer,
                     const struct fabtopo_domain* domain, const struct fabtopo_mr_options* options,
                     struct fabtopo_registration** registration);

/*
 * Registers it on each of buffer->rails, in that order, or on none. `domains` may hold other NICs'
 * too, so one array serves all buffers. The caller may set `rails` to `closest`, or to a set of its
 * own. With `best_effort` the call fails only if some byte is left without any rail, and passes
 * over members of the array whose `domain` is NULL, such as those that are left zeroed.
 *   -FI_ENODEV  a rail has no domain in the array, or the buffer has no rail
 */
int fabtopo_register_rails(const struct fabtopo* topology, const struct fabtopo_buffer* buffer,
                           const struct fabtopo_domain* domains, size_t count,
                           const struct fabtopo_mr_options* options,
                           struct fabtopo_registration** registration);

/*
 * fi_mr_regattr() for a caller that fills in `attr` and owns the region, as the provider does.
 * `buffer` is the lookup of attr's first range. The provider gets a copy of `attr` with the
 * buffer's interface and device, under the buffer's context and the policy of FABTOPO_DMABUF. The
 * region is not bound to an endpoint, and the provider may keep it in its cache after its close.
 * `*descriptor` is -1, or a dma-buf to close after the region.
 */
int fabtopo_register_attr(const struct fabtopo* topology, const struct fabtopo_buffer* buffer,
                          const struct fabtopo_domain* domain, const struct fi_mr_attr* attr,
                          uint64_t flags, struct fid_mr** mr, int* descriptor);

/* 0 for NULL, and NULL past the end. */
size_t fabtopo_region_count(const struct fabtopo_registration* registration);
const struct fabtopo_region* fabtopo_region_at(const struct fabtopo_registration* registration,
                                               size_t index);

/*
 * The region on that NIC which holds the buffer's byte at `offset`, or NULL if there is none. A
 * transfer must end within the region. A NULL `nic` stands for a domain that is on no NIC. It takes
 * no lock and allocates nothing. The region is valid until its rail is dropped.
 */
const struct fabtopo_region* fabtopo_region_for(const struct fabtopo_registration* registration,
                                                const struct fabtopo_nic* nic, size_t offset);

/* A rail that `best_effort` left out, or that could not be added. */
struct fabtopo_failure {
    const struct fabtopo_nic* nic;
    const char* message; /* the cause and the cure */
    int code;            /* negative */
};

/* NULL past the last one. A failure is listed, and valid, until its NIC is added again. */
const struct fabtopo_failure* fabtopo_failure_at(const struct fabtopo_registration* registration,
                                                 size_t index);

/*
 * Registers the buffer on one more NIC, with the registration's options, on the first of `domains`
 * that is on it; those whose `domain` is NULL are passed over. All regions stay as they are, and
 * may carry traffic meanwhile.
 *
 * Of a buffer that was cut, the NIC gets the parts whose rail it is and those that have no rail
 * left. A NIC that is no part's rail gets all parts, and so does one that holds some already, such
 * as another NUMA node's rail. If an EFA lacks the room, it gets the parts that have the fewest
 * rails.
 *   -FI_EALREADY  the NIC holds all that it can, or its drop failed and must be repeated first
 *   -FI_ENODEV    it has no domain in the array
 */
int fabtopo_registration_add(struct fabtopo_registration* registration,
                             const struct fabtopo_nic* nic, const struct fabtopo_domain* domains,
                             size_t count);

/*
 * Closes that NIC's regions, if it has any, so that its domain can close. The caller must have
 * stopped using them. If libfabric refuses to close some, the call can be repeated.
 */
int fabtopo_registration_drop(struct fabtopo_registration* registration,
                              const struct fabtopo_nic* nic);

/*
 * Closes the regions, and peers lose their access. It must happen before their domains and the
 * topology close, and under FI_MR_ENDPOINT before their endpoints. Accepts NULL. If libfabric
 * refuses to close some, the registration keeps just those, and the call can be repeated.
 */
int fabtopo_deregister(struct fabtopo_registration* registration);

/* ---- Device memory, for tests and probes that are built without an SDK ---- */

/* -FI_ENOSYS except under CUDA, HIP and Level Zero. */
int fabtopo_alloc(const struct fabtopo* topology, const struct fabtopo_device* device,
                  size_t length, void** address);
/*
 * The same for FABTOPO_MEMORY_DEVICE or FABTOPO_MEMORY_VMM. VMM is made as PyTorch's expandable
 * segments make it, of several pieces of up to 20 MiB, and only under CUDA. From version 1.3.
 */
int fabtopo_alloc_kind(const struct fabtopo* topology, const struct fabtopo_device* device,
                       enum fabtopo_memory kind, size_t length, void** address);
int fabtopo_free(const struct fabtopo* topology, void* address);

/* Copies between any two ranges of host, CUDA or HIP memory, and waits for the end. */
int fabtopo_copy(const struct fabtopo* topology, void* to, const void* from, size_t length);

#ifdef __cplusplus
}
#endif

#endif
