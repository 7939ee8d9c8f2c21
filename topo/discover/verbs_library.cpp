#include "topo/discover/verbs_library.hpp"

#include <dlfcn.h>

#include "topo/base/error.hpp"
#include "topo/base/library.hpp"

namespace ft {
namespace {

/// Looks where the linker would have, so that a preloaded library sees the calls.
template <typename Pointer>
bool find_verb(Pointer& function, const char* name) {
    function = reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
    return function != nullptr;
}

}  // namespace

VerbsLibrary load_verbs_library() {
    VerbsLibrary verbs;
    const bool is_loaded = open_library("libibverbs.so.1", RTLD_LAZY | RTLD_GLOBAL) != nullptr &&
                           find_verb(verbs.get_device_list, "ibv_get_device_list") &&
                           find_verb(verbs.free_device_list, "ibv_free_device_list") &&
                           find_verb(verbs.get_device_name, "ibv_get_device_name") &&
                           find_verb(verbs.open_device, "ibv_open_device") &&
                           find_verb(verbs.close_device, "ibv_close_device") &&
                           find_verb(verbs.query_port, "ibv_query_port");
    if (!is_loaded) throw Error(ENOSYS, "there is no rdma-core ({})", dlerror());
    find_verb(verbs.query_gid_table, "_ibv_query_gid_table");
    return verbs;
}

}  // namespace ft
