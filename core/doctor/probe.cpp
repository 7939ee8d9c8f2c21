#include "core/doctor/probe.hpp"

#include <cerrno>
#include <optional>

#include <fmt/format.h>

#include "core/doctor/inquiry.hpp"
#include "topo/base/text.hpp"
#include "topo/load/helper_process.hpp"
#include "topo/model/cures.hpp"
#include "topo/plan/reach.hpp"

namespace ft::doctor {
namespace {

struct Trial {
    NicId rail;
    std::optional<AcceleratorId> accelerator;
};

std::vector<Trial> trials_of(const Topology& topology) {
    const auto users = accelerators_to_try(topology);
    std::vector<Trial> trials;
    for (const NicId rail : topology.plan.usable_nics()) {
        if (users[rail].empty()) trials.push_back({rail, std::nullopt});
        for (const AcceleratorId id : users[rail]) trials.push_back({rail, id});
    }
    return trials;
}

Finding finding_of(const Topology& topology, const Trial& trial, const Reply& reply) {
    Finding finding{probe_check, nic_device(topology, trial.rail), {}};
    if (reply.kind == Reply::Kind::answer) {
        finding.gbps = leading_number(reply.answer.at(0));
        finding.diagnosis.what = fmt::format("{:.3g} Gb/s, verified, in {}",
                                             finding.gbps.value_or(0), reply.answer.at(1));
        if (reply.answer.at(2) == "yes") {
            finding.diagnosis = {
                Status::warning,
                finding.diagnosis.what + ", but libfabric copied it through host memory",
                "the NIC does not reach the accelerator's memory directly, so transfers are slower",
                "see the findings on peer memory first; FI_LOG_LEVEL=warn shows libfabric's "
                "reason"};
        } else if (const std::string& why = reply.answer.at(3); !why.empty()) {
            finding.diagnosis = {
                Status::warning, finding.diagnosis.what + ", but its VMM memory does not move",
                "programs with PyTorch's expandable segments fail on this rail", why};
        }
    } else if (reply.kind == Reply::Kind::not_asked) {
        finding.diagnosis = {Status::unknown, reply.why_none, "a fault here would go unseen",
                             "probe it alone, with --include"};
    } else if (reply.kind == Reply::Kind::no_helper) {
        finding.diagnosis = {Status::unknown, reply.why_none, "a fault here would go unseen",
                             helper::may_start_process()
                                 ? "allow the helper: check that it is installed, and that no "
                                   "sandbox or limit forbids a new process"
                                 : "allow the helper: unset FABTOPO_HELPER"};
    } else {
        const std::string whose =
            trial.accelerator
                ? "for " + accelerator_device(topology, *trial.accelerator).name + ", "
                : "";
        finding.diagnosis = {Status::problem, whose + reply.why_none,
                             "transfers over this rail are likely to fail in the same way",
                             "see the other findings first; FI_LOG_LEVEL=warn shows libfabric's "
                             "reasons, and --timeout gives it longer"};
        if (reply.code == EBADMSG) finding.diagnosis.mend = faulty_nic_cure;
    }
    return finding;
}

}  // namespace

std::vector<std::vector<AcceleratorId>> accelerators_to_try(const Topology& topology) {
    std::vector<std::vector<AcceleratorId>> users = topology.plan.users();
    const std::vector<bool> outside = outside_allocation(topology.machine);
    for (std::vector<AcceleratorId>& of_nic : users) {
        std::erase_if(of_nic, [&](AcceleratorId id) {
            return is_integrated(topology.machine, id) || (!outside.empty() && outside[id]);
        });
    }
    return users;
}

std::vector<Finding> probe_rails(const Topology& topology, std::chrono::milliseconds limit) {
    const std::vector<Trial> trials = trials_of(topology);
    if (trials.empty()) {
        return {{probe_check,
                 {"host"},
                 {Status::problem, "there is no rail to probe", "no data can leave this host",
                  "`fabtopo map` says why each NIC is unused"}}};
    }
    std::vector<Inquiry> inquiries;
    inquiries.reserve(trials.size());
    for (const auto& [rail, accelerator] : trials) {
        inquiries.push_back(
            {helper::Topic::probe,
             {std::to_string(rail), accelerator ? std::to_string(*accelerator) : ""}});
    }
    const std::vector<Reply> replies = ask_each(topology, inquiries, limit);
    std::vector<Finding> findings;
    for (std::size_t at = 0; at < trials.size(); ++at)
        findings.push_back(finding_of(topology, trials[at], replies[at]));
    return findings;
}

}  // namespace ft::doctor
