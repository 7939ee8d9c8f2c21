/*
 * Opening a machine, its devices and their rails. <fabtopo/fabtopo.h> has the conventions.
 *
 * An open topology never changes, and any number of threads may query it. The queries here take no
 * lock and allocate nothing. Everything that they return belongs to the topology and lives until
 * fabtopo_close().
 */
#ifndef FABTOPO_TOPOLOGY_H
#define FABTOPO_TOPOLOGY_H

#include <stddef.h>
#include <stdint.h>

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The version of these headers, as in `#if FABTOPO_API_VERSION >= FABTOPO_MAKE_VERSION(1, 1)`.
 * It rises when a function or a member is added. The headers of version 1.0 lack both macros.
 */
#define FABTOPO_MAKE_VERSION(major, minor) ((major)*65536 + (minor))
#define FABTOPO_API_VERSION FABTOPO_MAKE_VERSION(1, 3)

/* The NUMA node of a device whose locality is unknown. */
#define FABTOPO_NUMA_UNKNOWN (-1)

/* The library's version, as "MAJOR.MINOR.PATCH". Never NULL. */
const char* fabtopo_version(void);

/* The message of this thread's last call that failed or found no pair, else "". Never NULL. */
const char* fabtopo_last_error(void);

/* ---- Opening ---- */

struct fabtopo;

enum fabtopo_log_level {
    FABTOPO_LOG_DEFAULT, /* as FABTOPO_LOG says, else off */
    FABTOPO_LOG_OFF,
    FABTOPO_LOG_WARN,
    FABTOPO_LOG_INFO, /* accelerators per vendor, the fabric, each group */
    FABTOPO_LOG_DEBUG
};

/* Takes one line, without a newline, on the thread that made the call which logs it. */
typedef void (*fabtopo_log_fn)(void* context, enum fabtopo_log_level level, const char* line);

/*
 * Zero it and set `size`. A member that is NULL or 0 takes the variable named beside it. An empty
 * string means "none", whatever the variable says. Nothing but `log` and `log_context` is used
 * after fabtopo_open() returns.
 */
struct fabtopo_options {
    size_t size;          /* sizeof(struct fabtopo_options) */
    const char* input;    /* FABTOPO_INPUT: a recording in place of the live machine */
    const char* overlay;  /* FABTOPO_OVERLAY */
    const char* provider; /* FABTOPO_PROVIDER */
    const char* include;  /* FABTOPO_INCLUDE */
    const char* exclude;  /* FABTOPO_EXCLUDE */
    /* The caller's fi_getinfo() list: only its NICs can be rails, and libfabric is not asked. */
    const struct fi_info* infos;
    double host_gbps;                 /* FABTOPO_HOST_GBPS */
    enum fabtopo_log_level log_level; /* FABTOPO_LOG */
    fabtopo_log_fn log;               /* NULL: lines go to standard error */
    void* log_context;
    /* Of NCCL XML with several hosts, a host_hash or a place from 0. Of a survey, a host's name. */
    const char* host;
    const char* accelerator; /* FABTOPO_ACCELERATOR, which <fabtopo/process.h> reads when asked */
    const char* cache;       /* FABTOPO_CACHE */
    const char* pin;         /* FABTOPO_PIN: "0000:53:00.0=mlx5_0+mlx5_1,..." */
    /* FABTOPO_SCOPE: "share" or "closest". With "closest", every share is all the closest NICs. */
    const char* scope;
    const char* survey; /* FABTOPO_SURVEY: a file of `fabtopo survey` */
    /* FABTOPO_WIRING: "subnets", "routed", "isolated" or "isolated,routed". It wins over the
     * survey's. */
    const char* wiring;
};

/*
 * Finds the machine and plans its rails. `options` may be NULL. It starts neither libfabric nor a
 * compute runtime in this process: what the cache lacks, and hwloc XML, is read by a short-lived
 * helper process, whose end sends SIGCHLD. Where none can start, or under FABTOPO_HELPER=off, this
 * process does that work, with a warning, and asks libfabric only if the program has loaded it. A
 * machine without accelerators or NICs is no error.
 *   -FI_EINVAL     a bad option, variable or file
 *   -FI_ENOSYS     an option that this version of the library lacks
 *   -FI_ETIMEDOUT  the helper took longer than FABTOPO_TIMEOUT
 *   otherwise      the reason why a file or the machine could not be read
 */
int fabtopo_open(const struct fabtopo_options* options, struct fabtopo** topology);

/* Accepts NULL. */
void fabtopo_close(struct fabtopo* topology);

/*
 * Sets `current` to 0 if the machine has changed since the open: a port, a device, a PCIe link, an
 * interface or the partitions. A recording is always current. Unlike the queries below it reads
 * sysfs, with each PCIe link, so call it after an event or every few seconds, and not for each
 * transfer. An open that follows sees the change. The handle stays valid either way, so a program
 * can open a new one while other threads still use this one.
 */
