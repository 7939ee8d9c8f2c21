#include "core/compare/comparison.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/doctor/facts.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/formats/anonymize.hpp"

namespace ft {

Topology open_beside(const std::string& file, Request& other) {
    const std::array paths{file, other.machine ? "" : resolve(Setting::input, other.input),
                           resolve(Setting::overlay, other.overlay)};
    if (std::ranges::count(paths, "-") > 1)
        throw Error(EINVAL, "standard input can be read only once, and not for two files");
    read_overlay_once(other);
    Request request = other;
    request.input = file;
    request.machine.reset();
    return open_topology(std::move(request));
}

bool names_switches(const Machine& machine) {
    return machine.health && std::ranges::any_of(machine.health->nics, [](const NicHealth& nic) {
               return !nic.neighbours.empty() && !is_placeholder(nic.neighbours.front().switch_id);
           });
}

ComparedMachines compare_machines(const std::string& a, Request b, std::string_view host_name) {
    b.cache = "off";  // a cache would hide what has just changed
    b.survey = "";
    ComparedMachines result{open_beside(a, b), open_topology(b)};
    if (const auto& facts = result.a.machine.health) {
        result.unfinished = doctor::add_facts(result.b, doctor::usual_step,
                                              {.libfabric = !facts->libfabric_takes.empty(),
                                               .dmabuf = !facts->exports_dmabuf.empty(),
                                               .neighbours = names_switches(result.a.machine)})
                                .steps;
    }
    if (!result.b.live) host_name = {};
    result.comparison =
        compare(inventory_of(result.a, host_name), inventory_of(result.b, host_name));
    return result;
}

}  // namespace ft
