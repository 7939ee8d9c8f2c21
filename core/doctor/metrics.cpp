#include "core/doctor/metrics.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "core/doctor/nic_roles.hpp"
#include "topo/base/text.hpp"
#include "topo/model/pcie_link.hpp"

namespace ft::doctor {
namespace {

using Labels = std::vector<std::pair<const char*, std::string>>;

/// A series may appear only once, so of several values for one the worst is kept.
class Gauge {
public:
    enum class Worst { least, most };

    Gauge(const char* name, std::string help, Worst worst = Worst::least)
        : name_(name), help_(std::move(help)), worst_(worst) {}

    void set(const Labels& labels, double value) {
        std::vector<std::string> pairs;
        for (const auto& [name, text] : labels)
            pairs.push_back(fmt::format(R"({}="{}")", name, escaped(text)));
        double& kept = values_.try_emplace(pairs.empty() ? "" : "{" + join(pairs, ",") + "}", value)
                           .first->second;
        kept = worst_ == Worst::least ? std::min(kept, value) : std::max(kept, value);
    }

    [[nodiscard]] std::string text() const {
        if (values_.empty()) return "";
        std::string text = fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name_, help_);
        for (const auto& [labels, value] : values_)
            text += fmt::format("{}{} {:.0f}\n", name_, labels, value);
        return text;
    }

private:
    static std::string escaped(std::string_view text) {
        std::string value;
        for (const char letter : printable(text)) {
            if (letter == '\\' || letter == '"') value += '\\';
            value += letter;
        }
        return value;
    }

    const char* name_;
    std::string help_;
    Worst worst_;
    std::map<std::string, double> values_;
};

double bytes_per_second(double gbps) { return gbps * 1e9 / 8; }

double bytes_per_second(std::optional<Bandwidth> rate) {
    return bytes_per_second(rate.value_or(Bandwidth()).in_gbps());
}

Labels labels_of(const Device& device) {
    return {{"device", device.name}, {"pci", device.pci ? device.pci->text() : ""}};
}

std::string status_metrics(const std::vector<Finding>& findings) {
    const std::string scale = "0 ok, 1 unknown, 2 warning, 3 problem.";
    Gauge worst("fabtopo_doctor_status", "The worst finding: " + scale);
    worst.set({}, static_cast<int>(worst_of(findings)));
    Gauge complete("fabtopo_doctor_complete", "0 if a step timed out or crashed, and else 1.");
    complete.set({}, is_complete(findings) ? 1 : 0);
    Gauge counts("fabtopo_doctor_findings", "How many findings have each status.");
    for (const Status status : gravest_first)
        counts.set({{"status", name_of(status)}},
                   static_cast<double>(number_with(findings, status)));
    Gauge checks("fabtopo_doctor_check_status", "A check's worst finding on a device: " + scale,
                 Gauge::Worst::most);
    for (const Finding& finding : findings) {
        Labels labels = labels_of(finding.device);
        labels.emplace(labels.begin(), "check", finding.check);
        checks.set(labels, static_cast<int>(finding.diagnosis.status));
    }
    return worst.text() + complete.text() + counts.text() + checks.text();
}

std::string measured_metrics(const std::vector<Finding>& findings) {
    Gauge probes("fabtopo_doctor_probe_bytes_per_second", "The rate of a rail's slowest probe.");
    Gauge lanes("fabtopo_pcie_lanes", "The width of the PCIe link above a device.");
    Gauge most_lanes("fabtopo_pcie_max_lanes", "The width that both ends of that link allow.");
    Gauge rates("fabtopo_pcie_bytes_per_second", "What the PCIe link above a device carries now.");
    Gauge most_rates("fabtopo_pcie_max_bytes_per_second", "What both ends of that link allow.");
    for (const Finding& finding : findings) {
        const Labels labels = labels_of(finding.device);
        if (finding.gbps) probes.set(labels, bytes_per_second(*finding.gbps));
        if (!finding.link) continue;
        const auto& [now, most] = *finding.link;
        lanes.set(labels, now.lanes.value());
        most_lanes.set(labels, most.lanes.value());
        rates.set(labels, bytes_per_second(rate_of(now)));
        most_rates.set(labels, bytes_per_second(rate_of(most)));
    }
    return probes.text() + lanes.text() + most_lanes.text() + rates.text() + most_rates.text();
}

/// As node_exporter names an RDMA port.
Labels port_labels(const Topology& topology, NicId id) {
    const Nic& nic = topology.machine.nics[id];
    Labels labels = labels_of({nic.name.empty() ? topology.label(id) : nic.name, nic.pci});
    labels.emplace_back("port", std::to_string(nic.port));
    return labels;
}

std::string uuid_at(const Machine& machine, PciAddress address) {
    const auto found = std::ranges::find(machine.driver_devices, address, &DriverDevice::pci);
    return found == machine.driver_devices.end() ? "" : found->uuid;
}

std::string rail_metrics(const Topology& topology) {
    const Machine& machine = topology.machine;
    Gauge ports("fabtopo_port_bytes_per_second", "The line rate of a NIC's port; 0 if it is down.");
    for (NicId id = 0; id < machine.nics.size(); ++id) {
        const Nic& nic = machine.nics[id];
        if ((nic.pci || topology.plan.nics[id].usable()) && (is_down(nic) || nic.line_rate))
            ports.set(port_labels(topology, id),
                      is_down(nic) ? 0 : bytes_per_second(nic.line_rate));
    }
    Gauge rates("fabtopo_accelerator_bytes_per_second",
                "The calculated rate of an accelerator's rails when all send at once.");
    Gauge rails("fabtopo_rail_info", "1 for each accelerator and each of its rails.");
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
        if (!topology.plan.serves(id)) continue;
        const AcceleratorRails& own = topology.plan.accelerators[id];
        const PciAddress address = machine.accelerators[id].pci;
        const Labels accelerator{{"accelerator", address.text()},
                                 {"uuid", uuid_at(machine, address)}};
        if (own.expected || own.rails.empty())
            rates.set(accelerator, bytes_per_second(own.expected));
        for (const NicId rail : own.rails) {
            Labels labels = port_labels(topology, rail);
            labels.insert(labels.begin(), accelerator.begin(), accelerator.end());
            labels.emplace_back("netdev", machine.nics[rail].netdev);
            rails.set(labels, 1);
        }
    }
    return ports.text() + rates.text() + rails.text();
}

}  // namespace

std::string metrics_text(const std::vector<Finding>& findings, const Topology* topology) {
    return status_metrics(findings) + measured_metrics(findings) +
           (topology != nullptr ? rail_metrics(*topology) : "");
}

}  // namespace ft::doctor