int fabtopo_is_current(const struct fabtopo* topology, int* current);

/* What did not stop the open but is worth showing, such as a filter that matches nothing. NULL
 * past the last one. */
const char* fabtopo_warning(const struct fabtopo* topology, size_t index);

/* The core provider of all rails, such as "efa" or "verbs". NULL if no NIC is usable. */
const char* fabtopo_provider(const struct fabtopo* topology);

/* ---- Accelerators ---- */

enum fabtopo_vendor {
    FABTOPO_VENDOR_NVIDIA,
    FABTOPO_VENDOR_AMD,
    FABTOPO_VENDOR_INTEL,
    FABTOPO_VENDOR_AWS,
    FABTOPO_VENDOR_HABANA
};

/* A physical accelerator. Its partitions share its rails. */
struct fabtopo_accelerator {
    size_t index;      /* its place in PCI order; not an ordinal of any runtime */
    const char* pci;   /* "0000:53:00.0" */
    const char* model; /* "H100"; NULL if unknown */
    enum fabtopo_vendor vendor;
    enum fi_hmem_iface iface;
    int numa; /* the operating system's number, or FABTOPO_NUMA_UNKNOWN */
    unsigned partitions;
};

/* Counts are 0 for a NULL topology, and items NULL past the end. */
size_t fabtopo_accelerator_count(const struct fabtopo* topology);
size_t fabtopo_vendor_count(const struct fabtopo* topology, enum fabtopo_vendor vendor);
const struct fabtopo_accelerator* fabtopo_accelerator_at(const struct fabtopo* topology,
                                                         size_t index);

/*
 * `pci` is [DOMAIN:]BUS:DEVICE.FUNCTION, in either case and with any leading zeros.
 *   -FI_EINVAL  not an address
 *   -FI_ENODEV  no accelerator has it
 */
int fabtopo_accelerator_by_pci(const struct fabtopo* topology, const char* pci,
                               const struct fabtopo_accelerator** accelerator);

/*
 * The accelerator with that PCI address, UUID ("GPU-...", in either case, or its start) or number
 * in the map ("#3"), as the command and Python read them. A plain number is refused, since it could
 * also be a runtime's. It may allocate. From version 1.3.
 *   -FI_EINVAL  none of those forms, or the UUIDs of several accelerators start so
 *   -FI_ENODEV  no accelerator has it
 */
int fabtopo_accelerator_by_name(const struct fabtopo* topology, const char* name,
                                const struct fabtopo_accelerator** accelerator);

/* "nvidia", "amd", "intel", "aws" or "habana". NULL for another value. */
const char* fabtopo_vendor_name(enum fabtopo_vendor vendor);

/* ---- NICs ---- */

enum fabtopo_nic_status {
    FABTOPO_NIC_USABLE,       /* it can be a rail */
    FABTOPO_NIC_FILTERED,     /* by include, exclude or provider */
    FABTOPO_NIC_DOWN,         /* its port is not active */
    FABTOPO_NIC_UNOPENABLE,   /* no access, or libfabric does not offer it */
    FABTOPO_NIC_OTHER_FABRIC, /* it cannot talk to the rails */
    FABTOPO_NIC_DUPLICATE,    /* another NIC is the same physical port */
    FABTOPO_NIC_SLOW,         /* under 40% of the fabric's speed, or slow in a survey */
    FABTOPO_NIC_SIDE,         /* a front-end or storage NIC, which leads to another network */
    FABTOPO_NIC_ISOLATED /* link-local, a limited partition member, for management only, or dead in
                            a survey */
};

/* What a NIC is there for. It is decided as if all ports were up. */
enum fabtopo_role {
    FABTOPO_ROLE_RAIL,
    FABTOPO_ROLE_SIDE,       /* it leads to another network, such as the front end or storage */
    FABTOPO_ROLE_MANAGEMENT, /* it leads to the host's own switches */
    FABTOPO_ROLE_OWN         /* a port of an accelerator */
};

/* What decided a role. More values may be added. */
enum fabtopo_evidence {
    FABTOPO_EVIDENCE_USER,    /* a filter or a pin */
    FABTOPO_EVIDENCE_NETWORK, /* its kind of network, its subnet, or what its hardware says */
    FABTOPO_EVIDENCE_GUESS,   /* its place and kind */
    FABTOPO_EVIDENCE_SURVEY   /* whom it reached in a survey */
};

