#include "core/survey/station.hpp"

#include <filesystem>

#include "core/doctor/probe.hpp"
#include "core/survey/stream_channel.hpp"
#include "core/survey/wire.hpp"
#include "core/surveyed.hpp"
#include "topo/base/file.hpp"
#include "topo/formats/machine_bytes.hpp"
#include "topo/formats/survey_file.hpp"
#include "topo/load/helper.hpp"
#include "topo/model/path.hpp"

namespace ft::survey {
namespace {

/// The rails, working or not, and the NICs that only a guess keeps from being rails.
bool takes_part(const Topology& topology, NicId id) {
    const NicUse& use = topology.plan.nics[id];
    const auto& fabric = topology.plan.fabric;
    const bool is_reachable =
        fabric && topology.machine.nics[id].reachable(fabric->network, fabric->provider);
    switch (use.verdict) {
        case Verdict::usable:
            return true;
        case Verdict::down:  // libfabric hides such an interface, so the plan cannot tell its role
            return use.role == Role::rail || (fabric && fabric->network == Network::ip &&
                                              !topology.machine.nics[id].ip_subnet.empty());
        case Verdict::unopenable:
            return use.role == Role::rail;
        case Verdict::slow:
        case Verdict::side:
            return is_reachable;
        case Verdict::isolated:
            return is_reachable && use.role == Role::rail;
        default:
            return false;
    }
}

/// Twins are told by their hardware, so that a link that has trained badly does not make a kind of
/// its own. The best of a model in its host stands for what that kind of host allows.
std::string kind_of(const Topology& topology, const PortToOpen& port) {
    const Machine& machine = topology.machine;
    const Nic& nic = machine.nics[port.id];
    const PciIdentity& own = machine.tree[nic.node].identity;
    Bandwidth best = topology.plan.nics[port.id].bandwidth.value_or(Bandwidth());
    for (NicId other = 0; own.device && other < machine.nics.size(); ++other) {
        const PciIdentity& identity = machine.tree[machine.nics[other].node].identity;
        if (identity.vendor == own.vendor && identity.device == own.device)
            best = std::max(best, topology.plan.nics[other].bandwidth.value_or(best));
    }
    const auto path = port.accelerator ? path_between(machine.tree, nic.node,
                                                      machine.accelerators[*port.accelerator].node)
                                       : std::nullopt;
    return fmt::format("{:04x}:{:04x} {} {}", own.vendor.value_or(0), own.device.value_or(0),
                       best.speed_class().gbps_text(), name_of(path.value_or(Path::sys)));
}

/// The PCI ids of the NIC and of the bridges above it tell the model of the host.
std::string slot_of(const Machine& machine, const Nic& nic) {
    if (!nic.pci) return {};
    std::string slot = fmt::format("{} {}", nic.pci->text(), nic.port);
    machine.tree.walk_up(nic.node, [&](NodeId up) {
        const PciIdentity& identity = machine.tree[up].identity;
        slot +=
            fmt::format(" {:04x}:{:04x}", identity.vendor.value_or(0), identity.device.value_or(0));
    });
    return slot;
}

Port port_of(const Topology& topology, const PortToOpen& opened) {
    const Nic& nic = topology.machine.nics[opened.id];
    const NicUse& use = topology.plan.nics[opened.id];
    const bool is_on_ip = topology.plan.fabric->network == Network::ip;
    Port port{.name = topology.label(opened.id),
              .id = opened.id,
              .pci = nic.pci ? fmt::format("{} {}", nic.pci->text(), nic.port) : "",
              .subnet = is_on_ip ? nic.ip_subnet : nic.subnet,
              .kind = kind_of(topology, opened),
              .is_rail = use.role == Role::rail || use.usable(),
              .slot = slot_of(topology.machine, nic)};
    if (use.bandwidth) port.calculated_gbps = use.bandwidth->in_gbps();
    return port;
}

}  // namespace

std::string host_identity() {
    std::error_code ignored;
    return fmt::format("{} {} {}", surveyed_host_name(),
                       read_attribute("/proc/sys/kernel/random/boot_id"),
                       std::filesystem::read_symlink("/proc/self/ns/net", ignored).string());
}

Station::Station(Request request, std::optional<std::chrono::milliseconds> limit)
    : request_(std::move(request)), limit_(limit) {
    request_.survey = "";  // an earlier one would keep a rail that was dead from being tried
}

Wishes Station::wishes() const {
    return {request_.provider, request_.include, request_.exclude, limit().count()};
}

void Station::describe(const Wishes& wishes) {
    if (!request_.provider) request_.provider = wishes.provider;
    if (!request_.include && !request_.exclude) {
        request_.include = wishes.include;
        request_.exclude = wishes.exclude;
    }
    constexpr std::chrono::milliseconds longest_limit = std::chrono::hours(24 * 365);
    if (!limit_) limit_ = std::clamp(std::chrono::milliseconds(wishes.limit_ms), {}, longest_limit);
    request_.timeout = limit() * 9 / 10;
    Topology topology = open_topology(request_);
    if (!topology.live) throw Error(EINVAL, "a survey needs the live machine, not a recording");
    if (!topology.plan.fabric) throw Error(ENODEV, "no NIC is usable; `fabtopo map` says why");

    const auto served = doctor::accelerators_to_try(topology);
    SurveyedHost entry{surveyed_host_name()};
    host_ = {entry.name, host_identity(), name_of(topology.plan.fabric->provider),
             name_of(topology.plan.fabric->network)};
    opening_ = {.patience_ms = limit().count() / 10};
    for (NicId id = 0; id < topology.machine.nics.size(); ++id) {
        entry.nics.push_back(describe_for_survey(topology, id));
        if (!takes_part(topology, id)) continue;
        const NicUse& use = topology.plan.nics[id];
        const bool works = use.verdict != Verdict::down && use.verdict != Verdict::unopenable;
        opening_.ports.push_back({.id = id, .fault = works ? "" : use.reason});
        if (!served[id].empty() && topology.plan.fabric->network != Network::ip)
            opening_.ports.back().accelerator = served[id].front();
        host_.ports.push_back(port_of(topology, opening_.ports.back()));
    }
    if (host_.ports.size() > max_ports) {
        throw Error(E2BIG, "it has {} NICs, and a survey takes {}; choose some with --include",
                    host_.ports.size(), max_ports);
    }
    host_.entry = write_surveyed_host(entry);
    topology_ = std::move(topology);
}

std::string Station::answer() {
    if (question_.version != protocol_version) {
        throw Error(EPROTO,
                    "its fabtopo speaks version {} of the survey, and the other host's version "
                    "{}; install the same release on both",
                    protocol_version, question_.version);
    }
    if (question_.step == Step::describe) {
        if (!topology_) describe(unpack<Wishes>(question_.argument));
        return pack(host_);
    }
    helper::Fields fields{"", host_.provider, pack(question_)};
    if (question_.step == Step::open && topology_) {
        helper_.emplace(helper::program_path());
        fields = {machine_to_bytes(topology_->machine), host_.provider,
                  pack(StepQuestion{.step = Step::open, .argument = pack(opening_)})};
    }
    if (!helper_ || !helper_->is_running()) throw Error(EPROTO, "its ports are not open");
    // The leader waits a little longer, and so learns the cause.
    return helper_
        ->ask(helper::question_about(helper::Topic::survey, fields), limit() * 9 / 10,
              is_interrupted)
        .at(0);
}

void Station::send(const std::string& line) {
    question_ = unpack<StepQuestion>(line);
    if (question_.step == Step::close) close();
}

std::string Station::receive() {
    StepReply reply;
    try {
        reply.answer = answer();
    } catch (const Error& error) {
        reply.failure = error.what();
    }
    throw_if_interrupted();
    return pack(reply);
}

bool Station::serve(Channel& leader) {
    send(leader.receive());
    if (question_.step == Step::close) return false;
    leader.send(receive());
    return true;
}

void serve_standard_streams(Station& station) {
    StreamChannel leader(StreamChannel::Side::peer, STDIN_FILENO, STDOUT_FILENO,
                         2 * station.limit());
    // The leader may spend a whole step on its own end.
    while (station.serve(leader)) leader.set_limit(2 * station.limit());
}

}  // namespace ft::survey
