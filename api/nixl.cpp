#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include <fabtopo/nixl.h>

#include "api/handle.hpp"
#include "api/sized.hpp"
#include "api/status.hpp"
#include "core/transfer/nixl.hpp"
#include "core/transfer/nixl_providers.hpp"
#include "topo/base/settings.hpp"

namespace {

/// The public struct, with the storage that it points into.
struct PublishedNixl : fabtopo_nixl {
    PublishedNixl(const fabtopo& handle, const fi_info* infos)
        : fabtopo_nixl(), source(handle.topology, infos), text(source.summary()) {
        for (const ft::NixlDevice& device : source.devices()) structs.push_back(publish(device));
        for (const fabtopo_nixl_device& device : structs) pointers.push_back(&device);
        const ft::NixlFigures& figures = source.figures();
        provider = fabtopo_provider(&handle);
        device_count = pointers.size();
        devices = pointers.data();
        card_count = figures.cards;
        nvidia_count = static_cast<int>(source.served(ft::Vendor::nvidia));
        amd_count = static_cast<int>(source.served(ft::Vendor::amd));
        aws_count = static_cast<int>(source.served(ft::Vendor::aws));
        line_gbps = figures.line_gbps;
        link_gbps = figures.link_gbps;
        node_gbps = figures.node_gbps;
        cards_per_node = figures.cards_per_node;
        summary = text.c_str();
    }

    static fabtopo_nixl_device publish(const ft::NixlDevice& device) {
        const ft::PciAddress port =
            device.root_port.value_or(ft::PciAddress{UINT16_MAX, UINT8_MAX});
        return {.domain = device.domain.c_str(),
                .numa = static_cast<uint16_t>(device.numa.value_or(UINT16_MAX)),
                .is_card = device.is_card ? 1 : 0,
                .link_gbps = device.link_gbps,
                .switch_domain = static_cast<uint16_t>(port.domain),
                .switch_bus = port.bus,
                .switch_gbps = device.root_port_gbps};
    }

    ft::NixlView source;
    std::string text;
    std::vector<fabtopo_nixl_device> structs;
    std::vector<const fabtopo_nixl_device*> pointers;
};

const PublishedNixl* published_nixl(const fabtopo_nixl* view) {
    return static_cast<const PublishedNixl*>(view);
}

/// What `options.provider` should be. A new text lasts until this thread's next call.
const char* provider_for_nixl(const fabtopo_options& options, ft::NixlProviders providers) {
    thread_local std::array<char, 64> kept;
    std::optional<std::string> filter;
    try {
        filter = ft::nixl_provider_filter(
            ft::resolve(ft::Setting::provider, ft::given(options.provider)), options.infos,
            providers);
    } catch (const ft::Error&) {
        return options.provider;  // The open refuses a bad filter, and says where it came from.
    }
    if (!filter) return options.provider;
    kept[filter->copy(kept.data(), kept.size() - 1)] = '\0';
    return kept.data();
}

int prepare_nixl(const char* function, ft::NixlProviders providers, fabtopo_options* options,
                 fi_info* hints, uint32_t* version) {
    if (const int status = ft::begin_call(function, version, options, hints)) return status;
    if (const int status = ft::require_arguments(function, hints->ep_attr, hints->domain_attr))
        return status;
    *version = ft::set_nixl_hints(*hints);
    return ft::guarded([&] {
        fabtopo_options known = ft::read_sized(options, "fabtopo_options");
        // NIXL's log has a level of its own, so it is given all that it may want.
        if (known.log_level == FABTOPO_LOG_DEFAULT && ft::resolve(ft::Setting::log).empty())
            known.log_level = known.log != nullptr ? FABTOPO_LOG_INFO : FABTOPO_LOG_WARN;
        known.provider = provider_for_nixl(known, providers);
        ft::write_sized(known, *options, "fabtopo_options");
    });
}

}  // namespace

int fabtopo_nixl_prepare(fabtopo_options* options, fi_info* hints, uint32_t* version) {
    return prepare_nixl(__func__, ft::NixlProviders::stock, options, hints, version);
}

int fabtopo_nixl_prepare_rdma(fabtopo_options* options, fi_info* hints, uint32_t* version) {
    return prepare_nixl(__func__, ft::NixlProviders::with_verbs, options, hints, version);
}

int fabtopo_nixl_open(const fabtopo* topology, const fi_info* infos, const fabtopo_nixl** view) {
    if (const int status = ft::begin_call(__func__, view, topology)) return status;
    return ft::guarded([&] { *view = new PublishedNixl(*topology, infos); });
}

void fabtopo_nixl_close(const fabtopo_nixl* view) { delete published_nixl(view); }

int fabtopo_nixl_devices(const fabtopo_nixl* view, const char* pci, size_t* places, size_t* count) {
    const size_t room = count != nullptr && places != nullptr ? *count : 0;
    if (const int status = ft::begin_call(__func__, count, view, pci)) return status;
    return ft::guarded([&] {
        const std::vector<size_t> found = published_nixl(view)->source.devices_for(pci);
        *count = found.size();
        if (*count > room) throw ft::Error(FI_ETOOSMALL, "there are {} devices", *count);
        std::ranges::copy(found, places);
    });
}

int fabtopo_nixl_iface(const fabtopo_nixl* view, const char* pci, fi_hmem_iface* iface) {
    if (const int status = ft::begin_call(__func__, iface, view, pci)) return status;
    const auto vendor = published_nixl(view)->source.vendor_for(pci);
    *iface = vendor ? static_cast<fi_hmem_iface>(ft::iface_of(*vendor)) : FI_HMEM_SYSTEM;
    return 0;
}