/* One port. A string is NULL where it is unknown. */
struct fabtopo_nic {
    size_t id;            /* its place by address and port, whatever is filtered */
    const char* name;     /* "mlx5_0"; under tcp, the interface */
    const char* pci;      /* also NULL for a virtual interface */
    const char* provider; /* never NULL */
    const char* network;  /* "efa", "slingshot", "omnipath", "infiniband", "roce" or "ip" */
    const char* subnet;   /* an InfiniBand subnet prefix, or "192.0.2.0/24" */
    const char* reason;   /* why it is unused, as a clause; NULL if it is usable */
    enum fabtopo_nic_status status;
    unsigned port;          /* from 1 */
    int numa;               /* the operating system's number, or FABTOPO_NUMA_UNKNOWN */
    uint64_t bandwidth_bps; /* the lower of its line rate and its part of its PCIe link */
    uint64_t line_rate_bps;
    uint64_t pcie_bps;      /* its card's link */
    const char* uplink_pci; /* the root port between it and host memory */
    uint64_t uplink_bps;    /* that port's link, which all below it share */
    enum fabtopo_role role;
    enum fabtopo_evidence evidence;
};

/* All NICs, the unusable ones too. */
size_t fabtopo_nic_count(const struct fabtopo* topology);
const struct fabtopo_nic* fabtopo_nic_at(const struct fabtopo* topology, size_t id);

/*
 * The NIC with that name, name and port ("mlx4_0:2"), interface, libfabric domain name or PCI
 * address. Of several ports that have it, the first usable one, else the first.
 *   -FI_ENODEV  no NIC has it
 */
int fabtopo_nic_by_name(const struct fabtopo* topology, const char* name,
                        const struct fabtopo_nic** nic);

/*
 * The value for fi_domain_attr.name that opens the NIC under its provider.
 *   -FI_ENODATA  the provider has no such endpoint on it, or the recording does not name it
 */
int fabtopo_nic_domain(const struct fabtopo* topology, const struct fabtopo_nic* nic,
                       enum fi_ep_type type, const char** domain);

/* ---- NUMA nodes ---- */

struct fabtopo_numa_node {
    int id; /* the operating system's number; there may be gaps */
};

size_t fabtopo_numa_node_count(const struct fabtopo* topology);
const struct fabtopo_numa_node* fabtopo_numa_node_at(const struct fabtopo* topology, size_t index);

/* ---- Rails ---- */

enum fabtopo_scope {
    FABTOPO_SHARE,  /* its rails, when the whole machine is busy; but see fabtopo_options.scope */
    FABTOPO_CLOSEST /* all its closest NICs, for a caller that has them to itself */
};

/*
 * A set of NICs. The calls below list them by id, and none only if the machine has no usable NIC.
 * This struct never grows: wherever a set is taken, the caller may fill one of its own with NICs of
 * that topology, in any order and each once.
 */
struct fabtopo_rails {
    size_t count;
    const struct fabtopo_nic* const* nics;
};

/*
 * The rails of an accelerator's memory: the NICs that carry its traffic. fabtopo_weights() gives
 * each one's part. It fails as fabtopo_accelerator_by_pci() does.
 */
int fabtopo_rails_by_pci(const struct fabtopo* topology, const char* pci, enum fabtopo_scope scope,
                         const struct fabtopo_rails** rails);

/* The same, for an accelerator of this topology. */
int fabtopo_rails_by_accelerator(const struct fabtopo* topology,
                                 const struct fabtopo_accelerator* accelerator,
                                 enum fabtopo_scope scope, const struct fabtopo_rails** rails);

/*
 * The rails of host memory on the NUMA node with that number.
 *   -FI_ENODEV  there is no such node
 */
int fabtopo_rails_by_numa(const struct fabtopo* topology, int numa, enum fabtopo_scope scope,
                          const struct fabtopo_rails** rails);

/* ---- Paths, in the words of `nvidia-smi topo -m` ---- */

enum fabtopo_path {
    FABTOPO_PATH_UNKNOWN,
    FABTOPO_PATH_PIX,  /* at most one PCIe switch */
    FABTOPO_PATH_PXB,  /* several switches, but no host bridge */
    FABTOPO_PATH_PHB,  /* one host bridge */
    FABTOPO_PATH_NODE, /* between the host bridges of a NUMA node */
    FABTOPO_PATH_SYS   /* between NUMA nodes */
};

/* To any NIC, rail or not. Like all paths and rates here, it is that of libfabric, which does not
 * use a data-direct function. Both must come from this topology. */
int fabtopo_path_from_accelerator(const struct fabtopo* topology,
                                  const struct fabtopo_accelerator* accelerator,
                                  const struct fabtopo_nic* nic, enum fabtopo_path* path);

/* From host memory: NODE, SYS or UNKNOWN. It fails as fabtopo_rails_by_numa() does. */
int fabtopo_path_from_numa(const struct fabtopo* topology, int numa, const struct fabtopo_nic* nic,
                           enum fabtopo_path* path);

/* "PIX" and so on; "unknown" for any other value. Never NULL. */
const char* fabtopo_path_name(enum fabtopo_path path);

#ifdef __cplusplus
}
#endif

#endif
