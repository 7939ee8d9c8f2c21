#include "topo/base/settings.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace ft {
namespace {

constexpr std::array table = std::to_array<SettingInfo>({
    {Setting::input, "FABTOPO_INPUT", "file",
     "A recording to read in place of the live machine: a snapshot, hwloc, NCCL or RCCL XML, "
     "nvidia-smi's matrix, or a saved KFD topology."},
    {Setting::overlay, "FABTOPO_OVERLAY", "file",
     "NCCL topology XML that moves the devices it names to their real NUMA node and bridge, or a "
     "saved KFD topology."},
    {Setting::provider, "FABTOPO_PROVIDER", "list",
     "The libfabric providers to choose from, spelled as in FI_PROVIDER. Default: all."},
    {Setting::include, "FABTOPO_INCLUDE", "list",
     "Use only these NICs: names, globs, PCI addresses or subnets, comma-separated."},
    {Setting::exclude, "FABTOPO_EXCLUDE", "list",
     "Never use these NICs: names, globs, PCI addresses or subnets, comma-separated."},
    {Setting::pin, "FABTOPO_PIN", "list",
     "Give these accelerators these rails: GPU=NIC[+NIC], comma-separated. The others share the "
     "rest."},
    {Setting::scope, "FABTOPO_SCOPE", "text",
     "share, or closest to give each accelerator and NUMA node all its closest NICs. Default: "
     "share."},
    {Setting::survey, "FABTOPO_SURVEY", "file",
     "A file of `fabtopo survey`, from which the NICs' roles, their rates and the wiring come."},
    {Setting::wiring, "FABTOPO_WIRING", "text",
     "How the site's rails are joined: subnets, routed, isolated, or isolated,routed. Default: as "
     "the survey says, else unknown."},
    {Setting::accelerator, "FABTOPO_ACCELERATOR", "text",
     "This process's accelerator: a PCI address, a UUID, or its number among the visible devices. "
     "A list or 'all' names several."},
    {Setting::dmabuf, "FABTOPO_DMABUF", "text",
     "Whether registration exports device memory as a dma-buf: auto, always or never. Default: "
     "auto."},
    {Setting::cache, "FABTOPO_CACHE", "folder",
     "The folder of the start-up cache, or 'off'. Default: /dev/shm/fabtopo-UID."},
    {Setting::host_gbps, "FABTOPO_HOST_GBPS", "number",
     "Gb/s of rails to give each NUMA node's host memory. Default: what its root ports can feed."},
    {Setting::host_id, "FABTOPO_HOST_ID", "text",
     "This host's identity in a cluster. Default: the kernel's boot id."},
    {Setting::helper, "FABTOPO_HELPER", "text",
     "off forbids starting a process, so that discovery runs in the calling one. Default: on."},
    {Setting::timeout, "FABTOPO_TIMEOUT", "number",
     "The seconds that the helper process may take to discover the machine. Default: 60."},
    {Setting::log, "FABTOPO_LOG", "level", "off, warn, info or debug. Default: off."},
});
static_assert(table.size() == setting_count);

}  // namespace

std::span<const SettingInfo> all_settings() noexcept { return table; }

const char* name_of(Setting setting) noexcept {
    return std::ranges::find(table, setting, &SettingInfo::setting)->name;
}

std::optional<std::string> environment(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::string resolve(Setting setting, const std::optional<std::string>& given) {
    return given ? *given : environment(name_of(setting)).value_or("");
}

}  // namespace ft
