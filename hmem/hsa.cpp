#include "hmem/hsa.hpp"

#include <algorithm>

#include "topo/base/error.hpp"

namespace ft {
namespace {

void check_hsa(hsa::Status status, const char* function, int code) {
    if (status != hsa::success) throw Error(code, "{} gives status {:#x}", function, status);
}

}  // namespace

/// The reference that hsa_init takes is never given back, so that the agents stay valid.
std::vector<AgentFacts> Hsa::list_agents() const {
    auto* const info = library_.need(hsa::agent_info);
    const hsa::Status status = library_.need(hsa::init)();
    if (status == hsa::out_of_resources)
        throw Error(ENOSYS,
                    "hsa_init finds no GPU: amdgpu is not loaded, or /dev/kfd cannot be opened");
    check_hsa(status, hsa::init.name, ENOSYS);

    std::vector<hsa::Agent> all;
    const auto collect = [](hsa::Agent agent, void* list) {
        static_cast<std::vector<hsa::Agent>*>(list)->push_back(agent);
        return hsa::success;
    };
    check_hsa(library_.need(hsa::iterate_agents)(collect, &all), hsa::iterate_agents.name, ENOSYS);

    std::vector<AgentFacts> gpus;
    for (const hsa::Agent agent : all) {
        int type = 0;
        check_hsa(info(agent, hsa::info_device_type, &type), hsa::agent_info.name, ENOSYS);
        if (type != hsa::device_gpu) continue;
        std::uint32_t domain = 0;
        std::uint32_t location = 0;
        check_hsa(info(agent, hsa::info_domain, &domain), hsa::agent_info.name, ENOSYS);
        check_hsa(info(agent, hsa::info_bdf, &location), hsa::agent_info.name, ENOSYS);
        AgentFacts& gpu =
            gpus.emplace_back(AgentFacts{agent.handle, AmdLocation::decode(domain, location)});
        std::array<char, 32> uuid{};
        if (info(agent, hsa::info_uuid, uuid.data()) == hsa::success) gpu.uuid = uuid.data();
        if (std::uint32_t id = 0; info(agent, hsa::info_driver_id, &id) == hsa::success)
            gpu.driver_id = id;
    }
    return gpus;
}

const std::vector<AgentFacts>& Hsa::agents() {
    return *agents_.get([&] { return std::make_unique<std::vector<AgentFacts>>(list_agents()); });
}

std::vector<RuntimeDevice> Hsa::list_devices() {
    const std::vector<AgentFacts>& gpus = agents();
    const auto partitions = partitions_of_agents(all_.machine(), gpus);
    std::vector<RuntimeDevice> devices;
    for (std::size_t at = 0; at < gpus.size(); ++at) {
        RuntimeDevice& device = devices.emplace_back(
            device_at(all_.machine(), gpus[at].location.alias, static_cast<int>(at)));
        device.hsa_agent = gpus[at].handle;
        device.partition = partitions[at];
        if (device.accelerator && !device.partition)
            device.doubt = fmt::format("several partitions have the address {}",
                                       gpus[at].location.alias.text());
    }
    return devices;
}

std::optional<hsa::PointerInfo> Hsa::pointer_info(std::uintptr_t address) const noexcept {
    hsa::PointerInfo info{};
    info.size = sizeof info;
    if (pointer_info_(reinterpret_cast<void*>(address), &info, nullptr, nullptr, nullptr) !=
        hsa::success)
        return std::nullopt;
    return info;
}

bool Hsa::is_host_allocation(const hsa::PointerInfo& info) {
    return info.type == hsa::pointer_allocated && info.owner.handle != 0 &&
           std::ranges::find(agents(), info.owner.handle, &AgentFacts::handle) == agents().end();
}

std::optional<Allocation> Hsa::find(std::uintptr_t address) {
    const auto info = pointer_info(address);
    // A reserved range is unbacked, or managed memory that the CPU can read.
    if (!info || info->type == hsa::pointer_unknown || info->type == hsa::pointer_reserved)
        return std::nullopt;
    // Locked memory has one address for the host and another for agents.
    const auto host = reinterpret_cast<std::uintptr_t>(info->host_base);
    const auto base =
        address - host < info->length ? host : reinterpret_cast<std::uintptr_t>(info->agent_base);
    Allocation allocation{info->type == hsa::pointer_vmem ? MemoryKind::vmm : MemoryKind::device,
                          {},
                          base + info->length};

    const std::vector<AgentFacts>& gpus = agents();
    const auto owner = std::ranges::find(gpus, info->owner.handle, &AgentFacts::handle);
    if (info->type == hsa::pointer_locked || (owner == gpus.end() && info->owner.handle != 0)) {
        allocation.kind = MemoryKind::pinned;
    } else if (owner !=
               gpus.end()) {  // else it is imported from a GPU that this process cannot see
        allocation.owner.ordinal = static_cast<int>(owner - gpus.begin());
    }
    return allocation;
}

std::optional<bool> Hsa::can_export(int /*ordinal*/) {
    bool supported = false;
    return library_.find(hsa::export_dmabuf) != nullptr &&
           library_.need(hsa::system_info)(hsa::system_dmabuf, &supported) == hsa::success &&
           supported;
}

/// The runtime exports the whole block around the range, and refuses a range that was rounded past
/// its allocation.
Dmabuf Hsa::export_dmabuf(std::uintptr_t address, std::size_t length, bool /*pcie*/) {
    int descriptor = -1;
    std::uint64_t offset = 0;
    check_hsa(library_.need(hsa::export_dmabuf)(reinterpret_cast<void*>(address), length,
                                                &descriptor, &offset),
              hsa::export_dmabuf.name, EIO);
    return {Descriptor(descriptor), offset};
}

std::unique_ptr<Runtime> make_hsa(const Library& library, const Runtimes& all) {
    return std::make_unique<Hsa>(library, all);
}

}  // namespace ft
