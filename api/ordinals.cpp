#include <memory>

#include <fabtopo/fabtopo.h>

#include "api/handle.hpp"
#include "api/status.hpp"
#include "hmem/classify.hpp"
#include "hmem/ordinals.hpp"

namespace {

/// The runtime's devices as the C API's structs, which live as long as the topology.
const std::vector<fabtopo_device>& device_structs(const fabtopo* topology,
                                                  fabtopo_runtime runtime) {
    const ft::RuntimeKind kind = ft::kind_of(runtime);
    const auto describe = [&] {
        auto devices = std::make_unique<std::vector<fabtopo_device>>();
        for (const ft::RuntimeDevice& device : ft::devices_of(topology->runtimes, kind)) {
            devices->push_back({.runtime = runtime,
                                .ordinal = static_cast<int>(devices->size()),
                                .accelerator = topology->accelerator_or_null(device.accelerator),
                                .partition = ft::number_or_minus_one(device.partition),
                                .hsa_agent = device.hsa_agent.value_or(0),
                                .doubt = device.doubt.empty() ? nullptr : device.doubt.c_str()});
        }
        return devices;
    };
    return *topology->devices[static_cast<size_t>(kind)].get(describe);
}

}  // namespace

const char* fabtopo_runtime_name(fabtopo_runtime runtime) {
    const auto index = static_cast<size_t>(runtime);
    return index < ft::all_runtimes.size() ? ft::name_of(ft::all_runtimes[index]) : nullptr;
}

int fabtopo_device_count(const fabtopo* topology, fabtopo_runtime runtime, size_t* count) {
    if (const int status = ft::begin_call(__func__, count, topology)) return status;
    return ft::guarded([&] { *count = device_structs(topology, runtime).size(); });
}

int fabtopo_device_by_ordinal(const fabtopo* topology, fabtopo_runtime runtime, int ordinal,
                              const fabtopo_device** device) {
    if (const int status = ft::begin_call(__func__, device, topology)) return status;
    return ft::guarded([&] {
        const std::vector<fabtopo_device>& devices = device_structs(topology, runtime);
        *device = &devices[ft::checked_ordinal(ft::kind_of(runtime), ordinal, devices.size())];
    });
}

int fabtopo_device_by_accelerator(const fabtopo* topology, fabtopo_runtime runtime,
                                  const fabtopo_accelerator* accelerator, int partition,
                                  const fabtopo_device** device) {
    if (const int status = ft::begin_call(__func__, device, topology, accelerator)) return status;
    return ft::guarded([&] {
        topology->require_own(accelerator);
        const std::size_t ordinal = ft::ordinal_of(
            topology->runtimes, ft::kind_of(runtime),
            static_cast<ft::AcceleratorId>(accelerator->index),
            partition < 0 ? std::nullopt : std::optional(static_cast<std::uint32_t>(partition)));
        *device = &device_structs(topology, runtime).at(ordinal);
    });
}

int fabtopo_alloc(const fabtopo* topology, const fabtopo_device* device, size_t length,
                  void** address) {
    if (const int status = ft::begin_call(__func__, address, topology, device)) return status;
    return fabtopo_alloc_kind(topology, device, FABTOPO_MEMORY_DEVICE, length, address);
}

int fabtopo_alloc_kind(const fabtopo* topology, const fabtopo_device* device, fabtopo_memory kind,
                       size_t length, void** address) {
    if (const int status = ft::begin_call(__func__, address, topology, device)) return status;
    return ft::guarded([&] {
        *address = ft::allocate_memory(topology->runtimes.load(ft::kind_of(device->runtime)),
                                       device->ordinal, static_cast<ft::MemoryKind>(kind), length);
    });
}

int fabtopo_free(const fabtopo* topology, void* address) {
    if (const int status = ft::require_arguments(__func__, topology)) return status;
    return ft::guarded([&] {
        if (address != nullptr) ft::free_memory(topology->runtimes, address);
    });
}

int fabtopo_copy(const fabtopo* topology, void* to, const void* from, size_t length) {
    if (const int status = ft::require_arguments(__func__, topology)) return status;
    return ft::guarded([&] { ft::copy_memory(topology->runtimes, to, from, length); });
}
