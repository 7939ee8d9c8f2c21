#include "core/export/variables.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

#include <fmt/format.h>
#include <rdma/fabric.h>

#include "core/export/mpich.hpp"
#include "core/export/nccl_variables.hpp"
#include "core/export/selection.hpp"
#include "core/export/ucx.hpp"
#include "core/export/views.hpp"
#include "core/transfer/rail_owner.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t longest_name = 63;  // the kernel's limit, and NVSHMEM's unchecked buffer
constexpr std::uint32_t verbs_takes_lists = FI_VERSION(2, 6);

/// Whether a library that is given `value` also takes the device `name`.
using Selects = bool (*)(const std::string& value, const std::string& name);

class ProviderWriter {
public:
    ProviderWriter(const Topology& topology, const std::vector<NicId>& rails, Narrowing narrowing,
                   Variables& result)
        : topology_(topology),
          is_per_rank_(narrowing == Narrowing::per_rank),
          rails_(rails),
          names_(device_names(topology, rails)),
          result_(result) {}

    void write(std::uint32_t libfabric) {
        const Provider provider = topology_.plan.fabric.value().provider;
        const char* const variable = row_of(provider).selector.variable;
        switch (row_of(provider).selector.syntax) {
            case SelectorSyntax::names:
                return set(variable, join(names_, ","));
            case SelectorSyntax::first_name:
                return set_first(variable, names_.front());
            case SelectorSyntax::substrings:
                return set_substrings(provider, variable);
            case SelectorSyntax::unit_number:
                return set_unit(provider, variable);
            case SelectorSyntax::prefixes:
                return set_verbs(libfabric >= verbs_takes_lists);
            case SelectorSyntax::glob:
                return set_glob(variable);
        }
    }

private:
    /// One NIC for the whole host would be worse than no choice, so the variable stays unset.
    void note_too_narrow(const char* name, const char* when = "") {
        result_.notes.push_back(fmt::format(
            "{} takes one NIC{}, and NCCL must see all rails; --per-rank sets it", name, when));
    }

    void set(const char* name, std::string value, const char* rival = nullptr) {
        result_.list.push_back({name, std::move(value), rival, rails_});
    }

    void set_first(const char* name, std::string value) {
        if (names_.size() > 1) {
            if (!is_per_rank_) return note_too_narrow(name);
            result_.warnings.push_back(fmt::format("{} takes one NIC, so it names only {} of {}",
                                                   name, names_.front(), join(names_, " ")));
        }
        set(name, std::move(value));
    }

    /// The rails' names or interfaces. An unknown one is empty.
    [[nodiscard]] Names own(std::string Nic::*field) const {
        Names names;
        for (const NicId id : rails_) {
            const std::string& name = topology_.machine.nics[id].*field;
            if (std::ranges::find(names, name) == names.end()) names.push_back(name);
        }
        return names;
    }

    /// An RDMA NIC that is no rail here, but that `value` would select.
    [[nodiscard]] std::optional<std::string> stray(const std::string& value, Selects selects,
                                                   std::string Nic::*field) const {
        const Names wanted = own(field);
        for (const Nic& nic : topology_.machine.nics) {
            const std::string& name = nic.*field;
            if (nic.network != Network::ip && !name.empty() && selects(value, name) &&
                std::ranges::find(wanted, name) == wanted.end())
                return name;
        }
        return std::nullopt;
    }

    void warn_of_stray(const char* name, const std::string& value, const std::string& other) {
        result_.warnings.push_back(
            fmt::format("{} is not set: {} would also select {}", name, value, other));
    }

    void set_substrings(Provider provider, const char* variable) {
        // hwloc XML has only the interface, such as hsn0.
        if (std::ranges::any_of(
                rails_, [&](NicId id) { return topology_.domain(id, Endpoint::rdm) == nullptr; })) {
            result_.warnings.push_back(
                fmt::format("{} is not set: this recording does not name the {} devices", variable,
                            name_of(provider)));
            return;
        }
        const std::string value = join(names_, ",");
        if (const auto other = stray(value, selects_by_substring, &Nic::name))
            return warn_of_stray(variable, value, *other);
        set(variable, value);
    }

