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

Comparison compare_machines(const std::string& a, Request b, std::string_view host_name) {
    b.cache = "off";  // a cache would hide what has just changed
    b.survey = "";
    Comparison result{open_beside(a, b), open_topology(b), {}};
    if (const auto& facts = result.a.machine.health) {
        doctor::add_facts(result.b, doctor::usual_step,
                          {.libfabric = !facts->libfabric_takes.empty(),
                           .dmabuf = !facts->exports_dmabuf.empty()});
    }
    result.differences = differences(result.a, result.b);
    if (!result.b.live || result.differences.empty()) return result;

    Machine captured = result.b.machine;
    captured.interconnect = result.b.interconnect();
    b.machine = anonymize(std::move(captured), host_name);
    b.overlay = "";
    b.overlay_file.reset();
    b.host.reset();
    auto fewer = differences(result.a, open_topology(std::move(b)));
    if (fewer.size() < result.differences.size()) result.differences = std::move(fewer);
    return result;
}

}  // namespace ft
