#include "hmem/ways.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "topo/base/error.hpp"
#include "topo/base/mr_abi.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/model/registration_table.hpp"

namespace ft {
namespace {

/// Whether the user has turned libfabric's own dma-bufs off, as with FI_HMEM_CUDA_USE_DMABUF=0.
bool user_avoids_dmabufs(HmemIface iface) {
    const auto value = environment(fmt::format("{}_USE_DMABUF", name_of(iface)).c_str());
    constexpr std::array<std::string_view, 4> words_for_no{"0", "false", "no", "off"};
    return value && std::ranges::find(words_for_no, lower(*value)) != words_for_no.end();
}

}  // namespace

DmabufPolicy dmabuf_policy_setting(HmemIface iface) {
    // Searching the environment is slow, and host memory is never a dma-buf.
    if (iface == HmemIface::system) return DmabufPolicy::automatic;
    const std::string word = resolve(Setting::dmabuf);
    const std::string plain = lower(trim(word));
    if (plain.empty() || plain == "auto") return DmabufPolicy::automatic;
    if (plain == "always") return DmabufPolicy::always;
    if (plain == "never") return DmabufPolicy::never;
    throw Error(EINVAL, "{}: '{}' is not a dma-buf policy; use auto, always or never",
                name_of(Setting::dmabuf), word);
}

Ways choose_ways(const Range& range, const MrOptions& options, const Target& target) {
    if ((options.flags & mr_dmabuf_flag) != 0) return {};  // the caller has made its own
    const RegistrationRow row = registration_row(*target.info);
    const bool on_device = range.iface != HmemIface::system;
    Ways ways;
    if (options.request == nullptr && row.caches(target.info->domain_attr->mr_mode)) {
        ways.empties_cache = on_device && row.bypass_forgets_iface;
        ways.bypasses_cache = !ways.empties_cache;
    }
    if (!on_device || options.dmabuf == DmabufPolicy::never) return ways;

    // A peer-memory module pins only one piece of VMM in a region. A dma-buf is never cached.
    const bool prefers_dmabuf =
        (row.exports_itself || range.kind == MemoryKind::vmm || ways.empties_cache) &&
        !user_avoids_dmabufs(range.iface);
    ways.address_makes_provider_export = row.exports_itself && prefers_dmabuf;
    if (options.dmabuf == DmabufPolicy::always) {
        ways.order = WayOrder::dmabuf_only;
    } else {
        ways.order = prefers_dmabuf || target.pcie_mapping ? WayOrder::dmabuf_first
                                                           : WayOrder::address_first;
    }
    return ways;
}

std::string dmabuf_obstacle(const Range& range, const MrOptions& options, const fi_info& info) {
    if (range.kind == MemoryKind::managed) return "managed memory cannot be exported";
    const RegistrationRow row = registration_row(info);
    if (row.dmabuf == DmabufUse::none) {
        const bool newest_does = registration_row(stack_name(info), 0).dmabuf != DmabufUse::none;
        return fmt::format("{} does not take one from its caller{}",
                           stack_name(info).empty() ? "the provider" : stack_name(info),
                           newest_does ? " in a libfabric this old" : "");
    }
    if (const std::uint32_t version = info.fabric_attr->api_version;
        row.checks_api && version < dmabuf_api_version) {
        return fmt::format("it needs libfabric 1.20, and fi_getinfo was asked for {}.{}",
                           FI_MAJOR(version), FI_MINOR(version));
    }
    if (options.request != nullptr && options.request->iov_count != 1)
        return "a region of several ranges cannot be exported";
    if (range.runtime == nullptr) return "no runtime that fabtopo knows can export this memory";
    return {};
}

}  // namespace ft
