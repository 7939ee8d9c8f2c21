#include <algorithm>

#include <fabtopo/fabtopo.h>

#include "api/buffer.hpp"
#include "api/handle.hpp"
#include "api/status.hpp"
#include "core/transfer/memory_trial.hpp"
#include "core/transfer/rail_info.hpp"
#include "core/transfer/rail_watch.hpp"

struct fabtopo_watch {
    ft::LinkWatch links;
    std::size_t count;
};

// The header's wrapper has put its own default in place of 0.
#undef fabtopo_getinfo
int fabtopo_getinfo(const fabtopo* topology, const fabtopo_nic* nic, uint32_t version,
                    const fi_info* hints, fi_info** info) {
    if (const int status = ft::begin_call(__func__, info, topology, nic)) return status;
    return ft::guarded([&] {
        topology->require_own(nic);
        *info = ft::info_of_nic(topology->topology, static_cast<ft::NicId>(nic->id), version, hints)
                    .release();
    });
}

int fabtopo_can_register(const fabtopo* topology, const fabtopo_accelerator* accelerator,
                         const fabtopo_domain* domain, fabtopo_way* way) {
    if (const int status = ft::begin_call(__func__, way, topology, accelerator, domain))
        return status;
    return ft::guarded([&] {
        topology->require_own(accelerator);
        *way = static_cast<fabtopo_way>(
            ft::try_accelerator_memory(topology->topology, topology->runtimes,
                                       static_cast<ft::AcceleratorId>(accelerator->index),
                                       ft::sole_domain(topology->topology, ft::target_of(domain))));
    });
}

int fabtopo_can_register_kind(const fabtopo* topology, const fabtopo_accelerator* accelerator,
                              fabtopo_memory kind, const fabtopo_domain* domain, fabtopo_way* way) {
    if (const int status = ft::begin_call(__func__, way, topology, accelerator, domain))
        return status;
    return ft::guarded([&] {
        topology->require_own(accelerator);
        *way = static_cast<fabtopo_way>(ft::try_accelerator_memory(
            topology->topology, topology->runtimes,
            static_cast<ft::AcceleratorId>(accelerator->index), static_cast<ft::MemoryKind>(kind),
            ft::sole_domain(topology->topology, ft::target_of(domain))));
    });
}

int fabtopo_watch_open(const fabtopo* topology, fabtopo_watch** watch, int* descriptor) {
    if (descriptor != nullptr) *descriptor = -1;
    if (const int status = ft::begin_call(__func__, watch, topology, descriptor)) return status;
    return ft::guarded([&] {
        *watch = new fabtopo_watch{ft::watch_nics(topology->topology), topology->nics.size()};
        *descriptor = (*watch)->links.descriptor();
    });
}

int fabtopo_watch_read(fabtopo_watch* watch, unsigned char* up, size_t count) {
    if (const int status = ft::require_arguments(__func__, watch)) return status;
    if (count < watch->count)
        return ft::fail(FI_ETOOSMALL, "there is room for {} of {} NICs", count, watch->count);
    if (const int status = count != 0 ? ft::require_arguments(__func__, up) : 0) return status;
    return ft::guarded([&] {
        std::fill_n(up, count, 0);
        std::ranges::transform(watch->links.read(), up, &ft::WatchedLink::is_up);
    });
}

void fabtopo_watch_close(fabtopo_watch* watch) {
    const ft::NoCancellation no_cancellation;
    delete watch;
}
