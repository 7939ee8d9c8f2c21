#include "topo/plan/pins.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "topo/base/error.hpp"
#include "topo/model/names.hpp"

namespace ft {

PinnedNics resolve_pins(const Machine& machine, const std::vector<Pin>& pins,
                        std::vector<std::string>& warnings) {
    PinnedNics pinned;
    for (const Pin& pin : pins) {
        const auto accelerator = accelerator_named(machine, pin.accelerator);
        if (!accelerator) {
            warnings.push_back(
                fmt::format("the pin of '{}' matches no accelerator", pin.accelerator));
            continue;
        }
        const std::string address = machine.accelerators[*accelerator].pci.text();
        const auto [entry, is_new] = pinned.try_emplace(*accelerator);
        if (!is_new)
            throw Error(EINVAL, "{} is pinned twice; join its NICs with + in one pin", address);
        for (NicId id = 0; id < machine.nics.size(); ++id) {
            if (pin.nics.match(machine.nics[id], id)) entry->second.push_back(id);
        }
        for (const std::string& pattern : pin.nics.unmatched(machine.nics)) {
            warnings.push_back(fmt::format("{} is pinned to '{}', which {}", address, pattern,
                                           no_match_text(pattern, machine.nics)));
        }
    }
    return pinned;
}

void warn_of_unusable_pins(const Machine& machine, const PinnedNics& pins, Plan& plan) {
    for (const auto& [accelerator, nics] : pins) {
        const bool any_left =
            std::ranges::any_of(nics, [&](NicId id) { return plan.nics[id].usable(); });
        for (const NicId id : nics) {
            if (plan.nics[id].usable()) continue;
            plan.warnings.push_back(fmt::format(
                "{} is pinned to {}, but {}; {}", machine.accelerators[accelerator].pci.text(),
                label_of(machine, plan, id), plan.nics[id].reason,
                any_left ? "it keeps the rest of its pin" : "the usual rules choose its rails"));
        }
    }
}

}  // namespace ft
