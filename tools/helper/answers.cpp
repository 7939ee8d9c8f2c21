#include "tools/helper/answers.hpp"

#include <memory>

#include "core/runtimes.hpp"
#include "tools/helper/libfabric_loader.hpp"
#include "tools/helper/probe.hpp"
#include "tools/helper/runtime_facts.hpp"
#include "tools/helper/survey_steps.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/discover/health.hpp"
#include "topo/discover/hwloc_load.hpp"
#include "topo/discover/live_machine.hpp"
#include "topo/discover/live_nics.hpp"
#include "topo/discover/neighbours.hpp"
#include "topo/formats/machine_bytes.hpp"
#include "topo/formats/xml.hpp"
#include "topo/load/helper.hpp"

namespace ft::helper {
namespace {

const char* yes_or_no(bool answer) { return answer ? "yes" : "no"; }

Fields live_machine(const Question& question) {
    const Fields& fields = question.fields;
    LiveSources sources;
    if (!fields.at(0).empty()) sources.tree = machine_from_bytes(fields[0]);
    if (fields.size() > 1) {
        sources.offered = unpack_fabric_devices(fields[1]);
    } else {
        sources.libfabric_failure = load_libfabric(question.libfabric);
    }
    const Discovery found = discover_tree_and_nics(std::move(sources));
    return {machine_to_bytes(found.machine), found.complete ? "complete" : "", found.conf_stamp};
}

Fields recorded_nics(const Question& question) {
    Machine machine = machine_from_bytes(question.fields.at(0));
    set_live_nics(machine, unpack_fabric_devices(question.fields.at(1)), nullptr);
    return {machine_to_bytes(machine)};
}

Fields health(const Question& question) {
    Machine machine = machine_from_bytes(question.fields.at(0));
    machine.health = read_health(machine, Sysfs::from_environment());
    return {machine_to_bytes(machine)};
}

Fields neighbours(const Question& question) {
    Machine machine = machine_from_bytes(question.fields.at(0));
    const std::chrono::milliseconds limit(parse_integer<int>(question.fields.at(2)).value());
    const bool in_time = add_neighbours(machine, Sysfs::from_environment(), limit);
    return {machine_to_bytes(machine), yes_or_no(in_time)};
}

/// The machine that `doctor` or `survey` examines, with all its NICs as rails, and the runtimes
/// over it.
struct Subject {
    Topology topology;
    Runtimes runtimes = runtimes_of(topology.machine);
};

/// All questions to one helper are about one machine, and its runtimes start only once.
const Subject& subject_of(const Question& question) {
    static const Subject subject{
        plan_all_nics(machine_from_bytes(question.fields.at(0)), question.fields.at(1))};
    return subject;
}

void require_libfabric(const Question& question) {
    if (const std::string failure = load_libfabric(question.libfabric); !failure.empty())
        throw Error(ENOSYS, "there is no libfabric ({})", failure);
}

Vendor vendor_of(const Question& question) {
    for (const Vendor vendor : all_vendors) {
        if (question.fields.at(2) == name_of(vendor)) return vendor;
    }
    throw Error(EPROTO, "'{}' is no vendor", question.fields[2]);
}

Fields takes_iface(const Question& question) {
    require_libfabric(question);
    return {yes_or_no(libfabric_takes(subject_of(question).topology, vendor_of(question)))};
}

Fields exports_dmabuf(const Question& question) {
    Fields fields;
    for (const auto& [address, can] :
         dmabuf_exports(subject_of(question).runtimes, vendor_of(question)))
        fields.insert(fields.end(), {address.text(), yes_or_no(can)});
    return fields;
}

Fields probe(const Question& question) {
    require_libfabric(question);
    const auto& [topology, runtimes] = subject_of(question);
    const Transfer done =
        transfer(topology, runtimes, parse_integer<NicId>(question.fields.at(2)).value(),
                 parse_integer<AcceleratorId>(question.fields.at(3)));
    return {fmt::format("{:.4g}", done.gbps), done.memory, yes_or_no(done.staged),
            done.vmm_failure};
}

Fields survey_step(const Question& question) {
    require_libfabric(question);
    const auto& [topology, runtimes] = subject_of(question);
    return {answer_survey(topology, runtimes, question.fields.at(2))};
}

Fields answer(const Question& question) {
    switch (question.topic) {
        case Topic::live_machine:
            return live_machine(question);
        case Topic::hwloc_xml:
            return {machine_to_bytes(read_hwloc_xml(XmlFile(question.fields.at(0)).root()))};
        case Topic::recorded_nics:
            return recorded_nics(question);
        case Topic::health:
            return health(question);
        case Topic::neighbours:
            return neighbours(question);
        case Topic::libfabric_version:
            return {load_libfabric(question.libfabric).empty() ? std::to_string(fi_version()) : ""};
        case Topic::takes_iface:
            return takes_iface(question);
        case Topic::exports_dmabuf:
            return exports_dmabuf(question);
        case Topic::survey:
            return survey_step(question);
        case Topic::probe:
            return probe(question);
    }
    throw Error(EPROTO, "the question has no known topic");
}

}  // namespace

std::string reply_to(std::string_view question, void (*prepare)(Topic)) {
    try {
        const Question asked = unpack_question(question);
        prepare(asked.topic);
        return pack_answer(answer(asked));
    } catch (const Error& error) {
        return pack_failure(error.code(), error.what());
    } catch (const std::bad_alloc&) {
        return pack_failure(ENOMEM, "out of memory");
    } catch (const std::exception& error) {
        return pack_failure(EIO, error.what());
    }
}

}  // namespace ft::helper
