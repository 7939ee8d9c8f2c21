#include "core/export/variables.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

#include <fmt/format.h>
#include <rdma/fabric.h>

#include "topo/base/text.hpp"

namespace ft {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t longest_name = 63;  // the kernel's limit, and NVSHMEM's unchecked buffer
constexpr std::uint32_t verbs_takes_lists = FI_VERSION(2, 6);

/// Whether a library that is given `value` also takes the device `name`.
using Selects = bool (*)(const std::string& value, const std::string& name);

bool by_prefix(const std::string& value, const std::string& name) {
    return std::ranges::any_of(split(lower(value), ','), [&](const std::string& prefix) {
        return lower(name).starts_with(prefix);
    });
}

bool by_substring(const std::string& value, const std::string& name) {
    return value.find(name) != std::string::npos;
}

class VariableWriter {
public:
    VariableWriter(const Topology& topology, const std::vector<NicId>& rails, Narrowing narrowing)
        : topology_(topology),
          rank_rails_(rails),
          is_per_rank_(narrowing == Narrowing::per_rank),
          rails_(is_per_rank_ ? rails : topology.plan.usable_nics()),
          names_(names_in_plan(rails_)) {}

    Variables write(std::uint32_t libfabric) && {
        if (rank_rails_.empty())
            return {.warnings = {"no NIC is usable, so no NIC variable is set"}};
        for (const NicId id : rails_) {
            if (const char* const flaw = flaw_of_name(topology_.plan.nics[id].name)) {
                return {.warnings = {fmt::format("no NIC variable is set: rail {} {}",
                                                 topology_.label(id), flaw)}};
            }
        }
        // NCCL compares prefixes unless the list starts with "=". UCX and NVSHMEM compare names.
        const Fabric fabric = topology_.plan.fabric.value();
        if (const auto rdma = rdma_nic_without_provider(); rdma && !is_per_rank_) {
            result_.warnings.push_back(
                fmt::format("UCX and NCCL are left to choose: the rails are on IP only because "
                            "libfabric does not offer {}, which they may reach another way",
                            topology_.machine.nics[*rdma].name));
        } else if (fabric.network == Network::ip) {
            set("UCX_NET_DEVICES", join(names_in_plan(rank_rails_), ","));
            set("NCCL_SOCKET_IFNAME", "=" + join(names_, ","));
        } else if (row_of(fabric.network).has_verbs_devices) {
            set("UCX_NET_DEVICES", port_list(rank_rails_));
            set("NCCL_IB_HCA", "=" + port_list(rails_));
            set("NVSHMEM_HCA_LIST", port_list(rails_), "NVSHMEM_HCA_PE_MAPPING");
        }
        set_provider(fabric.provider, libfabric);
        return std::move(result_);
    }

private:
    /// Under a plan on IP: a working RDMA port that libfabric lacks the provider for, or has been
    /// told to hide.
    [[nodiscard]] std::optional<NicId> rdma_nic_without_provider() const {
        if (topology_.plan.fabric.value().network != Network::ip) return std::nullopt;
        for (NicId id = 0; id < topology_.machine.nics.size(); ++id) {
            const Nic& nic = topology_.machine.nics[id];
            const auto is_offered = [&](Provider provider) {
                return nic.entry_of(provider) != nullptr;
            };
            if (nic.network != Network::ip && nic.state == PortState::up && !nic.inaccessible &&
                !nic.is_for_management() && topology_.plan.nics[id].verdict != Verdict::filtered &&
                std::ranges::none_of(providers_of(nic.network), is_offered))
                return id;
        }
        return std::nullopt;
    }

    [[nodiscard]] Names names_in_plan(const std::vector<NicId>& ids) const {
        Names names;
        for (const NicId id : ids) {
            const std::string& name = topology_.plan.nics[id].name;
            if (std::ranges::find(names, name) == names.end()) names.push_back(name);
        }
        return names;
    }

    [[nodiscard]] std::string port_list(const std::vector<NicId>& ids) const {
        Names ports;
        for (const NicId id : ids) {
            ports.push_back(fmt::format("{}:{}", topology_.plan.nics[id].name,
                                        topology_.machine.nics[id].port));
        }
        return join(ports, ",");
    }

    /// One NIC for the whole host would be worse than no choice, so the variable stays unset.
    void note_too_narrow(const char* name, const char* when = "") {
        result_.notes.push_back(fmt::format(
            "{} takes one NIC{}, and NCCL must see all rails; --per-rank sets it", name, when));
    }

    void set(const char* name, std::string value, const char* rival = nullptr) {
        result_.list.push_back({name, std::move(value), rival});
    }

    void set_provider(Provider provider, std::uint32_t libfabric) {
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
        if (const auto other = stray(value, by_substring, &Nic::name))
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
                      stray(value, by_prefix, &Nic::name).value_or("other NICs"));
    }

    bool try_verbs(const char* name, const char* rival, std::string Nic::*field, bool lists) {
        const Names wanted = own(field);
        if (std::ranges::any_of(wanted, flaw_of_name)) return false;
        for (const std::string& value : lists ? Names{join(wanted, ",")} : wanted) {
            if (stray(value, by_prefix, field)) continue;
            const auto is_selected = [&](const std::string& one) { return by_prefix(value, one); };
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
    const std::vector<NicId>& rank_rails_;
    bool is_per_rank_;
    std::vector<NicId> rails_;  // of every variable but UCX's
    Names names_;               // of those rails' devices
    Variables result_;
};

}  // namespace

const char* flaw_of_name(const std::string& name) {
    if (name.empty()) return "has no name in this recording";
    if (name.size() > longest_name) return "has a name that is too long for the libraries";
    if (name.find_first_of(",:") != std::string::npos || name.starts_with('^') || name == "all")
        return "has a name that the libraries would read as syntax";
    return nullptr;
}

Variables nic_variables(const Topology& topology, const std::vector<NicId>& rails,
                        Narrowing narrowing, std::uint32_t libfabric) {
    return VariableWriter(topology, rails, narrowing).write(libfabric);
}

Variables nic_variables(const Topology& topology, const std::vector<NicId>& rails,
                        Narrowing narrowing) {
    // The version may cost a helper process, and only a list of verbs devices depends on it.
    const auto& fabric = topology.plan.fabric;
    const std::size_t listed =
        narrowing == Narrowing::per_rank ? rails.size() : topology.plan.usable_nics().size();
    const bool matters = listed > 1 && fabric && fabric->provider == Provider::verbs;
    const auto version = matters
                             ? local_libfabric_version(topology.live ? &topology.machine : nullptr)
                             : std::nullopt;
    return nic_variables(topology, rails, narrowing, version.value_or(0));
}

}  // namespace ft
