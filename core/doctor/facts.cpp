#include "core/doctor/facts.hpp"

#include <future>
#include <thread>

#include "core/doctor/inquiry.hpp"
#include "topo/base/error.hpp"
#include "topo/formats/machine_bytes.hpp"
#include "topo/load/helper.hpp"

namespace ft::doctor {
namespace {

using helper::Topic;

/// The thread owns all that it uses, so that it may outlive the caller.
std::future<Interconnect> start_reading_links(const Topology& topology) {
    std::packaged_task<Interconnect()> task(
        [machine = topology.machine, log = topology.log] { return read_live_links(machine, log); });
    std::future<Interconnect> links = task.get_future();
    std::thread(std::move(task)).detach();
    return links;
}

void add_kernel_facts(Topology& topology, std::chrono::milliseconds limit) {
    topology.machine.health =
        helper::ask(Topic::health, {machine_to_bytes(topology.machine)}, limit).machine().health;
}

/// `code` and `cause` are those of the helper's Error.
std::string unfinished_text(const std::string& step, int code, std::string_view cause,
                            std::chrono::milliseconds limit) {
    return code == ETIMEDOUT ? step + " " + timed_out_text(limit)
                             : fmt::format("{} failed: {}", step, cause);
}

void note_answer(Health& health, Topic topic, Vendor vendor, const helper::Fields& answer) {
    if (topic == Topic::takes_iface) {
        health.libfabric_takes[vendor] = answer.at(0) == "yes";
        return;
    }
    for (std::size_t pair = 0; pair + 1 < answer.size(); pair += 2)
        health.exports_dmabuf[PciAddress::parse(answer[pair]).value()] = answer[pair + 1] == "yes";
}

std::string runtime_step_text(Topic topic, Vendor vendor) {
    return topic == Topic::takes_iface
               ? fmt::format("asking libfabric about {}", name_of(iface_of(vendor)))
               : fmt::format("asking {}'s runtime about dma-buf", title_of(vendor));
}

void add_runtime_facts(Topology& topology, std::chrono::milliseconds limit, WantedFacts wanted,
                       Unfinished& unfinished) {
    std::vector<Vendor> vendors;
    std::vector<Inquiry> inquiries;
    for (const Vendor vendor : all_vendors) {
        for (const auto& [topic, is_wanted] : {std::pair(Topic::takes_iface, wanted.libfabric),
                                               std::pair(Topic::exports_dmabuf, wanted.dmabuf)}) {
            if (!is_wanted || topology.machine.count_accelerators(vendor) == 0) continue;
            vendors.push_back(vendor);
            inquiries.push_back({topic, {name_of(vendor)}});
        }
    }
    const std::vector<Reply> replies = ask_each(topology, inquiries, limit);
    for (std::size_t at = 0; at < replies.size(); ++at) {
        const auto& [kind, answer, why_none, code] = replies[at];
        const Topic topic = inquiries[at].topic;
        if (kind == Reply::Kind::answer) {
            note_answer(topology.machine.health.value(), topic, vendors[at], answer);
            continue;
        }
        if (kind == Reply::Kind::death) {
            unfinished.steps.push_back(
                unfinished_text(runtime_step_text(topic, vendors[at]), code, why_none, limit));
        }
        topology.log.write(LogLevel::warn, "{} {} is unknown: {}",
                           topic == Topic::takes_iface ? "libfabric" : "dma-buf",
                           name_of(vendors[at]), why_none);
    }
}

/// Where no helper process can start they stay unknown, since lldpd's client is a process too.
void add_neighbour_facts(Topology& topology, std::chrono::milliseconds limit,
                         Unfinished& unfinished) {
    // The helper gets the time to end lldpcli, and to tell what InfiniBand has answered.
    const std::chrono::milliseconds for_lldpd = limit / 2;
    const auto [kind, answer, why_none, code] =
        ask_each(topology, {{Topic::neighbours, {std::to_string(for_lldpd.count())}}}, limit).at(0);
    if (kind == Reply::Kind::answer) {
        topology.machine.health = machine_from_bytes(answer.at(0)).health;
        if (answer.at(1) != "yes")
            unfinished.steps.push_back("asking lldpd for the switches " +
                                       timed_out_text(for_lldpd));
    } else if (kind != Reply::Kind::no_helper) {
        unfinished.steps.push_back(
            unfinished_text("asking for the switches", code, why_none, limit));
    }
}

/// Returns whether it has read them.
bool try_kernel_facts(Topology& topology, std::chrono::milliseconds limit, Unfinished& unfinished) {
    try {
        add_kernel_facts(topology, limit);
    } catch (const Error& error) {
        unfinished = {.steps = {unfinished_text("reading the kernel's settings", error.code(),
                                                error.what(), limit)},
                      .kernel = true};
    }
    return !unfinished.kernel;
}

/// The steps that follow the kernel's facts.
Unfinished add_further_facts(Topology& topology, std::chrono::milliseconds limit,
                             WantedFacts wanted) {
    Unfinished unfinished;
    add_runtime_facts(topology, limit, wanted, unfinished);
    if (wanted.neighbours) add_neighbour_facts(topology, limit, unfinished);
    return unfinished;
}

}  // namespace

Unfinished add_facts(Topology& topology, std::chrono::milliseconds limit, WantedFacts wanted) {
    if (!topology.machine.interconnect) topology.machine.interconnect = topology.interconnect();
    if (!topology.live) return {};
    about("cannot read the kernel's health facts", [&] { add_kernel_facts(topology, limit); });
    return add_further_facts(topology, limit, wanted);
}

Unfinished add_facts_despite_hangs(Topology& topology, std::chrono::milliseconds limit,
                                   WantedFacts wanted) {
    if (!topology.live) return add_facts(topology, limit, wanted);
    const auto end_for_links = std::chrono::steady_clock::now() + limit;
    std::future<Interconnect> links;
    if (!topology.machine.interconnect) links = start_reading_links(topology);
    Unfinished unfinished;
    if (try_kernel_facts(topology, limit, unfinished))
        unfinished = add_further_facts(topology, limit, wanted);
    if (links.valid()) {
        unfinished.links = links.wait_until(end_for_links) != std::future_status::ready;
        topology.machine.interconnect = unfinished.links ? Interconnect() : links.get();
        if (unfinished.links)
            unfinished.steps.push_back("reading the GPUs' links " + timed_out_text(limit));
    }
    return unfinished;
}

Unfinished add_nic_facts(Topology& topology, std::chrono::milliseconds limit) {
    Unfinished unfinished;
    if (topology.live && try_kernel_facts(topology, limit, unfinished))
        add_neighbour_facts(topology, limit, unfinished);
    return unfinished;
}

std::string timed_out_text(std::chrono::milliseconds limit) {
    return fmt::format("timed out after {:g} s", std::chrono::duration<double>(limit).count());
}

}  // namespace ft::doctor
