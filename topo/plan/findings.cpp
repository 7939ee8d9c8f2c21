#include "topo/plan/findings.hpp"

#include <algorithm>
#include <map>
#include <span>

#include <fmt/format.h>

#include "topo/base/text.hpp"
#include "topo/model/names.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

constexpr std::uint64_t equal_percent = 85;

bool has_same_place(const NicHardware& a, const NicHardware& b) {
    return a.pci == b.pci && a.port == b.port && (a.pci || a.name == b.name);
}

bool has_same_address(const NicHardware& a, const NicHardware& b) {
    return !a.address.empty() && a.address == b.address && a.port == b.port;
}

bool may_be_same_card(const NicHardware& a, const NicHardware& b) {
    const auto agree = [](const std::string& x, const std::string& y) {
        return x.empty() || y.empty() || x == y;
    };
    return has_same_place(a, b) && agree(a.model, b.model) && agree(a.address, b.address);
}

/// By NIC, its entry or null. When a device vanishes, the names and even the PCI addresses of the
/// others may shift, so the card's own address comes first. A VLAN has that of its port.
std::vector<const SurveyedNic*> entries_of(const std::vector<NicHardware>& hardware,
                                           std::vector<const SurveyedNic*>& left) {
    std::vector<const SurveyedNic*> entries(hardware.size());
    for (const auto is_same : {has_same_address, may_be_same_card}) {
        for (const bool needs_name : {true, false}) {
            for (NicId id = 0; id < hardware.size(); ++id) {
                if (entries[id] != nullptr) continue;
                const auto found = std::ranges::find_if(left, [&](const SurveyedNic* entry) {
                    return is_same(entry->hardware, hardware[id]) &&
                           (!needs_name || entry->hardware.name == hardware[id].name);
                });
                if (found == left.end()) continue;
                entries[id] = *found;
                left.erase(found);
            }
        }
    }
    return entries;
}

/// Whether a link on the way from host memory is narrower than the NIC, as on some Grace hosts.
bool is_starved_from_host(const Machine& machine, NicId id) {
    const NodeId entry = entry_of(machine, id);
    const auto own = lower_known(machine.nics[id].line_rate, machine.tree[entry].link);
    bool is_narrow = false;
    machine.tree.walk_up(entry, [&](NodeId up) {
        const auto link = machine.tree[up].link;
        is_narrow = is_narrow || (link && own && *link * 100 < *own * equal_percent);
    });
    return is_narrow;
}

NicFinding finding_of(const Machine& machine, NicId id, const SurveyedNic& entry,
                      const HasLinkMark& has_mark) {
    NicFinding finding{entry.reached, entry.was_rail};
    const bool is_dead = entry.reached == Reached::nobody;
    // What host memory got through such a link says nothing of the accelerators' traffic.
    const bool tells_rate = (entry.rate || entry.is_slow) &&
                            (entry.from_device_memory || machine.accelerators.empty() ||
                             !is_starved_from_host(machine, id));
    if ((!is_dead && !tells_rate) || !has_mark(id, entry.link_mark)) return finding;
    finding.is_either_end = entry.is_either_end;
    if (is_dead) {
        finding.fault = SurveyFault::dead;
    } else {
        finding.fault = entry.is_slow ? SurveyFault::slow : SurveyFault::none;
        finding.rate = entry.rate;
    }
    return finding;
}

/// A virtual function that was not tried leads where its port does.
void share_within_ports(const Machine& machine, std::vector<NicFinding>& findings) {
    std::map<std::string_view, NicFinding> of_port;
    for (NicId id = 0; id < findings.size(); ++id) {
        if (findings[id].reached != Reached::not_tried && !machine.nics[id].physical_port.empty())
            of_port.try_emplace(machine.nics[id].physical_port, findings[id]);
    }
    for (NicId id = 0; id < findings.size(); ++id) {
        const auto port = of_port.find(machine.nics[id].physical_port);
        if (findings[id].reached == Reached::not_tried && port != of_port.end())
            findings[id] = {port->second.reached, port->second.was_rail};
    }
}

void warn_of_entries(std::vector<std::string> names, const char* text,
                     std::vector<std::string>& warnings) {
    if (!names.empty())
        warnings.push_back(fmt::format(fmt::runtime(text), in_few_words(std::move(names))));
}

/// More digits would be noise.
Bandwidth to_three_digits(Bandwidth rate) {
    std::uint64_t unit = 1;
    while (rate.in_mbps() / unit >= 1000) unit *= 10;
    return Bandwidth::mbps((rate.in_mbps() + unit / 2) / unit * unit);
}

