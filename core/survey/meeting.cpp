#include "core/survey/meeting.hpp"

#include "core/survey/contacts.hpp"
#include "core/survey/measuring.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/survey_file.hpp"

namespace ft::survey {
namespace {

using Addresses = std::vector<Address>;

Ends<Addresses> open_ports(Parties& parties, MeetingRecord& record) {
    auto addresses = parties.ask_both<Addresses>(Step::open);
    for (const std::size_t end : both_ends) {
        std::vector<Port>& ports = record.hosts[end].ports;
        require_fit(addresses[end].size() == ports.size());
        for (std::size_t at = 0; at < ports.size(); ++at) {
            record.meeting.faults[end].push_back(addresses[end][at].fault);
            ports[at].accelerator = addresses[end][at].accelerator;
            ports[at].why_host_memory = addresses[end][at].why_host_memory;
        }
    }
    parties.ask_both<Nothing>(Step::introduce, Ends<Addresses>{addresses[1], addresses[0]});
    return addresses;
}

void hold_meeting(Parties& parties, MeetingRecord& record, const Wishes& wishes,
                  const Progress& progress) {
    auto& [own, other] = record.hosts;
    parties.tell(1, Step::describe, wishes);
    own = parties.ask<Host>(0, Step::describe, wishes);
    Host described = parties.hear<Host>(1);
    require_fit(described.ports.size() <= max_ports && !described.name.empty());
    const std::size_t nics = read_surveyed_host(described.entry).nics.size();
    for (const Port& port : described.ports) require_fit(port.id < nics);
    other = std::move(described);
    if (own.provider != other.provider || own.network != other.network) {
        record.meeting.failure = fmt::format(
            "the rails of {} are on {} through {}, but those of {} on {} through {}; `fabtopo map` "
            "says why, and --provider chooses",
            own.name, own.network, own.provider, other.name, other.network, other.provider);
        return;
    }
    progress(fmt::format("trying {} of {} against {} of {}, through {}",
                         counted(own.ports.size(), "NIC"), own.name, other.ports.size(), other.name,
                         own.provider));
    const Ends<Addresses> addresses = open_ports(parties, record);
    find_contacts(parties, record, std::chrono::milliseconds(wishes.limit_ms / 10));

    std::optional<Ends<std::vector<std::string>>> interfaces;
    if (own.network == name_of(Network::ip) && own.identity != other.identity) {
        interfaces.emplace();
        for (const std::size_t end : both_ends) {
            for (const Address& address : addresses[end])
                (*interfaces)[end].push_back(address.interface);
        }
    }
    measure_rails(parties, record, interfaces, progress);
}

}  // namespace

MeetingRecord lead_meeting(Channel& own, Channel& other, const Wishes& wishes,
                           const Progress& progress) {
    Parties parties(own, other);
    MeetingRecord record;
    bool is_other_deaf = false;
    try {
        hold_meeting(parties, record, wishes, progress);
    } catch (const Error& error) {
        record.meeting.failure = error.what();
        if (error.code() != EINTR) record.meeting.failed_end = parties.last_end();
        is_other_deaf = error.code() == ETIMEDOUT;
    }
    try {
        parties.tell(0, Step::close);
        if (!is_other_deaf) parties.tell(1, Step::close);
    } catch (const Error&) {
        // An end that does not hear of it closes when its channel ends or falls silent.
    }
    return record;
}

}  // namespace ft::survey
