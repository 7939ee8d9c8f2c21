#include "hmem/device_memory.hpp"

#include <algorithm>
#include <exception>

#include "hmem/classify.hpp"
#include "topo/base/error.hpp"

namespace ft {

DeviceMemory::DeviceMemory(const Runtimes& runtimes, AcceleratorId id, MemoryKind kind,
                           std::size_t length)
    : runtimes_(runtimes) {
    const auto which = runtime_of(runtimes.machine().accelerators[id].vendor);
    if (!which) throw Error(ENOSYS, "fabtopo has no runtime for it");
    Runtime& runtime = runtimes.load(*which);
    const std::vector<RuntimeDevice>& devices = runtime.devices();
    const auto device = std::ranges::find(devices, std::optional(id), &RuntimeDevice::accelerator);
    if (device == devices.end()) throw Error(ENODEV, "{} does not show it", name_of(*which));
    data_ = static_cast<std::uint8_t*>(
        allocate_memory(runtime, static_cast<int>(device - devices.begin()), kind, length));
}

DeviceMemory::~DeviceMemory() {
    try {
        free_memory(runtimes_, data_);
    } catch (const std::exception&) {
        // The result of the trial or probe matters more.
    }
}

}  // namespace ft
