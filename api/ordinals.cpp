#include <algorithm>
#include <memory>

#include <fabtopo/fabtopo.h>

#include "api/handle.hpp"
#include "api/status.hpp"
#include "hmem/classify.hpp"

namespace {

const std::vector<fabtopo_device>& devices_of(const fabtopo* topology, fabtopo_runtime runtime) {
    const ft::RuntimeKind kind = ft::kind_of(runtime);
    const auto describe = [&] {
        auto devices = std::make_unique<std::vector<fabtopo_device>>();
        for (const ft::RuntimeDevice& device : topology->runtimes.load(kind).devices()) {
            devices->push_back({.runtime = runtime,
                                .ordinal = static_cast<int>(devices->size()),
                                .accelerator = topology->accelerator_or_null(device.accelerator),
                                .partition = ft::number_or_minus_one(device.partition),
                                .hsa_agent = device.hsa_agent.value_or(0),
                                .doubt = device.doubt.empty() ? nullptr : device.doubt.c_str()});
        }
        return devices;
    };
    return *topology->devices[static_cast<size_t>(kind)].get(
        [&] { return ft::about(fmt::format("{} is unavailable", name_of(kind)), describe); });
}

}  // namespace

const char* fabtopo_runtime_name(fabtopo_runtime runtime) {
    const auto index = static_cast<size_t>(runtime);
    return index < ft::all_runtimes.size() ? ft::name_of(ft::all_runtimes[index]) : nullptr;
}

int fabtopo_device_count(const fabtopo* topology, fabtopo_runtime runtime, size_t* count) {
    if (const int status = ft::begin_call(__func__, count, topology)) return status;
    return ft::guarded([&] { *count = devices_of(topology, runtime).size(); });
}

int fabtopo_device_by_ordinal(const fabtopo* topology, fabtopo_runtime runtime, int ordinal,
                              const fabtopo_device** device) {
    if (const int status = ft::begin_call(__func__, device, topology)) return status;
    return ft::guarded([&] {
        const std::vector<fabtopo_device>& devices = devices_of(topology, runtime);
        if (static_cast<size_t>(ordinal) >= devices.size()) {
            throw ft::Error(FI_ENODEV, "{} has no device {}, but {} in all",
                            fabtopo_runtime_name(runtime), ordinal, devices.size());
        }
        *device = &devices[static_cast<size_t>(ordinal)];
    });
}

int fabtopo_device_by_accelerator(const fabtopo* topology, fabtopo_runtime runtime,
                                  const fabtopo_accelerator* accelerator, int partition,
                                  const fabtopo_device** device) {
    if (const int status = ft::begin_call(__func__, device, topology, accelerator)) return status;
    return ft::guarded([&] {
        topology->require_own(accelerator);
        const std::vector<fabtopo_device>& devices = devices_of(topology, runtime);
        const auto found = std::ranges::find_if(devices, [&](const fabtopo_device& next) {
            return next.accelerator == accelerator &&
                   (partition < 0 || next.partition == partition);
        });
        if (found == devices.end()) {
            throw ft::Error(FI_ENODEV, "{} shows no device that is known to be {}{}",
                            fabtopo_runtime_name(runtime),
                            partition < 0 ? "" : fmt::format("partition {} of ", partition),
                            accelerator->pci);
        }
        *device = &*found;
    });
}

int fabtopo_alloc(const fabtopo* topology, const fabtopo_device* device, size_t length,
                  void** address) {
    if (const int status = ft::begin_call(__func__, address, topology, device)) return status;
    return ft::guarded([&] {
        if (length == 0) throw ft::Error(FI_EINVAL, "the length is 0");
        *address =
            topology->runtimes.load(ft::kind_of(device->runtime)).allocate(device->ordinal, length);
    });
}

int fabtopo_free(const fabtopo* topology, void* address) {
    if (const int status = ft::require_arguments(__func__, topology)) return status;
    return ft::guarded([&] {
        if (address == nullptr) return;
        const ft::Range range = ft::classify(topology->runtimes, address, 1);
        if (range.kind != ft::MemoryKind::device)
            throw ft::Error(FI_EINVAL, "{} is not from fabtopo_alloc", address);
        range.runtime->free(address, range.owner);
    });
}

int fabtopo_copy(const fabtopo* topology, void* to, const void* from, size_t length) {
    if (const int status = ft::require_arguments(__func__, topology)) return status;
    return ft::guarded([&] { ft::copy_memory(topology->runtimes, to, from, length); });
}
