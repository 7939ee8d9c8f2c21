/*
 * What a transfer library needs around its domains: opening a rail, asking whether it takes an
 * accelerator's memory, and learning that it has failed. <fabtopo/fabtopo.h> has the conventions.
 */
#ifndef FABTOPO_TRANSFER_H
#define FABTOPO_TRANSFER_H

#include <fabtopo/memory.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Opening a rail ---- */

/*
 * The newest API version up to 1.20 whose structs are no larger than the caller's libfabric headers
 * have them. efa needs 1.18 for FI_HMEM on some NICs, and 1.20 for a dma-buf. The structs did not
 * grow from 1.15 to 1.18.
 */
#if FI_MAJOR_VERSION > 1 || FI_MINOR_VERSION >= 20
#define FABTOPO_DEFAULT_FI_VERSION FI_VERSION(1, 20)
#elif FI_MINOR_VERSION >= 15 && FI_MINOR_VERSION <= 18
#define FABTOPO_DEFAULT_FI_VERSION FI_VERSION(1, 18)
#else
#define FABTOPO_DEFAULT_FI_VERSION FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION)
#endif

/*
 * fi_getinfo() for one NIC, in the libfabric that this process has loaded. It gives the best entry
 * that meets `hints` and opens `nic`, alone. Free it with fi_freeinfo().
 *
 * `hints` is from fi_allocinfo() or NULL, and is not changed, so one serves all NICs. Its domain
 * name is ignored. Its provider name may be NULL, or choose a stack such as "verbs;ofi_rxm".
 *
 * `version` is the newest API version that the caller can handle, and is lowered to that of the
 * running libfabric. 0 stands for FABTOPO_DEFAULT_FI_VERSION.
 *   -FI_ENODATA  no entry on that NIC meets the hints
 *   -FI_ENOSYS   the process has not loaded libfabric as a shared library
 */
int fabtopo_getinfo(const struct fabtopo* topology, const struct fabtopo_nic* nic, uint32_t version,
                    const struct fi_info* hints, struct fi_info** info);

/* Only the caller's compiler knows its headers. The library's own symbol takes 0 for 1.20. */
static inline int fabtopo_getinfo_for_headers(const struct fabtopo* topology,
                                              const struct fabtopo_nic* nic, uint32_t version,
                                              const struct fi_info* hints, struct fi_info** info) {
    return fabtopo_getinfo(topology, nic, version != 0 ? version : FABTOPO_DEFAULT_FI_VERSION,
                           hints, info);
}
#define fabtopo_getinfo fabtopo_getinfo_for_headers

/*
 * Whether the domain takes that accelerator's memory, and which way under FABTOPO_DMABUF. It
 * allocates a few MiB there, which starts the runtime, registers them, and undoes both. Under CUDA
 * it does the same with VMM of two pieces, as in PyTorch's expandable segments; `way` is that of
 * the ordinary memory. The domain's `endpoint` may be NULL, even under FI_MR_ENDPOINT.
 *   -FI_EOPNOTSUPP  it refuses one of the two; the message names the cause and the cure
 *   -FI_ENODATA     the domain has FI_HMEM, but no memory could be allocated for the trial: this
 *                   process does not see the accelerator, or it is a Neuron or Gaudi device
 */
int fabtopo_can_register(const struct fabtopo* topology,
                         const struct fabtopo_accelerator* accelerator,
                         const struct fabtopo_domain* domain, enum fabtopo_way* way);

/*
 * The same for FABTOPO_MEMORY_DEVICE or FABTOPO_MEMORY_VMM alone. It gives -FI_ENODATA also where
 * fabtopo_alloc_kind() cannot make that kind. From version 1.3.
 */
int fabtopo_can_register_kind(const struct fabtopo* topology,
                              const struct fabtopo_accelerator* accelerator,
                              enum fabtopo_memory kind, const struct fabtopo_domain* domain,
                              enum fabtopo_way* way);

/* ---- Watching the ports ---- */

/*
 * One thread at a time may use a watch. It starts no thread, and may outlive its topology. A forked
 * child reads it once before it waits for the descriptor, and from then on has events of its own.
 */
struct fabtopo_watch;

/*
 * `descriptor` is for poll(), select() or epoll, and belongs to the watch. It becomes readable when
 * a port or an interface may have changed, and stays so until fabtopo_watch_read(). Where the
 * kernel's events cannot be had, it becomes readable five times a second. For a recording it never
 * does. After a failure it is -1.
 */
int fabtopo_watch_open(const struct fabtopo* topology, struct fabtopo_watch** watch,
                       int* descriptor);

/*
 * Sets up[id] to 1 for each NIC whose link is up now, and to 0 for the others. A RoCE NIC is up if
 * its port is active and its interface is running. A NIC that is FABTOPO_NIC_FILTERED or
 * FABTOPO_NIC_UNOPENABLE is not watched, and always gets 0. It never waits. While the descriptor is
 * not readable, it makes one system call and allocates nothing.
 *   -FI_ETOOSMALL  `count` is less than fabtopo_nic_count()
 */
int fabtopo_watch_read(struct fabtopo_watch* watch, unsigned char* up, size_t count);

/* Accepts NULL. */
void fabtopo_watch_close(struct fabtopo_watch* watch);

#ifdef __cplusplus
}
#endif

#endif
