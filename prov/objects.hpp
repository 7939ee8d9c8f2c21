// The core's fabrics and domains, patched so that their registrations come to us first.
#pragma once

#include <fabtopo/fabtopo.h>

namespace ft::prov {

enum class ModuleKind {
    provider,  ///< The program's entries carry our name, which the core must not see.
    hook
};

/// Makes the domains that are opened on the core's `fabric` register through `machine`, which may
/// be null. A fabric that this module has patched already is left as it is.
void patch_fabric(fid_fabric& fabric, const fabtopo* machine, ModuleKind module_kind);

}  // namespace ft::prov