    void set_unit(Provider provider, const char* variable) {
        const std::string& name = names_.front();
        // A recording may have only the interface, whose "ibN" is not the unit's number.
        if (const auto unit = unit_number(provider, name);
            unit && name.starts_with(row_of(provider).domains.unit_prefix))
            return set_first(variable, std::to_string(*unit));
        result_.warnings.push_back(
            fmt::format("{} is not set: {} tells no unit number", variable, name));
    }

    /// An extended glob. It also keeps a name such as "abc" from being read as a unit number.
    void set_glob(const char* variable) {
        Names globs;
        for (const std::string& name : names_) {
            std::string& glob = globs.emplace_back();
            for (const char letter : name) {
                // glibc looks for "|" and ")" without regard to backslashes.
                const bool special =
                    std::string_view("*?[()|").find(letter) != std::string_view::npos;
                if (letter == '\\') glob += letter;
                glob += special ? fmt::format("[{}]", letter) : std::string(1, letter);
            }
        }
        set(variable, "@(" + join(globs, "|") + ")");
    }

    /// Both of the provider's variables take prefixes, and nothing marks the end of a name. Where
    /// one device's name starts with another's, their interfaces may still differ.
    void set_verbs(bool lists) {
        if (!lists && !is_per_rank_ && names_.size() > 1)
            return note_too_narrow("FI_VERBS_DEVICE_NAME", " before libfabric 2.6");
        if (try_verbs("FI_VERBS_DEVICE_NAME", "FI_VERBS_IFACE", &Nic::name, lists) ||
            try_verbs("FI_VERBS_IFACE", "FI_VERBS_DEVICE_NAME", &Nic::netdev, lists))
            return;
        const std::string value = join(names_, ",");
        warn_of_stray("FI_VERBS_DEVICE_NAME", value,
                      stray(value, selects_by_prefix, &Nic::name).value_or("other NICs"));
    }

    bool try_verbs(const char* name, const char* rival, std::string Nic::*field, bool lists) {
        const Names wanted = own(field);
        if (std::ranges::any_of(wanted, flaw_of_name)) return false;
        for (const std::string& value : lists ? Names{join(wanted, ",")} : wanted) {
            if (stray(value, selects_by_prefix, field)) continue;
            const auto is_selected = [&](const std::string& one) {
                return selects_by_prefix(value, one);
            };
            if (!std::ranges::all_of(wanted, is_selected)) {
                result_.warnings.push_back(
                    fmt::format("{} takes one NIC before libfabric 2.6, so it names only {} of {}",
                                name, value, join(wanted, " ")));
            }
            set(name, value, rival);
            return true;
        }
        return false;
    }

    const Topology& topology_;
    bool is_per_rank_;
    const std::vector<NicId>& rails_;
    Names names_;  // of their devices
    Variables& result_;
};

void add_slow_direct_nics(const Topology& topology, AcceleratorId gpu, std::vector<NicId>& nics) {
    for (const NicId id : slow_direct_nics(topology, gpu)) {
        const auto place = std::ranges::lower_bound(nics, id);
        if (place == nics.end() || *place != id) nics.insert(place, id);
    }
}

/// Empty unless some rail has a name that no list can hold.
std::string flaw_of_rails(const Topology& topology, const std::vector<NicId>& rails) {
    for (const NicId id : rails) {
        if (const char* const flaw = flaw_of_name(topology.plan.nics[id].name))
            return fmt::format("no NIC variable is set: rail {} {}", topology.label(id), flaw);
    }
    return {};
}

}  // namespace

