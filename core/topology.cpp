#include "core/topology.hpp"

#include <utility>

#include "core/surveyed.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/load/input.hpp"
#include "topo/system/fabric_domains.hpp"

namespace ft {
namespace {

/// Parses a setting. An Error names the variable if that is where the value came from.
template <typename Parse>
auto parse_setting(Setting setting, const std::optional<std::string>& given, Parse parse) {
    if (given) return parse(*given);
    return about(name_of(setting), [&] { return parse(resolve(setting)); });
}

std::optional<Bandwidth> parse_target(const std::string& text) {
    if (trim(text).empty()) return std::nullopt;
    std::string_view rest;
    const auto target = Bandwidth::reported_gbps(leading_number(trim(text), &rest).value_or(0));
    if (!target || !rest.empty())
        throw Error(EINVAL, "'{}' is not a bandwidth; give Gb/s as a number, such as 400", text);
    return target;
}

Log make_log(Request& request) {
    const auto parse = [](const std::string& word) {
        return word.empty() ? LogLevel::off : parse_log_level(word);
    };
    return Log(
        request.log_level ? *request.log_level : parse_setting(Setting::log, std::nullopt, parse),
        std::move(request.log_sink));
}

Filters make_filters(const Request& request) {
    const auto patterns = [](const std::string& text) { return NicPatterns(text); };
    return {parse_setting(Setting::provider, request.provider,
                          [](const std::string& text) { return ProviderChoice(text); }),
            parse_setting(Setting::include, request.include, patterns),
            parse_setting(Setting::exclude, request.exclude, patterns),
            parse_setting(Setting::host_gbps, request.host_gbps, parse_target),
            parse_setting(Setting::pin, request.pin, parse_pins),
            parse_setting(Setting::scope, request.scope, parse_scope),
            parse_setting(Setting::wiring, request.wiring, parse_wiring)};
}

void log_plan(const Topology& topology) {
    const Machine& machine = topology.machine;
    const Plan& plan = topology.plan;
    const Log& log = topology.log;
    for (const std::string& warning : topology.warnings) log.write(LogLevel::warn, "{}", warning);
    if (!log.wants(LogLevel::info)) return;

    std::vector<std::string> counts;
    for (const Vendor vendor : all_vendors)
        counts.push_back(fmt::format("{} {}", machine.count_accelerators(vendor), name_of(vendor)));
    log.write(LogLevel::info, "accelerators: {}", join(counts, ", "));
    if (plan.fabric) {
        log.write(LogLevel::info, "fabric: {} through {}, {} of {} usable",
                  name_of(plan.fabric->network), name_of(plan.fabric->provider),
                  plan.usable_nics().size(), counted(machine.nics.size(), "NIC"));
    } else {
        log.write(LogLevel::info, "fabric: none, since no NIC is usable");
    }
    for (std::size_t index = 0; index < plan.groups.size(); ++index) {
        std::vector<std::string> members;
        for (const AcceleratorId id : plan.groups[index].accelerators) {
            members.push_back(fmt::format("{} uses {}", machine.accelerators[id].pci.text(),
                                          join(topology.labels(plan.accelerators[id].rails), " ")));
        }
        log.write(LogLevel::info, "group {}: {}", index, join(members, "; "));
    }
    for (std::size_t index = 0; index < plan.numa_nodes.size(); ++index) {
        log.write(LogLevel::info, "host memory on NUMA node {}: {}", machine.numa_nodes[index].id,
                  join(topology.labels(plan.numa_nodes[index].rails), " "));
    }
    for (NicId id = 0; id < plan.nics.size(); ++id) {
        if (!plan.nics[id].usable())
            log.write(LogLevel::debug, "{} is unused: {}", topology.label(id),
                      plan.nics[id].reason);
    }
}

}  // namespace

const Interconnect& Topology::interconnect() const {
    if (machine.interconnect) return *machine.interconnect;
    return *live_links_->get(
        [&] { return std::make_unique<Interconnect>(read_live_links(machine, log)); });
}

bool Topology::is_on(const fi_info& info, NicId id) const {
    const auto device = device_of(info);
    return device && is_on(*device, id);
}

bool Topology::is_on(const std::pair<Provider, std::string>& device, NicId id) const {
    return device.first == plan.nics[id].provider &&
           is_device_of(machine.nics[id], device.first, device.second);
}

std::string Topology::label(NicId id) const { return label_of(machine, plan, id); }

std::vector<std::string> Topology::labels(const std::vector<NicId>& ids) const {
    std::vector<std::string> result;
    result.reserve(ids.size());
    for (const NicId id : ids) result.push_back(label(id));
    return result;
}

const char* Topology::domain(NicId id, Endpoint endpoint) const noexcept {
    const ProviderEntry* const entry = machine.nics[id].entry_of(plan.nics[id].provider);
    return entry == nullptr || entry->domain(endpoint).empty() ? nullptr
                                                               : entry->domain(endpoint).c_str();
}

void read_overlay_once(Request& request) {
    const std::string path = resolve(Setting::overlay, request.overlay);
    if (!request.overlay_file && !path.empty()) request.overlay_file.emplace(path);
}

Topology open_topology(Request request) {
    Topology topology;
    topology.log = make_log(request);
    topology.named_accelerator = request.accelerator;
    topology.cache = resolve(Setting::cache, request.cache);
    topology.filters = make_filters(request);
    const std::string input = request.machine ? "" : resolve(Setting::input, request.input);
    const std::string overlay = resolve(Setting::overlay, request.overlay);
    const std::string survey = resolve(Setting::survey, request.survey);
    const std::string host = request.host.value_or("");
    if (input == "-" && overlay == "-")
        throw Error(EINVAL, "the input and the overlay cannot both be standard input");
    read_overlay_once(request);
    const bool other_file_picks =
        !survey.empty() || (request.overlay_file && request.overlay_file->has_several_hosts());
    if (!host.empty() && input.empty() && !other_file_picks)
        throw Error(EINVAL,
                    "a host can be picked only from an input or overlay that has several hosts, or "
                    "from a survey");

    if (request.machine) {
        topology.machine = std::move(*request.machine);
    } else if (!input.empty()) {
        topology.machine = discover(input, request.infos, topology.log, host,
                                    other_file_picks ? HostUse::if_several : HostUse::required);
    } else {
        LiveMachine live =
            discover_live(request.infos, topology.cache, topology.log, request.timeout);
        topology.machine = std::move(live.machine);
        topology.live = std::move(live.origin);
    }
    if (request.overlay_file)
        topology.machine = request.overlay_file->applied_to(std::move(topology.machine), host);
    std::optional<Findings> findings;
    if (!survey.empty()) findings = read_findings(survey, host, topology);
    topology.plan = make_plan(topology.machine, topology.filters, findings);
    topology.warnings = topology.machine.warnings;
    if (!topology.machine.missing_devices.empty())
        topology.warnings.push_back(topology.machine.missing_devices);
    topology.warnings.insert(topology.warnings.end(), topology.plan.warnings.begin(),
                             topology.plan.warnings.end());
    log_plan(topology);
    return topology;
}

Topology plan_all_nics(Machine machine, const std::string& provider) {
    Topology topology;
    topology.machine = std::move(machine);
    topology.filters.provider = ProviderChoice(provider);
    topology.plan = make_plan(topology.machine, topology.filters);
    return topology;
}

}  // namespace ft