/// Gives the middle rate to each run of rates in which neighbours are within 15%.
void level(std::vector<NicId> ids, Speeds& rates) {
    std::erase_if(ids, [&](NicId id) { return !rates[id]; });
    const auto rate_of = [&](NicId id) { return rates[id].value(); };
    std::ranges::sort(ids, {}, rate_of);
    for (std::span rest(ids); !rest.empty();) {
        std::size_t count = 1;
        while (count < rest.size() &&
               rate_of(rest[count - 1]) * 100 >= rate_of(rest[count]) * equal_percent)
            ++count;
        const Bandwidth middle = to_three_digits(rate_of(rest[count / 2]));
        for (const NicId id : rest.first(count)) rates[id] = middle;
        rest = rest.subspan(count);
    }
}

}  // namespace

NicHardware hardware_of(const Machine& machine, NicId id) {
    const Nic& nic = machine.nics[id];
    const PciIdentity& identity = machine.tree[nic.node].identity;
    NicHardware hardware{printable(nic.name), nic.pci, nic.port};
    if (nic.pci && identity.vendor && identity.device)
        hardware.model = fmt::format("{:04x}:{:04x}", *identity.vendor, *identity.device);
    return hardware;
}

Findings match_survey(const Machine& machine, const std::vector<NicHardware>& hardware,
                      const Survey& survey, const HasLinkMark& has_mark) {
    Findings findings{{survey.time, survey.provider, survey.network}, survey.wiring};
    if (survey.hosts.empty()) return findings;
    findings.title.host = printable(survey.hosts[0].name);
    std::vector<const SurveyedNic*> left;
    for (const SurveyedNic& entry : survey.hosts[0].nics) left.push_back(&entry);
    const std::vector<const SurveyedNic*> entries = entries_of(hardware, left);

    findings.nics.resize(machine.nics.size());
    for (NicId id = 0; id < entries.size(); ++id) {
        if (entries[id] != nullptr)
            findings.nics[id] = finding_of(machine, id, *entries[id], has_mark);
    }
    share_within_ports(machine, findings.nics);

    std::vector<std::string> changed;
    bool has_new_card = false;
    for (NicId id = 0; id < entries.size(); ++id) {
        if (entries[id] != nullptr) continue;
        const auto old = std::ranges::find_if(left, [&](const SurveyedNic* entry) {
            return has_same_place(entry->hardware, hardware[id]);
        });
        const bool is_new = old == left.end() && hardware[id].pci && !findings.nics[id].was_rail;
        has_new_card = has_new_card || is_new;
        if (old != left.end() ? (*old)->reached != Reached::not_tried
                              : is_new && machine.nics[id].network == survey.network)
            changed.push_back(device_label(machine.nics[id]));
        if (old != left.end()) left.erase(old);
    }
    // The guesses of that time were made without this card, so today's are the better ones.
    for (NicFinding& finding : findings.nics) {
        if (has_new_card) finding.was_rail.reset();
    }

    // A pod lacks the interfaces that it was not given, but it still sees their PCI functions.
    std::vector<std::string> gone;
    const auto functions = left.empty() ? std::map<PciAddress, NodeId>() : machine.functions();
    for (const SurveyedNic* const entry : left) {
        const auto& pci = entry->hardware.pci;
        if (pci && entry->reached != Reached::not_tried && !functions.contains(*pci))
            gone.push_back(fmt::format("{} ({})", printable(entry->hardware.name), pci->text()));
    }
    warn_of_entries(std::move(changed),
                    "the hardware of {} has changed since the survey, so its findings there are "
                    "ignored; run `fabtopo survey` again",
                    findings.warnings);
    warn_of_entries(std::move(gone), "the survey found {}, which this machine no longer has",
                    findings.warnings);
    return findings;
}

Speeds surveyed_rates(const Machine& machine, const std::vector<NicFinding>& findings,
                      const std::vector<NicId>& rails) {
    Speeds rates(machine.nics.size());
    std::vector<NicId> sound;
    for (const NicId id : rails) {
        rates[id] = findings[id].rate;
        if (rates[id] && findings[id].fault == SurveyFault::none) sound.push_back(id);
    }
    for (const NicId id : rails) {
        if (rates[id] || sound.empty()) continue;
        const auto line_rate = machine.nics[id].line_rate;
        const NicId model = std::ranges::max(sound, {}, [&](NicId other) {
            return std::pair(machine.nics[other].line_rate == line_rate, rates[other]);
        });
        rates[id] = rates[model];
        if (const auto models = machine.nics[model].line_rate; line_rate && models) {
            const double mbps = static_cast<double>(rates[model].value().in_mbps()) *
                                line_rate->in_gbps() / models->in_gbps();
            rates[id] = Bandwidth::mbps(static_cast<std::uint64_t>(std::clamp(mbps, 1.0, 1e9)));
        }
    }
    level(rails, rates);
    return rates;
}

}  // namespace ft
