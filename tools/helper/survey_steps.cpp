#include "tools/helper/survey_steps.hpp"

#include <ifaddrs.h>
#include <linux/if_link.h>
#include <sched.h>

#include <map>

#include "core/launch/cpus.hpp"
#include "core/survey/wire.hpp"
#include "tools/helper/survey_port.hpp"
#include "topo/base/file.hpp"

namespace ft::helper {
namespace {

using survey::Address;
using survey::PortPair;

std::vector<survey::Counter> count_bytes() {
    ifaddrs* list = nullptr;
    if (getifaddrs(&list) != 0) throw Error(errno, "getifaddrs: {}", error_text(errno));
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owned(list, freeifaddrs);
    std::vector<survey::Counter> counters;
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
        // Only an interface's own entry has data, and not those of its addresses.
        if (const auto* const counts = static_cast<const rtnl_link_stats*>(entry->ifa_data))
            counters.push_back({entry->ifa_name, counts->tx_bytes, counts->rx_bytes});
    }
    return counters;
}

class SurveyPorts {
public:
    SurveyPorts(const Topology& topology, const Runtimes& runtimes)
        : topology_(topology), runtimes_(runtimes), near_cpus_(topology.machine) {}

    std::vector<Address> open(const survey::Opening& opening) {
        std::vector<Address> addresses;
        for (const survey::PortToOpen& wanted : opening.ports) {
            ids_.push_back(wanted.id);
            ports_.emplace_back();
            addresses.push_back(wanted.fault.empty() ? open_last(wanted, opening.patience_ms)
                                                     : Address{wanted.fault});
            admit_only({});
        }
        return addresses;
    }

    void introduce(std::vector<Address> peers) {
        peers_ = std::move(peers);
        std::vector<IpAddress> admitted;
        for (const Address& peer : peers_) {
            if (const auto address = ip_address_of(peer.endpoint.data(), peer.endpoint.size()))
                admitted.push_back(*address);
        }
        admit_only(admitted);
        for (std::size_t at = 0; at < ports_.size(); ++at) {
            move_near(ids_[at]);
            if (ports_[at]) ports_[at]->start(peers_);
        }
    }

    void send_datagrams() const {
        for (const auto& port : ports_) {
            for (const Address& peer : peers_) {
                if (port && port->datagrams() && peer.datagram_port)
                    port->datagrams()->send(peer.endpoint, *peer.datagram_port,
                                            port->address().seed);
            }
        }
    }

    [[nodiscard]] std::vector<survey::Contact> take_datagrams() const {
        std::vector<survey::Contact> contacts;
        for (const auto& port : ports_) {
            while (const auto datagram =
                       port && port->datagrams() ? port->datagrams()->take() : std::nullopt) {
                const auto sender = std::ranges::find(peers_, datagram->signature, &Address::seed);
                const auto entrance = std::ranges::find_if(ports_, [&](const auto& other) {
                    return other && other->address().interface == datagram->interface;
                });
                if (sender == peers_.end() || entrance == ports_.end()) continue;
                contacts.push_back({{static_cast<std::size_t>(entrance - ports_.begin()),
                                     static_cast<std::size_t>(sender - peers_.begin())},
                                    datagram->passed_a_router});
            }
        }
        return contacts;
    }

    std::vector<PortPair> reach(const std::vector<PortPair>& pairs) {
        std::map<std::size_t, std::vector<std::size_t>> wanted;
        for (const auto& [own, peer] : pairs) wanted[own].push_back(peer);
        std::map<std::size_t, std::future<std::vector<std::size_t>>> results;
        for (const auto& [own, peers] : wanted) results[own] = open_port(own).reach(peers);
        std::vector<PortPair> met;
        for (auto& [own, result] : results) {
            for (const std::size_t peer : result.get()) met.push_back({own, peer});
        }
        return met;
    }

    std::vector<survey::Reading> read(const std::vector<PortPair>& pairs) {
        std::vector<std::future<survey::Reading>> results;
        for (const auto& [own, peer] : pairs) results.push_back(open_port(own).read_from(peer));
        std::vector<survey::Reading> readings;
        for (auto& result : results) readings.push_back(result.get());
        return readings;
    }

private:
    SurveyPort& open_port(std::size_t at) {
        if (!ports_.at(at)) throw Error(EPROTO, "port {} is not open", at);
        return *ports_[at];
    }

    /// Memory that is touched, and a thread that is started, then lie near the NIC. Otherwise the
    /// NICs of one socket would look slow.
    void move_near(NicId id) const {
        IndexSet cpus = near_cpus_.of(topology_.machine.nics[id].node) & allowed_;
        if (cpus.empty()) cpus = allowed_;
        sched_setaffinity(0, cpus.mask().size_bytes(),
                          reinterpret_cast<const cpu_set_t*>(cpus.mask().data()));
    }

    /// A NIC that takes no device memory still shows where its cable leads.
    Address open_last(const survey::PortToOpen& wanted, std::int64_t patience_ms) {
        move_near(wanted.id);
        std::string failure;
        for (auto accelerator = wanted.accelerator;; accelerator.reset()) {
            try {
                ports_.back() =
                    std::make_unique<SurveyPort>(topology_, runtimes_, wanted.id, accelerator,
                                                 std::chrono::milliseconds(patience_ms));
                Address address = ports_.back()->address();
                if (!failure.empty()) address.why_host_memory = failure;
                return address;
            } catch (const Error& error) {
                failure = error.what();
                if (!accelerator) return {"it cannot be opened: " + failure};
            }
        }
    }

    const Topology& topology_;
    const Runtimes& runtimes_;
    NearCpus near_cpus_;
    IndexSet allowed_ = IndexSet::allowed_cpus().value_or(IndexSet());
    std::vector<NicId> ids_;
    std::vector<std::unique_ptr<SurveyPort>> ports_;  // null where it is not open
    std::vector<Address> peers_;
};

SurveyPorts* survey_ports = nullptr;  // never freed, since closing a dead rail can hang

/// Side NICs are opened through the rails' provider too.
const Topology& with_one_provider(const Topology& topology) {
    Topology& copy = *new Topology(topology);
    for (NicUse& use : copy.plan.nics) use.provider = copy.plan.fabric.value().provider;
    return copy;
}

}  // namespace

std::string answer_survey(const Topology& topology, const Runtimes& runtimes,
                          const std::string& question) {
    using survey::pack;
    using survey::Step;
    using survey::unpack;
    const auto [version, step, argument] = unpack<survey::StepQuestion>(question);
    if (survey_ports == nullptr)
        survey_ports = new SurveyPorts(with_one_provider(topology), runtimes);
    switch (step) {
        case Step::open:
            return pack(survey_ports->open(unpack<survey::Opening>(argument)));
        case Step::introduce:
            survey_ports->introduce(unpack<std::vector<Address>>(argument));
            return pack(survey::Nothing());
        case Step::send_datagrams:
            survey_ports->send_datagrams();
            return pack(survey::Nothing());
        case Step::take_datagrams:
            return pack(survey_ports->take_datagrams());
        case Step::reach:
            return pack(survey_ports->reach(unpack<std::vector<PortPair>>(argument)));
        case Step::count_bytes:
            return pack(count_bytes());
        case Step::read:
            return pack(survey_ports->read(unpack<std::vector<PortPair>>(argument)));
        default:
            throw Error(EPROTO, "the helper has no such step");
    }
}

}  // namespace ft::helper
