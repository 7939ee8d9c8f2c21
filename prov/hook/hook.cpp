// The hook that FI_HOOK=fabtopo selects. fi_fabtopo(7) describes it.
#include "prov/machine.hpp"
#include "prov/module.hpp"
#include "prov/objects.hpp"

namespace ft::prov {
namespace {

/// A hook gets the open fabric in `attr`, and answers with the one that the program is to use.
int hook_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* /*hooked_provider*/) {
    *fabric = attr->fabric;
    if (const std::uint32_t api = (*fabric)->api_version; api > newest_api) {
        FI_WARN(&self(), FI_LOG_FABRIC,
                "API %u.%u is newer than this hook knows, so all calls pass through\n",
                FI_MAJOR(api), FI_MINOR(api));
        return 0;
    }
    return guarded([&] {
        patch_fabric(**fabric, topology(), ModuleKind::hook);
        return 0;
    });
}

fi_provider hook = describe_module("ofi_hook_fabtopo", nullptr, hook_fabric);

}  // namespace

fi_provider& self() noexcept { return hook; }

}  // namespace ft::prov

extern "C" fi_provider* fi_prov_ini() { return &ft::prov::self(); }
