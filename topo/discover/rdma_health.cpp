#include "topo/discover/rdma_health.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <memory>

#include <infiniband/verbs.h>

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/library.hpp"
#include "topo/base/text.hpp"
#include "topo/discover/rdma.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

void read_device_node(const Sysfs& sysfs, RdmaHealth& device) {
    const fs::path nodes = sysfs.root() / "class/infiniband_verbs";
    for (const std::string& node : list_folder(nodes)) {
        if (read_attribute(nodes / node / "ibdev") != device.name) continue;
        device.device_node = node;
        // The kernel asks the device cgroup here too.
        const fs::path path = sysfs.root().parent_path() / "dev/infiniband" / node;
        if (faccessat(AT_FDCWD, path.c_str(), R_OK | W_OK, AT_EACCESS) == 0) {
            device.access = NodeAccess::granted;
        } else if (errno != ENOENT) {
            device.access = NodeAccess::denied;
        }
    }
}

// From <infiniband/mlx5dv.h>. Only newer libraries have the second.
constexpr Symbol<bool(ibv_device*)> mlx5_is_supported{"mlx5dv_is_supported"};
constexpr Symbol<int(ibv_context*, char*, std::size_t)> mlx5_data_direct_path{
    "mlx5dv_get_data_direct_sysfs_path"};

std::optional<Library> mlx5_with_data_direct() {
    try {
        const Library mlx5 = Library::load(std::array{"libmlx5.so.1"});
        if (mlx5.find(mlx5_is_supported) && mlx5.find(mlx5_data_direct_path)) return mlx5;
    } catch (const Error&) {
        // Not installed: the fact stays unknown.
    }
    return std::nullopt;
}

void ask_for_data_direct(const Library& mlx5, ibv_device* handle, RdmaHealth& device) {
    if (!mlx5.need(mlx5_is_supported)(handle)) {
        device.data_direct = false;
        return;
    }
    const std::unique_ptr<ibv_context, decltype(&ibv_close_device)> context(ibv_open_device(handle),
                                                                            ibv_close_device);
    if (!context) return;
    std::array<char, PATH_MAX> path{};
    const int status =
        mlx5.need(mlx5_data_direct_path)(context.get(), path.data(), path.size() - 1);
    if (status == ENODEV) device.data_direct = false;
    if (status != 0) return;
    device.data_direct = true;
    device.data_direct_function = PciAddress::parse(fs::path(path.data()).filename().native());
}

void read_data_direct(std::vector<RdmaHealth>& devices) {
    const auto mlx5 = mlx5_with_data_direct();
    if (!mlx5) return;
    const std::unique_ptr<ibv_device*, decltype(&ibv_free_device_list)> list(
        ibv_get_device_list(nullptr), ibv_free_device_list);
    for (ibv_device** handle = list.get(); handle != nullptr && *handle != nullptr; ++handle) {
        const std::string_view name = ibv_get_device_name(*handle);
        const auto device = std::ranges::find(devices, name, &RdmaHealth::name);
        if (device != devices.end()) ask_for_data_direct(*mlx5, *handle, *device);
    }
}

}  // namespace

std::vector<RdmaHealth> read_rdma_health(const Sysfs& sysfs) {
    std::vector<RdmaHealth> devices;
    for (const RdmaDevice& source : find_rdma_devices(sysfs)) {
        RdmaHealth& device = devices.emplace_back(RdmaHealth{source.name});
        device.unfit = !source.unfit.empty();
        read_device_node(sysfs, device);
        for (const RdmaPort& port : source.ports) {
            const std::string state =  // "5: LinkUp"
                read_attribute(sysfs.root() / "class/infiniband" / source.name / "ports" /
                               std::to_string(port.number) / "phys_state");
            device.ports.push_back(
                {port.number, std::string(trim(state.substr(state.find(':') + 1)))});
        }
    }
    if (!devices.empty()) read_data_direct(devices);
    return devices;
}

}  // namespace ft
