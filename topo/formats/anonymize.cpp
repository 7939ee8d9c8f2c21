// Finds identifiers by their spelling, since udev and drivers put them into names and messages.
#include "topo/formats/anonymize.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "topo/base/hash.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

constexpr std::size_t mac_digits = 12;

// These take lower-case text.
bool is_hex_at(std::string_view text, std::size_t at) {
    return at < text.size() &&
           ((text[at] >= '0' && text[at] <= '9') || (text[at] >= 'a' && text[at] <= 'f'));
}
bool is_alphanumeric_at(std::string_view text, std::size_t at) {
    return is_hex_at(text, at) || (at < text.size() && text[at] >= 'a' && text[at] <= 'z');
}
std::size_t end_of_hex(std::string_view text, std::size_t at) {
    while (is_hex_at(text, at)) ++at;
    return at;
}

/// The length of the identifier that `text` starts with, or 0. That is twelve hex digits in a row,
/// as in "enx" + MAC, or groups of them that one kind of separator joins: twelve digits in all,
/// four groups, or a "::".
std::size_t identifier_length(std::string_view text) {
    std::size_t end = end_of_hex(text, 0);
    if (end >= mac_digits) return end;
    if (end == text.size() || std::string_view(":.-_").find(text[end]) == std::string_view::npos)
        return 0;
    const char separator = text[end];
    std::size_t digits = end;
    std::size_t groups = 1;
    bool shortened = false;
    while (end < text.size() && text[end] == separator) {
        const bool doubled = text.substr(end).starts_with("::");
        const std::size_t start = end + (doubled ? 2 : 1);
        const std::size_t stop = end_of_hex(text, start);
        // The "d" of "-dgram" is no group, and only a UUID has a long group after short ones.
        if ((stop == start && !doubled) || (is_alphanumeric_at(text, stop) && text[start] > '9') ||
            (stop - start >= mac_digits && groups < 4)) {
            break;
        }
        shortened = shortened || doubled;
        digits += stop - start;
        ++groups;
        end = stop;
    }
    if (groups == 3 && PciAddress::parse(text.substr(0, end + 2))) return 0;
    return digits >= mac_digits || groups >= 4 || shortened ? end : 0;
}

/// "Gb/s" and "10.1.0.0/16" are no paths.
bool is_path(std::string_view word) {
    const auto slashes = std::ranges::count(word, '/');
    return slashes > 1 || (slashes == 1 && (word.find_first_of("/.~") == 0 ||
                                            word.find(".so") != std::string_view::npos));
}

/// The kernel's paths name no person or project. Of any other, only a library's own name is kept.
std::string anonymous_path(std::string_view path) {
    for (const char* const kernels : {"/sys/", "/proc/", "/dev/"}) {
        if ((std::string(path) + "/").starts_with(kernels) && !path.starts_with("/dev/shm/") &&
            path.find(' ') == std::string_view::npos)
            return std::string(path);
    }
    const std::string_view file = path.substr(path.rfind('/') + 1);
    const bool is_library = file.starts_with("lib") && file.find(".so") != std::string_view::npos;
    return is_library ? "PATH/" + std::string(file) : "PATH";
}

/// A folder's name may have spaces, so all from a clause's first path to its last counts as one.
std::string without_paths(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const std::string_view clause = text.substr(0, text.find_first_of(":;,=()\"`"));
        std::size_t first = clause.size();
        std::size_t last = clause.size();
        for (std::size_t at = 0; at < clause.size();) {
            const std::size_t end = std::min(clause.find(' ', at), clause.size());
            const std::string_view word = clause.substr(at, end - at);
            if (first < at ? word.find('/') != std::string_view::npos : is_path(word)) {
                first = std::min(first, at);
                last = end;
            }
            at = end + 1;
        }
        result += clause.substr(0, first);
        if (first < last) result += anonymous_path(clause.substr(first, last - first));
        const std::size_t next = std::min(clause.size() + 1, text.size());
        result += text.substr(last, next - last);
        text.remove_prefix(next);
    }
    return result;
}

/// The whole name and its first label, as far as they tell hosts apart. A number does not, such as
/// the 10 of 10.0.3.7, and nor does a word that the kernel names NICs with, such as mlx5 or eth0.
std::vector<std::string> telling_host_names(std::string_view host_name, const Machine& machine) {
    std::vector<std::string> names{lower(host_name),
                                   lower(host_name.substr(0, host_name.find('.')))};
    std::erase_if(names, [&](const std::string& name) {
        const auto starts = [&](std::string_view device) {
            return device.starts_with(name) &&
                   device.find_first_not_of("_0123456789", name.size()) == std::string_view::npos &&
                   !is_alphanumeric_at(device, name.size());
        };
        return name.find_first_not_of("0123456789.-") == std::string::npos ||
               std::ranges::any_of(machine.nics, [&](const Nic& nic) {
                   const bool is_kernels =
                       nic.backing == Backing::hardware || nic.backing == Backing::loopback;
                   return is_kernels && (starts(nic.name) || starts(nic.netdev));
               });
    });
    return names;
}

/// Numbers values in the order in which they are first met.
class Numbering {
public:
    std::size_t of(std::string_view value) {
        return numbers_.try_emplace(std::string(value), numbers_.size() + 1).first->second;
    }

