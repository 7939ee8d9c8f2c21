#include "topo/load/fingerprint.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config.h"
#include "topo/base/descriptor.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/libfabric.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/load/helper.hpp"
#include "topo/system/file_stamp.hpp"
#include "topo/system/subnets.hpp"

namespace ft {
namespace {

/// Following a path costs more than reading the file at its end, so each folder is opened once.
Descriptor open_folder(int parent, const std::string& path, int access = O_PATH) {
    Descriptor folder(openat(parent, path.c_str(), access | O_DIRECTORY | O_CLOEXEC));
    if (!folder.is_open() && (errno == EMFILE || errno == ENFILE))
        throw Error(errno, "too few file descriptors are free to read sysfs; see ulimit -n");
    return folder;
}

void for_each_entry(const Descriptor& folder, const auto& visit) {
    alignas(dirent64) std::array<char, 4096> block;
    // glibc has a function for this call only from 2.30.
    for (ssize_t size = 0;
         (size = syscall(SYS_getdents64, folder.get(), block.data(), block.size())) > 0;) {
        for (const char* at = block.data(); at < block.data() + size;) {
            const auto& entry = *reinterpret_cast<const dirent64*>(at);
            if (entry.d_name[0] != '.') visit(entry);
            at += entry.d_reclen;
        }
    }
}

/// Lines of "name=value".
class Fingerprint {
public:
    void add(std::string_view name, std::string_view value) {
        text_.append(name).append("=").append(value).append("\n");
    }

    void add_attributes(const Descriptor& folder, std::initializer_list<const char*> names) {
        for (const char* const name : names) add(name, read_attribute(folder.get(), name));
    }

    /// sysfs gives a device that comes back a new inode. The sum of the entries' digests does not
    /// depend on their order, so hundreds of PCI functions need no sorting and no copies.
    void add_listing(const Descriptor& folder) {
        std::size_t sum = 0;
        for_each_entry(folder, [&](const dirent64& entry) {
            sum += std::hash<std::string_view>()(entry.d_name) * (2 * entry.d_ino + 1);
        });
        add("entries", std::to_string(sum));
    }

    /// Adds the listing, and returns its names in order.
    std::vector<std::string> add_names(const Descriptor& folder) {
        std::vector<std::pair<std::string, ino_t>> entries;
        for_each_entry(folder, [&](const dirent64& entry) {
            entries.emplace_back(entry.d_name, entry.d_ino);
        });
        std::ranges::sort(entries);
        std::vector<std::string> names;
        names.reserve(entries.size());
        for (auto& [name, inode] : entries) {
            add(name, std::to_string(inode));
            names.push_back(std::move(name));
        }
        return names;
    }

    /// This also asks the device cgroup.
    void add_access(const Descriptor& folder, const std::string& name) {
        add(name, faccessat(folder.get(), name.c_str(), R_OK | W_OK, 0) == 0 ? "open" : "shut");
    }

    void add_file(const std::string& path) {
        if (const std::string state = state_of_file(path); !state.empty()) add(path, state);
    }

