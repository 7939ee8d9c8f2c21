// The utility provider ofi_fabtopo. fi_fabtopo(7) describes it.
#include <string>
#include <utility>

#include "prov/core.hpp"
#include "prov/getinfo.hpp"
#include "prov/machine.hpp"
#include "prov/module.hpp"
#include "prov/objects.hpp"

namespace ft::prov {
namespace {

int getinfo(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
            const fi_info* hints, fi_info** list) {
    return guarded([&] { return list_infos({version, node, service, flags}, hints, list); });
}

int open_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* context) {
    return guarded([&] {
        std::string stack = without_us(attr->prov_name);
        if (stack.empty()) return -FI_EINVAL;
        const fabtopo* const machine = topology();
        fi_fabric_attr core_attr = *attr;
        core_attr.prov_name = stack.data();
        core_attr.prov_version = 0;
        if (const int status = fi_fabric(&core_attr, fabric, context)) return status;
        try {
            patch_fabric(**fabric, machine, ModuleKind::provider);
        } catch (...) {
            fi_close(&std::exchange(*fabric, nullptr)->fid);
            throw;
        }
        return 0;
    });
}

fi_provider provider = describe_module(provider_name, getinfo, open_fabric);

}  // namespace

fi_provider& self() noexcept { return provider; }

}  // namespace ft::prov

// libfabric holds a lock here that fi_getinfo() takes, so the topology has to wait.
extern "C" fi_provider* fi_prov_ini() {
    ft::prov::define_order_settings();
    ft::prov::define_library_settings();
    return &ft::prov::self();
}
