#include "tools/helper/libfabric_loader.hpp"

#include <dlfcn.h>

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include "topo/base/error.hpp"
#include "topo/base/library.hpp"
#include "topo/load/helper.hpp"

namespace ft::helper {

std::string load_libfabric(const std::string& path) {
    if (path.empty() && !is_helper_process())
        return "this program has not loaded it, and loading it may change signal handlers";
    const char* const name = path.empty() ? "libfabric.so.1" : path.c_str();
    if (open_library(name, RTLD_LAZY | RTLD_GLOBAL) != nullptr) return {};
    if (!path.empty()) throw Error(ELIBACC, "{}", dlerror());
    return dlerror();
}

namespace {

/// Looks where the linker would have, so that a preloaded tracer sees the call. The definitions
/// below are not exported, and so are not found. The newest version of a function suits any
/// headers, because libfabric's structs only grow, and libfabric allocates them.
template <typename Function>
Function* real_function(Function* /*ours*/, const char* name) {
    void* const address = dlsym(RTLD_DEFAULT, name);
    if (address == nullptr) throw Error(ENOSYS, "libfabric is not loaded, or has no {}", name);
    return reinterpret_cast<Function*>(address);
}

}  // namespace
}  // namespace ft::helper

using ft::helper::real_function;

uint32_t fi_version() { return real_function(fi_version, __func__)(); }

const char* fi_strerror(int errnum) { return real_function(fi_strerror, __func__)(errnum); }

int fi_getinfo(uint32_t version, const char* node, const char* service, uint64_t flags,
               const fi_info* hints, fi_info** info) {
    return real_function(fi_getinfo, __func__)(version, node, service, flags, hints, info);
}

fi_info* fi_dupinfo(const fi_info* info) { return real_function(fi_dupinfo, __func__)(info); }

void fi_freeinfo(fi_info* info) { real_function(fi_freeinfo, __func__)(info); }

int fi_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* context) {
    return real_function(fi_fabric, __func__)(attr, fabric, context);
}
