#include "topo/load/live.hpp"
#include "topo/formats/machine_bytes.hpp"

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/libfabric.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/load/cache.hpp"
#include "topo/load/fingerprint.hpp"
#include "topo/load/helper.hpp"
#include "topo/load/helper_process.hpp"
#include "topo/load/input.hpp"
#include "topo/system/amd_links.hpp"
#include "topo/system/fabric_domains.hpp"
#include "topo/system/nvidia_proc.hpp"
#include "topo/system/nvml.hpp"
#include "topo/system/pcie_links.hpp"

namespace ft {
namespace {

/// The recording that HWLOC_XMLFILE names, or nothing. hwloc would read it itself, but it takes the
/// live machine if the file is bad. As in hwloc, HWLOC_FSROOT wins.
std::string tree_in_place_of_live(const Sysfs& sysfs, const Log& log) {
    const std::string xml_file = environment("HWLOC_XMLFILE").value_or("");
    if (xml_file.empty() || sysfs.is_redirected()) {
        log.write(LogLevel::debug, "reading the tree from {}", sysfs.root().string());
        return {};
    }
    log.write(LogLevel::debug, "reading the tree from HWLOC_XMLFILE={}", xml_file);
    return about("HWLOC_XMLFILE=" + xml_file,
                 [&] { return machine_to_bytes(read_recording(read_file(xml_file))); });
}

/// All that is slow to find.
Cache::Found ask_helper(const Sysfs& sysfs, const std::optional<std::string>& offered,
                        const Log& log, std::optional<std::chrono::milliseconds> limit) {
    helper::Fields fields{tree_in_place_of_live(sysfs, log)};
    const bool tree_is_live = fields.front().empty();
    if (offered) fields.push_back(*offered);
    const helper::Answer answer = about("cannot discover this machine", [&] {
        return helper::ask(helper::Topic::live_machine, std::move(fields), limit);
    });
    // A libfabric that this process has started keeps what its variables said then.
    Cache::Found found{answer.machine(),
                       answer.fields.at(1) == "complete" && answer.warning.empty(),
                       answer.fields.at(2)};
    if (tree_is_live) found.link_stamp = settle_pcie_links(found.machine, sysfs);
    return found;
}

/// Returns each accelerator's partitions.
decltype(Origin::partitions) describe_drivers(Machine& machine, const Sysfs& sysfs) {
    if (machine.count_accelerators(Vendor::amd) > 0) Kfd::live(sysfs.root()).describe(machine);
    describe_nvidia_gpus(machine, sysfs.root().parent_path());
    decltype(Origin::partitions) partitions;
    for (const Accelerator& accelerator : machine.accelerators)
        partitions.emplace_back(accelerator.partitions, accelerator.has_mig_instance);
    return partitions;
}

}  // namespace

bool Origin::is_current() const {
    if (!link_stamp_holds(link_stamp)) {
        Cache::doubt_links(cache_entry);
        return false;
    }
    Machine bare;
    bare.accelerators = accelerators;
    return machine_fingerprint(sysfs) == fingerprint && describe_drivers(bare, sysfs) == partitions;
}

LiveMachine discover_live(const fi_info* infos, const std::string& cache, const Log& log,
                          std::optional<std::chrono::milliseconds> limit) {
    helper::refuse_within_helper();
    // Read even if the cache answers, so that a bad value fails every process and not the first.
    if (!limit) limit = helper::default_time_limit();
    helper::may_start_process();
    const Sysfs sysfs = Sysfs::from_environment();
    std::string fingerprint = machine_fingerprint(sysfs);
    const Cache store(boot_id(sysfs).empty() ? "off" : cache, log);
    std::optional<std::string> offered;
    if (infos != nullptr) offered = pack_fabric_devices(fabric_devices_in(infos));
    const std::string key = store.is_on() ? fingerprint + process_fingerprint(offered) : "";
    Cache::Found known = store.get(key, [&] {
        Cache::Found found = ask_helper(sysfs, offered, log, limit);
        found.lasting = found.lasting && store.is_on() && machine_fingerprint(sysfs) == fingerprint;
        return found;
    });
    Origin origin{sysfs, std::move(fingerprint),      known.machine.accelerators,
                  {},    std::move(known.link_stamp), std::move(known.entry)};
    origin.partitions = describe_drivers(known.machine, sysfs);
    return {std::move(known.machine), std::move(origin)};
}

std::optional<std::uint32_t> local_libfabric_version(const Machine* live_machine,
                                                     const std::string& cache, const Log& log) {
    if (const auto loaded = loaded_libfabric_version()) return loaded;
    if (live_machine != nullptr) return live_machine->libfabric_version;
    // The entry is a machine that has nothing but the version, and depends on no device.
    const auto ask = [] {
        const helper::Answer answer = helper::ask(helper::Topic::libfabric_version);
        Machine bare;
        bare.libfabric_version = parse_integer<std::uint32_t>(answer.fields.at(0));
        const bool lasting = bare.libfabric_version && answer.warning.empty();
        return Cache::Found{std::move(bare), lasting};
    };
    const std::string boot = boot_id(Sysfs::from_environment());
    return Cache(boot.empty() ? "off" : cache, log)
        .get(boot + process_fingerprint(std::nullopt), ask)
        .machine.libfabric_version;
}

Interconnect read_live_links(const Machine& machine, const Log& log) {
    Interconnect interconnect;
    if (machine.count_accelerators(Vendor::amd) > 0) {
        const Sysfs sysfs = Sysfs::from_environment();
        add_ualink(machine, sysfs.root(), interconnect);
        add_kfd_links(machine, Kfd::live(sysfs.root()), interconnect);
    }
    try {
        if (machine.count_accelerators(Vendor::nvidia) > 0) add_nvml_links(machine, interconnect);
    } catch (const Error& error) {
        log.write(LogLevel::warn, "NVLinks are unknown: {}", error.what());
    }
    interconnect.normalize();
    return interconnect;
}

}  // namespace ft
