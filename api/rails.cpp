#include <fabtopo/fabtopo.h>

#include "api/handle.hpp"
#include "api/status.hpp"
#include "topo/plan/ways.hpp"

namespace {

static_assert(static_cast<int>(ft::Path::sys) + FABTOPO_PATH_PIX == FABTOPO_PATH_SYS);

int path_from(const fabtopo* topology, ft::NodeId from, const fabtopo_nic* nic,
              fabtopo_path* path) {
    if (const int status = topology->check_own(nic)) return status;
    const ft::Machine& machine = topology->topology.machine;
    if (const auto found = ft::path_to(machine, from, static_cast<ft::NicId>(nic->id))) {
        *path = static_cast<fabtopo_path>(static_cast<int>(*found) + FABTOPO_PATH_PIX);
    }
    return 0;
}

int rate_from(const fabtopo* topology, ft::NodeId from, const fabtopo_rails* rails, uint64_t* bps) {
    if (const int status = topology->check_set(*rails)) return status;
    return ft::guarded([&] {
        const ft::Topology& source = topology->topology;
        *bps = ft::total_rate(source.machine, source.plan, from, topology->ids_of(*rails))
                   .value_or(ft::Bandwidth())
                   .in_bps();
    });
}

}  // namespace

int fabtopo_rails_by_pci(const fabtopo* topology, const char* pci, fabtopo_scope scope,
                         const fabtopo_rails** rails) {
    if (const int status = ft::begin_call(__func__, rails, topology, pci)) return status;
    size_t index = 0;
    if (const int status = topology->find_accelerator(pci, index)) return status;
    return ft::pick_scope(topology->accelerator_rails[index], scope, rails);
}

int fabtopo_rails_by_accelerator(const fabtopo* topology, const fabtopo_accelerator* accelerator,
                                 fabtopo_scope scope, const fabtopo_rails** rails) {
    if (const int status = ft::begin_call(__func__, rails, topology, accelerator)) return status;
    if (const int status = topology->check_own(accelerator)) return status;
    return ft::pick_scope(topology->accelerator_rails[accelerator->index], scope, rails);
}

int fabtopo_rails_by_numa(const fabtopo* topology, int numa, fabtopo_scope scope,
                          const fabtopo_rails** rails) {
    if (const int status = ft::begin_call(__func__, rails, topology)) return status;
    size_t index = 0;
    if (const int status = topology->find_numa(numa, index)) return status;
    return ft::pick_scope(topology->numa_rails[index], scope, rails);
}

int fabtopo_path_from_accelerator(const fabtopo* topology, const fabtopo_accelerator* accelerator,
                                  const fabtopo_nic* nic, fabtopo_path* path) {
    if (const int status = ft::begin_call(__func__, path, topology, accelerator, nic))
        return status;
    if (const int status = topology->check_own(accelerator)) return status;
    return path_from(topology, topology->topology.machine.accelerators[accelerator->index].node,
                     nic, path);
}

int fabtopo_path_from_numa(const fabtopo* topology, int numa, const fabtopo_nic* nic,
                           fabtopo_path* path) {
    if (const int status = ft::begin_call(__func__, path, topology, nic)) return status;
    size_t index = 0;
    if (const int status = topology->find_numa(numa, index)) return status;
    return path_from(topology, topology->topology.machine.numa_nodes[index].node, nic, path);
}

int fabtopo_rate_from_accelerator(const fabtopo* topology, const fabtopo_accelerator* accelerator,
                                  const fabtopo_rails* rails, uint64_t* bps) {
    if (const int status = ft::begin_call(__func__, bps, topology, accelerator, rails))
        return status;
    if (const int status = topology->check_own(accelerator)) return status;
    return rate_from(topology, topology->topology.machine.accelerators[accelerator->index].node,
                     rails, bps);
}

int fabtopo_rate_from_numa(const fabtopo* topology, int numa, const fabtopo_rails* rails,
                           uint64_t* bps) {
    if (const int status = ft::begin_call(__func__, bps, topology, rails)) return status;
    size_t index = 0;
    if (const int status = topology->find_numa(numa, index)) return status;
    return rate_from(topology, topology->topology.machine.numa_nodes[index].node, rails, bps);
}

const char* fabtopo_path_name(fabtopo_path path) {
    if (path < FABTOPO_PATH_PIX || path > FABTOPO_PATH_SYS) return "unknown";
    return ft::name_of(static_cast<ft::Path>(path - FABTOPO_PATH_PIX));
}