    void replace(std::string& value, std::string_view prefix, int digits = 1) {
        if (!value.empty()) value = fmt::format("{}{:0{}}", prefix, of(value), digits);
    }

private:
    std::map<std::string, std::size_t> numbers_;
};

class Scrubber {
public:
    explicit Scrubber(std::vector<std::string> host_names) : host_names_(std::move(host_names)) {}

    void operator()(std::string& text) {
        text = without_paths(text);
        const std::string lowered = lower(text);
        std::string result;
        for (std::size_t at = 0; at < text.size();) {
            const std::string_view rest = std::string_view(lowered).substr(at);
            const bool starts_word = at == 0 || !is_alphanumeric_at(lowered, at - 1);
            if (const std::size_t host = starts_word ? host_name_length(rest) : 0) {
                result += "HOST";
                at += host;
            } else if (const std::size_t length =
                           is_hex_at(rest, 0) ? identifier_length(rest) : 0) {
                result += fmt::format("{:012}", identifiers_.of(text.substr(at, length)));
                at += length;
            } else {
                const std::size_t kept = std::max<std::size_t>(end_of_hex(rest, 0), 1);
                result.append(text, at, kept);
                at += kept;
            }
        }
        text = std::move(result);
    }

private:
    [[nodiscard]] std::size_t host_name_length(std::string_view text) const {
        for (const std::string& name : host_names_) {
            if (text.starts_with(name) && !is_alphanumeric_at(text, name.size()))
                return name.size();
        }
        return 0;
    }

    std::vector<std::string> host_names_;
    Numbering identifiers_;
};

/// Numbering would put the hosts of any two snapshots in one fabric. 48 bits of a hash (FNV-1a)
/// tell fabrics apart, and are too few to give the id back.
void replace_fabric_id(FabricId& fabric) {
    if (fabric.id == FabricId().id) return;
    std::uint64_t hash = fnv_hash(fabric.id);
    hash ^= hash >> 32U;
    fabric.id = {0xff};
    for (std::size_t at = 0; at < 6; ++at)
        fabric.id[fabric.id.size() - 1 - at] = static_cast<std::uint8_t>(hash >> (8 * at));
}

/// The plan depends on whether a subnet is the link-local one, which every site has, and on whether
/// a prefix is the default.
void hide_subnets(Nic& nic, Numbering& subnets) {
    const bool has_chosen_prefix = row_of(nic.network).subnets == SubnetKind::gid_prefix &&
                                   is_configured_subnet(nic.subnet, nic.network);
    if (!is_link_local_subnet(nic.subnet))
        subnets.replace(nic.subnet, has_chosen_prefix ? "prefix-" : "subnet-");
    if (!is_link_local_subnet(nic.ip_subnet)) subnets.replace(nic.ip_subnet, "subnet-");
}

/// A neighbour may say anything of itself, so none of its text is kept.
void hide_neighbours(std::vector<NicHealth>& nics) {
    Numbering switches;
    Numbering ports;
    for (NicHealth& nic : nics) {
        for (Neighbour& neighbour : nic.neighbours) {
            switches.replace(neighbour.switch_id, "anonymous-switch-");
            ports.replace(neighbour.switch_port, "anonymous-port-");
            neighbour.switch_name.clear();
        }
    }
}

void scrub_names(Health& health, Scrubber& scrub) {
    for (RdmaHealth& device : health.rdma) scrub(device.name);
    for (NicHealth& nic : health.nics) {
        scrub(nic.name);
        for (Neighbour& neighbour : nic.neighbours) scrub(neighbour.interface);
        if (!nic.gids) continue;
        for (RoceGid& gid : *nic.gids) scrub(gid.interface);
    }
}

}  // namespace

bool is_placeholder(std::string_view value) noexcept {
    for (const std::string_view stem :
         {"subnet-", "prefix-", "anonymous-switch-", "anonymous-port-"}) {
        if (value.starts_with(stem))
            return parse_integer<std::size_t>(value.substr(stem.size())).has_value();
    }
    // Within a name it is a small number of at least twelve digits, as in "enx000000000001".
    const std::size_t zeros = value.find("00000000");
    return zeros != std::string_view::npos && value.size() - zeros >= mac_digits &&
           parse_integer<std::size_t>(value.substr(zeros, mac_digits)).has_value();
}

Machine anonymize(Machine machine, std::string_view host_name) {
    Scrubber scrub(telling_host_names(host_name, machine));
    Numbering subnets;
    Numbering ports;
    Numbering uuids;
    for (Nic& nic : machine.nics) {
        for (std::string* const text : {&nic.name, &nic.netdev, &nic.fault}) scrub(*text);
        for (ProviderEntry& entry : nic.provider_entries) {
            for (std::string& domain : entry.domains) scrub(domain);
        }
        for (NicMember& member : nic.members) scrub(member.name);
        hide_subnets(nic, subnets);
        ports.replace(nic.physical_port, "port-");
    }
    for (DriverDevice& device : machine.driver_devices) uuids.replace(device.uuid, "GPU-", 16);
    if (machine.interconnect) {
        for (auto& [address, membership] : machine.interconnect->fabrics) {
            scrub(membership.detail);
            replace_fabric_id(membership.id);
        }
    }
    if (machine.health) {
        scrub_names(*machine.health, scrub);
        hide_neighbours(machine.health->nics);
    }
    for (std::string& warning : machine.warnings) scrub(warning);
    scrub(machine.missing_devices);
    return machine;
}

}  // namespace ft
