#include "core/export/selection.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "topo/base/text.hpp"

namespace ft {
namespace {

bool take_mark(std::string_view& list, char mark) {
    const bool has_it = list.starts_with(mark);
    if (has_it) list.remove_prefix(1);
    return has_it;
}

/// Items of NAME or NAME:PORT, after which other fields may follow. "^" negates the list, and "="
/// makes NCCL compare whole names.
bool port_list_selects(std::string_view list, bool by_prefix, const std::string& name,
                       std::uint32_t port) {
    const bool is_negated = take_mark(list, '^');
    if (take_mark(list, '=')) by_prefix = false;
    return is_negated != std::ranges::any_of(split(list, ','), [&](const std::string& item) {
               const std::size_t colon = item.find(':');
               const std::string device = item.substr(0, colon);
               const std::string rest = colon == std::string::npos ? "" : item.substr(colon + 1);
               return (by_prefix ? name.starts_with(device) : name == device) &&
                      parse_integer<std::uint32_t>(rest.substr(0, rest.find(':'))).value_or(port) ==
                          port;
           });
}

}  // namespace

bool selects_by_prefix(const std::string& value, const std::string& name) {
    return std::ranges::any_of(split(lower(value), ','), [&](const std::string& prefix) {
        return lower(name).starts_with(prefix);
    });
}

bool selects_by_substring(const std::string& value, const std::string& name) {
    return value.find(name) != std::string::npos;
}

std::optional<bool> selects(std::string_view variable, const std::string& value, const Nic& nic) {
    if (trim(value).empty()) return std::nullopt;
    const std::string& interface = nic.netdev.empty() ? nic.name : nic.netdev;
    if (variable == "NCCL_IB_HCA") return port_list_selects(value, true, nic.name, nic.port);
    if (variable == "NCCL_SOCKET_IFNAME") return port_list_selects(value, true, interface, 0);
    if (variable == "NVSHMEM_HCA_LIST" || variable == "NVSHMEM_HCA_PE_MAPPING")
        return port_list_selects(value, false, nic.name, nic.port);
    if (variable == "FI_VERBS_IFACE") return selects_by_prefix(value, interface);
    if (variable == "UCX_NET_DEVICES") {
        if (value.find('[') != std::string::npos) return std::nullopt;  // a range
        return value == "all" || port_list_selects(value, false, nic.name, nic.port) ||
               (!value.starts_with('^') && port_list_selects(value, false, interface, 0));
    }
    for (const ProviderRow& row : provider_rows) {
        if (variable != row.selector.variable) continue;
        switch (row.selector.syntax) {
            case SelectorSyntax::names:
                return value == "all" || port_list_selects(value, false, nic.name, nic.port);
            case SelectorSyntax::first_name:
                return value == interface;
            case SelectorSyntax::substrings:
                return selects_by_substring(value, nic.name);
            case SelectorSyntax::prefixes:
                return selects_by_prefix(value, nic.name);
            case SelectorSyntax::glob:
                if (value == "any" || parse_integer<int>(value)) break;
                return fnmatch(value.c_str(), nic.name.c_str(), FNM_EXTMATCH) == 0;
            case SelectorSyntax::unit_number:
                break;
        }
    }
    return std::nullopt;
}

}  // namespace ft