    [[nodiscard]] std::string text() && { return std::move(text_); }

private:
    std::string text_;
};

void add_rdma_device(Fingerprint& print, const Descriptor& devices, const std::string& name) {
    for (unsigned number = 1;; ++number) {
        const Descriptor port =
            open_folder(devices.get(), fmt::format("{}/ports/{}", name, number));
        if (!port.is_open()) break;
        const std::string link_layer = read_attribute(port.get(), "link_layer");
        print.add("link_layer", link_layer);
        print.add_attributes(port, {"state", "rate", "gids/0"});
        // The default partition's key, and the first that a tenant is given.
        if (link_layer == "InfiniBand") print.add_attributes(port, {"pkeys/0", "pkeys/1"});
    }
}

/// The kernel's name for an EFA, or rdma-core's, which gives every other kind its own prefix.
bool is_named_as_efa(std::string_view name) {
    return name.starts_with("efa_") || name.starts_with("rdmap");
}

void add_rdma_devices(Fingerprint& print, const Descriptor& sys, const Descriptor& dev) {
    const Descriptor devices = open_folder(sys.get(), "class/infiniband", O_RDONLY);
    for (const std::string& name : print.add_names(devices)) {
        if (is_named_as_efa(name)) {
            // It has one port, and no cable or subnet manager that could change anything else.
            print.add_attributes(devices, {(name + "/ports/1/state").c_str()});
            continue;
        }
        add_rdma_device(print, devices, name);
        print.add_access(dev, name);  // Omni-Path has a node of its own
    }
    // A container's nodes are its own, so their inodes tell nothing of the devices.
    const Descriptor nodes = open_folder(dev.get(), "infiniband", O_RDONLY);
    std::vector<std::string> names;
    for_each_entry(nodes, [&](const dirent64& entry) { names.emplace_back(entry.d_name); });
    std::ranges::sort(names);
    for (const std::string& name : names) print.add_access(nodes, name);
    for (const std::string& name : print.add_names(open_folder(sys.get(), "class/cxi", O_RDONLY)))
        print.add_access(dev, name);
}

void add_interfaces(Fingerprint& print, const Descriptor& sys) {
    const Descriptor interfaces = open_folder(sys.get(), "class/net", O_RDONLY);
    for (const std::string& name : print.add_names(interfaces)) {
        const Descriptor interface = open_folder(interfaces.get(), name);
        // An interface's speed is slow to read, and changes only when its carrier does.
        print.add_attributes(interface, {"operstate", "carrier_changes"});
        std::array<char, 256> master{};
        const bool has_master =
            readlinkat(interface.get(), "master", master.data(), master.size() - 1) > 0;
        print.add("master", master.data());
        if (has_master) print.add_attributes(interface, {"bonding_slave/state"});
    }
}

bool affects_discovery(std::string_view assignment) {
    // The search path decides whether a provider or a driver finds the libraries that it needs.
    constexpr std::array<std::string_view, 12> read_by_them{
        "FI_",   "HWLOC_", "RDMAV_", "IBV_", "MLX5_",       "SYSFS_PATH=",
        "PSM2_", "PSM3_",  "HFI_",   "OFI_", "LD_PRELOAD=", "LD_LIBRARY_PATH="};
    constexpr std::array<std::string_view, 3> harmless{"FI_LOG_", "FI_OFI_FABTOPO_",
                                                       "FI_OFI_HOOK_"};
    const auto leads = [&](std::string_view prefix) { return assignment.starts_with(prefix); };
    return std::ranges::any_of(read_by_them, leads) && std::ranges::none_of(harmless, leads);
}

/// The files that the helper would load. The loader's cache changes with every package that brings
/// a library, and the search paths cover the copies that it does not know.
void add_helper_files(Fingerprint& print) {
    print.add_file(helper::program_path());
    print.add_file("/etc/ld.so.cache");
    std::vector<std::string> folders =
        split(environment("LD_LIBRARY_PATH").value_or("") + ":" HELPER_LIBRARY_PATH, ':');
    if (const std::string libfabric = loaded_libfabric_file(); !libfabric.empty()) {
        print.add_file(libfabric);
        folders.push_back(std::filesystem::path(libfabric).parent_path());
    }
    std::set<std::string_view> seen;
    for (const std::string& folder : folders) {
        if (!seen.insert(folder).second) continue;
        // The last is the folder of libfabric's providers.
        for (const char* const name :
             {"/libfabric.so.1", "/libhwloc.so.15", "/libibverbs.so.1", "/libfabric"})
            print.add_file(folder + name);
    }
    // A leading @ sets the providers' order, and a + marks one provider's file.
    for (const std::string& item : split(environment("FI_PROVIDER_PATH").value_or(""), ':'))
        print.add_file(item.substr(std::min(item.find_first_not_of("@+"), item.size())));
}

/// As this process's network namespace has them, whose sysfs may be another's.
void add_addresses(Fingerprint& print) {
    int error = 0;
    for (const InterfaceAddress& entry : list_addresses(&error))
        print.add(entry.interface, fmt::format("{} {} {:02x} {}", entry.label, entry.running,
                                               fmt::join(entry.address, ""), entry.subnet));
    if (error != 0) print.add("addresses", "unknown");
}

}  // namespace

std::string boot_id(const Sysfs& sysfs) {
    return read_attribute(sysfs.root().parent_path() / "proc/sys/kernel/random/boot_id");
}

std::string machine_fingerprint(const Sysfs& sysfs) {
    const Descriptor sys = open_folder(AT_FDCWD, sysfs.root());
    Fingerprint print;
    print.add("boot", boot_id(sysfs));
    print.add_attributes(sys, {"devices/system/cpu/online", "devices/system/node/online"});
    print.add_listing(open_folder(sys.get(), "bus/pci/devices", O_RDONLY));
    add_rdma_devices(print, sys, open_folder(AT_FDCWD, sysfs.root().parent_path() / "dev"));
    add_interfaces(print, sys);
    add_addresses(print);
    return std::move(print).text();
}

std::string process_fingerprint(const std::optional<std::string>& offered) {
    Fingerprint print;
    print.add("process", fmt::format("{} {}", PACKAGE_VERSION, geteuid()));
    // libfabric says nothing of a provider that it cannot load, or of a NIC on which a provider
    // cannot make a queue.
    for (const auto resource : {RLIMIT_MEMLOCK, RLIMIT_AS, RLIMIT_DATA}) {
        rlimit limit{};
        getrlimit(resource, &limit);
        print.add("limit", std::to_string(limit.rlim_cur));
    }
    std::vector<std::string_view> variables;
    for (char** next = environ; next != nullptr && *next != nullptr; ++next) {
        if (affects_discovery(*next)) variables.emplace_back(*next);
    }
    std::ranges::sort(variables);
    for (const std::string_view variable : variables)
        print.add(std::to_string(variable.size()), variable);
    if (const auto file = environment("HWLOC_XMLFILE")) print.add_file(*file);
    add_helper_files(print);
    if (offered) print.add("list", *offered);
    return std::move(print).text();
}

}  // namespace ft
