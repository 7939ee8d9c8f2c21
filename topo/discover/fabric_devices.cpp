#include "topo/discover/fabric_devices.hpp"

#include <algorithm>
#include <memory>
#include <set>

#include <rdma/fi_errno.h>

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/discover/rdma.hpp"
#include "topo/system/subnets.hpp"

namespace ft {
namespace {

FabricDevice usual_device(Network network, const std::string& name) {
    FabricDevice device{name, {providers_of(network).front()}};
    for (const Endpoint endpoint : all_endpoints)
        device.entry.domain(endpoint) = usual_domain(device.entry.provider, endpoint, name);
    return device;
}

}  // namespace

std::vector<FabricDevice> find_fabric_devices() {
    // Without hints, no provider is passed over for a mode that it demands.
    const std::uint32_t version =
        std::min<std::uint32_t>(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION), fi_version());
    // FI_PROVIDER='efa;ofi_fabtopo' would leave only our own provider's entries, which depend on
    // the plan. This private flag of libfabric's gives the entries of the cores that it names.
    constexpr std::uint64_t unfiltered = 1ULL << 58U;
    const bool layered =
        lower(environment("FI_PROVIDER").value_or("")).find("ofi_fabtopo") != std::string::npos;
    fi_info* raw = nullptr;
    const int status =
        fi_getinfo(version, nullptr, nullptr, layered ? unfiltered : 0, nullptr, &raw);
    if (status == -FI_ENODATA) return {};
    if (status != 0)
        throw Error(-status, "libfabric cannot list the NICs: fi_getinfo: {}",
                    fi_strerror(-status));
    const std::unique_ptr<fi_info, decltype(&fi_freeinfo)> list(raw, fi_freeinfo);
    return fabric_devices_in(raw);
}

std::vector<FabricDevice> assume_fabric_devices(const Machine& machine, const Sysfs& sysfs) {
    std::vector<FabricDevice> devices;
    const std::map<PciAddress, NodeId> functions = machine.functions();
    for (const RdmaDevice& device : find_rdma_devices(sysfs)) {
        if (!device.open_failure.empty()) continue;
        const auto function = device.hardware.pci && device.hardware.backing == Backing::hardware
                                  ? functions.find(*device.hardware.pci)
                                  : functions.end();
        const auto own_network = function != functions.end()
                                     ? network_by_id(machine.tree[function->second].identity)
                                     : std::nullopt;
        // InfiniBand and RoCE have the same providers.
        devices.push_back(usual_device(own_network.value_or(Network::infiniband), device.name));
    }
    for (const std::string& name : list_folder(sysfs.root() / "class/cxi"))
        devices.push_back(usual_device(Network::slingshot, name));
    std::set<std::string> labels;
    for (const InterfaceAddress& address : list_addresses()) {
        if (address.running && labels.insert(address.label).second)
            devices.push_back(usual_device(Network::ip, address.label));
    }
    return devices;
}

}  // namespace ft
