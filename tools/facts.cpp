#include "tools/facts.hpp"

#include "core/doctor/facts.hpp"
#include "topo/base/settings.hpp"

namespace ft::tools {

Topology open_afresh(Invocation invocation, std::chrono::milliseconds limit) {
    invocation.request.cache = "off";
    invocation.request.timeout = limit;
    return open(invocation);
}

std::unique_ptr<Watchdog> watch_live_open(const Invocation& invocation,
                                          std::chrono::milliseconds limit,
                                          Watchdog::LastWords last_words) {
    // A recording may come slowly down a pipe, and has no limit.
    if (!invocation.sample.empty() || !resolve(Setting::input, invocation.request.input).empty())
        return nullptr;
    // The helper's limit comes first, since its message says more.
    return std::make_unique<Watchdog>(limit + std::chrono::seconds(2), "reading this machine",
                                      std::move(last_words));
}

Topology open_with_facts(const Invocation& invocation, std::chrono::milliseconds limit) {
    std::unique_ptr<Watchdog> watchdog = watch_live_open(invocation, limit);
    Topology topology = open_afresh(invocation, limit);
    static_cast<void>(topology.interconnect());
    watchdog.reset();
    print_warnings(doctor::add_facts(topology, limit).steps);
    return topology;
}

}  // namespace ft::tools