std::vector<std::string> device_names(const Topology& topology, const std::vector<NicId>& nics) {
    Names names;
    for (const NicId id : nics) {
        const std::string& name = topology.plan.nics[id].name;
        if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
    return names;
}

std::vector<std::string> port_names(const Topology& topology, const std::vector<NicId>& nics) {
    Names ports;
    for (const NicId id : nics) {
        ports.push_back(
            fmt::format("{}:{}", topology.plan.nics[id].name, topology.machine.nics[id].port));
    }
    return ports;
}

const char* flaw_of_name(const std::string& name) {
    if (name.empty()) return "has no name in this recording";
    if (name.size() > longest_name) return "has a name that is too long for the libraries";
    if (name.find_first_of(",:") != std::string::npos || name.starts_with('^') || name == "all")
        return "has a name that the libraries would read as syntax";
    return nullptr;
}

Variables nic_variables(const Topology& topology, const std::vector<NicId>& rails,
                        Narrowing narrowing, std::uint32_t libfabric,
                        const std::vector<Choice>& choices) {
    // UCX, NCCL and NVSHMEM can use ports that libfabric hides.
    const std::optional<Topology> with_hidden = with_hidden_nics(topology);
    const Topology& whole = with_hidden ? *with_hidden : topology;
    std::vector<NicId> own = rails;
    if (with_hidden)
        own = choices.empty() ? whole.plan.usable_nics()
                              : even_rails_of(whole.plan, owner_of_choices(choices));
    if (own.empty()) return {.warnings = {"no NIC is usable, so no NIC variable is set"}};

    const bool is_per_rank = narrowing == Narrowing::per_rank;
    for (const Choice& choice : choices) add_slow_direct_nics(whole, choice.slice.accelerator, own);
    std::vector<NicId> for_nccl = is_per_rank ? own : whole.plan.usable_nics();
    for (AcceleratorId id = 0; !is_per_rank && id < whole.plan.accelerators.size(); ++id)
        add_slow_direct_nics(whole, id, for_nccl);
    std::vector<NicId> for_libfabric = is_per_rank ? rails : topology.plan.usable_nics();
    const bool is_for_mpich = is_per_rank && !rails.empty() &&
                              (topology.plan.fabric.value().provider != Provider::verbs ||
                               libfabric >= verbs_takes_lists);
    if (is_for_mpich && !choices.empty() &&
        !topology.plan.is_pinned(choices[0].slice.accelerator)) {
        const NodeId gpu = topology.machine.accelerators[choices[0].slice.accelerator].node;
        for_libfabric = with_spares_for_mpich(topology, gpu, rails);
    }
    for (const std::string& flaw :
         {flaw_of_rails(whole, for_nccl), flaw_of_rails(topology, for_libfabric)}) {
        if (!flaw.empty()) return {.warnings = {flaw}};
    }
    Variables variables;
    const Network network = whole.plan.fabric.value().network;
    if (network == Network::ip || row_of(network).has_verbs_devices)
        add_ucx_variables(whole, own, choices, narrowing, variables);
    add_nccl_variables(whole, for_nccl, variables);
    if (!rails.empty())
        ProviderWriter(topology, for_libfabric, narrowing, variables).write(libfabric);
    if (is_for_mpich) add_mpich_variables(topology.plan, variables);
    for (Variable& variable : variables.list) variable.is_per_task |= is_per_rank;
    return variables;
}

Variables nic_variables(const Topology& topology, const std::vector<NicId>& rails,
                        Narrowing narrowing, const std::vector<Choice>& choices) {
    // The version may cost a helper process. Only a list of verbs devices depends on it, and
    // MPICH's variables, which must be the same in a rank with one rail.
    const auto& fabric = topology.plan.fabric;
    const bool matters =
        (narrowing == Narrowing::per_rank || topology.plan.usable_nics().size() > 1) && fabric &&
        fabric->provider == Provider::verbs;
    const auto version = matters
                             ? local_libfabric_version(topology.live ? &topology.machine : nullptr,
                                                       topology.cache, topology.log)
                             : std::nullopt;
    return nic_variables(topology, rails, narrowing, version.value_or(0), choices);
}

}  // namespace ft
