# The names of <fabtopo/fabtopo.h> that the extension uses. Layouts and values come from the header.
from libc.stdint cimport uint64_t

cdef extern from "fabtopo/fabtopo.h" nogil:
    enum:
        FI_ENODEV
        FABTOPO_NUMA_UNKNOWN
        FABTOPO_OFFER_MAX
        FABTOPO_PAIRS_MAX
        FABTOPO_PAIR_ROUTED
        FABTOPO_PAIR_ISOLATED
        FABTOPO_BIND_OWN_CPUS
        FABTOPO_TEXT_JSON
        FABTOPO_TEXT_PER_RANK
        FABTOPO_TEXT_PROBE
        FABTOPO_TEXT_KEEP_IDENTIFIERS

    const char* fabtopo_version()
    const char* fabtopo_last_error()

    # topology.h
    struct fabtopo:
        pass
    struct fabtopo_options:
        size_t size
        const char* input
        const char* overlay
        const char* provider
        const char* include_ "include"
        const char* exclude
        double host_gbps
        const char* host
        const char* accelerator
        const char* cache
        const char* pin
        const char* scope
        const char* survey
        const char* wiring
    int fabtopo_open(const fabtopo_options*, fabtopo**)
    void fabtopo_close(fabtopo*)
    int fabtopo_is_current(const fabtopo*, int*)
    const char* fabtopo_warning(const fabtopo*, size_t)
    const char* fabtopo_provider(const fabtopo*)

    enum fabtopo_vendor:
        pass
    struct fabtopo_accelerator:
        size_t index
        const char* pci
        const char* model
        fabtopo_vendor vendor
        int numa
        unsigned partitions
    size_t fabtopo_accelerator_count(const fabtopo*)
    const fabtopo_accelerator* fabtopo_accelerator_at(const fabtopo*, size_t)
    int fabtopo_accelerator_by_name(const fabtopo*, const char*, const fabtopo_accelerator**)
    const char* fabtopo_vendor_name(fabtopo_vendor)

    enum fabtopo_nic_status:
        FABTOPO_NIC_USABLE
        FABTOPO_NIC_FILTERED
        FABTOPO_NIC_DOWN
        FABTOPO_NIC_UNOPENABLE
        FABTOPO_NIC_OTHER_FABRIC
        FABTOPO_NIC_DUPLICATE
        FABTOPO_NIC_SLOW
        FABTOPO_NIC_SIDE
        FABTOPO_NIC_ISOLATED
    enum fabtopo_role:
        FABTOPO_ROLE_RAIL
        FABTOPO_ROLE_SIDE
        FABTOPO_ROLE_MANAGEMENT
        FABTOPO_ROLE_OWN
    enum fabtopo_evidence:
        FABTOPO_EVIDENCE_USER
        FABTOPO_EVIDENCE_NETWORK
        FABTOPO_EVIDENCE_GUESS
        FABTOPO_EVIDENCE_SURVEY
    struct fabtopo_nic:
        size_t id
        const char* name
        const char* pci
        const char* provider
        const char* network
        const char* subnet
        const char* reason
        fabtopo_nic_status status
        unsigned port
        int numa
        uint64_t bandwidth_bps
        uint64_t line_rate_bps
        uint64_t pcie_bps
        fabtopo_role role
        fabtopo_evidence evidence
    size_t fabtopo_nic_count(const fabtopo*)
    const fabtopo_nic* fabtopo_nic_at(const fabtopo*, size_t)
    int fabtopo_nic_by_name(const fabtopo*, const char*, const fabtopo_nic**)

    struct fabtopo_numa_node:
        int id
    size_t fabtopo_numa_node_count(const fabtopo*)
    const fabtopo_numa_node* fabtopo_numa_node_at(const fabtopo*, size_t)

    enum fabtopo_scope:
        FABTOPO_SHARE
        FABTOPO_CLOSEST
    struct fabtopo_rails:
        size_t count
        const fabtopo_nic* const* nics
    int fabtopo_rails_by_accelerator(const fabtopo*, const fabtopo_accelerator*, fabtopo_scope,
                                     const fabtopo_rails**)
    int fabtopo_rails_by_numa(const fabtopo*, int, fabtopo_scope, const fabtopo_rails**)

    enum fabtopo_path:
        pass
    int fabtopo_path_from_accelerator(const fabtopo*, const fabtopo_accelerator*,
                                      const fabtopo_nic*, fabtopo_path*)
    int fabtopo_path_from_numa(const fabtopo*, int, const fabtopo_nic*, fabtopo_path*)
    const char* fabtopo_path_name(fabtopo_path)

    # details.h
    struct fabtopo_bottleneck:
        const char* text
    struct fabtopo_split:
        const fabtopo_rails* nics
        const double* weights
        uint64_t expected_bps
        const fabtopo_bottleneck* bottleneck
    int fabtopo_split_by_accelerator(const fabtopo*, const fabtopo_accelerator*,
                                     const fabtopo_split**)
    struct fabtopo_accelerator_details:
        const char* cpus
        const char* uuid
        const char* device_node
        int accessible
        int pinned
    struct fabtopo_nic_details:
        const char* label
        const char* interface_name
        const char* device_node
    int fabtopo_describe_accelerator(const fabtopo*, const fabtopo_accelerator*,
                                     const fabtopo_accelerator_details**)
    int fabtopo_describe_nic(const fabtopo*, const fabtopo_nic*, const fabtopo_nic_details**)
    int fabtopo_explain(const fabtopo*, const fabtopo_accelerator*, const fabtopo_nic*,
                        const char**)

    # links.h
    enum fabtopo_reach:
        pass
    enum fabtopo_link:
        pass
    struct fabtopo_route:
        fabtopo_reach reach
        fabtopo_link link
        unsigned hops
        unsigned links
        uint64_t bandwidth_bps
        int peer_access
        fabtopo_path path
        const fabtopo_accelerator* via
        int links_unknown
    int fabtopo_route_between(const fabtopo*, const fabtopo_accelerator*,
                              const fabtopo_accelerator*, const fabtopo_route**)
    const char* fabtopo_reach_name(fabtopo_reach)
    const char* fabtopo_link_name(fabtopo_link)

    # memory.h
    enum fabtopo_runtime:
        FABTOPO_RUNTIME_CUDA
        FABTOPO_RUNTIME_HIP
        FABTOPO_RUNTIME_HSA
        FABTOPO_RUNTIME_ZE
        FABTOPO_RUNTIME_NEURON
    struct fabtopo_device:
        const fabtopo_accelerator* accelerator
        const char* doubt
    int fabtopo_device_by_ordinal(const fabtopo*, fabtopo_runtime, int, const fabtopo_device**)
    enum fabtopo_memory:
        pass
    const char* fabtopo_memory_name(fabtopo_memory)
    struct fabtopo_buffer:
        size_t size
        fabtopo_memory kind
        int numa
        const fabtopo_accelerator* accelerator
        const fabtopo_rails* rails
        const fabtopo_rails* closest
    struct fi_mr_attr:
        pass
    int fabtopo_lookup(const fabtopo*, const void*, size_t, fabtopo_buffer*, fi_mr_attr*)

    # process.h
    int fabtopo_visible_at(const fabtopo*, fabtopo_runtime, int, const fabtopo_accelerator**, int*)
    int fabtopo_process_accelerator(const fabtopo*, const fabtopo_accelerator**, int*)
    int fabtopo_process_rails(const fabtopo*, fabtopo_scope, const fabtopo_rails**)

    # pairing.h
    int fabtopo_weights(const fabtopo*, const fabtopo_accelerator*, int, const fabtopo_rails*,
                        double*)
    int fabtopo_backups(const fabtopo*, const fabtopo_accelerator*, int, const fabtopo_rails**)
    int fabtopo_offer(const fabtopo*, const fabtopo_accelerator*, int, const fabtopo_rails*, char*,
                      size_t*)
    struct fabtopo_pair:
        size_t local
        size_t remote
        double weight
    int fabtopo_pair_offers(const char*, const char*, unsigned, fabtopo_pair*, size_t*)

    # reports.h
    struct fabtopo_text:
        const char* text
        size_t warning_count
        const char* const* warnings
    void fabtopo_text_free(const fabtopo_text*)
    struct fabtopo_text_options:
        size_t size
        unsigned flags
        unsigned timeout_ms
        const char* gpu
        const char* address_map
        const char* skip
        const fabtopo* expected
        const fabtopo_rails* rails
    int fabtopo_text_report(const fabtopo*, const char*, const fabtopo_text_options*,
                            const fabtopo_text**)
    int fabtopo_bind_with(const fabtopo*, const char*, unsigned, const fabtopo_text**)
