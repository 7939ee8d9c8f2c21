/*
 * What <fabtopo/nixl.hpp> calls; programs use that class instead. All of its policy is behind these
 * functions, so a newer library corrects a NIXL that is already built. <fabtopo/fabtopo.h> has the
 * conventions, but bandwidths are in whole Gb/s. Any number of threads may query a view.
 */
#ifndef FABTOPO_NIXL_H
#define FABTOPO_NIXL_H

#include <fabtopo/topology.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Before the open: fills `hints` from fi_allocinfo() and `version` for the backend's fi_getinfo(),
 * and what `options` leaves open. Unless they or FABTOPO_LOG name a level, a log function gets the
 * warnings and the summary, and without one the warnings go to standard error.
 *
 * Call it again once `options->infos` is set. Unless the options or FABTOPO_PROVIDER name
 * providers, it then keeps `provider` to those that NIXL's own class chooses from, if the list has
 * any of them. That text lasts until this thread's next call.
 */
int fabtopo_nixl_prepare(struct fabtopo_options* options, struct fi_info* hints, uint32_t* version);

/* The same, with verbs among those providers. */
int fabtopo_nixl_prepare_rdma(struct fabtopo_options* options, struct fi_info* hints,
                              uint32_t* version);

/* A rail of the backend. */
struct fabtopo_nixl_device {
    const char* domain;
    uint16_t numa; /* UINT16_MAX if unknown */
    int is_card;   /* whether it is an RDMA device with a PCI address; the rest holds only then */
    size_t link_gbps;
    uint16_t switch_domain; /* the "switch" is its root port; without one these two are all ones */
    uint8_t switch_bus;
    size_t switch_gbps; /* that port's link, but no more than its devices' links together */
};

/* A topology as the backend sees it. */
struct fabtopo_nixl {
    const char* provider;
    size_t device_count;                              /* never 0 */
    const struct fabtopo_nixl_device* const* devices; /* in the order of fi_getinfo() */
    size_t card_count;
    int nvidia_count; /* these three are 0 on an IP network */
    int amd_count;
    int aws_count;
    size_t line_gbps; /* averages over the cards, of line rates and PCIe links that are known */
    size_t link_gbps;
    size_t node_gbps; /* averages over the NUMA nodes, of root ports' links that are known */
    size_t cards_per_node;
    const char* summary; /* lines for people */
};

/*
 * `infos` is the list that the topology was opened with. The topology must outlive the view, and
 * its log gets a warning if the backend would leave RDMA NICs idle or misuse them.
 *   -FI_ENODEV  no entry is on a usable NIC; the message has each NIC's reason
 */
int fabtopo_nixl_open(const struct fabtopo* topology, const struct fi_info* infos,
                      const struct fabtopo_nixl** view);

/* Accepts NULL. */
void fabtopo_nixl_close(const struct fabtopo_nixl* view);

/*
 * The rails of the accelerator at `pci`, or the device that has that address itself, as places in
 * `devices`. For any other text it logs a warning and gives all. `*count` holds the room at
 * `places`, for which device_count is enough, and receives their number.
 *   -FI_ETOOSMALL  they do not fit
 */
int fabtopo_nixl_devices(const struct fabtopo_nixl* view, const char* pci, size_t* places,
                         size_t* count);

/*
 * The interface of the accelerator at `pci`. For any other text it is that of the runtime which the
 * backend chooses: CUDA, else ROCr, else Neuron. Without those it is the first accelerator's, else
 * FI_HMEM_SYSTEM.
 */
int fabtopo_nixl_iface(const struct fabtopo_nixl* view, const char* pci, enum fi_hmem_iface* iface);

#ifdef __cplusplus
}
#endif

#endif
