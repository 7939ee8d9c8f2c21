// Ordinals, their prediction, and NVML.
#include <cstdlib>
#include <vector>

#include <fmt/ranges.h>

#include "hmem/cuda_abi.hpp"
#include "test/hardware/check/checks.hpp"
#include "topo/base/error.hpp"
#include "topo/model/pci_address.hpp"
#include "topo/system/nvml_abi.hpp"

namespace ft::hardware {
namespace {

using fabtopo_cxx::Topology;

const fabtopo_accelerator& accelerator_of(const Topology& topology, const Gpus& gpus, int ordinal) {
    const fabtopo_device& device = fabtopo_cxx::device(topology, gpus.runtime(), ordinal);
    if (device.accelerator == nullptr) throw std::runtime_error(device.doubt);
    return *device.accelerator;
}

/// AMD's driver puts a partition's number in place of the function.
std::string without_function(const std::string& address) {
    PciAddress parsed = PciAddress::parse(address).value();
    parsed.function = 0;
    return parsed.text();
}

std::vector<const fabtopo_accelerator*> predict(const Topology& topology, const Gpus& gpus) {
    if (topology.count(gpus.is_cuda() ? FABTOPO_VENDOR_NVIDIA : FABTOPO_VENDOR_AMD) == 0)
        throw Skipped("the machine has no GPU of this vendor");
    std::size_t count = 0;
    const int status = fabtopo_visible_count(topology.get(), gpus.runtime(), &count);
    if (status == -FI_ENODATA) throw Skipped(fabtopo_last_error());
    expect(status == 0, "{}", fabtopo_last_error());
    std::vector<const fabtopo_accelerator*> predicted(count);
    for (std::size_t at = 0; at < count; ++at) {
        fabtopo_cxx::detail::check(fabtopo_visible_at(
            topology.get(), gpus.runtime(), static_cast<int>(at), &predicted[at], nullptr));
    }
    return predicted;
}

/// A MIG instance has a UUID of its own.
bool is_mig(const Gpus& gpus, int ordinal) {
    std::array<char, 256> name{};
    gpus.call("cuDeviceGetName", "", name.data(), int{name.size() - 1}, ordinal);
    return std::string_view(name.data()).find("MIG") != std::string_view::npos;
}

void compare_uuids(const Topology& topology, const Gpus& gpus, int ordinal) {
    const fabtopo_accelerator& gpu = accelerator_of(topology, gpus, ordinal);
    const Library library = Library::load(nvml::sonames);
    nvml::Device handle = nullptr;
    std::array<char, nvml::uuid_length> text{};
    expect(library.need(nvml::device_by_address)(gpu.pci, &handle) == nvml::success &&
               library.need(nvml::uuid)(handle, text.data(), nvml::uuid_length) == nvml::success,
           "NVML gives no UUID for {}", gpu.pci);
    std::string of_nvml = text.data();
    if (const char* const ours = topology.details(gpu).uuid)
        expect(of_nvml == ours, "fabtopo and NVML give {} different UUIDs", gpu.pci);
    if (is_mig(gpus, ordinal) || gpu.partitions > 1) return;

    cuda::Uuid of_cuda{};
    gpus.call("cuDeviceGetUuid_v2", "", &of_cuda, ordinal);
    std::erase(of_nvml, '-');
    expect(of_nvml == fmt::format("GPU{:02x}", fmt::join(of_cuda.bytes, "")),
           "CUDA's device {} is not the GPU that NVML has at {}", ordinal, gpu.pci);
}

void compare_routes(const Topology& topology, const Gpus& gpus, int from, int to) {
    const fabtopo_route& route =
        topology.route(accelerator_of(topology, gpus, from), accelerator_of(topology, gpus, to));
    if (route.reach == FABTOPO_REACH_SAME) return;
    int reaches = 0;
    gpus.call("cuDeviceCanAccessPeer", "", &reaches, from, to);
    if (from == 0)
        fmt::print("0 to {}: {}, {} links\n", to, fabtopo_reach_name(route.reach), route.links);
    expect(route.links_unknown == 0, "fabtopo got no links from NVML");
    expect(route.peer_access < 0 || route.peer_access == reaches,
           "peer access from {} to {} is {} for fabtopo, and {} for CUDA", from, to,
           route.peer_access, reaches);
}

}  // namespace

void check_ordinals(const Gpus& gpus) {
    const int count = gpus.last() + 1;
    const Topology topology;
    const std::size_t ours = fabtopo_cxx::device_count(topology, gpus.runtime());
    expect(std::cmp_equal(ours, count), "fabtopo counts {} devices, not {}", ours, count);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        const char* const address = accelerator_of(topology, gpus, ordinal).pci;
        expect(without_function(address) == without_function(gpus.bus_id(ordinal)),
               "device {} is at {}, not {}", ordinal, gpus.bus_id(ordinal), address);
        const char* const doubt = fabtopo_cxx::device(topology, gpus.runtime(), ordinal).doubt;
        if (doubt != nullptr) fmt::print("device {}: {}\n", ordinal, doubt);
    }
    fmt::print("devices: {}\n", count);
}

void check_visibility(const Gpus& gpus) {
    const Topology topology;
    std::vector<std::string> predicted;
    for (const fabtopo_accelerator* const gpu : predict(topology, gpus))
        predicted.push_back(without_function(gpu->pci));
    std::vector<std::string> shown;
    for (int ordinal = 0; ordinal < gpus.count(); ++ordinal)
        shown.push_back(without_function(gpus.bus_id(ordinal)));
    fmt::print("the runtime shows [{}]\n", fmt::join(shown, " "));
    expect(shown == predicted, "fabtopo predicted [{}]", fmt::join(predicted, " "));
}

void check_visibility_by_uuid(const Gpus& gpus) {
    const Topology topology;
    const auto visible = predict(topology, gpus);
    const char* const uuid = visible.empty() ? nullptr : topology.details(*visible.back()).uuid;
    if (uuid == nullptr) throw Skipped("the driver gives no UUID");
    if (!gpus.is_cuda()) {
        // Their numbers would pick from the one device that is left.
        unsetenv("HIP_VISIBLE_DEVICES");
        unsetenv("CUDA_VISIBLE_DEVICES");
    }
    setenv(gpus.is_cuda() ? "CUDA_VISIBLE_DEVICES" : "ROCR_VISIBLE_DEVICES", uuid, 1);
    check_visibility(gpus);
}

void check_nvml(const Gpus& gpus) {
    const int count = gpus.last() + 1;
    try {
        const int status = Library::load(nvml::sonames).need(nvml::init)();
        expect(status == nvml::success, "nvmlInit gives {}", status);
    } catch (const Error& error) {
        throw Skipped(error.what());
    }
    const Topology topology;
    for (int from = 0; from < count; ++from) {
        compare_uuids(topology, gpus, from);
        for (int to = 0; to < count; ++to) compare_routes(topology, gpus, from, to);
    }
}

}  // namespace ft::hardware
