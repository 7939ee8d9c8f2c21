// What libfabric's verbs provider asks, beyond efa, before it opens a domain on an InfiniBand card.
#include <dlfcn.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include <rdma/rdma_cma.h>

#include "test/stacks/efa/nic/nic.hpp"

namespace {

/// librdmacm opens each device once, and keeps it open.
const std::vector<ibv_context*>& infiniband_contexts() {
    static const auto* const contexts = [] {
        auto* const opened = new std::vector<ibv_context*>;
        ibv_device** const list = ibv_get_device_list(nullptr);
        for (ibv_device** device = list; *device != nullptr; ++device) {
            if (fake::efa::is_infiniband(**device)) opened->push_back(ibv_open_device(*device));
        }
        ibv_free_device_list(list);
        return opened;
    }();
    return *contexts;
}

}  // namespace

extern "C" {

/// verbs learns from the kernel's symbols whether it has dma-bufs and peer memory.
FILE* fopen(const char* path, const char* mode) {
    if (std::string_view(path) != "/proc/kallsyms" || fake::setting("efa").has("real_symbols"))
        return reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"))(path, mode);
    constexpr std::string_view symbols =
        "0 T ib_umem_dmabuf_get\n0 T ib_register_peer_memory_client\n";
    return fmemopen(const_cast<char*>(symbols.data()), symbols.size(), "r");
}

ibv_context** rdma_get_devices(int* count) {
    const std::vector<ibv_context*>& contexts = infiniband_contexts();
    auto** const list = new ibv_context*[contexts.size() + 1]();
    std::ranges::copy(contexts, list);
    if (count != nullptr) *count = static_cast<int>(contexts.size());
    return list;
}

void rdma_free_devices(ibv_context** list) { delete[] list; }

int rdma_create_id(rdma_event_channel* /*channel*/, rdma_cm_id** id, void* /*context*/,
                   rdma_port_space /*space*/) {
    *id = new rdma_cm_id{};
    return 0;
}

/// Every name is this host's. librdmacm's own rdma_freeaddrinfo() frees the answer.
int rdma_getaddrinfo(const char* /*node*/, const char* /*service*/, const rdma_addrinfo* /*hints*/,
                     rdma_addrinfo** answer) {
    auto* const loopback = static_cast<sockaddr_in*>(std::calloc(1, sizeof(sockaddr_in)));
    loopback->sin_family = AF_INET;
    loopback->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    *answer = static_cast<rdma_addrinfo*>(std::calloc(1, sizeof(rdma_addrinfo)));
    (*answer)->ai_flags = RAI_PASSIVE;
    (*answer)->ai_family = AF_INET;
    (*answer)->ai_src_addr = reinterpret_cast<sockaddr*>(loopback);
    (*answer)->ai_src_len = sizeof *loopback;
    return 0;
}

/// No IP address is a card's, so the id stays without a device.
int rdma_bind_addr(rdma_cm_id* /*id*/, sockaddr* /*address*/) { return 0; }

int rdma_destroy_id(rdma_cm_id* id) {
    delete id;
    return 0;
}

int ibv_query_pkey(ibv_context* /*context*/, std::uint8_t /*port*/, int /*index*/, __be16* key) {
    *key = 0xffff;
    return 0;
}

ibv_cq* ibv_create_cq(ibv_context* context, int entries, void* /*own*/,
                      ibv_comp_channel* /*channel*/, int /*vector*/) {
    ibv_cq_init_attr_ex attributes{};
    attributes.cqe = static_cast<std::uint32_t>(entries);
    return ibv_cq_ex_to_cq(fake::efa::create_completion_queue(context, &attributes));
}

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
    if (wanted->cap.max_inline_data > 256) {
        errno = EINVAL;
        return nullptr;
    }
    ibv_qp_init_attr_ex attributes{};
    attributes.pd = domain;
    attributes.send_cq = wanted->send_cq;
    attributes.recv_cq = wanted->recv_cq;
    attributes.cap = wanted->cap;
    return fake::efa::create_queue_pair(domain->context, &attributes);
}

}  // extern "C"
