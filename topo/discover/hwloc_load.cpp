#include "topo/discover/hwloc_load.hpp"

#include <memory>
#include <string>

#include <hwloc.h>

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/fork.hpp"
#include "topo/discover/hwloc_gaps.hpp"
#include "topo/discover/hwloc_tree.hpp"
#include "topo/discover/hwloc_xml.hpp"
#include "topo/model/subnet_management.hpp"

namespace ft {
namespace {

// hwloc loads and unloads its plugins under a lock, as a topology begins and ends.
struct DestroyTopology {
    void operator()(hwloc_topology* topology) const {
        const ForkDelay delay;
        hwloc_topology_destroy(topology);
    }
};
using Topology = std::unique_ptr<hwloc_topology, DestroyTopology>;

Topology new_topology() {
    const ForkDelay delay;
    hwloc_topology_t raw = nullptr;
    if (hwloc_topology_init(&raw) != 0)
        throw Error(ENOMEM, "hwloc cannot start: {}", error_text(errno));
    Topology topology(raw);
    // A cgroup must not hide the other sockets, and the "important" filter drops Trainium.
    hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_io_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_ALL);
    // gl connects to X displays and can hang, the vendors' plugins start their runtimes, and x86
    // moves the calling thread across all CPUs. A component that is not installed gives an error.
    for (const char* const component :
         {"gl", "cuda", "nvml", "rsmi", "opencl", "levelzero", "pci", "x86"}) {
        hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
    }
    return topology;
}

}  // namespace

Machine read_hwloc_xml(pugi::xml_node topology) {
    const HwlocFacts facts = survey_hwloc_xml(topology);
    // Newer releases of hwloc take the last byte for a NUL and drop it. Older ones hand it to
    // libxml2, which may refuse a NUL. A line break suits both.
    const std::string text = rewrite_hwloc_xml(topology, facts) + "\n";
    const Topology loaded = new_topology();
    if (hwloc_topology_set_xmlbuffer(loaded.get(), text.c_str(), static_cast<int>(text.size())) !=
            0 ||
        hwloc_topology_load(loaded.get()) != 0) {
        if (facts.major_version > hwloc_get_api_version() >> 16U) {
            throw Error(EINVAL,
                        "this is hwloc XML version {}, which the installed hwloc cannot read. "
                        "Export it again with "
                        "the hwloc that wrote it: lstopo -i OLD.xml --whole-io --export-xml-flags "
                        "v2 NEW.xml",
                        facts.major_version);
        }
        throw Error(EINVAL,
                    "hwloc rejects the file's contents; HWLOC_XML_VERBOSE=1 makes it say why");
    }
    Machine machine = machine_from_hwloc(loaded.get(), facts.domains);
    mark_subnet_management(machine);
    note_gaps_of_hwloc_xml(machine, loaded.get());
    if (facts.has_loose_matrix)
        machine.warnings.emplace_back(
            "a matrix names an object that the file lacks, so links may be missing");
    return machine;
}

Machine read_hwloc_live() {
    const Topology loaded = new_topology();
    // NICs come from libfabric, and probing every disk through udev is slow.
    hwloc_topology_set_type_filter(loaded.get(), HWLOC_OBJ_OS_DEVICE, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_load(loaded.get()) != 0)
        throw Error(EIO, "hwloc cannot read this machine: {}", error_text(errno));
    return machine_from_hwloc(loaded.get());
}

}  // namespace ft
