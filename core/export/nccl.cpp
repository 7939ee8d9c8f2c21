#include <utility>

#include "core/export/formats.hpp"
#include "core/export/nccl_file.hpp"
#include "core/export/views.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"

namespace ft {
namespace {

Export export_in(Dialect dialect, const Topology& topology, const ExportRequest& request) {
    const auto& map = request.address_map;
    const auto for_guest = [&] {
        return nccl_file_for_guest(topology.machine, read_address_map(read_file(*map)), dialect);
    };
    const auto for_host = [&] {
        return nccl_file(topology.machine, plan_with_rails_up(topology), dialect);
    };
    NcclFile file = map ? about("--address-map " + *map, for_guest) : for_host();
    return {std::move(file.xml), std::move(file.warnings)};
}

}  // namespace

Export export_nccl(const Topology& topology, const ExportRequest& request) {
    return export_in(dialect_for(topology.machine), topology, request);
}

Export export_rccl(const Topology& topology, const ExportRequest& request) {
    return export_in(Dialect::rccl, topology, request);
}

}  // namespace ft
