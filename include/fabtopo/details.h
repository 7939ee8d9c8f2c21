/*
 * What `fabtopo map` and `fabtopo explain` tell besides the rails: rates, splits, the names that
 * other tools know a device by, and reasons. <fabtopo/fabtopo.h> has the conventions.
 *
 * Any thread may call these. Unlike the queries of <fabtopo/topology.h> they may allocate, and the
 * first call takes a lock. What they return lives until fabtopo_close(). All fail with -FI_EINVAL
 * for an accelerator or NIC that is not from this topology.
 *
 * Rates are calculated from the links' nominal rates, or a survey's. Host bridges and the links
 * between sockets count as unlimited, so traffic through a CPU may do worse.
 */
#ifndef FABTOPO_DETAILS_H
#define FABTOPO_DETAILS_H

#include <fabtopo/topology.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Rates ---- */

/*
 * What these NICs carry together for that memory while nothing else sends: each is capped by the
 * narrowest link on its way, and the sum by the links that they share. 0 if a NIC's speed is
 * unknown. The caller may fill a struct fabtopo_rails of its own, to ask about any NICs.
 */
int fabtopo_rate_from_accelerator(const struct fabtopo* topology,
                                  const struct fabtopo_accelerator* accelerator,
                                  const struct fabtopo_rails* rails, uint64_t* bps);
/* It also fails as fabtopo_rails_by_numa() does. */
int fabtopo_rate_from_numa(const struct fabtopo* topology, int numa,
                           const struct fabtopo_rails* rails, uint64_t* bps);

/* ---- Splits ---- */

/* A NIC's port or a PCIe link that is full when all accelerators send. */
struct fabtopo_bottleneck {
    const char* text;              /* "the port of mlx5_0"; never NULL */
    const struct fabtopo_nic* nic; /* if it is that NIC's port or own link; else NULL */
    const char* pci;               /* the NIC, or the device at the link's lower end; may be NULL */
    int is_pcie;                   /* 0 for a port */
    uint64_t capacity_bps;
};

/*
 * An accelerator's rails with their weights, and its rate when all accelerators send at once. The
 * weights make the slowest accelerator as fast as the links allow, then the next.
 */
struct fabtopo_split {
    const struct fabtopo_rails* nics; /* never NULL; empty only if no NIC is usable */
    const double* weights;            /* one for each of those; they sum to 1 */
    /* 0 if it depends on a NIC of unknown speed, or if the accelerator is not in this pod. */
    uint64_t expected_bps;
    const struct fabtopo_bottleneck* bottleneck; /* NULL if unknown */
};

int fabtopo_split_by_accelerator(const struct fabtopo* topology,
                                 const struct fabtopo_accelerator* accelerator,
                                 const struct fabtopo_split** split);

/* ---- Devices. A string is NULL where it is unknown. ---- */

struct fabtopo_accelerator_details {
    const char* cpus;        /* the nearest ones: "0-47,96-143" */
    const char* uuid;        /* "GPU-..."; of its first partition */
    const char* device_node; /* "/dev/nvidia3" or "/dev/dri/renderD128" */
    const char* root_bus;    /* "pci0000:4a" */
    int accessible;          /* 0 if its driver says that this process may not open it */
    int pinned;              /* whether a pin chose its rails */
};

struct fabtopo_nic_details {
    const char* label;           /* as the map prints it: "mlx4_0:2"; never NULL */
    const char* interface_name;  /* "eth0" */
    const char* device_node;     /* "/dev/infiniband/uverbs3" */
    const char* root_bus;        /* "pci0000:4a" */
    const char* data_direct_pci; /* the function through which it reaches accelerators' memory */
    uint64_t flow_bps;           /* what one flow gets on a bond or a multi-plane port; else 0 */
    int pcie_rate_only;          /* its bandwidth is its PCIe link's, as its line rate is unknown */
};

int fabtopo_describe_accelerator(const struct fabtopo* topology,
                                 const struct fabtopo_accelerator* accelerator,
                                 const struct fabtopo_accelerator_details** details);
int fabtopo_describe_nic(const struct fabtopo* topology, const struct fabtopo_nic* nic,
                         const struct fabtopo_nic_details** details);

/* ---- CPUs ---- */

/* No machine has more CPUs, and no CPU's number reaches it. */
#define FABTOPO_CPUS_MAX 16384

/*
 * The CPUs for threads that serve an accelerator or a NIC; the other of the two is NULL. They are
 * Linux's numbers, ascending. There are none where the device's place or its CPUs are unknown.
 *
 * FABTOPO_CLOSEST gives all of the device's NUMA node, or of its package, and so does either scope
 * for a NIC. FABTOPO_SHARE gives an accelerator its own part of those, which no other accelerator's
 * share overlaps. It is whole cores while each can have one, and may be empty on a node with fewer
 * CPUs than accelerators. In a pod, only the accelerators of the allocation have shares.
 *
 * All processes get the same answer, whatever they are bound to. So intersect it with
 * sched_getaffinity() if a launcher or a cgroup may have confined this one.
 *
 * `*count` holds the room at `cpus`, and receives their number.
 *   -FI_ETOOSMALL  they do not fit; `cpus` may be NULL to ask
 */
int fabtopo_cpus(const struct fabtopo* topology, const struct fabtopo_accelerator* accelerator,
                 const struct fabtopo_nic* nic, enum fabtopo_scope scope, int* cpus, size_t* count);

/* ---- Reasons ---- */

/*
 * With a NULL `nic`, sentences that say how the accelerator came by its rails. Otherwise a clause
 * that says why that NIC is, or is not, one of them. The wording is for people, and may change.
 */
int fabtopo_explain(const struct fabtopo* topology, const struct fabtopo_accelerator* accelerator,
                    const struct fabtopo_nic* nic, const char** text);

#ifdef __cplusplus
}
#endif

#endif
