// Preloaded, it spoils the real libfabric's fabrics, or hwloc, in the way that FAULTY names.
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include "test/fakes/patched.hpp"

namespace {

using fake::Patched;

bool fault_is(std::string_view name) {
    const char* const fault = std::getenv("FAULTY");
    return fault != nullptr && fault == name;
}

ssize_t read_less(fid_ep* endpoint, void* to, size_t length, void* descriptor, fi_addr_t peer,
                  uint64_t from, uint64_t key, void* context) {
    return Patched<fi_ops_rma>::original.read(endpoint, to, length - 1, descriptor, peer, from, key,
                                              context);
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** endpoint, void* context) {
    const int status = Patched<fi_ops_domain>::original.endpoint(domain, info, endpoint, context);
    if (status == 0) Patched<fi_ops_rma>::install((*endpoint)->rma).read = read_less;
    return status;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** domain, void* context) {
    const int status = Patched<fi_ops_fabric>::original.domain(fabric, info, domain, context);
    if (status != 0) return status;
    if (fault_is("short")) {
        Patched<fi_ops_domain>::install((*domain)->ops).endpoint = open_endpoint;
    } else {
        Patched<fi_ops_mr>::install((*domain)->mr).regattr = [](fid*, const fi_mr_attr*, uint64_t,
                                                                fid_mr**) { return -FI_ENOMEM; };
    }
    return 0;
}

void hang() {
    static_cast<void>(std::signal(SIGTERM, SIG_IGN));
    for (;;) pause();
}

}  // namespace

extern "C" int hwloc_topology_load(void* topology) {
    if (fault_is("hwloc-aborts")) {
        static_cast<void>(std::fputs("topology.c: Assertion `obj->cpuset' failed.\n", stderr));
        std::abort();
    }
    if (fault_is("slow")) sleep(5);
    return reinterpret_cast<decltype(&hwloc_topology_load)>(dlsym(RTLD_NEXT, __func__))(topology);
}

extern "C" uint32_t fi_version() {
    if (fault_is("crash-early")) static_cast<void>(std::raise(SIGKILL));
    if (fault_is("hang-early")) hang();
    return reinterpret_cast<decltype(&fi_version)>(dlsym(RTLD_NEXT, "fi_version"))();
}

extern "C" int fi_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* context) {
    if (fault_is("crash")) static_cast<void>(std::raise(SIGKILL));
    if (fault_is("hang")) hang();
    // A layered provider opens its core's fabric from within this call.
    static thread_local int depth = 0;
    ++depth;
    const int status = reinterpret_cast<decltype(&fi_fabric)>(dlsym(RTLD_NEXT, "fi_fabric"))(
        attr, fabric, context);
    if (--depth == 0 && status == 0 && (fault_is("short") || fault_is("nomem")))
        Patched<fi_ops_fabric>::install((*fabric)->ops).domain = open_domain;
    return status;
}
