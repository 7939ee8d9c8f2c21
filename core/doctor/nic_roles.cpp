#include "core/doctor/nic_roles.hpp"

#include <algorithm>

namespace ft::doctor {
namespace {

/// Whether it is an RDMA rail NIC of the host, and one that this process is meant to have.
bool is_meant_for_data(const CheckContext& context, NicId id) {
    const Nic& nic = context.machine.nics[id];
    const NicUse& use = context.plan.nics[id];
    const RdmaHealth* const facts = context.rdma_facts(id);
    if (use.role != Role::rail || use.verdict == Verdict::duplicate || nic.network == Network::ip ||
        (facts != nullptr && facts->unfit))
        return false;
    return !(is_withheld(nic) && context.is_in_allocation && has_rdma_fabric(context.plan));
}

}  // namespace

bool is_down(const Nic& nic) {
    return nic.state == PortState::down || nic.state == PortState::initializing;
}

bool is_withheld(const Nic& nic) {
    return nic.inaccessible || (nic.name.empty() && !nic.fault.empty());
}

std::vector<NicId> nics_that_matter(const CheckContext& context) {
    std::vector<NicId> ids;
    for (NicId id = 0; id < context.machine.nics.size(); ++id) {
        const NicUse& use = context.plan.nics[id];
        if (use.usable() || use.survey_fault != SurveyFault::none || is_meant_for_data(context, id))
            ids.push_back(id);
    }
    return ids;
}

Losses::Losses(const CheckContext& context) : context_(context) {
    // A card is known by its rails, which may be virtual functions with ids of their own.
    std::map<Model, std::map<PciAddress, std::size_t>> rails_by_model;
    for (const NicId id : context.plan.usable_nics()) {
        const Nic& nic = context.machine.nics[id];
        if (nic.pci && has_rdma_fabric(context.plan))
            ++rails_by_model[context.model_at(nic.node)][nic.pci->slot()];
    }
    for (const auto& [model, cards] : rails_by_model) {
        std::vector<std::size_t> counts;
        for (const auto& [card, count] : cards) counts.push_back(count);
        const std::size_t usual = reached_by_half(std::move(counts));
        for (const auto& [card, count] : cards) is_complete_[card] = count >= usual;
    }
    for (const Group& group : context.plan.groups) homes_.insert(group.home);
}

bool Losses::is_spare(NicId id) const {
    const Nic& nic = context_.machine.nics[id];
    // A port that waits for a subnet manager has a cable, so someone wants it.
    if (!nic.pci || nic.state == PortState::initializing) return false;
    const auto card = is_complete_.find(nic.pci->slot());
    return card != is_complete_.end() ? card->second : is_spare_on_other_cards(nic);
}

bool Losses::is_spare_on_other_cards(const Nic& nic) const {
    bool has_like = false;
    for (NicId id = 0; id < context_.machine.nics.size(); ++id) {
        const Nic& other = context_.machine.nics[id];
        if (!other.pci || other.pci->function != nic.pci.value().function ||
            other.port != nic.port || !is_complete_.contains(other.pci->slot()) ||
            context_.model_at(other.node) != context_.model_at(nic.node))
            continue;
        if (context_.plan.nics[id].usable()) return false;
        has_like = true;
    }
    return has_like;
}

Diagnosis Losses::of(NicId id, std::string what, std::string mend) const {
    const Nic& nic = context_.machine.nics[id];
    if (is_spare(id)) {
        return {Status::ok, what + (is_complete_.contains(nic.pci.value().slot())
                                        ? ", but its card has as many rails as others like it"
                                        : ", but other cards like it do not use that port either")};
    }
    Diagnosis diagnosis{Status::problem, std::move(what), "", std::move(mend)};
    bool near = false;
    context_.machine.tree.walk_up(nic.node, [&](NodeId up) { near = near || homes_.contains(up); });
    if (!has_rdma_fabric(context_.plan)) {
        diagnosis.cost = "no RDMA NIC is left to carry traffic";
    } else if (near && !(nic.pci && is_complete_.contains(nic.pci->slot()))) {
        diagnosis.cost = "the accelerators near it have fewer or farther rails";
    } else {
        diagnosis.status = Status::warning;
        diagnosis.cost = "no accelerator uses this port, which is a loss unless it is a spare";
    }
    return diagnosis;
}

}  // namespace ft::doctor
