#include "core/reports.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/doctor/diagnose.hpp"
#include "core/doctor/facts.hpp"
#include "core/doctor/report.hpp"
#include "core/export/formats.hpp"
#include "core/export/launch.hpp"
#include "core/json.hpp"
#include "core/launch/process.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft {
namespace {

constexpr std::string_view doctor_report = "doctor";
constexpr std::string_view snapshot_report = "snapshot";

std::chrono::milliseconds time_limit_of(const ReportRequest& request) {
    return request.timeout.value_or(doctor::usual_step);
}

/// Null for doctor's findings and the snapshot.
const ExportFormat* export_format_named(const std::string& name) {
    if (name == doctor_report || name == snapshot_report) return nullptr;
    std::vector<std::string> names;
    for (const ExportFormat& format : export_formats) {
        if (name == format.name) return &format;
        names.emplace_back(format.name);
    }
    throw Error(EINVAL, "there is no report '{}'; choose from {}, {}, {}", printable(name),
                join(names, ", "), doctor_report, snapshot_report);
}

void refuse_foreign_options(const std::string& name, const ExportFormat* format,
                            const ReportRequest& request) {
    const bool is_export = format != nullptr;
    const bool takes_gpu = is_export && format->takes_gpu;
    for (const auto& [option, is_given, is_taken] :
         {std::tuple("JSON", request.json, !is_export || format->has_json),
          {"per-rank values", request.per_rank, takes_gpu},
          {"choice of GPU", request.gpu.has_value(), takes_gpu},
          {"choice of rails", request.rails.has_value(), name == "env"},
          {"address map", request.address_map.has_value(), is_export && format->takes_address_map},
          {"time limit", request.timeout.has_value(), !is_export},
          {"probe", request.probe, name == doctor_report},
          {"checks to skip", request.skip.has_value(), name == doctor_report},
          {"expected machine", request.expected != nullptr, name == doctor_report},
          {"identifiers to keep", request.keep_identifiers, name == snapshot_report}}) {
        if (is_given && !is_taken) throw Error(EINVAL, "the report '{}' has no {}", name, option);
    }
}

std::optional<std::string> gpu_or_option(const Topology& topology,
                                         const std::optional<std::string>& gpu) {
    const auto& option = topology.named_accelerator;
    return gpu || !option || trim(*option).empty() ? gpu : option;
}

Narrowing narrowing_of(const ReportRequest& request) {
    return request.per_rank ? Narrowing::per_rank : Narrowing::safe;
}

TextReport env_of_rails(const Topology& topology, const ReportRequest& request) {
    if (request.gpu) throw Error(EINVAL, "the report 'env' takes a GPU or rails, not both");
    for (const NicId id : request.rails.value()) {
        const NicUse& use = topology.plan.nics[id];
        if (!use.usable()) throw Error(EINVAL, "{} is no rail: {}", topology.label(id), use.reason);
    }
    Export made = export_of_variables(
        topology, nic_variables(topology, *request.rails, narrowing_of(request)));
    return {request.json ? json_document(made.json) : std::move(made.text),
            std::move(made.warnings)};
}

TextReport export_as(const ExportFormat& format, const Topology& topology,
                     const ReportRequest& request) {
    Export made = format.make(
        topology, {.gpu = format.takes_gpu ? gpu_or_option(topology, request.gpu) : std::nullopt,
                   .address_map = request.address_map,
                   .narrowing = narrowing_of(request)});
    return {request.json ? json_document(made.json) : std::move(made.text),
            std::move(made.warnings)};
}

/// It takes a copy, since the facts go into the machine.
std::string findings_of(Topology topology, const ReportRequest& request) {
    const doctor::DiagnoseOptions options{.probe = request.probe,
                                          .skip = doctor::parse_checks(request.skip.value_or("")),
                                          .expected = request.expected,
                                          .host_name = own_host_name(),
                                          .limit = time_limit_of(request)};
    return json_document(doctor::findings_json(doctor::diagnose(topology, options)));
}

TextReport snapshot_with_facts(Topology topology, const ReportRequest& request) {
    doctor::Unfinished unfinished = doctor::add_facts(topology, time_limit_of(request));
    return {write_snapshot(
                topology.machine,
                request.keep_identifiers ? SnapshotForm::identified : SnapshotForm::anonymous,
                topology.live ? own_host_name() : ""),
            std::move(unfinished.steps)};
}

}  // namespace

TextReport make_report(const Topology& topology, std::string_view name,
                       const ReportRequest& request) {
    const std::string plain_name = lower(trim(name));
    const ExportFormat* const format = export_format_named(plain_name);
    refuse_foreign_options(plain_name, format, request);
    if (request.rails) return env_of_rails(topology, request);
    if (format != nullptr) return export_as(*format, topology, request);
    if (plain_name == doctor_report) return {findings_of(topology, request)};
    return snapshot_with_facts(topology, request);
}

TextReport bind_as_run(const Topology& topology, const std::optional<std::string>& gpu,
                       CpuScope cpus) {
    const Launch launch =
        plan_launch(topology, gpu_or_option(topology, gpu), Narrowing::safe, {}, {}, cpus);
    const CpuBinding& binding = launch.binding;
    TextReport report{
        json_document({{"cpus", json_of(binding.cpus ? binding.cpus->text() : "")},
                       {"memory_nodes", binding.memory_nodes},
                       {"spill_nodes", binding.spill_nodes},
                       {"variables", variables_json(launch.target.variables)["variables"]},
                       {"unset", launch.target.variables.unset}}),
        launch.target.variables.warnings};
    if (launch.target.choices.empty() && launch.target.rails.empty() && !binding.cpus)
        report.warnings = {"nothing is bound: no accelerator is visible"};
    report.warnings.insert(report.warnings.end(), binding.warnings.begin(), binding.warnings.end());
    for (std::string& refusal : bind_process(binding))
        report.warnings.push_back(std::move(refusal));
    return report;
}

}  // namespace ft
