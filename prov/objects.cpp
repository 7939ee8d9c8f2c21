#include "prov/objects.hpp"

#include <memory>
#include <string>
#include <utility>

#include "prov/core.hpp"
#include "prov/module.hpp"
#include "prov/patch.hpp"
#include "prov/registration.hpp"
#include "topo/model/registration_table.hpp"

namespace ft::prov {
namespace {

struct FabricPatch {
    Table<fi_ops_fabric> ops;
    const fabtopo* machine;  ///< Null where no memory can be a device's.
    ModuleKind module_kind;
};

struct DomainPatch {
    Table<fi_ops_domain> ops;
    Table<fi_ops_mr> mr;
    RegistrationHandler handler;
    bool renames;
    int (*close)(fid*) = nullptr;  ///< The one that close_domain() has replaced.
};

thread_local bool opening_domain = false;

/// Stands in for the member of fi_ops_mr that has the same name as `method`.
template <auto method, typename... Args>
int register_memory(fid* domain, Args... args) {
    const NoCancellation no_cancellation;
    return (Patches<DomainPatch>::of(*domain).handler.*method)(args...);
}

/// Stands in for a member of fi_ops_domain that opens an endpoint.
template <auto member, typename... Args>
int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** endpoint, Args... args) {
    return guarded([&] {
        const DomainPatch& patch = Patches<DomainPatch>::of(domain->fid);
        const Infos renamed = info != nullptr && patch.renames ? for_core(*info) : nullptr;
        const int status =
            (patch.ops.core().*member)(domain, renamed ? renamed.get() : info, endpoint, args...);
        if (status != 0 || !patch.handler.endpoints) return status;
        try {
            Endpoints::watch(patch.handler.endpoints, **endpoint);
        } catch (...) {
            fi_close(&std::exchange(*endpoint, nullptr)->fid);
            throw;
        }
        return 0;
    });
}

int close_domain(fid* domain) {
    return guarded([&] {
        const DomainPatch& patch = Patches<DomainPatch>::of(*domain);
        patch.handler.cache->close_idle();
        return patch.close(domain);
    });
}

template <auto member, typename... Args>
int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** domain, Args... args);

/// The headers of libfabric 1.15 lack these.
template <typename Ops>
void patch_newer_calls([[maybe_unused]] Table<Ops>& table) {
    if constexpr (requires { &Ops::endpoint2; })
        table.replace(&Ops::endpoint2, open_endpoint<&Ops::endpoint2>);
    if constexpr (requires { &Ops::domain2; })
        table.replace(&Ops::domain2, open_domain<&Ops::domain2>);
}

void patch_domain(fid_domain& domain, const fi_info& info, const FabricPatch& fabric,
                  std::uint32_t api_version, std::uint32_t provider_version) {
    // Utility providers parse the stack again for each endpoint. A core's table must stay its own:
    // tcp tells its kinds of domain apart by the table's address.
    const bool renames = fabric.module_kind == ModuleKind::provider &&
                         stack_of(info).find(';') != std::string_view::npos;
    const bool registers = fabric.machine != nullptr;
    if (domain.mr == nullptr || (!renames && !registers)) return;

    const fi_domain_attr none{};
    const fi_domain_attr& attr = info.domain_attr != nullptr ? *info.domain_attr : none;
    RegistrationHandler handler{.topology = fabric.machine,
                                .domain = &domain.fid,
                                .core = domain.mr,
                                .name = attr.name != nullptr ? attr.name : "?",
                                .stack = std::string(stack_of(info)),
                                .api_version = api_version,
                                .provider_version = provider_version,
                                .caps = info.caps | attr.caps,
                                .mr_mode = attr.mr_mode};
    if (registers && handler.has_hmem()) {
        const RegistrationRow row = registration_row(handler.stack, handler.provider_version);
        if (row.demands_sync == DemandsSync::at_transfer)
            handler.endpoints = std::make_shared<Endpoints>();
        if (row.caches(attr.mr_mode)) handler.cache = std::make_shared<RegionCache>();
    }
    DomainPatch& patch = Patches<DomainPatch>::add(
        domain.fid, {Table(domain.ops), Table(domain.mr), std::move(handler), renames});
    if (patch.handler.cache) patch.close = std::exchange(domain.fid.ops->close, close_domain);
    if (renames || patch.handler.endpoints) {
        using Ops = fi_ops_domain;
        patch.ops.replace(&Ops::endpoint, open_endpoint<&Ops::endpoint>);
        patch_newer_calls(patch.ops);
        patch.ops.replace(&Ops::scalable_ep, open_endpoint<&Ops::scalable_ep>);
        domain.ops = patch.ops.copy();
    }
    if (registers) {
        patch.mr.replace(&fi_ops_mr::reg, register_memory<&RegistrationHandler::reg>);
        patch.mr.replace(&fi_ops_mr::regv, register_memory<&RegistrationHandler::regv>);
        patch.mr.replace(&fi_ops_mr::regattr, register_memory<&RegistrationHandler::regattr>);
        domain.mr = patch.mr.copy();
        FI_INFO(&self(), FI_LOG_DOMAIN, "looking up the memory registered on domain %s of %s\n",
                patch.handler.name.c_str(), patch.handler.stack.c_str());
    }
}

/// Stands in for `domain` and `domain2` of fi_ops_fabric.
template <auto member, typename... Args>
int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** domain, Args... args) {
    return guarded([&] {
        const FabricPatch& patch = Patches<FabricPatch>::of(fabric->fid);
        // The copy for the core lacks it.
        const std::uint32_t version =
            info != nullptr && info->fabric_attr != nullptr ? info->fabric_attr->prov_version : 0;
        const Infos renamed = info != nullptr && patch.module_kind == ModuleKind::provider
                                  ? for_core(*info)
                                  : nullptr;
        if (renamed) info = renamed.get();

        // The hook also gets the fabrics that a provider opens for itself, as rxm does. Their
        // domains register on the data path, and what the program registers has been seen above.
        const ReentryGuard guard(opening_domain);
        const int status = (patch.ops.core().*member)(fabric, info, domain, args...);
        if (status != 0 || info == nullptr || guard.is_nested()) return status;
        try {
            patch_domain(**domain, *info, patch, fabric->api_version, version);
        } catch (...) {
            fi_close(&std::exchange(*domain, nullptr)->fid);
            throw;
        }
        return 0;
    });
}

}  // namespace

void patch_fabric(fid_fabric& fabric, const fabtopo* machine, ModuleKind module_kind) {
    if (fabtopo_accelerator_count(machine) == 0) machine = nullptr;
    if ((machine == nullptr && module_kind == ModuleKind::hook) ||
        Patches<FabricPatch>::has(fabric.fid))
        return;
    using Ops = fi_ops_fabric;
    FabricPatch& patch =
        Patches<FabricPatch>::add(fabric.fid, {Table(fabric.ops), machine, module_kind});
    patch.ops.replace(&Ops::domain, open_domain<&Ops::domain>);
    patch_newer_calls(patch.ops);
    fabric.ops = patch.ops.copy();
}

}  // namespace ft::prov
