#include "hmem/hsa.hpp"

#include <unistd.h>

#include <algorithm>

#include "hmem/host_memory.hpp"
#include "topo/base/error.hpp"

namespace ft {
namespace {

void check_hsa(hsa::Status status, const char* function, int code) {
    if (status != hsa::success) throw Error(code, "{} gives status {:#x}", function, status);
}

/// hsa_init gives one status for all of these.
std::string why_hsa_init_fails(const Machine& machine) {
    const auto is_denied = [](const std::string& node) {
        return access(node.c_str(), R_OK | W_OK) != 0 && errno == EACCES;
    };
    std::vector<std::string> nodes{"/dev/kfd"};
    for (const DriverDevice& device : machine.driver_devices) {
        if (accelerator_behind(machine, Vendor::amd, device.pci))
            nodes.push_back(device.device_node);
    }
    const auto denied = std::ranges::find_if(nodes, is_denied);
    if (denied == nodes.end()) return "amdgpu is not loaded, or /dev/kfd cannot be opened";
    return fmt::format(
        "this user may not open {}, which stops ROCm for all GPUs; join the file's group, usually "
        "render or video",
        *denied);
}

AddressRange range_around(std::uintptr_t address, const hsa::PointerInfo& info) {
    // Locked memory has one address for the host and another for agents.
    const auto host = reinterpret_cast<std::uintptr_t>(info.host_base);
    const auto start =
        address - host < info.length ? host : reinterpret_cast<std::uintptr_t>(info.agent_base);
    return {start, start + info.length};
}

}  // namespace

/// The reference that hsa_init takes is never given back, so that the agents stay valid.
Hsa::Agents Hsa::list_agents() const {
    auto* const info = library_.need(hsa::agent_info);
    const hsa::Status status = library_.need(hsa::init)();
    if (status == hsa::out_of_resources)
        throw Error(ENOSYS, "hsa_init finds no GPU: {}", why_hsa_init_fails(all_.machine()));
    check_hsa(status, hsa::init.name, ENOSYS);

    std::vector<hsa::Agent> all;
    const auto collect = [](hsa::Agent agent, void* list) {
        static_cast<std::vector<hsa::Agent>*>(list)->push_back(agent);
        return hsa::success;
    };
    check_hsa(library_.need(hsa::iterate_agents)(collect, &all), hsa::iterate_agents.name, ENOSYS);

    Agents agents;
    for (const hsa::Agent agent : all) {
        int type = 0;
        check_hsa(info(agent, hsa::info_device_type, &type), hsa::agent_info.name, ENOSYS);
        if (type == hsa::device_cpu) agents.cpus.push_back(agent);
        if (type != hsa::device_gpu) continue;
        std::uint32_t domain = 0;
        std::uint32_t location = 0;
        check_hsa(info(agent, hsa::info_domain, &domain), hsa::agent_info.name, ENOSYS);
        check_hsa(info(agent, hsa::info_bdf, &location), hsa::agent_info.name, ENOSYS);
        AgentFacts& gpu = agents.gpus.emplace_back(
            AgentFacts{agent.handle, AmdLocation::decode(domain, location)});
        std::array<char, 32> uuid{};
        if (info(agent, hsa::info_uuid, uuid.data()) == hsa::success) gpu.uuid = uuid.data();
        if (std::uint32_t id = 0; info(agent, hsa::info_driver_id, &id) == hsa::success)
            gpu.driver_id = id;
    }
    return agents;
}

const Hsa::Agents& Hsa::agents() {
    return *agents_.get([&] { return std::make_unique<Agents>(list_agents()); });
}

std::vector<RuntimeDevice> Hsa::list_devices() {
    const std::vector<AgentFacts>& gpus = agents().gpus;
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

bool Hsa::is_started() { return pointer_info(reinterpret_cast<std::uintptr_t>(this)).has_value(); }

bool Hsa::is_in(const Library& library) const noexcept {
    return library.find(hsa::pointer_info) == pointer_info_;
}

std::optional<int> Hsa::ordinal_of(hsa::Agent agent) {
    const std::vector<AgentFacts>& gpus = agents().gpus;
    const auto found = std::ranges::find(gpus, agent.handle, &AgentFacts::handle);
    return found != gpus.end() ? std::optional(static_cast<int>(found - gpus.begin()))
                               : std::nullopt;
}

/// Memory that is imported from a GPU which this process cannot see has no owner.
bool Hsa::is_owned_by_host(const hsa::PointerInfo& info) {
    return info.type == hsa::pointer_locked || (info.owner.handle != 0 && !ordinal_of(info.owner));
}

Hsa::Place Hsa::place_of(const hsa::PointerInfo& info) {
    if (info.type == hsa::pointer_vmem || info.type == hsa::pointer_reserved)
        return Place::reservation;
    if (info.type != hsa::pointer_unknown)
        return is_owned_by_host(info) ? Place::host_allocation : Place::device_allocation;
    // The type is also unknown where the driver has a block and the runtime no allocation, but then
    // the other members describe the block. ROCm 6 shows all VMM in this way.
    if (info.length == 0) return Place::elsewhere;
    if (!is_owned_by_host(info)) return Place::unused_device_block;
    const auto first = pointer_info(reinterpret_cast<std::uintptr_t>(info.agent_base));
    const bool pads_host_allocation = first && first->type != hsa::pointer_unknown;
    return pads_host_allocation ? Place::elsewhere : Place::reservation;
}

std::optional<VmmPiece> Hsa::vmm_piece(std::uintptr_t address, std::uintptr_t end,
                                       const hsa::PointerInfo& info) {
    if (info.type == hsa::pointer_reserved || agents().gpus.empty()) return std::nullopt;
    if (info.type == hsa::pointer_vmem) return vmm_.piece_of_length(address, info.length);
    std::optional<AddressRange> hint;
    all_.find_noticed([&](Runtime& runtime) {
        if (auto* const client = dynamic_cast<HsaClient*>(&runtime))
            hint = client->mapping_at(*this, address);
        return hint.has_value();
    });
    return vmm_.piece_in_reservation({address, end},
                                     reinterpret_cast<std::uintptr_t>(info.agent_base),
                                     {agents().gpus.front().handle}, hint);
}

Allocation Hsa::find_vmm(std::uintptr_t address, std::uintptr_t end, const hsa::PointerInfo& info) {
    const auto piece = vmm_piece(address, end, info);
    if (!piece) return {.kind = MemoryKind::vmm, .is_hole = true};
    Allocation allocation{MemoryKind::vmm, {}, piece->range.end};
    // HIP names the importer of an imported piece. Its pool, if ROCm keeps one, tells the owner.
    for (const AgentFacts& gpu : agents().gpus) {
        if (!vmm_.is_owner({gpu.handle}, *piece)) continue;
        allocation.owner.ordinal = ordinal_of({gpu.handle});
        return allocation;
    }
    const auto owns = [&](hsa::Agent cpu) { return vmm_.is_owner(cpu, *piece); };
    if (std::ranges::any_of(agents().cpus, owns) && is_host_readable(address).value_or(false))
        allocation.kind = MemoryKind::pinned;
    return allocation;
}

std::optional<Allocation> Hsa::find(std::uintptr_t address, std::uintptr_t end) {
    const auto info = pointer_info(address);
    if (!info) return std::nullopt;
    switch (place_of(*info)) {
        case Place::host_allocation:
            return Allocation{MemoryKind::pinned, {}, range_around(address, *info).end};
        case Place::device_allocation:
            return Allocation{
                MemoryKind::device, {ordinal_of(info->owner)}, range_around(address, *info).end};
        case Place::unused_device_block:
            return Allocation{.is_hole = true};
        case Place::reservation:
            return find_vmm(address, end, *info);
        case Place::elsewhere:
            break;
    }
    return std::nullopt;
}

bool Hsa::keeps_for_device(std::uintptr_t address) {
    const auto allocation = find(address, address + 1);
    return allocation && allocation->kind != MemoryKind::pinned;
}

std::optional<bool> Hsa::can_export(int /*ordinal*/) {
    bool supported = false;
    return library_.find(hsa::export_dmabuf) != nullptr &&
           library_.need(hsa::system_info)(hsa::system_dmabuf, &supported) == hsa::success &&
           supported;
}

Dmabuf Hsa::export_dmabuf(std::uintptr_t address, std::size_t length, bool /*pcie*/) {
    const auto info = pointer_info(address);
    const Place place = info ? place_of(*info) : Place::elsewhere;
    if (const auto piece = place == Place::reservation ? vmm_piece(address, address + length, *info)
                                                       : std::nullopt)
        return vmm_.export_dmabuf(*piece, address, length);
    if (place != Place::device_allocation)
        throw Error(EFAULT, "ROCm has no device memory at {:#x}", address);
    // The runtime's export would follow a null pointer.
    if (info->type != hsa::pointer_allocated) {
        throw Error(EOPNOTSUPP,
                    "it is imported memory, as from hipIpcOpenMemHandle, which ROCm cannot export "
                    "again; register it in the process that allocated it");
    }
    // The runtime exports the whole block around the range, and refuses a range that was rounded
    // past its allocation.
    int descriptor = -1;
    std::uint64_t offset = 0;
    check_hsa(library_.need(hsa::export_dmabuf)(reinterpret_cast<void*>(address), length,
                                                &descriptor, &offset),
              hsa::export_dmabuf.name, EIO);
    return {Descriptor(descriptor), offset};
}

RuntimeEntry entry_of(RuntimeTag<RuntimeKind::hsa> /*tag*/) {
    return {hsa::sonames, make_runtime<Hsa>, visible_to_hsa};
}

}  // namespace ft
