#include "core/export/formats.hpp"
#include "core/export/target.hpp"

namespace ft {

Export export_env(const Topology& topology, const ExportRequest& request) {
    const LaunchTarget target = find_target(topology, request.gpu, request.narrowing);
    return export_of_variables(topology, target.variables, target_json(topology, target));
}

}  // namespace ft
