#include "topo/discover/versions.hpp"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>

#include "topo/base/descriptor.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/system/nvidia_proc.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

/// Drivers that know no version say "0.0.0.0" or "N/A", or print question marks.
std::string told_version(std::string_view text) {
    const bool is_told = text.find_first_not_of("0.? ") != std::string_view::npos && text != "N/A";
    return is_told ? std::string(trim(text)) : "";
}

/// Few of the kernel's own drivers have a version besides the kernel's.
std::string driver_version_of(const Sysfs& sysfs, PciAddress address) {
    const fs::path driver = sysfs.root() / "bus/pci/devices" / address.text() / "driver";
    const fs::path module = driver / "module";
    if (std::string version = read_attribute(module / "version"); !version.empty()) return version;
    std::error_code error;
    const bool is_hidden = fs::is_symlink(module, error) && !fs::exists(module, error);
    const bool is_out_of_tree = read_attribute(module / "taint").find('O') != std::string::npos;
    if (!fs::exists(driver, error) || is_hidden || is_out_of_tree) return {};
    return read_attribute(sysfs.root().parent_path() / "proc/sys/kernel/osrelease");
}

/// What `ethtool -i` shows, which needs no root.
std::string interface_firmware(const std::string& interface) {
    ethtool_drvinfo info{};
    info.cmd = ETHTOOL_GDRVINFO;
    ifreq request{};
    interface.copy(request.ifr_name, sizeof request.ifr_name - 1);
    request.ifr_data = reinterpret_cast<char*>(&info);
    const Descriptor handle(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (ioctl(handle.get(), SIOCETHTOOL, &request) != 0) return {};
    return {info.fw_version, strnlen(info.fw_version, sizeof info.fw_version)};
}

std::string nic_firmware(const Nic& nic, const Sysfs& sysfs) {
    if (nic.network != Network::ip && !nic.name.empty()) {
        std::string version =
            told_version(read_attribute(sysfs.root() / "class/infiniband" / nic.name / "fw_ver"));
        if (!version.empty()) return version;
    }
    // Under another root, this machine's interface of that name is another NIC.
    if (nic.netdev.empty() || sysfs.is_redirected()) return {};
    return told_version(interface_firmware(nic.netdev));
}

std::string accelerator_firmware(const Accelerator& accelerator, const Sysfs& sysfs) {
    if (accelerator.vendor == Vendor::nvidia)
        return told_version(nvidia_vbios(accelerator.pci, sysfs.root().parent_path()));
    return told_version(read_attribute(sysfs.root() / "bus/pci/devices" / accelerator.pci.text() /
                                       "vbios_version"));
}

}  // namespace

void add_versions(Health& health, const Machine& machine, const Sysfs& sysfs) {
    for (const Accelerator& accelerator : machine.accelerators) {
        const auto device = health.pci.find(accelerator.pci);
        if (device == health.pci.end()) continue;
        device->second.driver_version = driver_version_of(sysfs, accelerator.pci);
        device->second.firmware = accelerator_firmware(accelerator, sysfs);
    }
    for (const Nic& nic : machine.nics) {
        const auto device = nic.pci ? health.pci.find(*nic.pci) : health.pci.end();
        if (device == health.pci.end()) continue;
        device->second.driver_version = driver_version_of(sysfs, *nic.pci);
        // A bond or a software RDMA device tells a version of its own.
        if (nic.backing == Backing::hardware && device->second.firmware.empty())
            device->second.firmware = nic_firmware(nic, sysfs);
    }
}

}  // namespace ft
